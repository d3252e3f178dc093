"""A study's `manifest.csv` or `manifest.xlsx`: a line per scan, with its subject, visit and options."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, get_args
from unicodedata import normalize

import numpy as np

from onh_core.errors import InputError
from onh_core.records.scan import FOVEA_ANGLE_RANGE_DEG, BScanOrder, Eye, FundusPanel, Pattern, ScanOptions
from onh_core.study.workbook import read_sheets, read_workbook
from onh_core.tables import Table, read_table, read_text

MANIFEST_NAME, _WORKBOOK_NAME = "manifest.csv", "manifest.xlsx"
# Headings of the subject's column, reduced to their letters. The first pattern that a manifest has is used.
_ID_WORD = "(id|identifier|code|number|num|no|nr)"
_SUBJECT_HEADINGS = (
    "subject",
    *(f"{_ID_WORD}?({noun})s?{_ID_WORD}?" for noun in ("u?subj(ect)?|sub", "participant", "patient|pat|pt")),
    f"(person|individual|volunteer|donor|animal){_ID_WORD}?|(case|record){_ID_WORD}|pid|mrn|pseudonym",
    "(patient|subject|participant)name",
)
_UNKNOWN_SUBJECT = re.compile(r"[\W_]*|#?n/?a|nan|null|none|unknown|missing|tbd|anon(ymous)?|#\w+[!?]", re.IGNORECASE)
_EYES: dict[str, Eye] = {"od": "od", "r": "od", "right": "od", "os": "os", "l": "os", "left": "os"}
_AXIAL_LENGTH_RANGE_MM = (10, 45)
_KNOWN = {"file", "subject", "visit", "axial_length_mm", *(field.name for field in fields(ScanOptions))}


@dataclass(frozen=True)
class ManifestLine:
    """`own_columns` are the cells that are copied into the tables, by their headings.

    `subject_heading` is that of the column which gives the subject, as it was typed.
    """

    manifest: Path
    line: int
    path: Path
    subject: str | None
    visit: str | None
    axial_length_mm: float | None
    options: ScanOptions
    own_columns: dict[str, str | float]
    subject_heading: str | None = None

    @property
    def states_subject(self) -> bool:
        """False for an empty cell, and for one such as NA, which scans of different people would share."""
        return not _UNKNOWN_SUBJECT.fullmatch(self.subject or "")

    def over(self, options: ScanOptions) -> ScanOptions:
        """The options for a whole study, with what this line says of its own scan in their place."""
        said = {field.name: getattr(self.options, field.name) for field in fields(ScanOptions)}
        return replace(options, **{name: value for name, value in said.items() if value is not None})


def is_manifest(path: Path) -> bool:
    """Return whether a file is a manifest. A workbook is none where its CSV export lies beside it."""
    if path.name.lower() not in (MANIFEST_NAME, _WORKBOOK_NAME) or path.is_dir():
        return False
    return not _is_workbook(path) or path.name in (manifest.name for manifest in _list_manifests(path.parent))


class ManifestIndex:
    """The manifests above the paths of one command, which may name thousands of scans. Each is read once."""

    def __init__(self) -> None:
        self._letters: dict[Path, dict[Path, bytes]] = {}
        self._lines: dict[Path, dict[str, list[ManifestLine]]] = {}

    def find_lines_above(self, path: Path) -> list[ManifestLine]:
        """Return the lines that manifests in the directories above `path` have for scans under it, outermost first."""
        lines, spellings = [], _get_spellings(path)
        steps = {one.parent: one for start in map(Path, spellings) for one in [start, *start.parents][:-1]}
        for directory, step in sorted(steps.items()):
            if directory not in self._letters:
                self._letters[directory] = {one: _read_letters(one) for one in _list_manifests(directory)}
            for manifest, letters in self._letters[directory].items():
                # Other programs write files of this name too, and those must not stop the run.
                if manifest in self._lines or _plain_letters(step.name) in letters:
                    by_ancestor = self._index_lines(manifest)
                    found = {line.line: line for spelling in spellings for line in by_ancestor.get(spelling, ())}
                    lines += [found[number] for number in sorted(found)]
        return lines

    def _index_lines(self, manifest: Path) -> dict[str, list[ManifestLine]]:
        if manifest not in self._lines:
            by_ancestor = defaultdict(list)
            for line in read_manifest(manifest):
                for path in map(Path, _get_spellings(line.path)):
                    for ancestor in (path, *path.parents):
                        by_ancestor[str(ancestor)].append(line)
            self._lines[manifest] = by_ancestor
        return self._lines[manifest]


def joined(first: ManifestLine, second: ManifestLine) -> ManifestLine:
    """What two manifests say of one scan. They may add to each other, but not disagree."""

    def either(column: str, one: Any, other: Any) -> Any:
        if one not in (None, "") and other not in (None, "") and str(one).casefold() != str(other).casefold():
            raise InputError(
                f"{first.manifest}, line {first.line}, and {second.manifest}, line {second.line}: give "
                f"{first.path.name} the {column} {one} and {other}; expected one. Correct one of the lines."
            )
        return other if one in (None, "") else one

    def merged(one: Any, other: Any, names: Iterable[str]) -> Any:
        return replace(one, **{name: either(name, getattr(one, name), getattr(other, name)) for name in names})

    own = first.own_columns | {
        name: either(name, first.own_columns.get(name), value) for name, value in second.own_columns.items()
    }
    options = merged(first.options, second.options, (field.name for field in fields(ScanOptions)))
    return replace(merged(first, second, ("subject", "visit", "axial_length_mm")), options=options, own_columns=own)


def read_manifest(path: Path) -> list[ManifestLine]:
    table = (read_workbook if _is_workbook(path) else read_table)(path, [("file",)])
    _check_encoding(table)
    numbers = {
        name: table.numbers(name) for name in ("axial_length_mm", "bscan_um", "depth_um", "ascan_um", "fovea_angle_deg")
    }
    numbers["series"] = table.whole_numbers("series")
    words = {name: table.words(name) for name in ("visit", "eye", "pattern", "axes", "bscan_order", "fundus_panel")}
    subject_column = _find_subject_column(table)
    words |= {"file": table.texts("file"), "subject": table.texts(subject_column)}
    # Names that look alike must be alike, however their accents and spaces were typed.
    words |= {name: [" ".join(normalize("NFC", cell).split()) for cell in words[name]] for name in ("subject", "visit")}
    return [
        _line(
            table,
            row,
            {name: cells[row] for name, cells in words.items()},
            {name: None if np.isnan(values[row]) else float(values[row]) for name, values in numbers.items()},
            table.headings.get(subject_column),
        )
        for row in range(len(table.lines))
    ]


def _find_subject_column(table: Table) -> str:
    """A column `id` may as well number the scans, unless two files share a value."""
    for pattern in _SUBJECT_HEADINGS:
        for column, cells in table.columns.items():
            if re.fullmatch(pattern, re.sub(r"[\W_]", "", column)) and any(cells):
                return column
    pairs = {(cell, file) for cell, file in zip(table.words("id"), table.texts("file"), strict=True) if cell}
    return "id" if 1 < len({cell for cell, _ in pairs}) < len(pairs) else "subject"


def _get_spellings(path: Path) -> set[str]:
    """In full as typed, and with links followed: one may lead out of a study, or into it."""
    return {os.path.abspath(path), os.path.realpath(path)}  # noqa: PTH100


def _is_workbook(path: Path) -> bool:
    return path.name.lower() == _WORKBOOK_NAME


def _list_manifests(directory: Path) -> list[Path]:
    try:
        names = [name for name in os.listdir(directory) if name.lower() in (MANIFEST_NAME, _WORKBOOK_NAME)]  # noqa: PTH208
    except OSError:
        return []
    paths = sorted(path for name in names if (path := directory / name).is_file() and os.access(path, os.R_OK))
    return [path for path in paths if not _is_workbook(path)] or paths


def _read_letters(manifest: Path) -> bytes:
    if not _is_workbook(manifest):
        return _plain_letters(read_text(manifest))
    return _plain_letters(" ".join(cell for rows in read_sheets(manifest).values() for row in rows for cell in row))


def _plain_letters(text: str) -> bytes:
    """They are the same in every encoding that a spreadsheet offers."""
    return text.encode("ascii", "ignore").lower().replace(b"\0", b"")


def _check_encoding(table: Table) -> None:
    """Letters that could not be decoded all look alike, so that two subjects would become one."""
    for column, cells in table.columns.items():
        for row, cell in enumerate(cells):
            if "\ufffd" in cell + column:
                raise InputError(
                    f"{table.path}, line {table.lines[row]}: {column} is '{cell}'; expected the encoding UTF-8, but "
                    "the file has another, such as Windows-1252. Save it as 'CSV UTF-8'."
                )


def _own_cell(cell: str, delimiter: str) -> str | float:
    """As typed, unless it is a number with a decimal comma, or a negative one that is written back the same."""
    has_decimal_comma = delimiter != "," and re.fullmatch(r"[-+]?\d{1,9},\d+", cell, re.ASCII)
    is_negative = re.fullmatch(r"-\d+\.\d+", cell, re.ASCII) and str(float(cell)) == cell
    return float(cell.replace(",", ".")) if has_decimal_comma or is_negative else cell


def _line(
    table: Table, row: int, words: dict[str, str], numbers: dict[str, float | None], subject_heading: str | None
) -> ManifestLine:
    file, subject, visit, eye, pattern, axes = (
        words[column] for column in ("file", "subject", "visit", "eye", "pattern", "axes")
    )
    patterns: dict[str, Pattern] = {name: name for name in get_args(Pattern)}
    if not file:
        raise table.error(row, "file", "the path of a scan, from the manifest's folder")
    if eye and eye.lower() not in _EYES:
        raise table.error(row, "eye", "od, os or nothing")
    if pattern and pattern.lower() not in patterns:
        raise table.error(row, "pattern", f"{', '.join(patterns)} or nothing")
    orders: dict[str, BScanOrder] = {name: name for name in get_args(BScanOrder)}
    order = re.sub(r"[\s_]+", "-", words["bscan_order"].lower())
    if order and order not in orders:
        raise table.error(row, "bscan_order", f"{', '.join(orders)} or nothing")
    panels: dict[str, FundusPanel] = {name: name for name in get_args(FundusPanel)}
    if (panel := words["fundus_panel"].lower()) and panel not in panels:
        raise table.error(row, "fundus_panel", f"{', '.join(panels)} or nothing")
    angle_deg, (least, most) = numbers["fovea_angle_deg"], FOVEA_ANGLE_RANGE_DEG
    if angle_deg is not None and not least <= angle_deg <= most:
        raise table.error(row, "fovea_angle_deg", f"{least} to {most} degrees, or nothing")
    length_mm, (shortest, longest) = numbers["axial_length_mm"], _AXIAL_LENGTH_RANGE_MM
    if length_mm is not None and not shortest <= length_mm <= longest:
        raise table.error(row, "axial_length_mm", f"{shortest} to {longest} millimetres, or nothing")
    options = ScanOptions(
        series=None if numbers["series"] is None else str(int(numbers["series"])),
        eye=_EYES.get(eye.lower()),
        pattern=patterns.get(pattern.lower()),
        bscan_um=numbers["bscan_um"],
        depth_um=numbers["depth_um"],
        ascan_um=numbers["ascan_um"],
        axes=tuple(re.split(r"[\s,;]+", axes.lower())) if axes else None,
        bscan_order=orders.get(order),
        fovea_angle_deg=angle_deg,
        fundus_panel=panels.get(panel),
    )
    path = table.path.parent / file.replace("\\", "/")
    own = {
        table.headings[name]: _own_cell(cells[row], table.delimiter)
        for name, cells in table.columns.items()
        if name not in _KNOWN
    }
    return ManifestLine(
        table.path, table.lines[row], path, subject or None, visit or None, length_mm, options, own, subject_heading
    )
