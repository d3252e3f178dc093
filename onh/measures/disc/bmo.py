"""Bruch's membrane opening (BMO): its outline on the fundus, and its ring and plane in space."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from onh.measures.disc.harmonics import fit_harmonics
from onh.measures.disc.openings import Ends
from onh.measures.disc.pinning import fitted_ends, pinned
from onh.measures.disc.plane import Plane
from onh.measures.disc.sweep import Sweep

# Half a step off the axes, so that no sample lies on a sector's border and a mirrored eye has mirrored samples.
ANGLES = np.radians(np.arange(360) + 0.5)
_DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
# The expected size of each harmonic: an opening is nearly an ellipse, and nearly flat but for a tilt and a saddle.
_RADIUS_PRIOR_UM, _DEPTH_PRIOR_UM = (200, 80, 15, 8, 5, 3), (300, 40, 8, 4)
# The outline is a guess where the nearest end of Bruch's membrane is further round than this.
_SUPPORT_DEG = 40.0


@dataclass(frozen=True, eq=False)
class Outline:
    """The BMO on the fundus, as its distance from its centroid at each of `ANGLES`.

    Attributes:
        kept: which of the given points it follows; `scatter_um` is their standard deviation about it.
        supported: the angles that have such a point near them.
    """

    centre_um: np.ndarray
    radius_um: np.ndarray
    kept: np.ndarray
    scatter_um: float
    supported: np.ndarray

    @property
    def xy_um(self) -> np.ndarray:
        return self.centre_um + self.radius_um[:, None] * _DIRECTIONS

    @property
    def fundus_area_um2(self) -> float:
        return float(np.pi * np.mean(self.radius_um**2))

    def contains(self, xy_um: np.ndarray) -> np.ndarray:
        angle, radius_um = _polar(xy_um - self.centre_um)
        return radius_um <= np.interp(angle, ANGLES, self.radius_um, period=2 * np.pi)


@dataclass(frozen=True, eq=False)
class Bmo:
    """The BMO in space. Points are (x, y, z) in micrometres.

    Attributes:
        points_um: the ends of Bruch's membrane that the fit kept, found in `point_bscans`.
        ring_um: the fitted opening at each of `ANGLES`; `known` where it is in view and has such points near it.
    """

    outline: Outline
    points_um: np.ndarray
    point_bscans: np.ndarray
    ring_um: np.ndarray
    known: np.ndarray
    plane: Plane

    @property
    def centre_um(self) -> np.ndarray:
        """The point of the plane that lies over the outline's centre."""
        point_um = np.append(self.outline.centre_um, 0)
        return point_um - (0, 0, self.plane.depth_um(point_um) / self.plane.normal[2])

    @property
    def tilt_deg(self) -> float:
        return float(np.degrees(np.arccos(self.plane.normal[2].clip(max=1))))

    @property
    def ovality(self) -> float:
        """Long over short axis of the ellipse with the same second moments of area, seen along the plane's normal."""
        flat = self.ring_um - self.plane.depth_um(self.ring_um)[:, None] * self.plane.normal - self.centre_um
        following = np.roll(flat, -1, axis=0)
        areas, middles = np.cross(flat, following) @ self.plane.normal, (flat + following) / 2
        # A thin triangle from the centre has half the second moment that its area would have at its far side.
        _, short, long = np.linalg.eigvalsh((middles.T * np.abs(areas)) @ middles)
        return float(np.sqrt(long / short))

    @property
    def area_mm2(self) -> float:
        """Of the ring as it is seen along the plane's normal."""
        spokes = self.ring_um - self.plane.point_um
        return float(np.cross(spokes, np.roll(spokes, -1, axis=0)).sum(axis=0) @ self.plane.normal / 2e6)


def fit_outline(ends: Ends) -> Outline:
    """A smooth curve through the ends of Bruch's membrane, which bends to pass through those that were placed."""
    fitted = fitted_ends(ends.placed)
    xy_um = ends.xy_um[fitted]
    middle = np.median(xy_um, axis=0)
    # A circle finds the centre of a cut disc too, which the points' middle does not.
    centre_um = optimize.least_squares(
        lambda circle: _polar(xy_um - middle - circle[:2])[1] - circle[2],
        [0, 0, np.median(_polar(xy_um - middle)[1])],
        loss="soft_l1",
        f_scale=50,
        max_nfev=30,
    ).x[:2]
    centre_um = centre_um + middle
    for recentre in (True, False):
        angles, radii_um = _polar(xy_um - centre_um)
        fit = fit_harmonics(angles, radii_um, _RADIUS_PRIOR_UM, least_noise_um=8)
        all_angles, all_radii_um = _polar(ends.xy_um - centre_um)
        kept = ends.placed.copy()
        kept[fitted] |= fit.kept
        misses_um = all_radii_um - fit.at(all_angles)
        bend_um = pinned(ANGLES, all_angles[kept], misses_um[kept], ends.bscan[kept], ends.placed[kept])
        radius_um = np.maximum(fit.at(ANGLES) + bend_um, 1)
        if recentre:
            centre_um = centre_um + 2 / 3 * radius_um**3 @ _DIRECTIONS / np.sum(radius_um**2)
    nearest = np.cos(ANGLES[:, None] - all_angles[kept]).max(axis=1)
    return Outline(centre_um, radius_um, kept, fit.noise_um, nearest >= np.cos(np.radians(_SUPPORT_DEG)))


def fit_bmo(sweep: Sweep, outline: Outline, ends: Ends, z_um: np.ndarray) -> Bmo:
    """Give the outline a depth, from that of the ends that it was fitted to."""
    points_um = np.column_stack([ends.xy_um, z_um])[outline.kept]
    bscans, placed = ends.bscan[outline.kept], ends.placed[outline.kept]
    fitted = fitted_ends(placed)
    # A tilt is taken out first, since on an oval it is not one harmonic.
    offsets_um = points_um[:, :2] - outline.centre_um
    angles = _polar(offsets_um)[0]
    rough = fit_harmonics(angles[fitted], points_um[fitted, 2], _DEPTH_PRIOR_UM, 4)
    tilt = rough.coefficients_um[1:3] / outline.radius_um.mean()
    level_um = points_um[:, 2] - offsets_um @ tilt
    depth = fit_harmonics(angles[fitted], level_um[fitted], _DEPTH_PRIOR_UM, 4)
    kept = placed.copy()
    kept[fitted] |= depth.kept
    bend_um = pinned(ANGLES, angles[kept], (level_um - depth.at(angles))[kept], bscans[kept], placed[kept])
    ring_um = np.column_stack([outline.xy_um, depth.at(ANGLES) + bend_um + (outline.xy_um - outline.centre_um) @ tilt])
    known = outline.supported & sweep.covers(outline.xy_um)
    return Bmo(outline, points_um[kept], bscans[kept], ring_um, known, Plane.fitted(ring_um[known]))


def _polar(xy_um: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.arctan2(xy_um[..., 1], xy_um[..., 0]), np.hypot(xy_um[..., 0], xy_um[..., 1])
