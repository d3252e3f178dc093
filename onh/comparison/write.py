"""The folder of one comparison."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from onh.analysis import Analysis
from onh.comparison.pair import Comparison
from onh.measures.change.pathway_table import pathway_table
from onh.measures.change.record import Change, get_region
from onh.report.change import write_change_page
from onh_core import __version__
from onh_core.errors import InputError
from onh_core.output import write_rows
from onh_core.study.results import Store

FORMAT_VERSION = 1
RECORD, PAGE, PATHWAYS = "change.json", "change.html", "pathway_changes.csv"
FIELDS = ("first", "second", "change", "limit", "beyond_limit")
_SCANS = ("first_scan", "second_scan")


def record_of(comparison: Comparison) -> dict[str, Any]:
    """The content of `change.json`."""
    difference = comparison.difference
    overlay, table = difference.overlay, pathway_table(difference)
    transform, centre_um = overlay.transform, overlay.first.bmo.centre_um
    shift_um = overlay.to_second(centre_um[None])[0] - centre_um
    registration = {
        **dict(zip(("shift_x_um", "shift_y_um", "shift_depth_um"), shift_um, strict=True)),
        "turn_deg": transform.turn_deg,
        "tilt_deg": np.degrees(np.arccos(transform.beam[2])),
        "scale": transform.scale,
        "shift_error_um": overlay.registration.shift_error_um,
        "scale_error": overlay.registration.scale_error,
        "shared_disc_fraction": overlay.shared_fraction,
        "shared_circle_fraction": difference.circle_fraction,
    }
    columns = {name: [_plain(value, name.endswith("_pathway")) for value in column] for name, column in table.items()}
    return {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        **dict(zip(_SCANS, map(_about, (comparison.first, comparison.second)), strict=True)),
        **{key: _entry(key, change) for key, change in comparison.changes.items()},
        "registration": {key: _plain(value) for key, value in registration.items()},
        "likeness": {key: _plain(value) for key, value in asdict(difference.likeness).items()},
        "notes": comparison.notes,
        "pathways": [dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True)],
    }


def write_comparison(folder: Path, comparison: Comparison) -> None:
    """Write a comparison into a directory. A file that the user has edited there is kept as `edited_<name>`.

    Raises:
        InputError: if the directory holds the comparison of other scans, or cannot be written.
    """
    record, store = record_of(comparison), Store(folder)
    if any((folder / name).exists() for name in (RECORD, PAGE, PATHWAYS)) and _scans_in(folder) != _scans_of(record):
        raise InputError(
            f"{folder}: holds the comparison of other scans, which will not be replaced. Give another --out."
        )
    with store.claimed(()):
        for name, write in _get_writers(comparison, record).items():
            store.publish_summary(name, write)


def write_comparison_files(directory: Path, comparison: Comparison) -> None:
    """Write a comparison into an empty directory."""
    for name, write in _get_writers(comparison, record_of(comparison)).items():
        write(directory / name)


def _get_writers(comparison: Comparison, record: dict[str, Any]) -> dict[str, Callable[[Path], object]]:
    """The record comes first, since it says whose the other files are."""
    rows, parts = record["pathways"], (comparison.first, comparison.second, comparison.difference, comparison.notes)
    return {
        RECORD: lambda path: path.write_text(json.dumps(record, indent=2), "utf-8"),
        PAGE: lambda path: write_change_page(path, *parts),
        PATHWAYS: lambda path: write_rows(
            path, list(rows[0]) if rows else ["status"], (list(row.values()) for row in rows)
        ),
    }


def _scans_of(record: dict[str, Any]) -> list[str]:
    return [record[key]["scan_fingerprint"] for key in _SCANS]


def _scans_in(folder: Path) -> list[str] | None:
    try:
        return _scans_of(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _about(analysis: Analysis) -> dict[str, Any]:
    return {
        "scan": analysis.scan.name,
        "scan_fingerprint": analysis.settings["scan_fingerprint"],
        "eye": analysis.scan.eye,
        "pattern": analysis.scan.pattern,
        "reviewed": analysis.review is not None,
        "signal_quality_ratio": _plain(analysis.measures.values["signal_quality_ratio"]),
    }


def _entry(key: str, change: Change | str) -> dict[str, Any]:
    if isinstance(change, str):
        return dict.fromkeys(FIELDS) | {"reason": change}
    return {name: _plain(getattr(change, name)) for name in (*FIELDS, "coverage")} | {"region": get_region(key)}


def _plain(value: Any, whole: bool = False) -> Any:
    """As JSON holds it: NaN is null."""
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, float):
        return value
    return None if not math.isfinite(value) else int(value) if whole else round(value, 5)
