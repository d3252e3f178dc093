"""A raster's A-scans where a still eye would have had them, with the B-scans through the disc left in their place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from onh_core.records.motion import saccades_across, true_places
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces, main_opening


@dataclass(frozen=True, eq=False)
class Steadying:
    """The still raster has the scan's shape. What no B-scan shows of it is blank.

    Attributes:
        rows: (bscan,), each B-scan's index in the still raster. It is -1 for one that repeats another, or that lies
            beyond a saccade that could not be corrected.
        ascans: (bscan,), how many A-scans too far along each B-scan's picture lies.
        torn: such a saccade crosses the disc itself.
    """

    rows: np.ndarray
    ascans: np.ndarray
    torn: bool = False

    @classmethod
    def of(cls, scan: Scan, surfaces: Surfaces) -> Self:
        bscans = len(scan.pixels)
        if not scan.saccades or not scan.spacing.ascan_um:
            return cls(np.arange(bscans), np.zeros(bscans, int))
        index, sideways_um = true_places(scan.saccades, bscans)
        opening = main_opening(surfaces.disc.astype(bool), np.isfinite(index), radial=False)
        placed = np.nonzero(opening)[0] if opening.any() else np.flatnonzero(np.isfinite(index))
        middle = placed[len(placed) // 2]
        rows = np.nan_to_num(index - index[middle] + middle, nan=-1).astype(int)
        torn = any(not saccade.steps for saccade in saccades_across(scan.saccades, opening, scan.spacing.bscan_um))
        for saccade in (saccade for saccade in scan.saccades if not saccade.steps and opening.any() and not torn):
            rows[slice(saccade.after) if saccade.after <= middle else slice(saccade.before + 1, None)] = -1
        return cls(rows, np.round((sideways_um - sideways_um[middle]) / scan.spacing.ascan_um).astype(int), torn)

    def to_still(self, values: np.ndarray) -> np.ndarray:
        """(bscan, ascan) or (bscan,) values of the scan, on the still raster. Blank is NaN, or False."""
        kept = np.flatnonzero(self.rows >= 0)
        return _moved(values, kept, self.rows[kept], -self.ascans[kept])

    def to_scanned(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `to_still`."""
        kept = np.flatnonzero(self.rows >= 0)
        return _moved(values, self.rows[kept], kept, self.ascans[kept])

    def scanned_bscans(self, rows: np.ndarray) -> np.ndarray:
        """The scan's own number for each of these B-scans of the still raster."""
        return self.to_still(np.arange(len(self.rows)))[rows]

    def positions_um(self, still_um: np.ndarray) -> np.ndarray:
        """(bscan, ascan, 2): where the scan's A-scans truly lie, given those of the still raster."""
        if not self.ascans.any() and (self.rows == np.arange(len(self.rows))).all():
            return still_um
        rows = np.where(self.rows < 0, np.arange(len(self.rows)), self.rows)
        return still_um[rows] - self.ascans[:, None, None] * (still_um[0, 1] - still_um[0, 0])


def _moved(values: np.ndarray, sources: np.ndarray, targets: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    moved = np.full_like(values, np.nan if values.dtype.kind == "f" else 0)
    if values.ndim == 1:
        moved[targets] = values[sources]
        return moved
    ascans = values.shape[1]
    for shift in np.unique(shifts[np.abs(shifts) < ascans]):
        to, start = (slice(max(by, 0), ascans + min(by, 0)) for by in (shift, -shift))
        moved[targets[shifts == shift], to] = values[sources[shifts == shift], start]
    return moved
