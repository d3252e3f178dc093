"""Whether two scans show a BMO of one shape. A saccade that the search missed shortens or lengthens it."""

from typing import NamedTuple

import numpy as np

from onh.measures.change import limits
from onh.measures.change.overlay import Overlay
from onh.measures.disc import Bmo

# An outline has about this many independent points.
OUTLINE_POINTS = 12
# A mismatch is allowed up to these multiples of the BMO radius's floor and of its noise, added in squares.
_FLOOR_FACTOR, _NOISE_FACTOR = 1.5, 2.0


class OutlineMismatch(NamedTuple):
    """How far two BMO outlines lie apart, as a standard deviation.

    Attributes:
        found_um: after a rotation and one scale for both axes. The registration also fits a stretch and a drift, which
            would absorb a skip.
        excess_um: the part of it that noise does not explain.
        limit_um: above this, the scans do not show one undistorted disc.
    """

    found_um: float
    excess_um: float
    limit_um: float


def measure_outline_mismatch(overlay: Overlay) -> OutlineMismatch:
    """Compare the two scans' BMO outlines, each in its own plane.

    Args:
        overlay: the registered scans.

    Returns:
        The mismatch. It is 0 for two radial scans, which have no skips, and where a review corrected a BMO.
    """
    first, second = overlay.first, overlay.second
    if (first.sweep.radial and second.sweep.radial) or first.bmo_is_reviewed or second.bmo_is_reviewed:
        return OutlineMismatch(0.0, 0.0, np.inf)
    ring_um, other_um = (_project_ring(eye.bmo) for eye in (first, second))
    angles = np.angle(other_um) - np.radians(overlay.transform.turn_deg)
    radii_um = np.interp(np.angle(ring_um), angles, np.abs(other_um), period=2 * np.pi)[overlay.bmo.known]
    expected_um = np.abs(ring_um[overlay.bmo.known])
    found_um = float(np.std(radii_um * expected_um.mean() / radii_um.mean() - expected_um))
    noise_um = np.hypot(first.bmo.outline.scatter_um, second.bmo.outline.scatter_um) / np.sqrt(OUTLINE_POINTS)
    floor_um = limits.BMO_RADIUS_UM.at(overlay.signal_gap, overlay.bscan_gap_um(expected_um.mean()))
    excess_um = np.sqrt(max(found_um**2 - noise_um**2 - (floor_um / 2) ** 2, 0))
    limit_um = np.hypot(_FLOOR_FACTOR * floor_um, _NOISE_FACTOR * noise_um)
    # Where part of an outline is a guess, so is its centre.
    return OutlineMismatch(found_um, float(excess_um), float(limit_um) if overlay.bmo.known.all() else np.inf)


def _project_ring(bmo: Bmo) -> np.ndarray:
    """The ring in its own plane and about its centre, as x + iy."""
    x, y = bmo.plane.axes @ (bmo.ring_um - bmo.centre_um).T
    return x + 1j * y
