"""What the index page needs of a cohort's lines."""

from collections.abc import Collection

from onh.cohort.lines import Line
from onh.cohort.methods import Methods
from onh.report.flags import simulated_models
from onh.report.index import Row, index_page, row_of


class Index:
    """Is shown every scan's line, and keeps only a `Row` of each, by the scan's name."""

    def __init__(self) -> None:
        self.rows: dict[str, Row] = {}
        self._methods = Methods()
        self._first_with: dict[str, str] = {}

    def add(self, line: Line) -> None:
        self.update(line)
        if line["status"] == "ok":
            self._methods.add(line)

    def update(self, line: Line) -> None:
        row = row_of(line)
        if (mark := line.get("scan_fingerprint")) and self._first_with.setdefault(mark, line["scan"]) != line["scan"]:
            row["flags"].append(f"same pixels as {self._first_with[mark]}")
        self.rows[line["scan"]] = row

    @property
    def paragraphs(self) -> list[str]:
        return [group.paragraph() for group in self._methods.groups.values()]

    def page(self, done: Collection[str] | None = None) -> str:
        """Under `onh review`, `done` has the scans that were marked so."""
        rows = [row | {"done": True} if name in (done or ()) else row for name, row in self.rows.items()]
        simulated = {model for group in self._methods.groups.values() for model in simulated_models(group.settings)}
        return index_page(rows, self.paragraphs, sorted(simulated), served=done is not None)
