"""CSV tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from onh_core.errors import InputError

_DELIMITERS = ",;\t|"
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_SUMMARIES = ("mean", "sd", "min", "max", "total", "sum", "average")
_WITH_UNIT = {"axial_length": "axial_length_mm", "fovea_angle": "fovea_angle_deg"}
_MAX_BYTES = 2**29
_TITLE_LINES = 30


@dataclass(frozen=True)
class Table:
    """Columns of text by their lower-case names, with the line in the file of each row.

    `headings` has each name as it was typed.
    """

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    delimiter: str
    headings: dict[str, str] = field(default_factory=dict)

    def where(self, keep: Sequence[bool]) -> "Table":
        columns = {name: list(compress(cells, keep)) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=list(compress(self.lines, keep)))

    def has(self, *columns: str) -> bool:
        return all(column in self.columns for column in columns)

    def texts(self, column: str) -> list[str]:
        """A column's cells; empty ones where the table has no such column."""
        return self.columns.get(column, [""] * len(self.lines))

    def words(self, column: str) -> list[str]:
        """As `texts`, with what spreadsheets and R write for a missing value, such as NA, made empty."""
        return ["" if cell.lower() in _BLANKS else cell for cell in self.texts(column)]

    def numbers(self, column: str, required: bool = False) -> np.ndarray:
        """A column as float64, with NaN in empty cells unless it is `required`."""
        cells = self.texts(column)
        self._refuse_thousands(column)
        try:
            values = np.array([float(cell) if cell else np.nan for cell in cells])
        except ValueError:
            values = np.array([self._number(row, column) for row in range(len(cells))])
        wrong = ~np.isfinite(values) if required else np.isinf(values)
        if wrong.any():
            raise self.error(int(wrong.argmax()), column, "a number")
        return values

    def whole_numbers(self, column: str, required: bool = False) -> np.ndarray:
        """As `numbers`, refusing fractions."""
        values = self.numbers(column, required)
        wrong = (values % 1 > 0) | (np.abs(values) >= 2**31)
        if wrong.any():
            raise self.error(int(wrong.argmax()), column, "a whole number")
        return values

    def error(self, row: int, column: str, expected: str) -> InputError:
        cell = self.texts(column)[row]
        found = f"'{cell}'" if cell else "empty"
        return InputError(f"{self.path}, line {self.lines[row]}: {column} is {found}; expected {expected}. Correct it.")

    def _refuse_thousands(self, column: str) -> None:
        """1.402 among decimal commas, or 1,402 among decimal points or in a table of commas, may be a thousand."""
        for mark, other in (",.", ".,"):
            suspect = re.compile(rf"-?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}")
            if (self.delimiter == mark or other in self._decimal_marks) and mark in "".join(self.texts(column)):
                for row in (row for row, cell in enumerate(self.texts(column)) if suspect.fullmatch(cell)):
                    raise self.error(row, column, "no thousands separator, and a decimal point or comma but not both")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        text = "\n".join(map("\n".join, self.columns.values()))
        return {mark for mark in ".," if mark in text and re.search(rf"(?m)^-?\d+[{mark}](\d\d?|\d{{4,}})$", text)}

    def _number(self, row: int, column: str) -> float:
        cell = self.texts(column)[row]
        if cell.lower() in _BLANKS:
            return np.nan
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            raise self.error(row, column, "a number with no unit or thousands separator") from None


def read_table(path: Path, headers: Sequence[Sequence[str]]) -> Table:
    """Read the table under the first line that has all the columns of one of `headers`.

    The delimiter is the one that makes that line a header. Titles, empty rows and totals are passed over.
    """
    text = read_text(path)
    if "\0" in text:
        raise InputError(
            f"{path}: has NUL bytes, as text in the encoding UTF-16 does; expected UTF-8. Save it as 'CSV UTF-8'."
        )
    try:
        for delimiter in _DELIMITERS:
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            if table := find_table(path, _number_rows(reader), headers, delimiter):
                return table
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV table ({error}). Save it as CSV (UTF-8).") from None
    raise make_header_error(path, headers)


def find_table(
    path: Path, rows: Iterator[tuple[int, list[str]]], headers: Sequence[Sequence[str]], delimiter: str
) -> Table | None:
    """Return the table under the first row that has all the columns of one of `headers`, or None if no row has.

    Args:
        path: the file, for messages.
        rows: the line number and the cells of each row.
        headers: alternative sets of required columns.
        delimiter: what separated the cells, which decides whether a comma in a number is a decimal mark.

    Raises:
        InputError: if a column is repeated, or a row is longer than the header.
    """
    for line, row in rows:
        names = [_column_name(cell) for cell in row]
        if any(set(header) <= set(names) for header in headers):
            body = [(number, [cell.strip() for cell in cells]) for number, cells in rows]
            if len(names) > 1 or not any(other in cells[0] for _, cells in body if cells for other in ";\t"):
                headings = dict(zip(names, map(str.strip, row), strict=True))
                return replace(_table(path, names, body, delimiter), headings=headings)
        if line > _TITLE_LINES:
            break
    return None


def make_header_error(path: Path, headers: Sequence[Sequence[str]]) -> InputError:
    """Return the error for a file in which no line has the columns of one of `headers`."""
    expected = " or ".join(",".join(header) for header in headers)
    return InputError(
        f"{path}: found no header line; expected the columns {expected}. Add one, and save as CSV (UTF-8)."
    )


def _number_rows(reader: Any) -> Iterator[tuple[int, list[str]]]:
    return ((reader.line_num, row) for row in reader)


def read_text(path: Path, newline: str | None = None) -> str:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path}: is larger than {_MAX_BYTES} bytes; expected a table. Check the path.")
        with path.open(encoding="utf-8-sig", errors="replace", newline=newline) as stream:
            return stream.read()
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror}). Check the path.") from None


def _column_name(cell: str) -> str:
    """`Axial length (mm)` is `axial_length_mm`, `Depth [µm]` is `depth_um`, and `B-scan order` is `bscan_order`."""
    name = "_".join(re.sub(r"[_()\[\]-]", " ", re.sub("[µμ]m", "um", cell.strip().lstrip("#").lower())).split())
    name = re.sub(r"^([ab])_scan", r"\1scan", name)
    return _WITH_UNIT.get(name, name)


def _table(path: Path, names: list[str], body: list[tuple[int, list[str]]], delimiter: str) -> Table:
    repeated = [name for name in names if name and names.count(name) > 1]
    if repeated:
        raise InputError(f"{path}: has two columns called {repeated[0]}; expected one. Remove or rename the other.")
    body = [(line, cells) for line, cells in body if any(cells) and not _is_summary(path.parent, names, cells)]
    width = len(names)
    for line, cells in body:
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: has more cells than the header's {width}. "
                "If its numbers have decimal commas, save the table with semicolons between the cells."
            )
    columns = {
        name: [cells[index] if index < len(cells) else "" for _, cells in body]
        for index, name in enumerate(names)
        if name
    }
    return Table(path, columns, [line for line, _ in body], delimiter)


def _is_summary(folder: Path, names: list[str], cells: list[str]) -> bool:
    """ImageJ's Summarize, and people, add rows of statistics under a table, named in its first column or its labels."""
    titles = [
        cell for index, (name, cell) in enumerate(zip(names, cells, strict=False)) if index == 0 or name == "label"
    ]
    # In a manifest, a subject or a folder of B-scans may well be called SD.
    if "file" in names:
        titles = [
            cell for cell in cells[names.index("file") :][:1] if not (cell.isalpha() and (folder / cell).exists())
        ]
    return any(title.lower() in _SUMMARIES for title in titles)
