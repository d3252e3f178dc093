"""A `positions.csv`: the end points on the fundus of B-scans that were saved as pictures or as an array."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats import kinds
from onh_core.formats.positions import filled_in, layout_of
from onh_core.records.scan import Scan
from onh_core.tables import read_table

TABLE_NAME = "positions.csv"
_COLUMNS = ("start_x_um", "start_y_um", "end_x_um", "end_y_um")


def positions_table(volume: Path) -> Path | None:
    """The table of a volume, in its folder or beside it."""
    volume = volume if volume.is_file() else Path(os.path.realpath(volume))
    inside = sorted(volume.glob("[!.]*ositions.csv"))
    # `eye_positions.csv` beside `eye.npy` or `eye/` says nothing of the pictures around them.
    stems = set(map(kinds.stem_of, volume.iterdir())) if inside else set()
    inside = [table for table in inside if table.name[: -len(TABLE_NAME) - 1] not in stems]
    beside = [volume.with_name(f"{kinds.stem_of(volume)}{joint}{TABLE_NAME}") for joint in "_."]
    return next((path for path in [*inside, *beside] if path.is_file()), None)


def placed(scan: Scan, path: Path | None) -> Scan:
    """The scan with the positions, pattern and lateral spacing that a table gives, if there is one."""
    if path is None:
        return scan
    table = read_table(path, [_COLUMNS])
    ends_um = np.stack([table.numbers(column, required=True) for column in _COLUMNS], axis=1).reshape(-1, 2, 2)
    if table.has("scan") and len(ends_um) == len(scan.frames):
        lines = {kinds.stem_of(Path(name)).lower(): line for line, name in enumerate(table.texts("scan"))}
        if missing := [frame.name for frame in scan.frames if frame.stem.lower() not in lines]:
            raise InputError(f"{path}: has no line for {missing[0]}; expected one for each B-scan. Add it.")
        ends_um = ends_um[[lines[frame.stem.lower()] for frame in scan.frames]]
    if len(ends_um) != len(scan.pixels) or filled_in(ends_um) is None:
        raise InputError(
            f"{path}: has {len(ends_um)} lines; expected one for each of {len(scan.pixels)} B-scans, with two "
            "different end points in micrometres. Correct the table."
        )
    layout = layout_of(path, ends_um)
    ascan_um = layout.length_um / max(scan.pixels.shape[2] - 1, 1)
    spacing = replace(scan.spacing, bscan_um=layout.bscan_um, ascan_um=ascan_um, sources="file")
    return replace(scan, pattern=layout.pattern, positions_um=ends_um, spacing=spacing)
