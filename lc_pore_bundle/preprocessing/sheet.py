"""One smooth surface through noisy heights."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

# The lamina is a bowl, with a relief of about this height and length on it.
_RELIEF_UM, _RELIEF_LENGTH_UM = 12.0, 180.0
# Its usual slope and curve, as the change in height over this distance.
_SPAN_UM, _SLOPE_UM, _CURVE_UM = 500.0, 100.0, 40.0
# Heights this far from the surface lie on something else.
STRAY_UM = 35.0
_MOST_BUMPS = 12


@dataclass(frozen=True, eq=False)
class Sheet:
    """`heights_um` on a grid, as a sum of products of the two axes' `bases`."""

    heights_um: np.ndarray
    bases: tuple[np.ndarray, np.ndarray]
    priors_um: np.ndarray  # the expected size of each product
    factor: np.ndarray  # the Cholesky factor of their precision after the fit, in units of `priors_um`

    def error_of_mean_um(self, region: np.ndarray) -> float:
        """The standard error of the mean height over a boolean region."""
        return self.compute_sum_error(region / region.sum())

    def compute_sum_error(self, weights: np.ndarray) -> float:
        """Return the standard error of `(weights * heights_um).sum()`."""
        shares = (self.bases[0].T @ weights @ self.bases[1]).ravel()
        return float(np.linalg.norm(linalg.solve_triangular(self.factor, shares * self.priors_um, lower=True)))


def fit_sheet(heights_um: np.ndarray, weights: np.ndarray, steps_um: tuple[float, float]) -> Sheet:
    """A robust Bayesian fit of a bowl and broad bumps. Weights are 1 / variance. The grid may have a single row."""
    seen = np.nonzero(weights)
    (down, down_degrees), (across, across_degrees) = map(_basis, heights_um.shape, seen, steps_um)
    degrees = np.add.outer(down_degrees, across_degrees)
    priors = np.select([degrees == n for n in (0, 1, 2, 6)], [1e4, _SLOPE_UM, _CURVE_UM, _RELIEF_UM]).ravel()
    # The grid's two axes are separate, so the normal equations need no matrix with a line for every sample.
    pairs = [(basis[:, :, None] * basis[:, None]).reshape(len(basis), -1) for basis in (down, across)]
    heights_um = np.where(weights > 0, heights_um, 0)
    sheet = np.full(heights_um.shape, np.median(heights_um[seen]))
    for reach_um in STRAY_UM * np.array([8, 3, 1.5, 1.2, 1.2]):
        trust = weights * np.maximum(1 - ((heights_um - sheet) / reach_um) ** 2, 1e-3) ** 2
        normal = (pairs[0].T @ trust @ pairs[1]).reshape(np.repeat(degrees.shape, 2)).swapaxes(1, 2)
        normal = normal.reshape(len(priors), -1) * np.outer(priors, priors) + np.eye(len(priors))
        factor, moments = linalg.cholesky(normal, lower=True), (down.T @ (trust * heights_um) @ across).ravel()
        sheet = down @ (linalg.cho_solve((factor, True), moments * priors) * priors).reshape(degrees.shape) @ across.T
    return Sheet(sheet, (down, across), priors, factor)


def _basis(size: int, seen: np.ndarray, step_um: float) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis: 1, x, x squared, and bumps over the seen part and a little beyond. A bump's degree is 3."""
    along_um, extent_um = (np.arange(size) - (seen.min() + seen.max()) / 2) * step_um, np.ptp(seen) * step_um
    length_um = max(_RELIEF_LENGTH_UM, extent_um / (_MOST_BUMPS - 3))
    count = int(extent_um / length_um) + 4 if size > 1 else 1
    bumps = np.exp(-((along_um[:, None] / length_um - np.arange(count) + (count - 1) / 2) ** 2))
    return np.hstack([np.vander(along_um / _SPAN_UM, 3, increasing=True), bumps]), np.r_[0, 1, 2, np.full(count, 3)]
