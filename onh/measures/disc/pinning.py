"""Making a smooth curve around the disc pass through the ends that a person placed, and nowhere else leave its fit."""

import numpy as np

# A bend is at least this wide to either side, so that the curve's samples cannot miss it.
_LEAST_REACH = np.radians(1.0)
# Placed ends of neighbouring B-scans are on one side of the disc if they are this close.
_SAME_SIDE = np.radians(45.0)


def fitted_ends(placed: np.ndarray) -> np.ndarray:
    """The ends that the smooth curve is fitted to. A few placed ones are left out, or they would move all of it."""
    return ~placed if placed.mean() < 0.5 else np.ones_like(placed)


def pinned(
    at: np.ndarray, angles: np.ndarray, misses_um: np.ndarray, bscans: np.ndarray, placed: np.ndarray
) -> np.ndarray:
    """What to add to the curve at the angles `at`: each placed end's miss, falling to 0 at the next traced end."""
    if not placed.any():
        return np.zeros(len(at))
    angles = angles % (2 * np.pi)
    order = np.flatnonzero(placed)[np.argsort(angles[placed])]
    pins, traced = angles[order], angles[~placed]
    before = np.searchsorted(pins, traced) - 1
    after = (before + 1) % len(pins)
    behind, ahead = (traced - pins[before]) % (2 * np.pi), (pins[after] - traced) % (2 * np.pi)
    # An end that is moved along its B-scan also moves around the disc, past ends that were not moved.
    passed = (np.abs(bscans[order[before]] - bscans[order[after]]) == 1) & (behind + ahead < _SAME_SIDE)
    traced = traced[~passed & (np.minimum(behind, ahead) >= _LEAST_REACH)]
    return np.interp(at, np.r_[pins, traced], np.r_[misses_um[order], np.zeros(len(traced))], period=2 * np.pi)
