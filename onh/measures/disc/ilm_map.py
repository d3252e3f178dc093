"""The ILM as a surface over the fundus, between the B-scans too."""

import numpy as np
from scipy import ndimage

from onh.measures.disc.sweep import Sweep

# A gap up to this long, as under a large vessel, is bridged and counts as seen. So is one of two B-scans.
SHORT_GAP_UM = 150.0
# A B-scan's ILM may stand out from both its neighbours' by this much, and by this slope over the distance to them.
_SPIKE_UM, _SPIKE_SLOPE = 8.0, 0.25
# Where B-scans lie this close, two wrong ones in a row can be outvoted as well.
_DENSE_UM = 20.0


class IlmMap:
    """From the aligned (bscan, ascan) depths of the ILM, NaN where it was not found.

    Where a person has `drawn` it, it stays as it is. `drawn_um` has those places as (n, 3) points, since a line in one
    B-scan may fall between the samples of a grid. Where it was `erased`, it is not seen up to the B-scans beside it.
    """

    def __init__(
        self, sweep: Sweep, ilm_um: np.ndarray, drawn: np.ndarray | None = None, erased: np.ndarray | None = None
    ) -> None:
        self.sweep = sweep
        drawn = np.zeros(ilm_um.shape, bool) if drawn is None else drawn & np.isfinite(ilm_um)
        self.drawn_um = np.column_stack([sweep.positions_um[drawn], ilm_um[drawn]])
        gap_um = sweep.row_gap_um.max()
        z_um = _bridged(sweep.arranged(ilm_um).T, max(SHORT_GAP_UM / gap_um, 2)).T
        z_um = _bridged(z_um, SHORT_GAP_UM / sweep.ascan_um)
        self._seen = np.isfinite(z_um)
        self._erased = sweep.arranged(erased.astype(float)) if erased is not None and erased.any() else None
        z_um = _bridged(_bridged(z_um, np.inf).T, np.inf).T
        usual_um = ndimage.median_filter(z_um, (5 if gap_um <= _DENSE_UM else 3, 1), mode="mirror")
        spikes = np.abs(z_um - usual_um) > _SPIKE_UM + _SPIKE_SLOPE * sweep.row_gap_um
        self._z_um = _bridged(np.where(spikes & ~sweep.arranged(drawn), np.nan, z_um).T, np.inf).T

    def points_um(self, xy_um: np.ndarray) -> np.ndarray:
        """(..., 3): the ILM over (..., 2) fundus points. It is a guess where it was not `seen`."""
        z_um = ndimage.map_coordinates(self._z_um, self.sweep.locate(xy_um), order=1, mode="nearest")
        return np.concatenate([xy_um, z_um[..., None]], axis=-1)

    def seen(self, xy_um: np.ndarray) -> np.ndarray:
        coordinates = self.sweep.locate(xy_um)
        traced = ndimage.map_coordinates(self._seen, coordinates, order=0, mode="nearest")
        if self._erased is not None:
            traced &= ndimage.map_coordinates(self._erased, coordinates, order=1, mode="nearest") == 0
        return traced & self.sweep.covers(xy_um)


def grid_over(xy_um: np.ndarray, margin_um: float, samples: int) -> np.ndarray:
    """(samples, samples, 2): a grid of fundus points over the box around (n, 2) points, with y down its rows."""
    x, y = np.linspace(xy_um.min(axis=0) - margin_um, xy_um.max(axis=0) + margin_um, samples).T
    return np.stack(np.meshgrid(x, y), axis=-1)


def _bridged(rows: np.ndarray, longest: float) -> np.ndarray:
    """Fill each row's runs of at most `longest` NaN with a straight line, which is level at the row's ends."""
    rows = rows.copy()
    missing = np.isnan(rows)
    columns = np.arange(rows.shape[1])
    for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
        known, gaps = columns[~missing[row]], columns[missing[row]]
        lengths = np.diff(known, prepend=-1, append=len(columns)) - 1
        gaps = gaps[lengths[np.searchsorted(known, gaps)] <= longest]
        rows[row, gaps] = np.interp(gaps, known, rows[row, known])
    return rows
