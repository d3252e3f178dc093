"""Say what has changed in an eye between visits, from the results of `onh analyze`."""

import argparse
from pathlib import Path

from onh_core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    first = "the result folder of the first visit's scan; or, alone, the folder of a cohort's results"
    parser.add_argument("first", type=Path, metavar="FIRST", help=first)
    parser.add_argument("second", type=Path, nargs="?", metavar="SECOND", help="the result folder of a later scan")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder for the comparison")


def run(arguments: argparse.Namespace) -> int:
    for folder in filter(None, (arguments.first, arguments.second)):
        if not folder.is_dir():
            raise InputError(f"{folder}: is not a folder; expected results. Run `onh analyze` on the scans first.")

    from onh.comparison import compare, compare_cohort, write_comparison
    from onh.comparison.write import PAGE
    from onh_core.study.naming import as_text, say_notes

    if arguments.second is None:
        return int(compare_cohort(arguments.first, arguments.out) > 0)
    comparison = compare(arguments.first, arguments.second)
    write_comparison(arguments.out, comparison)
    say_notes(arguments.out, comparison.notes)
    print(as_text(f"The comparison is {arguments.out / PAGE}"))
    return 0
