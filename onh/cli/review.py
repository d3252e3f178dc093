"""Open a cohort's reports in the browser, to correct them, train on the corrections and adopt the new models."""

import argparse
from pathlib import Path

from onh.cli.arguments import between
from onh_core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=Path, metavar="RESULTS", help="the --out of onh analyze")
    add("--port", type=between(int, 0, 65535), metavar="N", help="default: the cohort's own; 0 takes any free one")
    add("--no-browser", dest="browser", action="store_false", help="only print the address")
    add("--ilm-model", type=Path, metavar="FOLDER", help="for training: the model that onh analyze was given, if any")
    add("--pore-model", type=Path, metavar="FOLDER", help="the same for pores")


def run(arguments: argparse.Namespace) -> None:
    models = [model for model in (arguments.ilm_model, arguments.pore_model) if model]
    for folder in (arguments.results, *models):
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder. Check the path.")

    from onh.server.launch import serve

    serve(arguments.results, arguments.port, arguments.browser, models)
