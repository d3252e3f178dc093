"""What the benchmarks share: where the real scans are, and how a figure is printed."""

import argparse
import os
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from onh import Analyzer

DATA = Path(os.environ.get("ONH_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))

# Simulator seeds that no training, validation, test or `onh simulate` run with a small seed has used.
FIRST_SEED = 900_000_000


def row(*cells: object) -> None:
    print(
        "| "
        + " | ".join(f"{cell:.3g}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells)
        + " |",
        flush=True,
    )


def run_parts(description: str, parts: Mapping[str, Callable[[Analyzer], None]], only: str | None = None) -> None:
    """A command line that runs all of a benchmark's parts, or the named ones, on the shipped or other models."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--ilm-model")
    parser.add_argument("--pore-model")
    arguments = parser.parse_args()
    analyzer = Analyzer(only, ilm_model=arguments.ilm_model, pore_model=arguments.pore_model)
    for name in arguments.parts or parts:
        parts[name](analyzer)
