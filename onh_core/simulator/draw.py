"""Random parameters, with some ranges kept for testing."""

from typing import Literal

import numpy as np

Family = Literal["train", "test"]

_TEST_BAND = (0.42, 0.54)


class Draw:
    """A seeded source of parameters for one part of one eye."""

    def __init__(self, seed: int, part: int, family: Family) -> None:
        self.rng = np.random.default_rng([seed, part, family == "test"])
        self.family = family

    def uniform(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def log(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.rng.random())

    def normal(self, mean: float, sd: float, low: float = -np.inf, high: float = np.inf) -> float:
        return float(np.clip(self.rng.normal(mean, sd), low, high))

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def reserved(self, low: float, high: float) -> float:
        """Like `log`, but a band of the range goes to the test family alone, and the rest to training alone."""
        start, width = _TEST_BAND[0], _TEST_BAND[1] - _TEST_BAND[0]
        if self.family == "test":
            share = start + width * self.rng.random()
        else:
            share = (1 - width) * self.rng.random()
            share += width * (share > start)
        return float(low * (high / low) ** share)

    def waves(self, wavelength_um: float, amplitude: float) -> np.ndarray:
        """A smooth random field over the fundus, as rows of (kx, ky, phase, amplitude) for `sum_waves`."""
        count = 6
        k = self.rng.normal(0, 2 * np.pi / wavelength_um, (count, 2))
        return np.column_stack([k, self.rng.uniform(0, 2 * np.pi, count), np.full(count, amplitude / np.sqrt(3))])

    def harmonics(self, amplitude: float) -> np.ndarray:
        """A smooth random function of angle, as rows of (order, phase, amplitude) for `sum_harmonics`."""
        orders = np.arange(1, 6)
        return np.column_stack(
            [orders, self.rng.uniform(0, 2 * np.pi, 5), self.rng.normal(0, amplitude, 5) / orders],
        )


def sum_waves(waves: np.ndarray, x_um: np.ndarray, y_um: np.ndarray) -> np.ndarray:
    return np.sum([size * np.cos(kx * x_um + ky * y_um + phase) for kx, ky, phase, size in waves], axis=0)


def sum_harmonics(harmonics: np.ndarray, angle: np.ndarray) -> np.ndarray:
    return np.sum([size * np.cos(order * angle + phase) for order, phase, size in harmonics], axis=0)
