"""Laying the second scan over the first, by what lies outside the disc and by the BMO."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from skimage.registration import phase_cross_correlation
from skimage.transform import warp_polar

from onh.measures.change.landmarks import PIXEL_UM, Landmark
from onh.measures.change.scanned_eye import ScannedEye
from onh.measures.change.transform import DRIFT, LINEAR, PARALLAX, SHIFT, Transform, slope_of

# Each stage's blur, the pixels between its samples, and the step in micrometres at which it has settled.
_STAGES = ((48.0, 4, 1.0), (14.0, 2, 0.3))
_ROUNDS = 8
_GREATEST_TURN_DEG = 20.0
# Pictures that correlate less than this do not show the same thing, and have no say.
_LEAST_CORRELATION = 0.15
# Samples further than this from the B-scans are mostly guessed, and count little.
_BETWEEN_UM = 25.0
# Neighbouring samples share their errors over about this many blurs each way.
_SHARED_BLURS = 6.0
# What a point of the BMO may be off by, and what all may be off by together, as they are if the canal has widened.
_RING_UM, _RING_SIZE_UM, _RING_STEP = 15.0, 15.0, 15
# Expected sizes, in micrometres per millimetre.
_SCALE, _TURN, _DISTORTION, _DRIFT, _PARALLAX, _RIGID_PARALLAX = 40.0, 60.0, 6.0, 4.0, 10.0, 1.5


@dataclass(frozen=True, eq=False)
class Registration:
    """A fitted transform.

    Attributes:
        correlations: of each kind of landmark, once the scans lie over each other. NaN where their B-scans lie
            too far from each other to tell.
        area_mm2: of the fundus outside the disc that both show.
        shift_error_um, scale_error: standard errors, at the BMO's centre.
    """

    transform: Transform
    correlations: dict[str, float]
    area_mm2: float
    shift_error_um: float
    scale_error: float


def register(
    first: ScannedEye, second: ScannedEye, landmarks: tuple[dict[str, Landmark], dict[str, Landmark]]
) -> Registration:
    """scikit-image finds the turn about the BMOs' centres. Gauss-Newton steps then fit all terms to all landmarks."""
    # The polar pictures of two stars show little but their spokes.
    transform = _start(first, second, 0.0 if first.sweep.radial and second.sweep.radial else _turn(*landmarks))
    expected = transform.coefficients.copy()

    def refined(transform: Transform, parallax_errors: np.ndarray, settled_um: float) -> tuple[Transform, np.ndarray]:
        prior = _prior(parallax_errors)
        for _ in range(_ROUNDS):
            parts = [match.equations(transform) for match in matches.values()]
            parts += [
                _ring_equations(first, second, transform),
                (prior, prior @ (expected - transform.coefficients).ravel()),
            ]
            normal, moments = (np.sum(side, axis=0) for side in zip(*parts, strict=True))
            move = np.linalg.solve(normal, moments).reshape(-1, 2)
            transform = replace(transform, coefficients=transform.coefficients + move)
            if np.abs(move).max() < settled_um:
                break
        return transform, np.linalg.inv(normal)

    for blur_um, step, settled_um in _STAGES:
        expected[PARALLAX] = rigid = _rigid_parallax(transform, landmarks[0]["choroid"], landmarks[1]["choroid"])
        matches = {
            name: _Match(first, second, landmarks[0][name], landmarks[1][name], transform, blur_um, step)
            for name in landmarks[0]
        }
        transform, covariance = refined(transform, loose := _PARALLAX + np.abs(rigid), settled_um)
    # The slope gives a tilt of the beam far more exactly than the landmarks do. But an eye that drifts in depth, or a
    # device that levels its B-scans, changes the slope with no tilt. So the slope is taken where the landmarks agree.
    tolerance = np.max(
        [np.abs(rigid) / 2, 2 * np.sqrt(np.diag(covariance).reshape(-1, 2)[PARALLAX][0]), [_PARALLAX] * 2], axis=0
    )
    agreeing = np.abs(transform.coefficients[PARALLAX][0] - rigid) <= tolerance
    transform, covariance = refined(transform, np.where(agreeing, _RIGID_PARALLAX, loose), settled_um)
    scale = np.r_[0, 0, np.eye(2).ravel() / 2000, np.zeros(6)]
    return Registration(
        transform,
        {name: match.correlation for name, match in matches.items()},
        matches["relief"].area_mm2,
        float(np.sqrt(covariance[0, 0] + covariance[1, 1])),
        float(np.sqrt(scale @ covariance @ scale)),
    )


