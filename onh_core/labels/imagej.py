"""Points from ImageJ: its Results table, and point selections saved as `.roi` or a `.zip` of them.

ImageJ puts whole coordinates of points at pixel centres, and counts slices from 1.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.damage import reading
from onh_core.labels.marks import Marks, are_pores, marks_in_table
from onh_core.records.scan import Scan
from onh_core.tables import Table

HEADERS = [("x", "y"), ("x_px", "y_px"), ("x_um", "y_um"), ("x_mm", "y_mm")]
_UM_PER_UNIT = {"um": 1.0, "mm": 1000.0}
# ImageJ may take the pages of a stack for any of these.
_PAGES = ("slice", "frame", "ch")
_MAX_ROI_BYTES = 2**24
# Points that all lie this close to the corner were not meant in that unit.
_CORNER_SHARE = 0.05


def marks_in_results(table: Table) -> Marks:
    x, y = next(header for header in HEADERS if set(header) <= set(table.columns))
    unit = x.partition("_")[2]
    if "z" in table.columns and "slice" not in table.columns:
        raise InputError(
            f"{table.path}: has the columns x, y and z, which do not say which is depth. "
            "Rename them bscan, depth and ascan (counted from 0)."
        )
    pages = {name: np.nan_to_num(table.numbers(name)).max(initial=0) for name in _PAGES if table.has(name)}
    page = _stack_axis(table.path, pages)
    marks = marks_in_table(table, [x, y, page], "imagej" if not unit else "file" if unit == "px" else "um")
    if (marks.places[:, 2] < 1).any():
        raise table.error(int(marks.places[:, 2].argmin()), page, "1 or more, as ImageJ counts")
    scale = _UM_PER_UNIT.get(unit, 1.0)
    pathway = marks.pathway if "pathway" in table.columns else _pathways(np.nan_to_num(table.whole_numbers("counter")))
    return replace(marks, places=marks.places * (scale, scale, 1) - (0, 0, 1), pathway=pathway)


def marks_in_rois(path: Path) -> Marks:
    import roifile

    places, counters, names = [], [], []
    with reading(path):
        found = roifile.roiread(path, maxsize=_MAX_ROI_BYTES)
        for roi in found if isinstance(found, list) else [found]:
            if roi.roitype != roifile.ROI_TYPE.POINT:
                raise InputError(f"{path}: holds a {roi.roitype.name} selection; expected points. Use the point tool.")
            xy = np.asarray(roi.coordinates(), float)
            own = np.zeros(len(xy)) if roi.counter_positions is None else roi.counter_positions
            pages = dict(zip(_PAGES, (roi.z_position, roi.t_position, roi.c_position), strict=True))
            slices = np.where(own > 0, own, float(roi.position or pages[_stack_axis(path, pages)] or np.nan))
            places.append(np.column_stack([xy, slices - 1]))
            counters.append(np.zeros(len(xy)) if roi.counters is None else roi.counters)
            names += [roi.name] * len(xy)
    if not places:
        raise InputError(f"{path}: holds no selection; expected points. Add them to the ROI Manager, and save again.")
    whereabouts = [f"point {number}" for number in range(1, len(names) + 1)]
    return Marks(np.concatenate(places), "file", whereabouts, _pathways(np.concatenate(counters)), are_pores(names))


def in_voxels(path: Path, marks: Marks, scan: Scan) -> np.ndarray:
    """(i, j, k) of marks whose X and Y may be in the image's calibrated unit, which the Results table does not name."""
    steps_um = np.array([getattr(scan.spacing, f"{axis}_um") or np.nan for axis in scan.grid.axes[:2]])
    xy = marks.places[:, :2]
    if marks.space == "um":
        if np.isnan(steps_um).any():
            raise InputError(f"{path}: gives lengths, but {scan.name} has no known spacing. Give it, or save pixels.")
        return np.column_stack([xy / steps_um, marks.places[:, 2]])
    if np.isnan(steps_um).any() or scan.spacing.source != "file" or not len(xy):
        return marks.places
    size = np.array(scan.grid.to_file(scan.pixels).shape[:2])
    readings = {"px": xy} | {unit: xy * um / steps_um for unit, um in _UM_PER_UNIT.items()}
    inside = {unit: one for unit, one in readings.items() if (one <= size - 0.5).all()}
    fitting = {unit: one for unit, one in inside.items() if (one > _CORNER_SHARE * size).any()} or inside
    if len(fitting) > 1:
        on_grid = {unit: one for unit, one in fitting.items() if np.allclose(2 * one, np.rint(2 * one), 0, 0.004)}
        if len(on_grid) != 1:
            raise InputError(
                f"{path}: X and Y fit {scan.name} as {' and as '.join(fitting)}, and ImageJ does not save the unit. "
                "Rename the columns X_px and Y_px, X_um and Y_um, or X_mm and Y_mm."
            )
        fitting = on_grid
    return np.column_stack([next(iter(fitting.values()), xy), marks.places[:, 2]])


def _stack_axis(path: Path, last_pages: Mapping[str, float]) -> str:
    """Which of a hyperstack's axes runs through the scan, from the highest position along each."""
    moving = [name for name, last in last_pages.items() if last > 1]
    if "slice" in moving and "frame" in moving:
        raise InputError(
            f"{path}: places points on both slices and frames; expected one stack. Click on the scan's own file."
        )
    return next(iter(moving or [name for name, last in last_pages.items() if last]), "slice")


def _pathways(counters: np.ndarray) -> np.ndarray:
    """The multi-point tool's counters, from 0, tell pathways apart if more than one was used."""
    return counters.astype(int) + 1 if len(set(counters)) > 1 else np.zeros(len(counters), int)
