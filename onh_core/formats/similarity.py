"""Compare B-scans by their pixels, whatever the axial motion between them."""

import numpy as np
from PIL import Image

# (columns, rows)
_THUMBNAIL_SIZE = (25, 96)
_PAIR_COUNT = 7
_MIN_RADIALS = 6
# In a radial scan, the last B-scan's mirror image differs from the first by less than these multiples of the distance
# between neighbours, and between B-scans half the stack apart.
_OVER_NEIGHBOURS, _OVER_DISTANT = 2.0, 0.75
# The first and last B-scans of a raster can be alike too, but no more so when one is mirrored.
_MIN_MIRROR_GAIN = 1.3


def make_thumbnail(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return the float means of a uint8 or float32 `image` over a grid of `size` (columns, rows)."""
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BOX), float)


def sample_pairs(count: int, lag: int) -> list[tuple[int, int]]:
    """Return a few evenly spread pairs of indices below `count` that are `lag` apart."""
    return [(start, start + lag) for start in np.unique(np.linspace(0, count - lag - 1, _PAIR_COUNT).astype(int))]


def compute_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return 1 minus the mean correlation of two uint8 (depth, ascan) B-scans' A-scans, at the best axial shift."""
    thumbnails = np.stack([make_thumbnail(bscan, _THUMBNAIL_SIZE) for bscan in (first, second)])
    thumbnails -= thumbnails.mean(axis=1, keepdims=True)
    thumbnails /= np.linalg.norm(thumbnails, axis=1, keepdims=True) + 1e-9
    spectra = np.fft.rfft(thumbnails, axis=1)
    return float(1 - np.fft.irfft((spectra[0] * spectra[1].conj()).mean(axis=1), _THUMBNAIL_SIZE[1]).max())


def looks_radial(bscans: np.ndarray) -> bool:
    """Test whether a stack is a radial scan, whose last B-scan is the neighbour of the first one's mirror image.

    Args:
        bscans: uint8 (bscan, depth, ascan).

    Returns:
        True if the pixels suggest so. This is no proof, and must decide no more than a message.
    """
    count = len(bscans)
    if count < _MIN_RADIALS or min(bscans.shape[1:]) < _THUMBNAIL_SIZE[0]:
        return False
    wrap_distance = compute_distance(bscans[-1, :, ::-1], bscans[0])
    if compute_distance(bscans[-1], bscans[0]) <= _MIN_MIRROR_GAIN * wrap_distance:
        return False
    near, far = (
        np.median([compute_distance(bscans[i], bscans[j]) for i, j in sample_pairs(count, lag)])
        for lag in (1, count // 2)
    )
    return bool(wrap_distance < min(_OVER_NEIGHBOURS * near, _OVER_DISTANT * far))
