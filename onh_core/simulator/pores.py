"""The true pores of a simulated eye, plane by plane, and the few that a person would click."""

from dataclasses import dataclass

import numpy as np

from onh_core.labels import Points
from onh_core.simulator.eye import SimulatedEye

# A pore counts in scores if it is this wide, and its centre lies this far inside the visible lamina's surface.
SMALLEST_DIAMETER_UM = 15.0
BELOW_SURFACE_UM = 8.0


@dataclass(frozen=True, eq=False)
class TruePores:
    """One line for each pathway in each en-face plane. Pores that are not `visible` are neither hits nor misses."""

    voxels: np.ndarray  # (n, 3) centres as (bscan, depth, ascan)
    pathway: np.ndarray
    area_um2: np.ndarray
    visible: np.ndarray


def true_pores(eye: SimulatedEye) -> TruePores:
    spacing, rows = eye.scan.spacing, eye.pathways.shape[1]
    if spacing.bscan_um is None or spacing.depth_um is None or spacing.ascan_um is None:
        raise ValueError("only a raster scan has en-face planes")
    bscan, depth, ascan = np.unravel_index(np.flatnonzero(eye.pathways != 0), eye.pathways.shape)
    keys = eye.pathways[bscan, depth, ascan].astype(np.int64) * rows + depth
    keys, pore, counts = np.unique(keys, return_inverse=True, return_counts=True)
    voxels = np.column_stack([np.bincount(pore, bscan) / counts, keys % rows, np.bincount(pore, ascan) / counts])
    area_um2 = counts * spacing.bscan_um * spacing.ascan_um
    b, row, a = np.round(voxels).astype(int).T
    lit = (row >= eye.lamina[b, a] + BELOW_SURFACE_UM / spacing.depth_um) & (row < eye.lamina_floor[b, a])
    return TruePores(voxels, keys // rows, area_um2, lit & (area_um2 >= np.pi * (SMALLEST_DIAMETER_UM / 2) ** 2))


def click_pathways(eye: SimulatedEye, seed: int, pathways: int = 9) -> Points:
    """Clicks as in the pore paper: a few of the large, clear pathways, in every plane, about a pixel off centre."""
    pores, rng = true_pores(eye), np.random.default_rng(seed)
    seen = np.bincount(pores.pathway, pores.area_um2 * pores.visible, minlength=1)
    ranked = np.argsort(-seen * np.exp(rng.normal(0, 0.25, len(seen))))[: min(pathways, np.count_nonzero(seen))]
    clicked = pores.visible & np.isin(pores.pathway, ranked)
    steps_um = np.array([eye.scan.spacing.bscan_um, np.inf, eye.scan.spacing.ascan_um])
    slip = rng.normal(0, 4.0, (np.count_nonzero(clicked), 3)) / steps_um
    voxels = np.clip(np.round(pores.voxels[clicked] + slip), 0, np.array(eye.pathways.shape) - 1)
    return Points(voxels, pores.pathway[clicked], np.ones(len(voxels), bool))
