"""Label images and volumes, laid on their scan's voxels."""

from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats import kinds
from onh_core.formats.limits import shape_text
from onh_core.formats.reader import ARRAY_KINDS, read_values
from onh_core.records.scan import Scan

# How far, in voxels, a label's corner may lie from the scan's and still be on its grid.
_GRID_TOLERANCE = 0.25
# A scan has more values than this, and this share of its pixels differ from the next.
_MOST_LABELS, _LEAST_GRAIN = 20, 0.15


def is_mask(path: Path) -> bool:
    return kinds.kind_by_suffix(path) in ARRAY_KINDS


def shows_scan(path: Path) -> bool:
    """Whether an image or volume has the many grey levels and the grain of a scan, and not the flat areas of labels."""
    try:
        values = read_values(path)[0]
    except InputError:
        return False
    sample = values[..., :: max(values.shape[2] // 8, 1)]
    return len(np.unique(sample)) > _MOST_LABELS and bool((sample[:, 1:] != sample[:, :-1]).mean() > _LEAST_GRAIN)


def read_mask(path: Path, scan: Scan) -> np.ndarray:
    """A label file, saved on the grid of the scan's own file, as (bscan, depth, ascan)."""
    values, affine = read_values(path)
    shape = scan.grid.to_file(scan.pixels).shape
    if affine is not None and scan.grid.affine is not None:
        values = _turned_to_scan(path, values, affine, scan.grid.affine)
    # Axes of length 1 may stand anywhere: (H, W, 1) and (1, H, W) both fit an image of (H, W).
    if [side for side in values.shape if side > 1] != [side for side in shape if side > 1]:
        raise InputError(
            f"{path}: the labels are {shape_text(values.shape[::-1])}, but {scan.name} is {shape_text(shape[::-1])} "
            "(slowest axis first). Save the labels on the scan's own grid."
        )
    return scan.grid.from_file(values.reshape(shape))


def _turned_to_scan(path: Path, values: np.ndarray, affine: np.ndarray, scan_affine: np.ndarray) -> np.ndarray:
    """Undo a viewer's reordering or mirroring of axes. Labels saved with no geometry are taken voxel for voxel."""
    if np.allclose(np.abs(affine), np.eye(4)):
        return values
    to_scan = np.linalg.inv(scan_affine) @ affine
    turn = np.rint(to_scan[:3, :3])
    last = np.array(values.shape) - 1
    drift = np.abs(to_scan[:3, :3] - turn) @ last + np.abs(to_scan[:3, 3] + np.minimum(turn, 0) @ last)
    if not (np.array_equal(np.abs(turn) @ np.abs(turn).T, np.eye(3)) and drift.max() <= _GRID_TOLERANCE):
        raise InputError(
            f"{path}: the labels ({shape_text(values.shape)}) have another origin, spacing or direction than their "
            "scan. Export them with the scan as the reference volume."
        )
    return np.flip(values.transpose(np.abs(turn).argmax(axis=1)), tuple(np.flatnonzero(turn.sum(axis=1) < 0)))
