"""Options that several subcommands take."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from typing import get_args

from onh_core.records.scan import BScanOrder, FundusPanel, ScanOptions


def add_scan_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what the file does not say, or says wrongly")
    group.add_argument("--eye", type=str.lower, choices=("od", "os"))
    group.add_argument("--pattern", type=str.lower, choices=("raster", "radial", "circle", "line"))
    for axis, between in (("bscan", "B-scans"), ("depth", "rows"), ("ascan", "A-scans")):
        group.add_argument(f"--{axis}-um", type=float, metavar="N", help=f"micrometres between {between}")
    group.add_argument(
        "--axes",
        type=lambda text: tuple(text.lower().replace(",", " ").split()),
        metavar="bscan,depth,ascan",
        help="the file's own axes: slowest first for images and arrays, i,j,k for NIfTI and NRRD",
    )
    group.add_argument(
        "--bscan-order",
        type=str.lower,
        choices=get_args(BScanOrder),
        help="which end comes first, of horizontal B-scans that run left to right; without it, they have no sectors",
    )
    panel = "whether a square region to the left of the B-scan in an image is cut off"
    group.add_argument("--fundus-panel", type=str.lower, choices=get_args(FundusPanel), help=panel)
    group.add_argument("--series", metavar="N", help="one series of a file that has several, from 1")


def scan_options(arguments: argparse.Namespace) -> ScanOptions:
    return ScanOptions(**{field.name: getattr(arguments, field.name, None) for field in fields(ScanOptions)})


def between(kind: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    """An argument type for numbers in a range."""

    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"{text} is outside {least} to {most}")
        return value

    return number
