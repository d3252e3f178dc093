"""The outline of a clicked pore, for training, for reviews and for MONAI Label's clicks."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

_WINDOW = 12  # pixels of the view on each side of a click, enough for a large pore and the beams around it
_OFFSETS = np.mgrid[-_WINDOW : _WINDOW + 1, -_WINDOW : _WINDOW + 1]
_DISTANCE = np.hypot(*_OFFSETS)
_SQUARE = np.ones((3, 3), bool)
_OFF_CENTRE = 3.0  # pixels; a spot whose middle is further from the click has leaked

Pixels = tuple[np.ndarray, np.ndarray]  # rows and columns


class Outline(NamedTuple):
    """`contrast` is how much darker the pore is than its `beams`, or 0 if none shows and `pore` is a small disc."""

    pore: Pixels
    beams: Pixels
    contrast: float


class Outliner:
    """Outlines pores in (planes, rows, columns) out to half their contrast."""

    def __init__(self, planes: torch.Tensor) -> None:
        self.shape = tuple(planes.shape)
        padding = ((0, 0), (_WINDOW, _WINDOW), (_WINDOW, _WINDOW))
        self._smooth = np.pad(ndimage.gaussian_filter(planes.numpy(), (1.2, 0.8, 0.8)), padding, "reflect")

    def nearest(self, places: np.ndarray) -> np.ndarray:
        """The (plane, row, column) pixels nearest to (n, 3) places."""
        return np.clip(np.round(places).astype(int), 0, np.array(self.shape) - 1)

    def __call__(self, plane: int, row: int, column: int) -> Outline:
        window = self._smooth[plane, row : row + 2 * _WINDOW + 1, column : column + 2 * _WINDOW + 1]
        pore, beams, contrast = _outline(window)
        return Outline(self._pixels(pore, row, column), self._pixels(beams, row, column), contrast)

    def spot(self, row: int, column: int) -> Pixels:
        """A small disc."""
        return self._pixels(_DISTANCE <= 2.5, row, column)

    def _pixels(self, marked: np.ndarray, row: int, column: int) -> Pixels:
        rows, columns = _OFFSETS[0][marked] + row, _OFFSETS[1][marked] + column
        inside = (rows >= 0) & (rows < self.shape[1]) & (columns >= 0) & (columns < self.shape[2])
        return rows[inside], columns[inside]


def _outline(window: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    # The light may slope across the window, so the beams' level is a plane.
    ring = (_DISTANCE > 3) & (_DISTANCE <= _WINDOW)
    window = window - sum(axis * (axis * window)[ring].sum() / (axis**2)[ring].sum() for axis in _OFFSETS)
    middle, beam = window[_DISTANCE <= 1.5].mean(), np.percentile(window[ring], 60)
    for share in (0.55, 0.4, 0.25) if beam > middle else ():
        dark = window <= middle + share * (beam - middle)
        # Opening cuts the threads of speckle that tie a pore to the next.
        spots, _ = ndimage.label(ndimage.binary_opening(dark, _SQUARE) | (_DISTANCE <= 1))
        pore = spots == spots[_WINDOW, _WINDOW]
        if _DISTANCE[pore].max() < _WINDOW - 0.5 and np.hypot(*_OFFSETS[:, pore].mean(axis=1)) < _OFF_CENTRE:
            beams = ndimage.binary_dilation(pore, iterations=3) & (window > middle + 0.55 * (beam - middle))
            return pore, beams, float(beam - middle)
    return _DISTANCE <= 2.5, (_DISTANCE > 4.5) & (_DISTANCE <= 6.5) & ((window > beam) | (beam <= middle)), 0.0
