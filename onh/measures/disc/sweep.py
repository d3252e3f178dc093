"""Raster and radial scans as one thing: a table of A-scans whose neighbouring rows are neighbours on the fundus."""

import numpy as np

# An outline that passes the last A-scan or B-scan by less than this is still known well enough.
_EDGE_UM = 30.0


class Sweep:
    """Rows are a raster's B-scans, or radial B-scans by angle over three half turns, so that each has neighbours."""

    def __init__(self, positions_um: np.ndarray, radial: bool) -> None:
        self.positions_um, self.radial = positions_um, radial
        self.centre_um = positions_um[:, [0, -1]].mean(axis=(0, 1))
        along = positions_um[:, 1] - positions_um[:, 0]
        self.ascan_um = float(np.linalg.norm(along[0]))
        self.order = np.arange(len(along))
        if radial:
            half_turns, angles = np.divmod(np.arctan2(along[:, 1], along[:, 0]), np.pi)
            self.order, self._backward = np.argsort(angles), half_turns % 2 == 1
            self._angles = np.concatenate([angles[self.order] + turn for turn in (-np.pi, 0, np.pi)])
        else:
            starts_um = positions_um[:, 0] - positions_um[0, 0]
            self._from_um = np.linalg.inv(np.stack([starts_um[-1] / (len(along) - 1), along[0]]))
            # Where each B-scan lies, in mean steps from the first: its own number, unless the raster is uneven.
            self._places = (starts_um @ self._from_um)[:, 0]
        self.row_gap_um = np.linalg.norm(np.diff(self.arranged(positions_um), axis=0), axis=-1).mean(axis=0)

    def arranged(self, values: np.ndarray) -> np.ndarray:
        """(bscan, ascan, ...) values as this table's rows."""
        if not self.radial:
            return values
        rows = np.stack([values[b, ::-1] if self._backward[b] else values[b] for b in self.order])
        return np.concatenate([rows[:, ::-1], rows, rows[:, ::-1]])

    def locate(self, xy_um: np.ndarray) -> np.ndarray:
        """(2, ...): the fractional row and column of (..., 2) fundus points."""
        if not self.radial:
            place, column = np.moveaxis((xy_um - self.positions_um[0, 0]) @ self._from_um, -1, 0)
            return np.stack([place + np.interp(place, self._places, self.order - self._places), column])
        x, y = np.moveaxis(xy_um - self.centre_um, -1, 0)
        half_turns, angle = np.divmod(np.arctan2(y, x), np.pi)
        radius = np.hypot(x, y) * np.where(half_turns == 0, 1, -1)
        row = np.interp(angle, self._angles, np.arange(len(self._angles)))
        return np.stack([row, (self.positions_um.shape[1] - 1) / 2 + radius / self.ascan_um])

    def covers(self, xy_um: np.ndarray) -> np.ndarray:
        """Whether (..., 2) fundus points lie in the scanned area."""
        row, column = self.locate(xy_um)
        bscans, ascans, _ = self.positions_um.shape
        covered = _within(column, ascans, self.ascan_um)
        return covered if self.radial else covered & _within(row, bscans, self.row_gap_um[0])


def _within(index: np.ndarray, count: int, step_um: float) -> np.ndarray:
    return (index * step_um >= -_EDGE_UM) & ((index - count + 1) * step_um <= _EDGE_UM)
