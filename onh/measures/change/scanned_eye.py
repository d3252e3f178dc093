"""One scan of a pair, as maps over its own fundus picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from onh.measures.disc import Bmo, Disc
from onh.measures.disc.bmo import ANGLES
from onh.measures.disc.ilm_map import IlmMap
from onh.measures.disc.sweep import Sweep
from onh.measures.record import Measures
from onh_core.records.fundus import fundus_positions_um
from onh_core.records.pores import Findings
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces


@dataclass(frozen=True, eq=False)
class ScannedEye:
    """A raster or star whose BMO was found. Maps are (bscan, ascan) of the still raster, and NaN where nothing shows.

    Points are those of `Disc`: x and y on the fundus picture, and z along the beam with the eye's motion taken out.
    """

    scan: Scan
    surfaces: Surfaces
    disc: Disc
    bmo: Bmo
    findings: Findings | None
    measures: Measures
    bmo_is_reviewed: bool = False

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep(fundus_positions_um(self.scan), self.scan.pattern == "radial")

    @cached_property
    def ilm(self) -> IlmMap:
        ilm = self.disc.ilm_map(self.scan, self.surfaces)
        assert ilm is not None
        return ilm

    @property
    def row_um(self) -> float:
        return self.scan.spacing.depth_um or np.nan

    def still(self, values: np.ndarray) -> np.ndarray:
        """A map of the scan's own (bscan, ascan) values, without the B-scans that were left out."""
        values = values.astype(float)
        values[list(self.disc.outliers)] = np.nan
        return self.disc.steadying.to_still(values)

    def z_um(self, rows: np.ndarray) -> np.ndarray:
        """A map of a surface's z."""
        return self.still(rows * self.row_um - self.disc.shifts_um[:, None])

    def sample(self, values: np.ndarray, xy_um: np.ndarray) -> np.ndarray:
        """A map at (..., 2) fundus points: linear between A-scans, and NaN beside a gap or outside the scan."""
        return ndimage.map_coordinates(self.sweep.arranged(values), self.sweep.locate(xy_um), order=1, cval=np.nan)

    def outside_um(self, xy_um: np.ndarray) -> np.ndarray:
        """How far fundus points lie outside the BMO, along its radius."""
        x, y = np.moveaxis(xy_um - self.bmo.outline.centre_um, -1, 0)
        return np.hypot(x, y) - np.interp(np.arctan2(y, x), ANGLES, self.bmo.outline.radius_um, period=2 * np.pi)

    def from_bscan_um(self, xy_um: np.ndarray) -> np.ndarray:
        """How far fundus points lie from the nearest B-scan."""
        row, column = self.sweep.locate(xy_um)
        gaps_um = self.sweep.row_gap_um
        return np.abs(row - np.round(row)) * np.interp(column, np.arange(len(gaps_um)), gaps_um)

    def bscan_gap_um(self, radius_um: float) -> float:
        """The distance between B-scans, so far from the disc's centre."""
        return np.pi * radius_um / len(self.scan.pixels) if self.sweep.radial else float(self.sweep.row_gap_um[0])
