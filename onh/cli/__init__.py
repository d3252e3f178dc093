"""The `onh` command. Each subcommand imports what it needs when it runs, so that help and refusals come at once."""

import argparse
import sys
from collections.abc import Sequence

from onh.cli import analyze, bundle, compare, experiment, info, label, review, simulate, upgrade
from onh_core import __version__
from onh_core.errors import input_error_in

_COMMANDS = {
    "analyze": analyze,
    "bundle": bundle,
    "compare": compare,
    "experiment": experiment,
    "info": info,
    "label": label,
    "review": review,
    "simulate": simulate,
    "upgrade": upgrade,
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if (cause := input_error_in(error)) is None:
            raise
        print(f"error: {cause}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("onh", description="Measure the optic nerve head in OCT.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"onh-bundles {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
