"""Values with their 95% intervals, from how the pathways or the parts of a region differ among themselves."""

from typing import NamedTuple

import numpy as np
from scipy import special

FEWEST_PATHWAYS = 3

# Of the pathways counted in one scan, about this share is not counted in another scan of the same eye.
_UNSTEADY_SHARE = 0.15


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, half_width: float) -> "Estimate":
        return cls(value, value - half_width, value + half_width)

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    def given_visible(self, share: float) -> "Estimate":
        """With the finite population correction: the more of a region is seen, the less is left to guess."""
        factor = np.sqrt(1 - share * (1 - 2 * _UNSTEADY_SHARE))
        return Estimate(self.value, *(self.value + factor * (end - self.value) for end in (self.low, self.high)))


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def count_of(count: int) -> Estimate:
    half_width = 1.96 * np.sqrt(2 * _UNSTEADY_SHARE * (count + 1))
    return Estimate(count, max(count - half_width, 0), count + half_width)


def median_of(values: np.ndarray) -> Estimate:
    """Of values that are not negative. The interval is that of a normal sample's median, on their square roots."""
    values = values[~np.isnan(values)]
    if len(values) < FEWEST_PATHWAYS:
        return UNKNOWN
    median = float(np.median(values))
    half_width = _student(len(values)) * np.sqrt(np.pi / 2 / len(values)) * np.sqrt(values).std(ddof=1)
    return Estimate(median, max(np.sqrt(median) - half_width, 0) ** 2, (np.sqrt(median) + half_width) ** 2)


def deviation_of(values: np.ndarray) -> Estimate:
    """The standard deviation, with the chi-square interval."""
    values = values[~np.isnan(values)]
    if len(values) < FEWEST_PATHWAYS:
        return UNKNOWN
    deviation, freedom = float(values.std(ddof=1)), len(values) - 1
    return Estimate(deviation, *deviation * np.sqrt(freedom / special.chdtri(freedom, np.array([0.025, 0.975]))))


def rate_of(amounts: np.ndarray, areas: np.ndarray) -> Estimate:
    """The sum of the tiles' amounts over that of their areas, with the interval of a ratio estimator."""
    if np.count_nonzero(areas > 0) < 2:
        return UNKNOWN
    # Tiles that are only partly visible count for less.
    tiles = max(areas.sum() ** 2 / np.square(areas).sum(), 2)
    rate = float(amounts.sum() / areas.sum())
    error = np.sqrt(np.square(amounts - rate * areas).sum() * tiles / (tiles - 1)) / areas.sum()
    return Estimate(rate, max(rate - _student(tiles) * error, 0), rate + _student(tiles) * error)


def ratio_of(above: Estimate, below: Estimate) -> Estimate:
    ratio = above.value / below.value
    half_width = np.hypot(above.half_width, ratio * below.half_width) / below.value
    return Estimate(ratio, max(ratio - half_width, 0), ratio + half_width)


def _student(count: float) -> float:
    return float(special.stdtrit(count - 1, 0.975))
