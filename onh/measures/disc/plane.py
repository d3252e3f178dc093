"""A reference plane in the scan's space."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Plane:
    """The plane through `point_um` (x, y, z) whose unit `normal` points away from the vitreous."""

    point_um: np.ndarray
    normal: np.ndarray

    @classmethod
    def fitted(cls, points_um: np.ndarray) -> "Plane":
        """The plane with the least squared distance to (n, 3) points."""
        centre = points_um.mean(axis=0)
        normal = np.linalg.svd(points_um - centre, full_matrices=False)[2][-1]
        return cls(centre, normal * np.sign(normal[2]))

    @property
    def axes(self) -> np.ndarray:
        """(2, 3): unit vectors in the plane, as near to the fundus picture's x and y as it allows."""
        x = np.cross((0, 1, 0), self.normal)
        return np.stack([x, np.cross(self.normal, x)]) / np.linalg.norm(x)

    def depth_um(self, points_um: np.ndarray) -> np.ndarray:
        """The distance of (..., 3) points below the plane, negative in front of it."""
        return (points_um - self.point_um) @ self.normal

    def area_mm2(self, fundus_area_um2: float) -> float:
        """The area of the part of the plane that covers so much of the fundus picture."""
        return float(fundus_area_um2 / self.normal[2] / 1e6)