def _turn(*landmarks: dict[str, Landmark]) -> float:
    """In radians. A turn is a shift of the polar pictures; one too large for a head on a chin rest is a false peak."""
    polar = [
        np.hstack(
            [warp_polar(np.nan_to_num(own[name].blurred(30)), output_shape=(360, 64)) for name in ("shadows", "relief")]
        )
        for own in landmarks
    ]
    if not all(picture.any() for picture in polar):
        return 0.0
    turn_deg = phase_cross_correlation(polar[1], polar[0], normalization=None)[0][0]
    return float(np.radians(turn_deg)) if abs(turn_deg) <= _GREATEST_TURN_DEG else 0.0


def _start(first: ScannedEye, second: ScannedEye, turn: float) -> Transform:
    """The rigid motion with this turn that takes one BMO's centre and plane to the other's."""
    planes = first.bmo.plane, second.bmo.plane
    turning = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    # A tilted plane is foreshortened along its slope.
    shortened = [linalg.sqrtm(np.eye(2) - np.outer(plane.normal[:2], plane.normal[:2])).real for plane in planes]
    size = np.sqrt(second.bmo.area_mm2 / first.bmo.area_mm2).clip(0.9, 1.1)
    linear = size * np.linalg.inv(shortened[0]) @ turning @ shortened[1]
    coefficients = np.zeros((6, 2))
    coefficients[SHIFT] = second.bmo.outline.centre_um + (planes[0].point_um[:2] - first.bmo.outline.centre_um) @ linear
    coefficients[LINEAR] = 1000 * linear
    coefficients[PARALLAX] = 1000 * (slope_of(planes[0]) @ turning - slope_of(planes[1]))
    across = np.zeros(2)
    for eye, back in ((second, turning.T), (first, np.eye(2))):
        if not eye.sweep.radial:
            across = np.subtract(*eye.sweep.positions_um[[-1, 0], 0]) @ back
    return Transform(planes[0], across / max(float(np.linalg.norm(across)), 1), coefficients)


def _rigid_parallax(transform: Transform, own: Landmark, other: Landmark) -> np.ndarray:
    """What the parallax would be if a tilt of the beam alone had changed the slope of this layer."""
    known = np.isfinite(own.z_um[::4, ::4])
    xy_um, z_um = own.xy_um[::4, ::4][known], own.z_um[::4, ::4][known]
    terms = transform.terms(xy_um, z_um - transform.plane_z_um(xy_um))
    sunk_um = other.sample(other.z_um, terms @ transform.coefficients) - z_um
    if (shared := np.isfinite(sunk_um)).sum() < 50:
        return transform.coefficients[PARALLAX][0]
    # The working distance changes the picture's curvature too.
    design = np.column_stack([terms[:, :3], np.square(terms[:, 1:3]).sum(axis=1)])[shared]
    return -np.linalg.lstsq(design, sunk_um[shared], rcond=None)[0][1:3] @ transform.linear


def _prior(parallax_errors: np.ndarray) -> np.ndarray:
    """The precision of the coefficients about what is expected before any landmark is seen."""
    precisions = np.zeros((6, 2))
    precisions[PARALLAX] = parallax_errors**-2.0
    precisions[DRIFT] = _DRIFT**-2
    precisions[SHIFT] = 1e-6
    prior = np.diag(precisions.ravel())
    ways = np.array([[1, 0, 0, 1], [0, 1, -1, 0], [1, 0, 0, -1], [0, 1, 1, 0]]) / 2
    prior[2:6, 2:6] = ways.T @ (ways / np.array([_SCALE, _TURN, _DISTORTION, _DISTORTION])[:, None] ** 2)
    return prior


