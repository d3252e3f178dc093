"""The paper's boundary extractor (section 2.3): from a tissue mask to one row per A-scan."""

import numpy as np
from scipy import ndimage


def extract_boundary(tissue: np.ndarray, threshold: float = 0.5, smallest_share: float = 0.02) -> np.ndarray:
    """The first tissue row of each column, (n, columns), from tissue probabilities (n, rows, columns).

    Connected components under `smallest_share` of the image are removed first. The row is sub-pixel, at the
    threshold's crossing, and NaN in a column with no tissue.
    """
    boundary = np.full((len(tissue), tissue.shape[2]), np.nan, np.float32)
    columns = np.arange(tissue.shape[2])
    for image, rows in zip(tissue, boundary, strict=True):
        components, _ = ndimage.label(image >= threshold)
        large = np.bincount(components.ravel()) >= smallest_share * image.size
        large[0] = False
        mask = large[components]
        first = mask.argmax(axis=0)
        inside, above = image[first, columns], np.where(first > 0, image[first - 1, columns], 0)
        crossing = first + 0.5 - (inside - threshold) / np.maximum(inside - above, 1e-6)
        rows[:] = np.where(mask.any(axis=0), crossing.clip(0), np.nan)
    return boundary
