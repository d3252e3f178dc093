"""Garway-Heath sectors on the fundus picture."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from onh.measures.disc import reasons
from onh.measures.record import SECTORS
from onh_core.records.scan import Eye, Scan


@dataclass(frozen=True, eq=False)
class Sectors:
    """The sectors about `centre_um`. `fovea_angle_deg` is negative where the fovea lies inferior to that centre."""

    centre_um: np.ndarray
    eye: Eye
    fovea_angle_deg: float | None = None

    @property
    def follow(self) -> Literal["image", "fovea-BMO axis"]:
        return "image" if self.fovea_angle_deg is None else "fovea-BMO axis"

    def angle_deg(self, xy_um: np.ndarray) -> np.ndarray:
        """The angle of (..., 2) fundus points, from temporal (0) through superior (90)."""
        right, inferior = np.moveaxis(xy_um - self.centre_um, -1, 0)
        temporal = -right if self.eye == "od" else right
        return (np.degrees(np.arctan2(-inferior, temporal)) - (self.fovea_angle_deg or 0)) % 360

    def __call__(self, xy_um: np.ndarray) -> np.ndarray:
        """The index in `SECTORS` of (..., 2) fundus points."""
        return np.searchsorted([sector.stop_deg for sector in SECTORS], self.angle_deg(xy_um), "right") % len(SECTORS)


def why_no_sectors(scan: Scan) -> str | None:
    if not scan.knows_directions:
        return {"raster": reasons.NO_ORDER, "circle": reasons.NO_START}.get(scan.pattern, reasons.NO_ANGLE)
    return None if scan.eye else reasons.NO_EYE
