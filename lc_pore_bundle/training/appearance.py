"""A MONAI transform that gives a training patch the look of another device."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy import ndimage

from lc_pore_bundle.training.targets import IGNORED
from onh_core.nn.augmentation.noise import smooth_field, white_noise
from onh_core.training.dataset import RandomTransform

# Standard deviations of the filters that make the grain, as (planes, pixels). Real OCT has about (1.2, 1.7).
_GRAIN_SIGMAS = (
    *((0, 0.5), (0, 1), (0, 1.7), (0.5, 0.8), (0.6, 1.4), (0.7, 2.1), (0.9, 1.1), (1, 1.7)),
    *((1.2, 1.3), (1.2, 1.7), (1.2, 2.1), (1.3, 2.6), (1.5, 1.6), (1.6, 2.1), (1.9, 1.3), (1.9, 2.5)),
)
_STOCK_MARGIN = 48
_GRAIN_PROBABILITY, _SHORT_STACK_PROBABILITY = 0.75, 0.05
# In this fraction of the patches with grain, it may be strong enough to hide every pore.
_HEAVY_GRAIN_PROBABILITY, _HEAVY_GRAIN_FACTOR = 0.2, 5.0


class RandAppearanced(RandomTransform):
    """Vary the blur, grain, streaks, lighting, display curve and contrast of a patch from `RandPatchd`.

    Args:
        grain: the grain's mean standard deviation over the contrast of the scan's pores. Real OCT has about 0.43.
    """

    def __init__(self, grain: float) -> None:
        self.grain = grain

    def __call__(self, data: Mapping[str, Any]) -> dict[str, torch.Tensor]:
        rng, image, label = self.rng, data["image"].numpy(), data["label"]
        plane_count, shape = len(image), image.shape[1:]
        if data["picture"]:
            # A single image has its noise already, and its labels depend on it.
            image = image[:1] + 0.1 * rng.random() * white_noise(rng, shape)
            image = image * np.exp(rng.normal(0, 0.12)) + rng.normal(0, 0.15)
            return {"image": torch.from_numpy(image).float().expand(plane_count, *shape), "label": label}
        if rng.random() < 0.12:
            image = _blur_planes(image, rng.uniform(0.2, 1, 2))
        level = float(image[plane_count // 2].mean())
        image = image - level
        contrast = float(image[plane_count // 2].std()) + 1e-3
        if rng.random() < 0.3:
            streaks = smooth_field(rng, shape, (rng.uniform(1, 3), np.exp(rng.uniform(2.5, 5))))
            image += rng.uniform(0, 0.45) * contrast * streaks
        if rng.random() < 0.3:
            image += rng.uniform(0, 0.8) * contrast * smooth_field(rng, shape, (rng.uniform(14, 40),) * 2)
        if rng.random() < 0.04:
            image -= rng.uniform(0.5, 1) * _blur_planes(image, np.full(2, rng.uniform(4, 12)))
        noise_variance = self._add_noise(image, self.grain * data["contrast"])
        deviation = (contrast**2 + noise_variance) ** 0.5
        if rng.random() < 0.3:
            bend = rng.normal(0, 0.2) / deviation + 1e-4
            image = np.expm1(np.clip(bend * image, -3, 1.5)) / bend
        if rng.random() < 0.25:
            image = np.clip(image, -rng.uniform(1.5, 4) * deviation, rng.uniform(0.6, 2.5) * deviation)
        # The scan is normalised with its noise.
        scale = (1 + noise_variance) ** -0.5
        image *= scale * float(np.exp(rng.normal(0.05, 0.25)))
        image += scale * level * rng.uniform(0.6, 1.2) + rng.normal(0, 0.25)

        # Beyond the ends of a stack, the network sees its end planes again, noise included.
        first, last = data["plane_range"]
        if rng.random() < _SHORT_STACK_PROBABILITY:
            middle = (plane_count - 1) // 2
            first, last = max(first, middle - int(rng.integers(5))), min(last, middle + int(rng.integers(1, 5)))
        image[:first], image[last + 1 :] = image[first], image[last]
        label_planes = torch.arange(len(label)) + (plane_count - len(label)) // 2
        label[(label_planes < first) | (label_planes > last)] = IGNORED
        return {"image": torch.from_numpy(image).float(), "label": label}

    def _add_noise(self, image: np.ndarray, mean_deviation: float) -> float:
        """Add coarse grain and white noise in place, and return their variance."""
        rng, variance = self.rng, 0.0
        if rng.random() < _GRAIN_PROBABILITY:
            deviation = rng.uniform(0, 2 * mean_deviation)
            deviation *= _HEAVY_GRAIN_FACTOR ** (rng.random() * (rng.random() < _HEAVY_GRAIN_PROBABILITY))
            stock = _build_grain_stock(_GRAIN_SIGMAS[rng.integers(len(_GRAIN_SIGMAS))], image.shape)
            # Two windows, so that the network cannot memorise the stock.
            for corner in rng.integers(_STOCK_MARGIN, size=(2, 3)):
                window = stock[tuple(map(slice, corner, corner + image.shape))]
                image += float(rng.choice([-1, 1]) * deviation / 2**0.5) * window
            variance += deviation**2
        if rng.random() < 0.25:
            deviation = rng.exponential(mean_deviation)
            image += deviation * white_noise(rng, image.shape)
            variance += deviation**2
        return variance


@cache
def _build_grain_stock(sigmas: tuple[float, float], shape: tuple[int, ...]) -> np.ndarray:
    """Return filtered noise of unit deviation, from which windows of `shape` are cut."""
    white = np.random.default_rng(0).standard_normal(tuple(np.add(shape, _STOCK_MARGIN)), np.float32)
    stock = ndimage.gaussian_filter(white, (sigmas[0], sigmas[1], sigmas[1]), mode="wrap", truncate=3)
    return stock / stock.std()


def _blur_planes(planes: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Apply a Gaussian in each plane as two matrix products, which on patches is far faster than a filter."""
    down, across = (
        np.exp(-0.5 * (np.subtract.outer(range(size), range(size)) / sigma).clip(-6, 6) ** 2, dtype=np.float32)
        for size, sigma in zip(planes.shape[1:], sigmas, strict=True)
    )
    return down / down.sum(axis=1, keepdims=True) @ planes @ (across / across.sum(axis=0))
