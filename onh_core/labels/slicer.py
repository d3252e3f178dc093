"""Markups from 3D Slicer: `.mrk.json`, the older `.fcsv`, and its exported table."""

import csv
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.damage import parsing
from onh_core.labels.marks import Marks, are_pores, marks_in_table
from onh_core.tables import Table, read_text

HEADERS = [("r", "a", "s"), ("l", "p", "s")]
# Older files give the system as a number.
_TO_RAS = {"RAS": (1, 1, 1), "0": (1, 1, 1), "LPS": (-1, -1, 1), "1": (-1, -1, 1)}
_IS_PLACED = {"defined": True, "undefined": False, "preview": False, "missing": False}
_MM_PER_UNIT = {"mm": 1.0, "um": 1e-3}
# Slicer 5 adds a point's status, with no heading. The others are not placed, being placed, and skipped.
_FCSV_COLUMNS, _PLACED = {"x": 1, "y": 2, "z": 3, "label": 11, "status": 14}, 2


def marks_in_json(path: Path) -> Marks:
    """Each curve or line is a pathway. Points that were never placed are passed over."""
    places, pathways, labels = [], [], []
    with parsing(path):
        for number, markup in enumerate(json.loads(read_text(path))["markups"], 1):
            unit = markup.get("coordinateUnits", "mm")
            scale = _MM_PER_UNIT[unit if isinstance(unit, str) else unit[0]]
            to_ras = scale * _signs(path, markup.get("coordinateSystem", "LPS"))
            for point in markup.get("controlPoints", []):
                if _IS_PLACED[point.get("positionStatus", "defined").strip().lower()]:
                    places.append(np.asarray_chkfinite(point["position"], float).reshape(3) * to_ras)
                    pathways.append(number if markup.get("type") in ("Curve", "Line") else 0)
                    labels.append(str(point.get("label", "")))
    whereabouts = [f"point {number}" for number in range(1, len(places) + 1)]
    return Marks(np.reshape(places, (-1, 3)), "ras", whereabouts, np.array(pathways, int), are_pores(labels))


def marks_in_fcsv(path: Path) -> Marks:
    # Slicer ends lines at line feeds. A carriage return from a file that it loaded may stand in the middle of one.
    text = read_text(path, newline="")
    system = re.search(r"CoordinateSystem\s*=\s*(\w+)", text, re.IGNORECASE)
    to_ras = _signs(path, system[1] if system else "not given")
    with parsing(path):
        rows = dict(enumerate(csv.reader(re.sub(r"\r(?=,)", "", text).splitlines()), 1))
    rows = {
        line: cells for line, cells in rows.items() if "".join(cells).strip() and not cells[0].strip().startswith("#")
    }
    columns = {
        name: [cells[index].strip() if index < len(cells) else "" for cells in rows.values()]
        for name, index in _FCSV_COLUMNS.items()
    }
    table = Table(path, columns, list(rows), ",")
    status = table.whole_numbers("status")
    marks = marks_in_table(table.where((np.isnan(status) | (status == _PLACED)).tolist()), ["x", "y", "z"], "ras")
    return replace(marks, places=marks.places * to_ras)


def marks_in_export(table: Table) -> Marks:
    system = "RAS" if "r" in table.columns else "LPS"
    placed = table.where([cell.lower() not in ("0", "0.0", "0,0", "false") for cell in table.texts("defined")])
    marks = marks_in_table(placed, list(system.lower()), "ras")
    return replace(marks, places=marks.places * _TO_RAS[system])


def _signs(path: Path, system: str) -> np.ndarray:
    if str(system).upper() not in _TO_RAS:
        raise InputError(
            f"{path}: its coordinate system is {system}; expected LPS or RAS. Save it from 3D Slicer again."
        )
    return np.array(_TO_RAS[str(system).upper()])
