"""A smooth function of angle through points of which some are wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Tukey's biweight gives no weight to a point this many standard deviations off.
_TUKEY = 4.685
_SD_PER_MAD = 1.4826
_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Harmonics:
    """A Fourier series, the points that it kept, and their scatter about it."""

    coefficients_um: np.ndarray
    kept: np.ndarray
    noise_um: float

    def at(self, angles: np.ndarray) -> np.ndarray:
        return _basis(angles, len(self.coefficients_um) // 2) @ self.coefficients_um


def fit_harmonics(
    angles: np.ndarray, values_um: np.ndarray, prior_um: Sequence[float], least_noise_um: float
) -> Harmonics:
    """Fit a constant and a harmonic for each of `prior_um`, its expected size, which keeps it calm across gaps.

    The first rounds use two harmonics and absolute errors, so that a run of wrong points cannot draw the curve to it.
    """
    basis = _basis(angles, len(prior_um))
    stiffness = np.concatenate([[0], np.repeat(prior_um, 2) ** -2.0])
    residuals = values_um - np.median(values_um)
    for first_rounds, terms in ((True, 5), (False, len(stiffness))):
        for _ in range(_ROUNDS):
            noise_um = max(_SD_PER_MAD * float(np.median(np.abs(residuals))), least_noise_um)
            errors = np.abs(residuals) / noise_um
            weights = 1 / np.maximum(errors, 0.5) if first_rounds else np.maximum(1 - (errors / _TUKEY) ** 2, 0) ** 2
            weighted = basis[:, :terms].T * weights / noise_um**2
            coefficients = np.linalg.solve(
                weighted @ basis[:, :terms] + np.diag(stiffness[:terms]), weighted @ values_um
            )
            residuals = values_um - basis[:, :terms] @ coefficients
    return Harmonics(coefficients, weights > 0, noise_um)


def _basis(angles: np.ndarray, order: int) -> np.ndarray:
    waves = [wave(k * angles) for k in range(1, order + 1) for wave in (np.cos, np.sin)]
    return np.stack([np.ones_like(angles), *waves], axis=-1)
