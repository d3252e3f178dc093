"""The openings in Bruch's membrane that single B-scans show, and their ends."""

from typing import NamedTuple

import numpy as np

from onh.measures.disc.sweep import Sweep

# Bruch's membrane must be traced this near to an opening's end, or the end is only where the picture fails.
_REACH_UM = 50.0
_REACH_ASCANS = 8  # where the spacing is unknown


class Ends(NamedTuple):
    """`placed` marks those that a person gave."""

    bscan: np.ndarray
    xy_um: np.ndarray
    row: np.ndarray
    placed: np.ndarray


def bscan_ends(opening: np.ndarray, bm: np.ndarray, ascan_um: float | None) -> np.ndarray:
    """(bscan, 2, 2): the (ascan, row) at which Bruch's membrane ends to the left and to the right of each opening.

    An end lies half way between two A-scans. It is NaN where there is no opening, or the opening runs off the scan.
    """
    bscans, ascans = opening.shape
    inner, outward = np.column_stack([opening.argmax(axis=1), ascans - 1 - opening[:, ::-1].argmax(axis=1)]), [-1, 1]
    reach = max(round(_REACH_UM / ascan_um), 2) if ascan_um else _REACH_ASCANS
    beyond = inner[..., None] + np.outer(outward, np.arange(1, reach + 1))
    rows = bm[np.arange(bscans)[:, None, None], beyond.clip(0, ascans - 1)]
    rows = np.where((beyond >= 0) & (beyond < ascans) & opening.any(axis=1).reshape(-1, 1, 1), rows, np.nan)
    row = np.take_along_axis(rows, np.isfinite(rows).argmax(axis=2)[..., None], axis=2)[..., 0]
    return np.stack([np.where(np.isnan(row), np.nan, inner + np.multiply(outward, 0.5)), row], axis=-1)


def opening_ends(sweep: Sweep, opening: np.ndarray, bm: np.ndarray, placed: np.ndarray) -> Ends:
    """The same ends on the fundus, the left ones first. `placed` marks the B-scans whose ends a person gave."""
    ends = bscan_ends(opening, bm, sweep.ascan_um).swapaxes(0, 1)
    side, bscan = np.nonzero(np.isfinite(ends[..., 1]))
    ascan, row = ends[side, bscan].T
    before = ascan.astype(int)
    xy_um = (sweep.positions_um[bscan, before] + sweep.positions_um[bscan, before + 1]) / 2
    return Ends(bscan, xy_um, row, placed[bscan])
