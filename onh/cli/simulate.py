"""Write labelled, simulated eyes in the layout that training reads."""

import argparse
from pathlib import Path

from onh.cli.arguments import between


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--eyes", type=between(int, 1, 10_000), default=1, metavar="N", help="default: 1")
    parser.add_argument("--seed", type=between(int, 0, 2**32), default=0, metavar="N", help="default: 0")
    visits = "scans of each eye, a year apart and with a known change (default: 1)"
    parser.add_argument("--visits", type=between(int, 1, 4), default=1, metavar="N", help=visits)


def run(arguments: argparse.Namespace) -> None:
    from onh_core.simulator.dataset import write_simulated_study

    write_simulated_study(arguments.out, arguments.eyes, arguments.seed, arguments.visits)
    print(f"The simulated eyes are in {arguments.out}")
