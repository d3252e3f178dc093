"""Points in pores, from our own table, a viewer's, or a label volume."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.limits import shape_text
from onh_core.labels import imagej, review, slicer
from onh_core.labels.blobs import marks_in_mask
from onh_core.labels.marks import Marks, marks_in_table
from onh_core.labels.masks import is_mask, read_mask
from onh_core.labels.names import entry_under, own_points
from onh_core.output import write_rows
from onh_core.records.scan import AXES, Scan
from onh_core.tables import read_table

# Ours, for a volume or an en-face image and for one B-scan; a picture's rows and columns; napari's.
_HEADERS = [("bscan", "ascan"), ("depth", "ascan"), ("row", "column"), ("axis_0", "axis_1")]


@dataclass(frozen=True, eq=False)
class Points:
    """Clicks in a scan.

    Attributes:
        voxels: float (n, 3) as (bscan, depth, ascan), with whole numbers at the voxels' centres.
        pathway: int (n,), shared by the points of one pathway; 0 where none was given.
        is_pore: bool (n,), False for a point that marks something as not a pore.
    """

    voxels: np.ndarray
    pathway: np.ndarray
    is_pore: np.ndarray

    def __len__(self) -> int:
        return len(self.voxels)


def read_points(path: Path | str, scan: Scan) -> Points:
    """Read our table, ImageJ's, napari's or 3D Slicer's points, or a label volume. All must lie inside the scan."""
    path = Path(path)
    if review.is_review(path):
        return _with_own_points(path, scan)
    marks = marks_in_mask(path, read_mask(path, scan)) if is_mask(path) else _marks(path)
    voxels = _on_scan(path, marks, scan)
    outside = ~((voxels >= -0.5) & (voxels <= np.array(scan.pixels.shape) - 0.5)).all(axis=1)
    if outside.any():
        first = int(outside.argmax())
        place = ", ".join(f"{axis} {value:g}" for axis, value in zip(AXES, voxels[first], strict=True))
        raise InputError(
            f"{path}, {marks.whereabouts[first]}: the point at {place} is outside {scan.name}, which is "
            f"{shape_text(scan.pixels.shape)} ({', '.join(AXES)}, counted from 0). "
            "Check that the points are this scan's, and the order of their axes."
        )
    # The outer half of an edge voxel would round to a place beyond it.
    return Points(voxels.clip(0, np.array(scan.pixels.shape) - 1), marks.pathway, marks.is_pore)


def count_points(path: Path) -> int | None:
    """How many points a file lists, without reading its scan. None for a label volume."""
    return None if is_mask(path) else len(_marks(path).places)


def write_points(path: Path | str, points: Points) -> None:
    """Write our own table: bscan, depth, ascan, pathway, label."""
    rows = (
        [*(f"{value:.6g}" for value in voxel.clip(0)), int(pathway) or None, "pore" if is_pore else "not_pore"]
        for voxel, pathway, is_pore in zip(points.voxels, points.pathway, points.is_pore, strict=True)
    )
    write_rows(Path(path), [*AXES, "pathway", "label"], rows)


def _with_own_points(path: Path, scan: Scan) -> Points:
    """A review adds to a scan's other points, and hides none."""
    review.read_review(path, scan)
    marks, own_path = review.marks_in_review(path, scan), own_points(entry_under(path, scan))
    own = read_points(own_path, scan) if own_path else Points(np.zeros((0, 3)), np.zeros(0, int), np.zeros(0, bool))
    return Points(
        np.concatenate([own.voxels, marks.places.clip(0, np.array(scan.pixels.shape) - 1)]),
        np.concatenate([own.pathway, np.where(marks.pathway, marks.pathway + own.pathway.max(initial=0), 0)]),
        np.concatenate([own.is_pore, marks.is_pore]),
    )


def _marks(path: Path) -> Marks:
    if review.is_review(path):
        return review.marks_in_review(path)
    by_suffix = {
        ".json": slicer.marks_in_json,
        ".fcsv": slicer.marks_in_fcsv,
        ".roi": imagej.marks_in_rois,
        ".zip": imagej.marks_in_rois,
    }
    if read := by_suffix.get(path.suffix.lower()):
        return read(path)
    table = read_table(path, [*_HEADERS, *imagej.HEADERS, *slicer.HEADERS])
    if table.has("bscan", "ascan") or table.has("depth", "ascan"):
        return marks_in_table(table, list(AXES), "scan")
    if table.has("row", "column"):
        return marks_in_table(table, ["column", "row", "page"], "file")
    if table.has("axis_0", "axis_1"):
        if table.has("axis_3") or table.has("shape_type"):
            raise InputError(f"{path}: holds napari shapes, or four axes; expected a points layer on the scan alone.")
        return marks_in_table(
            table, ["axis_2", "axis_1", "axis_0"] if table.has("axis_2") else ["axis_1", "axis_0", "axis_2"], "file"
        )
    if any(table.has(*header) for header in slicer.HEADERS):
        return slicer.marks_in_export(table)
    return imagej.marks_in_results(table)


def _on_scan(path: Path, marks: Marks, scan: Scan) -> np.ndarray:
    """(bscan, depth, ascan) of each mark."""
    shape = np.array(scan.pixels.shape)
    if marks.space == "scan":
        voxels = marks.places
    else:
        voxels = scan.grid.voxels_from_file(_in_file(path, marks, scan), scan.pixels.shape)
    unplaced = np.isnan(voxels).any(axis=0) & (shape > 1)
    if unplaced.any():
        raise InputError(
            f"{path}: gives no {AXES[unplaced.argmax()]} for its points, but {scan.name} is "
            f"{shape_text(scan.pixels.shape)} ({', '.join(AXES)}). Add that column (Slice, in ImageJ), or give "
            "--axes bscan,ascan for an en-face image."
        )
    return np.nan_to_num(voxels)


def _in_file(path: Path, marks: Marks, scan: Scan) -> np.ndarray:
    """(i, j, k) of each mark in the scan's own file."""
    if marks.space in ("imagej", "um"):
        return imagej.in_voxels(path, marks, scan)
    if marks.space == "file":
        return marks.places
    if scan.grid.affine is None:
        raise InputError(
            f"{path}: gives places in millimetres, but {scan.name} has no affine to turn them into voxels. "
            "Save the scan from 3D Slicer as NIfTI or NRRD, and use that file."
        )
    to_voxels = np.linalg.inv(scan.grid.affine)
    return marks.places @ to_voxels[:3, :3].T + to_voxels[:3, 3]
