"""Which B-scans belong with their neighbours, and how far the eye moved in depth between them."""

import numpy as np
from scipy import ndimage, signal

from onh.measures.disc.harmonics import fit_harmonics
from onh.measures.disc.sweep import Sweep

# Columns enough for a steady median.
_COLUMNS = 128
# A B-scan is foreign if its shape differs from every neighbour's by this many times the usual, and by this much.
_FOREIGN_FACTOR, _FOREIGN_UM = 4.0, 15.0
# The retina's mean level does not change faster than over this distance across a raster, nor in jumps of this height.
_SHAPE_UM, _JUMP_UM = 900.0, 25.0
_USUAL_JITTER_UM, _MOST_JUMPS = 5.0, 12


def usable_bscans(sweep: Sweep, ilm_um: np.ndarray, bm_um: np.ndarray) -> np.ndarray:
    """(bscan,) bool: it shows a retina, whose shape at any depth is like that in a B-scan nearby."""
    usable = np.isfinite(ilm_um).any(axis=1)
    order = sweep.order[usable[sweep.order]]
    for surface in (ilm_um, bm_um):
        profiles = _profiles(sweep, surface)[order]
        mismatch = np.full(len(order), np.nan)
        for lag in (1, 2):
            change = profiles - np.roll(profiles, lag, axis=0)
            spread = _median(np.abs(change - _median(change)[:, None]))
            mismatch = np.fmin(mismatch, np.fmin(spread, np.roll(spread, -lag)))
        usable[order[mismatch > np.fmax(_FOREIGN_FACTOR * _median(mismatch[None]), _FOREIGN_UM)]] = False
    return usable


def axial_shifts_um(
    sweep: Sweep, ilm_um: np.ndarray, bm_um: np.ndarray, ignored: np.ndarray, usable: np.ndarray
) -> np.ndarray:
    """(bscan,): how much too deep each B-scan lies, or 0 if it is not usable. The ILM has no say where `ignored`."""
    order = sweep.order[usable[sweep.order]]
    surfaces_um = (np.where(ignored, np.nan, ilm_um), bm_um)
    # Each surface has its own vote, so that an error in one is undone by the next step and does not add up.
    steps = np.column_stack([_median(np.diff(_profiles(sweep, z_um)[order], axis=0)) for z_um in surfaces_um])
    level = np.concatenate([[0], np.cumsum(np.nan_to_num(_median(steps)))])
    shift = level - (_star_shape(sweep, order, level, ilm_um) if sweep.radial else _raster_shape(sweep, order, level))
    shifts = np.zeros(len(usable))
    shifts[order] = shift - np.median(shift)
    return shifts


def _raster_shape(sweep: Sweep, order: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The part of the B-scans' levels that is the eye's own shape: what is left without spikes, jumps and jitter."""
    even = np.interp(np.arange(order[0], order[-1] + 1), order, level)
    despiked = ndimage.median_filter(even, 3, mode="mirror")
    jitter_um = 1.4826 * np.median(np.abs(np.diff(level, 2))) / np.sqrt(6)
    even = np.where(np.abs(even - despiked) > _JUMP_UM + 3 * jitter_um, despiked, even)
    # The more the B-scans jitter, the more of them are needed to tell the shape.
    length_um = _SHAPE_UM * max(jitter_um / _USUAL_JITTER_UM, 1) ** 0.7
    window = min(max(round(length_um / sweep.row_gap_um[0]), 3), len(even) - 1) | 1

    def shape_of(levels: np.ndarray) -> np.ndarray:
        return signal.savgol_filter(levels, window, 2)

    # Jumps are taken one by one: each is the step that best explains what the smooth shape leaves over.
    steps = np.triu(np.ones((len(even), len(even))))[1:]
    traces, rough = steps - shape_of(steps), even - shape_of(even)
    sizes, heights_um = np.linalg.norm(traces, axis=1) + 1e-6, np.zeros(0)
    jumps: list[int] = []
    for _ in range(_MOST_JUMPS):
        evidence_um = np.abs(traces @ (rough - heights_um @ traces[jumps])) / sizes
        best = int(evidence_um.argmax())
        if evidence_um[best] < max(_JUMP_UM * sizes[best], 4 * jitter_um):
            break
        jumps.append(best)
        heights_um = np.linalg.lstsq(traces[jumps].T, rough, rcond=None)[0]
    return shape_of(even - heights_um @ steps[jumps])[order - order[0]]


def _star_shape(sweep: Sweep, order: np.ndarray, level: np.ndarray, ilm_um: np.ndarray) -> np.ndarray:
    """The same for radial B-scans, which all show one point of the ILM.

    That point may lie on the cup's wall, where a small sideways slip looks like a large shift. So it is trusted only
    for the slow change of level with angle.
    """
    ascans = ilm_um.shape[1]
    above_centre = level - ilm_um[order][:, [(ascans - 1) // 2, ascans // 2]].mean(axis=1)
    seen = np.isfinite(above_centre)
    if seen.mean() < 0.5:
        return np.zeros_like(level)
    x, y = (sweep.positions_um[order, -1] - sweep.positions_um[order, 0]).T
    angles = 2 * np.arctan2(y, x)
    return fit_harmonics(angles[seen], above_centre[seen], prior_um=(50, 5), least_noise_um=2).at(angles)


def _profiles(sweep: Sweep, surface_um: np.ndarray) -> np.ndarray:
    """What neighbouring B-scans should share. The mean of a radial B-scan's halves is free of tilt and direction."""
    if sweep.radial:
        surface_um = (surface_um + surface_um[:, ::-1]) / 2
    return surface_um[:, :: max(surface_um.shape[1] // _COLUMNS, 1)]


def _median(values: np.ndarray) -> np.ndarray:
    """Of each row's finite values; NaN, and no warning, where it has none."""
    return np.ma.median(np.ma.masked_invalid(values), axis=1).filled(np.nan)
