"""The second scan's depth against the first's, from Bruch's membrane around the disc.

Each B-scan has its own depth and tilt, since the eye moves in depth and a slow drift looks like its own shape. A B-scan
through the disc shows the membrane on both sides, and so carries the level across it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from onh.measures.change.scanned_eye import ScannedEye
from onh.measures.change.transform import Transform

_BAND_UM = (30.0, 1100.0)  # outside the BMO
_SAMPLE_UM = 45.0
# The membrane may bow as the pressure changes, over about this distance. The level is that at the opening itself.
_BOWING_UM = 700.0
# Expected sizes, against an error of `_ERROR_UM` in one sample: of a B-scan's depth and its tilt per millimetre.
_ERROR_UM, _LINE_UM = 4.0, (15.0, 6.0)
_BOWING_PRIOR_UM, _FREE_UM = 40.0, 1e5
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Level:
    """`z_um` is a map of the second scan: where each A-scan meets the first scan's BMO plane.

    `scatter_um` is how far the two membranes still differ.
    """

    z_um: np.ndarray
    scatter_um: float


def find_level(first: ScannedEye, second: ScannedEye, transform: Transform) -> Level | None:
    """None if the scans share too little of the membrane."""
    xy_um = second.sweep.positions_um
    in_first_um = transform.to_first(xy_um, np.zeros(xy_um.shape[:2]))
    every = slice(None, None, max(round(_SAMPLE_UM / second.sweep.ascan_um), 1))
    places_um, membrane_um = xy_um[:, every].reshape(-1, 2), first.z_um(first.surfaces.bm)
    own_um = in_first_um[:, every].reshape(-1, 2)
    below_um = first.sample(membrane_um, own_um) - transform.plane_z_um(own_um)
    own_um = transform.to_first(places_um, np.nan_to_num(below_um))
    below_um = first.sample(membrane_um, own_um) - transform.plane_z_um(own_um)
    levels_um = second.z_um(second.surfaces.bm)[:, every].ravel() - transform.path_ratio * below_um
    outside_um = first.outside_um(own_um)
    used = np.isfinite(levels_um) & (outside_um > _BAND_UM[0]) & (outside_um < _BAND_UM[1])
    if used.sum() < 100:
        return None

    def plane_terms(points_um: np.ndarray) -> np.ndarray:
        offsets_mm = (points_um - second.bmo.outline.centre_um) / 1000
        return np.concatenate([np.ones_like(offsets_mm[..., :1]), offsets_mm], axis=-1)

    smooth = np.column_stack([plane_terms(places_um[used]), 1 - np.exp(-outside_um[used] / _BOWING_UM)])
    design = sparse.hstack([smooth, _line_terms(second, places_um[used]), _line_terms(first, own_um[used])], "csr")
    counts = [len(eye.scan.pixels) for eye in (second, first)]
    priors_um = np.r_[[_FREE_UM] * 3, _BOWING_PRIOR_UM, np.tile(_LINE_UM, sum(counts))]
    levels_um = levels_um[used]
    misses_um = levels_um - smooth @ np.linalg.lstsq(smooth, levels_um, rcond=None)[0]
    for _ in range(_ROUNDS):
        scatter_um = max(1.4826 * float(np.median(np.abs(misses_um))), 0.5)
        weighted = design.T.multiply(1 / (1 + (misses_um / (2.5 * scatter_um)) ** 2)).tocsr()
        fitted = spsolve(weighted @ design + sparse.diags((_ERROR_UM / priors_um) ** 2), weighted @ levels_um)
        misses_um = levels_um - design @ fitted
    own, others = (
        lines[:, :1] + lines[:, 1:] * _along_mm(eye)
        for eye, lines in zip((second, first), np.split(fitted[4:].reshape(-1, 2), counts[:1]), strict=True)
    )
    z_um = plane_terms(xy_um) @ fitted[:3] + own + np.nan_to_num(first.sample(others, in_first_um))
    return Level(z_um, 1.4826 * float(np.median(np.abs(misses_um))))


def _along_mm(eye: ScannedEye) -> np.ndarray:
    """A map of each A-scan's distance along its B-scan from the BMO's centre."""
    positions_um = eye.sweep.positions_um
    steps_um = positions_um[:, 1] - positions_um[:, 0]
    return np.einsum("bak,bk->ba", positions_um - eye.bmo.outline.centre_um, steps_um) / eye.sweep.ascan_um / 1000


def _line_terms(eye: ScannedEye, xy_um: np.ndarray) -> sparse.csr_matrix:
    """(n, 2 x bscans): how the depth and the tilt of each B-scan enter n fundus points, which lie between two."""
    along_mm = _along_mm(eye)
    bscans, along_mm = eye.sweep.arranged(np.indices(along_mm.shape)[0]), eye.sweep.arranged(along_mm)
    row, column = eye.sweep.locate(xy_um)
    before, column = row.astype(int).clip(0, len(bscans) - 2), column.round().astype(int).clip(0, bscans.shape[1] - 1)
    values, columns = [], []
    for side, share in ((before, 1 + before - row), (before + 1, row - before)):
        values += [share, share * along_mm[side, column]]
        columns += [2 * bscans[side, 0], 2 * bscans[side, 0] + 1]
    places = np.tile(np.arange(len(xy_um)), 4), np.concatenate(columns)
    return sparse.csr_matrix((np.concatenate(values), places), (len(xy_um), 2 * len(eye.scan.pixels)))
