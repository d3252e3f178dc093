"""How well the ends of Bruch's membrane form one smooth opening. A saccade leaves a step or a corner in it."""

import numpy as np

# The expected size of the mean radius and of each harmonic of the radius: an opening is nearly an ellipse.
_PRIOR_UM = np.array([1000.0, *np.repeat([200, 80, 20, 12, 8, 5], 2)])
# The scale of the Cauchy distribution of an end's distance from the outline.
_ERROR_UM = 30.0
_MIN_END_COUNT, _ITERATIONS = 16, 5


def score_outline(x_um: np.ndarray, y_um: np.ndarray) -> float:
    """Score the ends of Bruch's membrane as points of one opening.

    Args:
        x_um: (bscan, 2), both ends' positions along each B-scan, NaN where there is none.
        y_um: (bscan,), the B-scans' positions.

    Returns:
        The log-posterior of the best outline, up to a constant. 0 if there are too few ends for one.
    """
    is_valid = np.isfinite(x_um)
    if is_valid.sum() < _MIN_END_COUNT:
        return 0.0
    points_um = (x_um + 1j * y_um[:, None])[is_valid]
    points_um -= complex(*(np.mean([axis.min(), axis.max()]) for axis in (points_um.real, points_um.imag)))
    waves = np.exp(1j * np.outer(np.angle(points_um), np.arange(1, len(_PRIOR_UM) // 2 + 1)))
    basis = np.column_stack([np.ones(len(waves)), waves.view(float)]) / _ERROR_UM
    radii, errors = np.abs(points_um) / _ERROR_UM, np.zeros(len(waves))
    for _ in range(_ITERATIONS):
        weighted = 4 * basis.T / (1 + errors**2)
        coefficients_um = np.linalg.solve(weighted @ basis + np.diag(_PRIOR_UM**-2), weighted @ radii)
        errors = radii - basis @ coefficients_um
    return float(-2 * np.log1p(errors**2).sum() - np.square(coefficients_um / _PRIOR_UM).sum() / 2)
