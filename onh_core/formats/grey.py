"""One display scale for grey levels: uint8, compressed as a device's viewer shows them."""

from collections.abc import Callable

import numpy as np

# Linear intensity has its mean and its background below these shares of its peak; a display scale lifts both.
_LINEAR_MEAN = 0.12
_LINEAR_BACKGROUND = 0.005
_SAMPLE_SIZE = 50_000
# Heidelberg marks an empty pixel with the largest float32.
INVALID_ABOVE = 1e30


def display_levels(values: np.ndarray) -> np.ndarray:
    """Grey levels of any type as uint8 of the same shape. Levels that were 8-bit once come back exactly."""
    if values.dtype == np.uint8:
        return values
    if values.flags.f_contiguous and not values.flags.c_contiguous:
        return display_levels(values.T).T
    convert = _choose_scale(values)
    levels = np.empty(values.shape, np.uint8)
    # A plane at a time keeps the temporaries in the cache.
    planes = zip(values, levels, strict=True) if values.ndim > 2 else [(values, levels)]
    for plane, out in planes:
        out[...] = convert(plane)
    return levels


def fourth_root(intensity: np.ndarray) -> np.ndarray:
    """Heidelberg's display of linear intensity in 0..1, as uint8. Empty pixels are black."""
    with np.errstate(invalid="ignore"):
        valid = np.where((intensity > 0) & (intensity < INVALID_ABOVE), intensity, 0)
    return np.rint(255 * np.sqrt(np.sqrt(np.minimum(valid, 1)))).astype(np.uint8)


def _choose_scale(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    sample = _valid_sample(values)
    if sample.min() == sample.max() and values.size > _SAMPLE_SIZE:
        # A lone mark on a blank ground slips through a sample.
        sample = np.append(sample, _valid_sample(np.array([values.min(), values.max()])))
    low, high = sample.min(), sample.max()
    if low >= 0:
        for step in (1, 1 / 255, 257, 256):
            levels = sample / step
            if (high == 0 or 0.99 < levels.max() < 255.01) and np.abs(levels - np.rint(levels)).max() < 0.01:
                return _window(0, 255 * step)
        background, peak = np.percentile(sample[sample > 0], [25, 99.9])
        if background < _LINEAR_BACKGROUND * peak and sample.mean() < _LINEAR_MEAN * peak:
            full_scale = np.float32(1 if 0.1 < high <= 1 else high)
            return lambda plane: fourth_root(np.where(plane < INVALID_ABOVE, plane, 0) / full_scale)
        for full in (1, 255):
            if full / 2 < high <= full:
                return _window(0, full)
    black, white = np.percentile(sample, [0.1, 99.99])
    return _window(black, white) if white > black else _window(low, max(high, low + 1))


def _valid_sample(values: np.ndarray) -> np.ndarray:
    if values.size > _SAMPLE_SIZE:
        # Random places, since a stride could fall in step with the rows.
        places = np.sort(np.random.default_rng(0).integers(values.size, size=_SAMPLE_SIZE))
        values = values[np.unravel_index(places, values.shape)]
    with np.errstate(invalid="ignore"):
        sample = values.astype(np.float64).ravel()
        sample = sample[np.abs(sample) < INVALID_ABOVE]
    return sample if sample.size else np.zeros(1)


def _window(black: float, white: float) -> Callable[[np.ndarray], np.ndarray]:
    gain = np.float32(255 / (white - black))
    offset = np.float32(0.5 - black * gain)

    def convert(plane: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            levels = np.multiply(plane, gain, dtype=np.float32)
            levels += offset
            if not (levels.min() >= 0 and levels.max() < 256):
                levels = np.where(plane < INVALID_ABOVE, levels, 0).clip(0, 255)
        return levels

    return convert
