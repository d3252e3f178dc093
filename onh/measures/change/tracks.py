"""Each pathway's course through depth, in coordinates that both scans share."""

from dataclasses import dataclass

import numpy as np

from onh.measures.change.lamina import SharedLamina
from onh.measures.change.overlay import Overlay
from onh.measures.change.scanned_eye import ScannedEye
from onh.measures.lamina.pores import pores_in_view

LEVEL_UM = 4.0


@dataclass(frozen=True, eq=False)
class Tracks:
    """Arrays are (pathway, level), NaN above and below a pathway's ends. The pathway with id n is line n - 1.

    A level lies at one depth below the BMO plane in the first scan. In the second it has sunk with the lamina.

    Attributes:
        places_um: (pathway, level, 2), in the BMO plane from the BMO's centre, along the first picture's x and y.
        area_um2, elongation, confidence, below_surface_um: also NaN outside the visible lamina.
        xy_um: (pathway, 2), the mean place on the first scan's fundus picture.
    """

    places_um: np.ndarray
    area_um2: np.ndarray
    elongation: np.ndarray
    confidence: np.ndarray
    below_surface_um: np.ndarray
    xy_um: np.ndarray

    def __len__(self) -> int:
        return len(self.xy_um)


def find_tracks(overlay: Overlay, lamina: SharedLamina) -> tuple[Tracks, Tracks]:
    points_um = _pore_points_um(overlay.first), overlay.from_second(_pore_points_um(overlay.second))
    first_um, second_um = map(overlay.bmo.plane.depth_um, points_um)
    depths_um = first_um, second_um - lamina.sinking_um(points_um[1][:, :2])
    every_um = np.concatenate(depths_um)
    levels_um = np.arange(every_um.min() - LEVEL_UM, every_um.max() + LEVEL_UM, LEVEL_UM)
    area_scales = 1, overlay.transform.scale**2
    first, second = (
        _tracks(overlay, eye, points, depths, levels_um, scale)
        for eye, points, depths, scale in zip(
            (overlay.first, overlay.second), points_um, depths_um, area_scales, strict=True
        )
    )
    return first, second


def _pore_points_um(eye: ScannedEye) -> np.ndarray:
    """(n, 3): the pores' centres in the scan's own space."""
    assert eye.findings is not None
    pores, shifts = eye.findings.pores, eye.findings.shifts
    bscan, ascan = np.round(pores.voxels[:, ::2]).astype(int).T
    positions_um, still_um = eye.disc.positions_um(eye.scan), eye.sweep.positions_um
    steps_um = np.stack([still_um[1, 0], still_um[0, 1]]) - still_um[0, 0]
    xy_um = positions_um[bscan, ascan] + (pores.voxels[:, ::2] - np.column_stack([bscan, ascan])) @ steps_um
    # A pore's row is counted in the B-scan at its pathway's middle, and a surface's row lies half a row above it.
    rows = pores.voxels[:, 1] + 0.5 + (0 if shifts is None else shifts[bscan] - shifts[pores.middle_bscans()])
    return np.column_stack([xy_um, rows * eye.row_um - eye.disc.shifts_um[bscan]])


def _tracks(
    overlay: Overlay,
    eye: ScannedEye,
    points_um: np.ndarray,
    depths_um: np.ndarray,
    levels_um: np.ndarray,
    area_scale: float,
) -> Tracks:
    assert eye.findings is not None
    pores = eye.findings.pores
    in_view = np.where(pores_in_view(eye.scan, eye.findings), 1, np.nan)
    sizes = pores.area_um2 / area_scale, pores.elongation, pores.confidence, eye.findings.below_surface_um(eye.scan)
    values = np.vstack([overlay.bmo.plane.axes @ (points_um - overlay.bmo.centre_um).T, in_view * sizes])
    table = np.full((len(values), pores.pathway.max(), len(levels_um)), np.nan)
    order = np.lexsort((depths_um, pores.pathway))
    for members in np.split(order, np.flatnonzero(np.diff(pores.pathway[order])) + 1):
        own_um = depths_um[members]
        reached = (levels_um >= own_um[0] - LEVEL_UM / 2) & (levels_um <= own_um[-1] + LEVEL_UM / 2)
        table[:, pores.pathway[members[0]] - 1, reached] = [
            np.interp(levels_um[reached], own_um, one) for one in values[:, members]
        ]
    counts = np.maximum(np.bincount(pores.pathway)[1:], 1)
    xy_um = np.column_stack([np.bincount(pores.pathway, axis)[1:] / counts for axis in points_um[:, :2].T])
    return Tracks(np.moveaxis(table[:2], 0, -1), table[2], table[3], table[4], table[5], xy_um)


def mean_over_levels(values: np.ndarray, least: int = 1) -> np.ndarray:
    """The mean along axis 1 of what is not NaN. It is NaN where there are fewer than `least`."""
    counts = np.isfinite(values).sum(axis=1)
    return np.where(counts >= least, np.nansum(values, axis=1) / np.maximum(counts, 1), np.nan)
