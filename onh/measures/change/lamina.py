"""The change of the lamina's anterior surface, where both scans show it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage

from lc_pore_bundle.preprocessing.sheet import fit_sheet
from onh.measures.change import limits
from onh.measures.change.limits import Scatter
from onh.measures.change.overlay import GRID_UM, Overlay
from onh.measures.change.record import Change, Changes, anchor_change, change_or, set_coverage
from onh.measures.disc import reasons
from onh.measures.lamina.catalogue import in_sector
from onh.measures.lamina.shape import (
    CENTRE_UM,
    CURVATURE_KEYS,
    SHAPE_MEASURES,
    TOO_NARROW,
    curvatures_per_mm,
    prelaminar_um,
)
from onh.measures.lamina.surface import CENTRAL_SHARE
from onh.measures.record import SECTORS, keys_of

_DEPTH = "lamina_depth_um"
_KEYS = (_DEPTH, *(in_sector(_DEPTH, sector) for sector in SECTORS), *keys_of(SHAPE_MEASURES))
TOO_LITTLE = "too little of this part of the lamina is visible in both scans"
_EVERY = 3  # points of the overlay's grid
_CELL_UM = _EVERY * GRID_UM
_TILE_UM = 150.0
_LEAST_CELLS, _LEAST_SECTOR_CELLS, _LEAST_CENTRE_CELLS = 40, 15, 8
_CELL_ERROR_UM = 10.0


@dataclass(frozen=True, eq=False)
class SharedLamina:
    """A grid of cells. `depths_um` is (2, rows, columns): below the BMO plane in each scan, NaN unless both show it.

    `first_visible` marks the cells in which the first scan shows the lamina.
    """

    xy_um: np.ndarray
    depths_um: np.ndarray
    first_visible: np.ndarray

    @classmethod
    def of(cls, overlay: Overlay) -> Self | None:
        first, second, xy_um = overlay.first, overlay.second, overlay.grid_um[::_EVERY, ::_EVERY]
        if not (first.findings and second.findings):
            return None
        own_um = first.sample(first.z_um(first.findings.lamina.anterior), xy_um)
        other_um = overlay.second_surface(second.z_um(second.findings.lamina.anterior), xy_um)[0]
        depths_um = np.stack([overlay.bmo.plane.depth_um(np.dstack([xy_um, z_um])) for z_um in (own_um, other_um)])
        first_visible = np.isfinite(own_um) & overlay.bmo.outline.contains(xy_um)
        return cls(xy_um, np.where(first_visible & np.isfinite(other_um), depths_um, np.nan), first_visible)

    @property
    def shared(self) -> np.ndarray:
        return np.isfinite(self.depths_um[0])

    @property
    def moved_um(self) -> np.ndarray:
        return self.depths_um[1] - self.depths_um[0]

    def sinking_um(self, xy_um: np.ndarray) -> np.ndarray:
        """How much deeper the lamina has become at (n, 2) fundus points, by a smooth surface through `moved_um`."""
        if not self.shared.any():
            return np.zeros(len(xy_um))
        sheet_um = fit_sheet(self.moved_um, self.shared / _CELL_ERROR_UM**2, (_CELL_UM, _CELL_UM)).heights_um
        return self.spread(sheet_um, xy_um)

    def spread(self, values: np.ndarray, xy_um: np.ndarray) -> np.ndarray:
        """The cells' values at (..., 2) fundus points. Beyond the shared part, those of its nearest cell."""
        nearest = tuple(ndimage.distance_transform_edt(~self.shared, return_distances=False, return_indices=True))
        places = np.moveaxis((xy_um - self.xy_um[0, 0]) / _CELL_UM, -1, 0)[::-1]
        return ndimage.map_coordinates(values[nearest], places, order=1, mode="nearest")


def compare_lamina(overlay: Overlay, lamina: SharedLamina | None, unsought: str) -> Changes:
    """`unsought` is the reason to give if there is no `lamina`."""
    if lamina is None or lamina.shared.sum() < _LEAST_CELLS:
        return dict.fromkeys(_KEYS, TOO_LITTLE if lamina else unsought)
    outline, shared = overlay.bmo.outline, lamina.shared
    offsets_um, tiles = lamina.xy_um - outline.centre_um, limits.tiles(lamina.xy_um, _TILE_UM)
    scatter, gap_um = (
        Scatter.of(lamina.moved_um, lamina.xy_um, tiles),
        overlay.bscan_gap_um(outline.radius_um.mean() / 2),
    )
    floor_um = limits.LAMINA_UM.at(overlay.signal_gap, gap_um)

    def mean(part: np.ndarray, least: int, factor: float = 1.0) -> Change | str:
        if (part & shared).sum() < least:
            return TOO_LITTLE
        first, second = lamina.depths_um[:, part & shared].mean(axis=1)
        limit_um = np.hypot(scatter.limit_of_mean(part), factor * floor_um)
        return change_or(first, second, limit_um, TOO_LITTLE, shared[part].mean())

    central, sectors = (
        outline.contains(outline.centre_um + offsets_um / CENTRAL_SHARE),
        overlay.sectors_of(lamina.xy_um),
    )
    changes: Changes = {_DEPTH: mean(central, _LEAST_CELLS)}
    for index, sector in enumerate(SECTORS):
        part = central & (sectors == index)
        changes[in_sector(_DEPTH, sector)] = overlay.why_no_sectors or mean(
            part, _LEAST_SECTOR_CELLS, limits.SECTOR_FACTOR
        )
    centre = np.linalg.norm(offsets_um, axis=-1) <= CENTRE_UM
    changes["lamina_central_depth_um"] = mean(centre, _LEAST_CENTRE_CELLS, limits.SECTOR_FACTOR)

    first, second = (
        prelaminar_um(lamina.xy_um[shared], depths_um[shared], overlay.bmo, ilm)
        for depths_um, ilm in zip(lamina.depths_um, overlay.ilms, strict=True)
    )
    limit_um = np.linalg.norm([scatter.limit_of_mean(), floor_um, 2 * limits.ILM_UM.at(overlay.signal_gap, gap_um)])
    shape = _curvatures(overlay, lamina, replace(scatter, blocks=scatter.blocks[shared]), gap_um)
    shape["prelaminar_thickness_um"] = change_or(first, second, float(limit_um), reasons.ILM_GAP)
    changes |= set_coverage(shape, float(shared.sum() / lamina.first_visible.sum()))
    return {key: anchor_change(change, overlay.first.measures, key) for key, change in changes.items()}


def _curvatures(overlay: Overlay, lamina: SharedLamina, scatter: Scatter, gap_um: float) -> Changes:
    offsets_um, normal = lamina.xy_um[lamina.shared] - overlay.bmo.outline.centre_um, overlay.bmo.plane.normal
    first, second = (curvatures_per_mm(offsets_um, depths_um[lamina.shared], normal) for depths_um in lamina.depths_um)
    # How the curvature answers to an error in each block in turn.
    errors_um = np.eye(scatter.blocks.max() + 1)[:, scatter.blocks] * np.nan_to_num(scatter.deviation, posinf=1e3)
    noise = np.linalg.norm([curvatures_per_mm(offsets_um, one, normal) for one in errors_um], axis=0)
    bounds = np.hypot(
        2 * limits.student(len(errors_um)) * noise, limits.CURVATURE_PER_MM.at(overlay.signal_gap, gap_um)
    )
    return {
        key: overlay.why_no_sectors or change_or(before, after, bound, TOO_NARROW)
        for key, before, after, bound in zip(CURVATURE_KEYS, first, second, bounds, strict=True)
    }
