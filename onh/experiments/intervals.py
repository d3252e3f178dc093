"""Scores with bootstrap intervals over subjects."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

_RESAMPLES = 10_000

# From sums over scans, by name, to a score. It must work on arrays of such sums too.
Score = Callable[[Mapping[str, Any]], Any]


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN for one subject."""

    value: float
    low: float
    high: float


class Bootstrap:
    """Draws subjects with replacement, each with all its scans. All methods get the same draws, so scores pair up."""

    def __init__(self, subject_of_each_scan: Sequence[str]) -> None:
        subjects, index = np.unique(subject_of_each_scan, return_inverse=True)
        count = len(subjects)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES * (count > 1))
        self.weights = np.vstack([np.ones(count), draws])[:, index]

    def scores(self, score: Score, scans: Sequence[Mapping[str, Any]]) -> np.ndarray:
        """The score of the scans as they are, and then of each draw. A scan's single numbers are what is summed."""
        names = [name for name, value in scans[0].items() if np.ndim(value) == 0]
        with np.errstate(invalid="ignore", divide="ignore"):
            return score({name: self.weights @ np.array([scan[name] for scan in scans], float) for name in names})


def estimate(scores: np.ndarray) -> Estimate:
    """From what `Bootstrap.scores` gives, or from a difference or a ratio of two such."""
    draws = scores[1:][np.isfinite(scores[1:])]
    low, high = np.percentile(draws, [2.5, 97.5]) if len(draws) else (np.nan, np.nan)
    return Estimate(float(scores[0]), float(low), float(high))


def verdict(gain: Estimate) -> str:
    """On the claim that the gain is above 0."""
    return "held" if gain.low > 0 else "reversed" if gain.high < 0 else "not shown"
