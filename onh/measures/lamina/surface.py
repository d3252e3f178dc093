"""The lamina's anterior surface under the middle of the disc, also where it is hidden."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lc_pore_bundle.preprocessing.sheet import Sheet, fit_sheet
from onh.measures.disc import Disc
from onh.measures.disc.sweep import Sweep
from onh.measures.lamina.estimates import UNKNOWN, Estimate
from onh_core.records.fundus import fundus_positions_um
from onh_core.records.pores import Lamina
from onh_core.records.scan import Scan

# Depth is averaged out to this share of the way from the BMO's centre to its edge, however much of that is visible.
CENTRAL_SHARE = 0.7

_CELL_UM = 40.0
# What one cell's depth may be off by, allowing for the errors that it shares with its neighbours.
_CELL_ERROR_UM = 15.0
# A drawn line within so many cells of the model's own lamina is left out of the fit, which it would bend far around.
_NEAR_CELLS = 3
_SAMPLES_A_CELL = 8


@dataclass(frozen=True, eq=False)
class LaminaMap:
    """A square grid about the BMO's centre.

    Attributes:
        xy_um: (rows, columns, 2), each cell's place on the fundus.
        sheet: its `heights_um` are the smooth surface's depth below the BMO plane.
        seen: the cells in which lamina is visible.
        central: the cells within `CENTRAL_SHARE` of the BMO.
    """

    xy_um: np.ndarray
    sheet: Sheet
    seen: np.ndarray
    central: np.ndarray

    def mean(self, region: np.ndarray) -> Estimate:
        """The mean depth over some cells. Its interval grows with how far they lie from visible ones."""
        if not region.any():
            return UNKNOWN
        return Estimate.around(float(self.sheet.heights_um[region].mean()), 1.96 * self.sheet.error_of_mean_um(region))


def fit_lamina(scan: Scan, lamina: Lamina, disc: Disc) -> LaminaMap | None:
    """None if the BMO is unknown or no lamina is visible inside it."""
    seen = disc.mask & ~np.isnan(lamina.anterior)
    seen[list(disc.outliers)] = False
    if disc.bmo is None or not seen.any():
        return None
    outline, xy_um = disc.bmo.outline, disc.positions_um(scan)[seen]
    z_um = lamina.anterior[seen] * (scan.spacing.depth_um or np.nan) - disc.shifts_um[np.nonzero(seen)[0]]
    depth_um = disc.bmo.plane.depth_um(np.column_stack([xy_um, z_um]))

    size = 2 * int(outline.radius_um.max() / _CELL_UM) + 4
    column, row = np.clip((xy_um - outline.centre_um) // _CELL_UM + size // 2, 0, size - 1).astype(int).T
    drawn = np.zeros(len(row), bool) if lamina.drawn is None else lamina.drawn[seen]

    def by_cell(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(row * size + column, values, size**2).reshape(size, size)

    fitted = ~(drawn & ndimage.maximum_filter(by_cell(~drawn) > 0, 2 * _NEAR_CELLS + 1)[row, column])
    counts, sums = by_cell(fitted), by_cell(fitted * depth_um)
    # Radial scans crowd toward their centre, so no cell counts for more than a usual one.
    weights = np.minimum(counts / np.median(counts[counts > 0]), 1) / _CELL_ERROR_UM**2
    sheet = fit_sheet(sums / np.maximum(counts, 1), weights, (_CELL_UM, _CELL_UM))
    offsets_um = (np.stack(np.meshgrid(range(size), range(size)), -1) - (size - 1) / 2) * _CELL_UM
    central = outline.contains(outline.centre_um + offsets_um / CENTRAL_SHARE)
    if drawn.any():
        places = ((xy_um - outline.centre_um) / _CELL_UM + (size - 1) / 2).T[::-1]
        misses_um = np.zeros(seen.shape)
        misses_um[seen] = drawn * (depth_um - ndimage.map_coordinates(sheet.heights_um, places, order=1))
        bend_um = _cell_means(scan, disc.steadying.to_still(misses_um), outline.centre_um, size)
        sheet = replace(sheet, heights_um=sheet.heights_um + bend_um)
    return LaminaMap(outline.centre_um + offsets_um, sheet, by_cell(None) > 0, central)


def _cell_means(scan: Scan, values: np.ndarray, centre_um: np.ndarray, size: int) -> np.ndarray:
    """Of (bscan, ascan) values, which run linearly from one B-scan to the next, in each cell of the grid."""
    sweep = Sweep(fundus_positions_um(scan), scan.pattern == "radial")
    along_um = ((np.arange(size * _SAMPLES_A_CELL) + 0.5) / _SAMPLES_A_CELL - size / 2) * _CELL_UM
    places = sweep.locate(centre_um + np.stack(np.meshgrid(along_um, along_um), -1))
    samples = ndimage.map_coordinates(sweep.arranged(np.nan_to_num(values)), places, order=1)
    return samples.reshape(size, _SAMPLES_A_CELL, size, _SAMPLES_A_CELL).mean(axis=(1, 3))
