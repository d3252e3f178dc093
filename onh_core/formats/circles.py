"""Knowing a circle by its pixels, where a file does not say which B-scans are circles."""

from collections.abc import Callable

import numpy as np

from onh_core.formats.similarity import compute_distance, make_thumbnail

# The Spectralis glaucoma protocol: a star of one of these sizes, and then three circles.
_PROTOCOL_STARS, PROTOCOL_CIRCLES = (24, 48), 3
# A circle's two ends differ little more than neighbouring columns do, and far less than distant ones.
_OVER_NEIGHBOURS, _OVER_DISTANT = 1.8, 0.4
MIN_CIRCLE_ASCANS = 256


def ends_meet(bscan: np.ndarray) -> bool:
    """Whether a uint8 (depth, ascan) B-scan ends where it began."""
    if bscan.shape[1] < MIN_CIRCLE_ASCANS:
        return False
    small = make_thumbnail(bscan, (128, 96))
    near, distant = (np.abs(small - np.roll(small, lag, axis=1)).mean(axis=0) for lag in (1, 32))
    # Two black margins would meet as well.
    shows_tissue = small[:, [0, -1]].std(axis=0).min() > 0.5 * np.median(small.std(axis=0))
    return bool(shows_tissue and near[0] < min(_OVER_NEIGHBOURS * np.median(near), _OVER_DISTANT * np.median(distant)))


def is_star_with_circles(count: int, load: Callable[[int], np.ndarray | None]) -> bool:
    """Test whether B-scans are the glaucoma protocol's 24 or 48 radials, followed by its three circles.

    Args:
        count: the number of B-scans.
        load: returns the uint8 (depth, ascan) B-scan with an index, or None if it cannot be read.

    Returns:
        True if the sequence breaks off before the last three, and either the radials complete half a turn there or
        the ends of those three meet. No raster has such a break.
    """
    radial_count = count - PROTOCOL_CIRCLES
    if radial_count not in _PROTOCOL_STARS:
        return False
    bscans = [bscan for index in (0, *range(radial_count - 2, count)) if (bscan := load(index)) is not None]
    if len(bscans) < PROTOCOL_CIRCLES + 3:
        return False
    first, previous, last, *circles = bscans
    # Across the break, B-scans differ over twice as much as neighbours do.
    max_distance = min(compute_distance(last, circle) for circle in circles) / 2
    if compute_distance(previous, last) >= max_distance:
        return False
    return compute_distance(last[:, ::-1], first) < max_distance or all(map(ends_meet, circles))
