"""Where a point of the first scan lies on the second scan's fundus picture."""

from dataclasses import dataclass

import numpy as np

from onh.measures.disc import Plane

# The rows of `Transform.coefficients`.
SHIFT, LINEAR, PARALLAX, DRIFT = slice(0, 1), slice(1, 3), slice(3, 4), slice(4, 6)
_MM = 1000.0


@dataclass(frozen=True, eq=False)
class Transform:
    """A point is given by its x and y in the first scan, and by `below_um`: how far along the beam it is past `plane`.

    Its place in the second scan is a sum of `terms`. A shift and a linear part hold the turn about the beam, the scale
    and the foreshortening of a tilt. The parallax moves deep tissue against shallow tissue, as a tilt of the beam does.
    The drift is the eye's slow motion during a raster.

    Attributes:
        plane: the first scan's BMO plane, whose `point_um` is the origin of the terms.
        across: the unit vector across a raster's B-scans, or zeros for two stars.
        coefficients: (6, 2), micrometres of x and y for each term.
    """

    plane: Plane
    across: np.ndarray
    coefficients: np.ndarray

    def terms(self, xy_um: np.ndarray, below_um: np.ndarray) -> np.ndarray:
        xy_mm = (xy_um - self.plane.point_um[:2]) / _MM
        slow = xy_mm @ self.across
        x, y = np.moveaxis(xy_mm, -1, 0)
        return np.stack([np.ones_like(x), x, y, below_um / _MM, slow * slow, slow * slow * slow], axis=-1)

    def to_second(self, xy_um: np.ndarray, below_um: np.ndarray) -> np.ndarray:
        return self.terms(xy_um, below_um) @ self.coefficients

    def to_first(self, xy_um: np.ndarray, below_um: np.ndarray) -> np.ndarray:
        """The inverse of `to_second`."""
        found_um, inverse = np.broadcast_to(self.plane.point_um[:2], xy_um.shape), np.linalg.inv(self.linear)
        for _ in range(3):
            found_um = found_um + (xy_um - self.to_second(found_um, below_um)) @ inverse
        return found_um

    def plane_z_um(self, xy_um: np.ndarray) -> np.ndarray:
        return self.plane.point_um[2] + (xy_um - self.plane.point_um[:2]) @ slope_of(self.plane)

    @property
    def linear(self) -> np.ndarray:
        """(2, 2), to multiply a row vector."""
        return self.coefficients[LINEAR] / _MM

    @property
    def parallax(self) -> np.ndarray:
        return self.coefficients[PARALLAX][0] / _MM

    @property
    def beam(self) -> np.ndarray:
        """The direction of the second scan's A-scans in the first scan, as a unit vector."""
        sideways = -self.parallax @ np.linalg.inv(self.linear)
        beam = np.append(sideways, 1 + sideways @ slope_of(self.plane))
        return beam / np.linalg.norm(beam)

    @property
    def path_ratio(self) -> float:
        """The length of the second scan's beam through a layer, over that of the first's."""
        return float(self.plane.normal[2] / (self.beam @ self.plane.normal))

    @property
    def scale(self) -> float:
        """How much larger the second scan shows the eye, with the foreshortening taken out."""
        return float(np.sqrt(abs(np.linalg.det(self.linear)) * self.path_ratio))

    @property
    def turn_deg(self) -> float:
        """How far the eye has turned clockwise on the fundus picture."""
        (xx, xy), (yx, yy) = self.linear - np.outer(slope_of(self.plane), self.parallax)
        return float(np.degrees(np.arctan2(xy - yx, xx + yy)))


def slope_of(plane: Plane) -> np.ndarray:
    """How z grows with x and y."""
    return -plane.normal[:2] / plane.normal[2]
