"""The minimum rim width (BMO-MRW) around the opening."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from onh.measures.disc.bmo import ANGLES, Bmo
from onh.measures.disc.ilm_map import IlmMap, grid_over
from onh.measures.disc.rim_area import minimum_rim_areas_mm2

# The nearest point of the ILM is sought this far outside the opening, first on a grid and then ever more finely.
_MARGIN_UM, _SAMPLES = 400.0, 180
_REFINEMENTS_UM = (16.0, 6.0, 2.0)
# A mean is given if this share of its angles has a width.
_LEAST_SHARE = 0.85


@dataclass(frozen=True, eq=False)
class Rim:
    """For each point of `Bmo.ring_um`: the distance to the ILM and the (x, y, z) that it reaches, or NaN.

    `area_mm2` is each point's share of the minimum rim area.
    """

    width_um: np.ndarray
    ilm_um: np.ndarray
    area_mm2: np.ndarray

    def mean_um(self, part: np.ndarray | slice = slice(None)) -> float | None:
        """The mean width over a part of the ring, with short gaps bridged; None if too much is missing."""
        return _bridged_mean(self.width_um, part)

    def total_area_mm2(self) -> float | None:
        mean = _bridged_mean(self.area_mm2, slice(None))
        return None if mean is None else mean * len(ANGLES)


def _bridged_mean(values: np.ndarray, part: np.ndarray | slice) -> float | None:
    known = np.isfinite(values)
    if known[part].mean() < _LEAST_SHARE:
        return None
    return float(np.interp(ANGLES[part], ANGLES[known], values[known], period=2 * np.pi).mean())


def find_rim(bmo: Bmo, ilm: IlmMap) -> Rim:
    cloud_um = ilm.points_um(grid_over(bmo.outline.xy_um, _MARGIN_UM, _SAMPLES)).reshape(-1, 3)
    cloud_um = np.concatenate([cloud_um, ilm.drawn_um])
    nearest_um = cloud_um[KDTree(cloud_um, 64, balanced_tree=False).query(bmo.ring_um)[1]]
    for reach_um in _REFINEMENTS_UM:
        around_um = ilm.points_um(nearest_um[:, None, :2] + grid_over(np.zeros((1, 2)), reach_um, 7).reshape(-1, 2))
        best = np.linalg.norm(around_um - bmo.ring_um[:, None], axis=-1).argmin(axis=1)
        nearest_um = around_um[np.arange(len(best)), best]
    nearest_um[~(bmo.known & ilm.seen(nearest_um[:, :2]))] = np.nan
    return Rim(np.linalg.norm(nearest_um - bmo.ring_um, axis=-1), nearest_um, minimum_rim_areas_mm2(bmo, ilm))
