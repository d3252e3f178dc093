"""Writing results so that they appear whole or not at all."""

import csv
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from onh_core.errors import InputError


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a clear error."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). Make room, or choose another folder."
        ) from error


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a hidden name with the same suffix to write to, which then takes the place of `path`."""
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_columns(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    """A CSV of text and of numbers, which go to three decimals, with NaN left empty."""
    cells = (
        column if column.dtype.kind == "U" else np.round(column.astype(np.result_type(column, int)), 3)
        for column in columns.values()
    )
    write_rows(path, list(columns), zip(*(column.tolist() for column in cells), strict=True))


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with whole_file(path) as draft, draft.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(_cell, header))
        writer.writerows([_cell(value) for value in row] for row in rows)


def marked_for_excel(header: Sequence[str], plain: bool) -> list[str]:
    """Excel shows accents only after a byte order mark, which trips simple scripts, so plain ASCII goes without."""
    return [header[0] if plain else f"\ufeff{header[0]}", *header[1:]]


def _cell(value: object) -> object:
    if isinstance(value, float) and math.isnan(value):
        return None
    # A spreadsheet would run such text as a formula. A signed number is none.
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula and not re.fullmatch(r"[-+][0-9]+(\.[0-9]+)?", str(value)) else value
