"""How an earlier version read the files that are now read otherwise, so that the reviews saved then still apply."""

import numpy as np

from onh_core.records.fingerprint import fingerprint
from onh_core.records.scan import EarlierReading, Scan


def earlier_reading(pixels: np.ndarray, to_present: np.ndarray | None = None) -> EarlierReading:
    """From the pixels as they were read then, and one (3, 4) map for all B-scans or one for each."""
    maps = np.eye(3, 4) if to_present is None else to_present
    return EarlierReading(fingerprint(Scan(pixels)), np.broadcast_to(maps, (len(pixels), 3, 4)).astype(float))
