"""Test by their pixels whether image files are neighbouring B-scans of one volume, or circles."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.circles import ends_meet
from onh_core.formats.fundus_panel import find_panel
from onh_core.formats.grey import display_levels
from onh_core.formats.reader import read_values
from onh_core.formats.retina_cues import MIN_SIDE
from onh_core.formats.similarity import compute_distance, make_thumbnail, sample_pairs

# Median correlation of neighbouring thumbnails. Different eyes can reach the first, so it counts only with an order.
_MIN_CORRELATION, _CONCLUSIVE_CORRELATION = 0.7, 0.95
# Distance between neighbours over that between images half the run apart. It is about 1 for different eyes.
_SHORT_RUN_RATIO, _LONG_RUN_RATIO = 0.5, 0.8
_LONG_RUN = 16


def resemble_neighbours(paths: Sequence[Path]) -> bool:
    """Test whether images are neighbouring B-scans: nearly equal, or similar and more so than distant ones.

    Args:
        paths: at least two images, in order.

    Returns:
        The verdict of those that are readable and show structure; True if none does.
    """
    load = cache(lambda index: load_bscan(paths[index]))

    def load_pairs(lag: int) -> list[tuple[np.ndarray, np.ndarray]]:
        pairs = [(load(first), load(second)) for first, second in sample_pairs(len(paths), lag)]
        return [(a, b) for a, b in pairs if a is not None and b is not None and a.shape == b.shape]

    correlations = [value for pair in load_pairs(1) if (value := _correlate(*pair)) is not None]
    correlation = np.median(correlations or [1])
    if correlation >= _CONCLUSIVE_CORRELATION:
        return True
    if correlation < _MIN_CORRELATION:
        return False
    near, far = (
        np.median([compute_distance(*pair) for pair in load_pairs(lag)] or [0]) for lag in (1, len(paths) // 2)
    )
    return bool(near < (_LONG_RUN_RATIO if len(paths) >= _LONG_RUN else _SHORT_RUN_RATIO) * far)


def is_circle(path: Path) -> bool:
    bscan = load_bscan(path)
    return bscan is not None and ends_meet(bscan)


def load_bscan(path: Path) -> np.ndarray | None:
    """Return an image as uint8 (depth, ascan) without its fundus panel, or None if it is unreadable or tiny."""
    try:
        image = display_levels(read_values(path)[0].T[0])
    except InputError:
        return None
    if (panel := find_panel(image[None])) and not panel.has_retina:
        image = image[: len(image) - panel.rows_below, panel.columns :]
    return image if min(image.shape) >= MIN_SIDE else None


def _correlate(first: np.ndarray, second: np.ndarray) -> float | None:
    """Return the correlation of two images' thumbnails, or None if one shows nothing but noise."""
    size = (min(first.shape[1] // 6, 24), min(first.shape[0] // 4, 32))
    small = [make_thumbnail(image, size) for image in (first, second)]
    if any(a.std() <= 0.4 * b[::3, ::3].std() + 1e-6 for a, b in zip(small, (first, second), strict=True)):
        return None
    return float(np.corrcoef(small[0].ravel(), small[1].ravel())[0, 1])
