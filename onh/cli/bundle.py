"""Write a bundle to configure, or to hand to MONAI Label or MONAI Deploy."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", metavar="NAME|FOLDER", help="ilm_bundle, lc_pore_bundle, or a training run's folder")
    add("--out", required=True, type=Path, metavar="DIR", help="gets a folder named after the bundle")
    add("--zip", action="store_true", help="write the archive that monai.bundle.download takes instead")


def run(arguments: argparse.Namespace) -> None:
    from onh.hosts.export import export_bundle, open_bundle

    print(f"The bundle is {export_bundle(open_bundle(arguments.bundle), arguments.out, arguments.zip)}")
