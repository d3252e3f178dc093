"""Moving B-scans and their surfaces between a scan's own pixels and a network's."""

import numpy as np
import torch
from torch.nn import functional


def resize_bscans(bscans: torch.Tensor, shape: tuple[int, int]) -> torch.Tensor:
    """Grey levels (n, 1, rows, columns), in 0..255, to float32 of the given shape in 0..1."""
    bscans, (rows, columns) = bscans.float(), bscans.shape[2:]
    if rows % shape[0] or columns % shape[1]:
        bscans = functional.interpolate(bscans, shape, mode="bilinear", antialias=rows > shape[0] or columns > shape[1])
    elif (rows, columns) != tuple(shape):
        bscans = functional.avg_pool2d(bscans, (rows // shape[0], columns // shape[1]))
    return bscans / 255


def resample_columns(values: np.ndarray, columns: int) -> np.ndarray:
    """Spread (..., old columns) over the same width in `columns` steps."""
    if values.shape[-1] == columns:
        return values
    return sample_columns(values, (np.arange(columns) + 0.5) * values.shape[-1] / columns - 0.5)


def sample_columns(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Interpolate along the last axis. Beside a NaN or a negative marker, the nearer column's value is taken whole."""
    at = np.clip(at, 0, values.shape[-1] - 1)
    left, right = values[..., np.floor(at).astype(int)], values[..., np.ceil(at).astype(int)]
    share = (at % 1).astype(np.float32)
    return np.where((left >= 0) & (right >= 0), left + share * (right - left), np.where(share < 0.5, left, right))


def usual_shape(rows: int, columns: int) -> tuple[int, int]:
    """The size, a whole factor away, that is nearest a usual B-scan's: about 500 rows, and 350 to 1200 columns.

    Devices image much the same depth, so this brings rows to about 4 um without needing the spacing.
    """
    fewer_rows, fewer_columns = max((rows + 200) // 500, 1), (columns + 1199) // 1200
    return rows // fewer_rows, columns * 2 if columns < 350 and rows >= 1.4 * columns else columns // fewer_columns
