"""Print a scan's shape, spacing, eye and pattern."""

import argparse
from pathlib import Path

from onh.cli.arguments import add_scan_options, scan_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="FILE", help="a scan, or a folder of scans")
    add_scan_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from onh_core.study.info import describe

    print(describe(arguments.input, scan_options(arguments)))
