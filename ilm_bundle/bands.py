"""The rows of a B-scan that hold the retina. Tracing only those halves the work in a volume.

A band is a first row and the row after its last, in the scan's own pixels. The constants are in the network's rows,
each of which is `row_size` of the scan's.
"""

import numpy as np

from ilm_bundle.brightness import BLOCK_ROWS, Brightness

_STEP = 32  # the network pads its input to a multiple of this, so a band's height may as well be one
# Signal and bright signal, as shares of a column's greatest.
_SIGNAL, _BRIGHT = 0.3, 0.8
# Rows kept above the first signal, below it, and below the last bright signal, which is mostly the RPE.
_ABOVE, _BELOW_FIRST, _BELOW_BRIGHT = 24, 48, 24
# A surface this near a band's top or bottom may go on outside it.
_TOP_MARGIN, _BOTTOM_MARGIN = 6, 16
_MOST_UNTRACED = 0.02


def guess_bands(brightness: Brightness, rows: int, row_size: int) -> np.ndarray:
    """(n, 2), from the brightness alone. `hold_retina` checks the guess."""
    bright, step = brightness.reaches(_BRIGHT), _STEP * row_size
    first = brightness.reaches(_SIGNAL).argmax(axis=1) * BLOCK_ROWS
    last = (bright.shape[1] - 1 - bright[:, ::-1].argmax(axis=1)) * BLOCK_ROWS
    lowest = np.maximum(first + _BELOW_FIRST, last + _BELOW_BRIGHT) + BLOCK_ROWS
    tops = np.maximum(first.min(axis=1) - _ABOVE, 0) * row_size
    bottoms = np.minimum(lowest.max(axis=1) * row_size, rows)
    heights = np.minimum(-((tops - bottoms) // step) * step, rows)
    tops = np.clip((tops + bottoms - heights) // 2, 0, rows - heights)
    return np.column_stack([tops, tops + heights])


def hold_retina(bands: np.ndarray, found: np.ndarray, rows: int, row_size: int) -> np.ndarray:
    """(n,) bool: whether a band showed every surface, and the ILM all across, clear of its cuts.

    `found` is (n, surfaces, columns): the rows of the surfaces, NaN where they were not seen.
    """
    tops, bottoms = bands.T
    seen = ~np.isnan(found)
    complete = seen.any(axis=2).all(axis=1) & (seen[:, 0].mean(axis=1) >= 1 - _MOST_UNTRACED)
    near_top = (found < (tops + _TOP_MARGIN * row_size)[:, None, None]).any(axis=(1, 2)) & (tops > 0)
    near_bottom = (found > (bottoms - _BOTTOM_MARGIN * row_size)[:, None, None]).any(axis=(1, 2)) & (bottoms < rows)
    return (bottoms - tops == rows) | (complete & ~near_top & ~near_bottom)
