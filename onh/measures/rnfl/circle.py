"""Whether a B-scan that is called a circle is one."""

import numpy as np

from onh_core.formats.circles import make_thumbnail

_COLUMN_COUNT, _ROW_COUNT = 128, 96
# The difference between the two ends over the median between neighbouring columns. It was up to 1.2 in 22 circles, and
# 2.2 or more in 34 straight B-scans, real and simulated.
_MAX_END_RATIO = 1.7


def has_open_ends(bscan: np.ndarray) -> bool:
    """Test whether a B-scan's last A-scans fail to continue into its first.

    The grey levels decide, since the network is shown a circle wrapped around and so joins its surfaces' ends.

    Args:
        bscan: uint8 (depth, ascan).

    Returns:
        True if the ends differ more than a circle's do. False for a blank B-scan.
    """
    small = make_thumbnail(bscan, (min(_COLUMN_COUNT, bscan.shape[1]), _ROW_COUNT))
    # A vessel's shadow at one end changes only the brightness.
    columns = (small - small.mean(axis=0)) / (small.std(axis=0) + 1e-6)
    differences = np.abs(columns - np.roll(columns, 1, axis=1)).mean(axis=0)
    return bool(differences[0] > _MAX_END_RATIO * np.median(differences))
