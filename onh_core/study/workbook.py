"""Read a table from an Excel workbook, with each cell as the text that a CSV export would hold."""

import re
import warnings
from collections.abc import Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any

from onh_core.errors import InputError
from onh_core.tables import Table, find_table, make_header_error


def read_workbook(path: Path, headers: Sequence[Sequence[str]]) -> Table:
    """Read the one visible sheet that has all the columns of one of `headers`.

    Args:
        path: an `.xlsx` file.
        headers: alternative sets of required columns.

    Returns:
        The table, whose `lines` are the sheet's row numbers.

    Raises:
        InputError: if the file is damaged, if no sheet or several have the columns, or if a formula has no value.
    """
    tables = {
        title: table
        for title, rows in read_sheets(path).items()
        if (table := find_table(path, enumerate(rows, 1), headers, "\t"))
    }
    if not tables:
        raise make_header_error(path, headers)
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(tables)} each have the column {headers[0][0]}; expected one such sheet. "
            "Put their rows together, or hide the others."
        )
    return next(iter(tables.values()))


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the rows of each visible sheet, by its title. A merged cell's text is in every row that it spans.

    Raises:
        InputError: if the file is damaged, or if a formula was saved without its value.
    """
    values, formulas = (_load_workbook(path, data_only) for data_only in (True, False))
    sheets = {}
    for sheet in (sheet for sheet in values.worksheets if sheet.sheet_state == "visible"):
        sheets[sheet.title] = rows = [[_format_cell(cell) for cell in cells] for cells in sheet.iter_rows()]
        for cell in (cell for cells in formulas[sheet.title].iter_rows() for cell in cells if cell.data_type == "f"):
            # A formula whose value is empty text has the type "str".
            if sheet[cell.coordinate].value is None and sheet[cell.coordinate].data_type == "n":
                raise InputError(
                    f"{path}: the formula in {cell.coordinate} of the sheet {sheet.title} has no saved value. "
                    "Open the workbook in a spreadsheet, and save it."
                )
        for merged in sheet.merged_cells.ranges:
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return sheets


def _load_workbook(path: Path, data_only: bool) -> Any:
    # Imported here so that other studies do not wait for it.
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(path, data_only=data_only)
    except Exception as error:  # openpyxl passes on the errors of its zip and XML parsers
        raise InputError(
            f"{path}: cannot be read as an Excel workbook ({error}). Save it as .xlsx with no password, or as CSV."
        ) from error


def _format_cell(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        # The format 000 shows the number 7 as the id 007.
        digit_count = len(cell.number_format) if re.fullmatch("0+", cell.number_format) and value % 1 == 0 else 0
        return f"{value:.15g}".zfill(digit_count)
    return "" if value is None else str(value)
