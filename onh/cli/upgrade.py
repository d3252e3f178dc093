"""Bring a model folder of an earlier version up to date, for the bundle runner and the hosts."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="FOLDER", help="a training run's folder, or an exported bundle")


def run(arguments: argparse.Namespace) -> None:
    from onh.hosts.export import open_folder, upgrade_bundle

    for bundle in [open_folder(folder) for folder in arguments.folders]:
        kept = upgrade_bundle(bundle)
        print(f"{bundle.root}: " + (f"upgraded. Its earlier configs are in {kept}" if kept else "is up to date"))
