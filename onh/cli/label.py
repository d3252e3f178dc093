"""Start a MONAI Label server on this computer, to correct results in 3D Slicer and to train on them."""

import argparse
from pathlib import Path

from onh.cli.arguments import between


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("studies", type=Path, metavar="STUDIES", help="a folder of scans; labels and models go to its folder labels")
    add("--port", type=between(int, 1, 65535), default=8000, metavar="N", help="default: 8000")


def run(arguments: argparse.Namespace) -> None:
    from onh.hosts.label.launch import serve

    serve(arguments.studies, arguments.port)
