"""A study's tables, as CSV files and as one Markdown page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onh.experiments.intervals import Estimate
from onh_core.output import whole_file, write_rows

Cell = str | Estimate


@dataclass(frozen=True)
class ScoreTable:
    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def write_tables(out: Path, preamble: str, tables: Sequence[ScoreTable]) -> Path:
    """`<name>.csv` for each table that has rows, and `tables.md`, whose path is returned."""
    page = [preamble]
    for table in (table for table in tables if table.rows):
        header = [
            column + end
            for column, cell in zip(table.header, table.rows[0], strict=True)
            for end in ([""] if isinstance(cell, str) else ["", " low", " high"])
        ]
        flat = ([part for cell in row for part in ([cell] if isinstance(cell, str) else cell)] for row in table.rows)
        write_rows(out / f"{table.name}.csv", header, flat)
        lines = [table.header, ["---"] * len(table.header), *([_text(cell) for cell in row] for row in table.rows)]
        page += [f"## {table.title}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    with whole_file(out / "tables.md") as draft:
        draft.write_text("\n\n".join(page) + "\n", "utf-8")
    return out / "tables.md"


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if math.isnan(cell.value):
        return ""
    value, low, high = (f"{number:.{1 if abs(cell.value) >= 10 else 2}f}" for number in cell)
    return value if math.isnan(cell.low) else f"{value} ({low} to {high})"
