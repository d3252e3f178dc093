"""The nerve fibre layer's thickness under each A-scan, and between the B-scans."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from onh.measures.disc import Disc
from onh.measures.disc.sweep import Sweep
from onh_core.records.fundus import fundus_positions_um
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces

# A raster from which a B-scan was left out is a coarser raster there, if the B-scans beside it lie this close.
_COARSEST_UM = 125.0
# The same for a radial scan, as an angle: two neighbours of 24 B-scans may be left out.
_COARSEST_DEG = 23.0


def thickness_um(scan: Scan, surfaces: Surfaces) -> np.ndarray:
    """(bscan, ascan), NaN where either edge is untraced. A redrawn ILM that passes the lower edge leaves none."""
    rows = surfaces.rows["rnfl"].astype(float) - surfaces.ilm
    return np.maximum(rows, 0) * (scan.spacing.depth_um or np.nan)


def thickness_over(scan: Scan, surfaces: Surfaces, disc: Disc, xy_um: np.ndarray) -> np.ndarray:
    """At (..., 2) fundus points of a raster or star: linear between B-scans, NaN beside an untraced A-scan."""
    sweep = Sweep(fundus_positions_um(scan), scan.pattern == "radial")
    thickness = np.where(disc.mask, np.nan, thickness_um(scan, surfaces))
    is_kept = np.ones(thickness.shape, bool)
    thickness[list(disc.outliers)], is_kept[list(disc.outliers)] = np.nan, False
    thickness, is_kept = (sweep.arranged(disc.steadying.to_still(values)) for values in (thickness, is_kept))
    starts_um = sweep.arranged(sweep.positions_um)[:, 0]
    widest_um = (
        np.radians(_COARSEST_DEG) * np.linalg.norm(starts_um[0] - sweep.centre_um) if sweep.radial else _COARSEST_UM
    )
    for before, after in pairwise(np.flatnonzero(is_kept.any(axis=1))):
        if after > before + 1 and np.linalg.norm(starts_um[after] - starts_um[before]) <= widest_um:
            thickness[before : after + 1] = np.linspace(thickness[before], thickness[after], after + 1 - before)
    found = ndimage.map_coordinates(thickness, sweep.locate(xy_um), order=1, mode="nearest")
    return np.where(sweep.covers(xy_um), found, np.nan)
