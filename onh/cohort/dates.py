"""The dates of a cohort's scans, from its manifest."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime

from onh.cohort.lines import Line
from onh_core.errors import InputError

# Headings, reduced to their letters. A date of birth or of surgery is not among them.
_HEADINGS = ("scandate", "examdate", "visitdate", "dateofscan", "dateofexam", "dateofvisit", "date")
_FORMATS = ("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_TIME = re.compile(r"[T\s]+\d{1,2}:\d\d.*")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


def date_cell(line: Line) -> str:
    """A scan's date as it was typed, less any time of day; or nothing."""
    cells = {re.sub("[^a-z]", "", heading.lower()): str(cell) for heading, cell in line["own"].items()}
    return _TIME.sub("", next((cells[name] for name in _HEADINGS if cells.get(name, "").lower() not in _MISSING), ""))


def read_dates(cells: Iterable[str], where: object) -> dict[str, date]:
    """Each cell's date. Where 03/04/2024 could be either of two days, the other cells must settle which."""
    readings = {cell: _readings(cell) for cell in cells if cell}
    for cell, own in readings.items():
        if not own:
            raise _error(where, f"the date '{cell}' cannot be read")
    # Only the two orders of day and month can read one cell in two ways.
    settled = {next(iter(own)) for own in readings.values() if len(own) == 1} & set(_FORMATS[2:4])
    dates = {}
    for cell, own in readings.items():
        if len(set(own.values())) > 1 and len(settled) != 1:
            raise _error(where, f"the date '{cell}' could have its day or its month first")
        dates[cell] = next(day for form, day in own.items() if form in settled or len(set(own.values())) == 1)
    return dates


def dates_in(cell: str) -> set[date]:
    """All that a cell could mean as a date."""
    return set(_readings(cell).values())


def _readings(cell: str) -> dict[str, date]:
    day, found = _TIME.sub("", cell).strip(" ."), {}
    text = " ".join(re.split(r"[-/.,\s]+", day))
    # Dots go with the day first wherever they are used.
    for form in (one for one in _FORMATS if not ("." in day and one == "%m %d %Y")):
        with suppress(ValueError):
            if form != "%Y%m%d" or len(text) == 8:
                found[form] = datetime.strptime(text, form).date()
    return found


def _error(where: object, found: str) -> InputError:
    return InputError(
        f"{where}: {found}; expected year-month-day, as in 2024-03-28. Correct the manifest, and run `onh analyze` "
        "again, which only rewrites its tables."
    )
