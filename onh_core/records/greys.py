"""Taking the display's gamma out of a picture."""

import numpy as np


def even_greys(pixels: np.ndarray) -> np.ndarray:
    """uint8 grey levels as float32 in 0..1, raised to the power that puts their median at a half.

    So a picture comes out the same whatever gamma it was saved with. Black, as around a montage, does not count.
    """
    counts = np.bincount(pixels.ravel(), minlength=256)[1:]
    levels = np.arange(256, dtype=np.float32) / 255
    median = np.clip(levels[1 + np.searchsorted(np.cumsum(counts), counts.sum() / 2)], 0.02, 0.95)
    return (levels ** np.float32(np.log(0.5) / np.log(median)))[pixels]
