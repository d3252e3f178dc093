"""Noise for augmenting samples. Arrays are windows on stocks, which is far cheaper than drawing fresh numbers."""

import math
from functools import cache

import numpy as np
from PIL import Image
from scipy import ndimage

_LEAST_STOCK = 2**20


def white_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Unit normal float32, read-only."""
    return _window(rng, shape, bytewise=False)


def random_bytes(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Uniform in 0..255, read-only, and of the type that indexes fastest."""
    return _window(rng, shape, bytewise=True)


def _window(rng: np.random.Generator, shape: tuple[int, ...], bytewise: bool) -> np.ndarray:
    count = math.prod(shape)
    stock = _stock(max(2 << count.bit_length(), _LEAST_STOCK), bytewise)
    return stock[rng.integers(len(stock) - count) :][:count].reshape(shape)


@cache
def _stock(size: int, bytewise: bool) -> np.ndarray:
    rng = np.random.default_rng(0)
    stock = rng.integers(256, size=size, dtype=np.intp) if bytewise else rng.standard_normal(size, np.float32)
    stock.flags.writeable = False
    return stock


def smooth_noise(rng: np.random.Generator, count: int, length: float) -> np.ndarray:
    """Unit noise that changes over about `length` samples."""
    knots = rng.normal(size=int(count / length) + 4)
    return ndimage.map_coordinates(knots, [np.arange(count) / length + 1 + rng.random()], order=3, mode="nearest")


def smooth_field(rng: np.random.Generator, shape: tuple[int, ...], size: tuple[float, float]) -> np.ndarray:
    """Noise of about unit size that changes over `size` (rows, columns)."""
    coarse = white_noise(rng, (int(shape[0] / size[0]) + 2, int(shape[1] / size[1]) + 2))
    return np.asarray(Image.fromarray(coarse).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))
