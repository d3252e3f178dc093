"""The page that lists a cohort's scans."""

from collections.abc import Mapping, Sequence
from typing import Any

from onh.analysis import MEASURES
from onh.report.page import HEADLINES
from onh.report.rendering import TEMPLATES, decimals_of

_SHOWN = ("signal_quality_ratio", *HEADLINES)
_LISTED = ("scan", "status", "reason", "subject", "eye", "visit", "reviewed", "certainty", *_SHOWN)

Row = dict[str, Any]


def row_of(line: Mapping[str, Any]) -> Row:
    """What the page shows of a line of `cohort.csv`."""
    return {key: line.get(key) for key in _LISTED} | {
        "flags": [flag for flag in line.get("flags", "").split("; ") if flag]
    }


def index_page(rows: Sequence[Row], methods: Sequence[str], simulated: Sequence[str], served: bool = False) -> str:
    """A measure that no scan has gets no column."""
    values = {key: [row[key] for row in rows if row[key] is not None] for key in _SHOWN}
    shown = [measure for measure in MEASURES if values.get(measure.key)]
    columns = [{"key": measure.key, "decimals": decimals_of(values[measure.key])} for measure in shown]
    return TEMPLATES.get_template("index.html").render(
        data={"scans": rows, "columns": columns}, shown=shown, methods=methods, simulated=simulated, served=served
    )
