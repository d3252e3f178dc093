"""Regions of a scan that a person has reviewed fully: in them, the point file holds every pore."""

import re
from pathlib import Path

import numpy as np

from onh_core.labels.names import entry_under, own_points
from onh_core.labels.review import is_review, read_review
from onh_core.records.scan import AXES, Scan
from onh_core.tables import read_table

SUFFIX = ".reviewed.csv"
COLUMNS = tuple(f"{axis}_{end}" for end in ("first", "last") for axis in AXES)


def read_reviewed(points_path: Path | str, scan: Scan) -> np.ndarray:
    """(n, 2, 3): the first and last voxel of each box in the `<name>.reviewed.csv` beside a point file, if any."""
    points_path = Path(points_path)
    if is_review(points_path):
        own = own_points(entry_under(points_path, scan))
        marked = [region.box for region in read_review(points_path, scan).regions]
        return np.array([*(read_reviewed(own, scan) if own else ()), *marked], int).reshape(-1, 2, 3)
    name = re.sub(r"([._]points)?(\.nii|\.mrk)?\.\w+$", "", points_path.name, flags=re.I)
    spellings = (points_path.with_name(name + suffix) for suffix in (SUFFIX, ".reviewed.CSV"))
    if not (path := next(filter(Path.is_file, spellings), None)):
        return np.zeros((0, 2, 3), int)
    table = read_table(path, [COLUMNS])
    boxes = np.column_stack([table.whole_numbers(column, required=True) for column in COLUMNS]).astype(int)
    for index, column in enumerate(COLUMNS):
        least = 0 if index < 3 else boxes[:, index - 3]
        if (wrong := (boxes[:, index] < least) | (boxes[:, index] >= scan.pixels.shape[index % 3])).any():
            raise table.error(int(wrong.argmax()), column, f"first to last, in 0 to {scan.pixels.shape[index % 3] - 1}")
    return boxes.reshape(-1, 2, 3)


def in_boxes(voxels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Whether each of (n, 3) voxels lies in one of the boxes."""
    voxels, inside = np.round(voxels), np.zeros(len(voxels), bool)
    for first, last in boxes:
        inside |= ((voxels >= first) & (voxels <= last)).all(axis=1)
    return inside