def _by_coefficient(terms: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(n, 12): how each coefficient moves n points along their directions."""
    return (terms[:, :, None] * directions[:, None]).reshape(-1, 12)


def _ring_equations(first: ScannedEye, second: ScannedEye, transform: Transform) -> tuple[np.ndarray, np.ndarray]:
    ring_um = first.bmo.ring_um[::_RING_STEP][first.bmo.known[::_RING_STEP]]
    terms = transform.terms(ring_um[:, :2], ring_um[:, 2] - transform.plane_z_um(ring_um[:, :2]))
    xy_um = terms @ transform.coefficients
    misses_um = second.outside_um(xy_um)
    outward = np.column_stack([second.outside_um(xy_um + step) - misses_um for step in np.eye(2)])
    errors_um = np.hypot(_RING_UM, misses_um - np.median(misses_um)) + 1e3 * ~second.sweep.covers(xy_um)
    jacobian = _by_coefficient(terms, outward)
    weighted = np.linalg.solve(np.diag(errors_um**2) + _RING_SIZE_UM**2, jacobian).T
    return weighted @ jacobian, -weighted @ misses_um


class _Match:
    """One kind of landmark in both scans, at one blur."""

    def __init__(
        self,
        first: ScannedEye,
        second: ScannedEye,
        own: Landmark,
        other: Landmark,
        transform: Transform,
        blur_um: float,
        step: int,
    ) -> None:
        values, picture = own.blurred(blur_um)[::step, ::step], other.blurred(blur_um)
        z_um = own.z_um[::step, ::step]
        known = np.isfinite(values + z_um)
        xy_um, self._values = own.xy_um[::step, ::step][known], values[known]
        self._terms = transform.terms(xy_um, z_um[known] - transform.plane_z_um(xy_um))
        self._other, self._pictures = other, (picture, *np.gradient(picture, PIXEL_UM)[::-1])
        between_um = np.hypot(first.from_bscan_um(xy_um), second.from_bscan_um(self._terms @ transform.coefficients))
        self._weights = 1 / (1 + (between_um / max(_BETWEEN_UM, blur_um)) ** 2) ** 2
        self._cell_um2 = (step * PIXEL_UM) ** 2
        self._independent = self._cell_um2 / (_SHARED_BLURS * blur_um) ** 2
        self.correlation, self.area_mm2 = np.nan, 0.0

    def equations(self, transform: Transform) -> tuple[np.ndarray, np.ndarray]:
        """Its part of the normal equations. The better the two pictures correlate, the more it counts."""
        xy_um = self._terms @ transform.coefficients
        samples = np.column_stack([self._values, *(self._other.sample(one, xy_um) for one in self._pictures)])
        shared = np.isfinite(samples).all(axis=1)
        samples, weights = samples[shared], self._weights[shared]
        self.correlation, self.area_mm2 = np.nan, shared.sum() * self._cell_um2 / 1e6
        if weights.sum() * self._independent > 3:
            samples[:, :2] -= weights @ samples[:, :2] / weights.sum()
            deviations = np.sqrt(weights @ samples[:, :2] ** 2 / weights.sum()) + 1e-9
            samples /= deviations[[0, 1, 1, 1]]
            self.correlation = min(float(weights @ (samples[:, 0] * samples[:, 1]) / weights.sum()), 0.999)
        if not self.correlation >= _LEAST_CORRELATION:
            return np.zeros((12, 12)), np.zeros(12)
        misses, variance = samples[:, 0] - self.correlation * samples[:, 1], 1 - self.correlation**2
        # Cauchy's weights pass over a floater's shadow, or a vessel that has moved.
        weights = weights * self._independent / (variance + misses**2 / 4)
        jacobian = _by_coefficient(self._terms[shared], self.correlation * samples[:, 2:])
        return (jacobian.T * weights) @ jacobian, (jacobian.T * weights) @ misses
