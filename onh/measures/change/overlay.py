"""Two scans of an eye in one frame, the first's: one BMO, one plane, one set of sectors and one grid."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from onh.measures.change.levelling import Level
from onh.measures.change.registration import Registration
from onh.measures.change.scanned_eye import ScannedEye
from onh.measures.change.transform import Transform
from onh.measures.disc import Bmo, Plane
from onh.measures.disc.bmo import ANGLES
from onh.measures.disc.ilm_map import IlmMap
from onh.measures.disc.sweep import Sweep
from onh.measures.record import SECTORS
from onh_core.records.motion import saccades_across

GRID_UM = 12.0
_MARGIN_UM = 420.0  # outside the BMO, as far as a rim width is sought
_ROUNDS, _HALVINGS, _SETTLED_UM = 3, 12, 0.5


@dataclass(frozen=True, eq=False)
class Overlay:
    """Points are (x, y, z) of the first scan, unless a name says otherwise."""

    first: ScannedEye
    second: ScannedEye
    registration: Registration
    level: Level

    @property
    def transform(self) -> Transform:
        return self.registration.transform

    def from_second(self, points_um: np.ndarray) -> np.ndarray:
        """Where (..., 3) points of the second scan lie in the first."""
        below_um = (points_um[..., 2] - self._level_at(points_um[..., :2])) / self.transform.path_ratio
        xy_um = self.transform.to_first(points_um[..., :2], below_um)
        return np.concatenate([xy_um, (self.transform.plane_z_um(xy_um) + below_um)[..., None]], axis=-1)

    def to_second(self, points_um: np.ndarray) -> np.ndarray:
        """The inverse of `from_second`."""
        below_um = points_um[..., 2] - self.transform.plane_z_um(points_um[..., :2])
        xy_um = self.transform.to_second(points_um[..., :2], below_um)
        z_um = self._level_at(xy_um) + below_um * self.transform.path_ratio
        return np.concatenate([xy_um, z_um[..., None]], axis=-1)

    def second_surface(self, z_um: np.ndarray, xy_um: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A map of the second scan's z, over fundus points of the first: its z there, and its place in the second."""
        surface_um = (z_um - self.level.z_um) / self.transform.path_ratio
        on_plane_um = self.transform.to_second(xy_um, np.zeros(xy_um.shape[:-1]))
        known_um = surface_um[np.isfinite(surface_um)]
        below_um = np.full(xy_um.shape[:-1], np.median(known_um) if len(known_um) else 0.0)
        for _ in range(_ROUNDS):
            places_um = on_plane_um + below_um[..., None] * self.transform.parallax
            found_um = self.second.sample(surface_um, places_um)
            steep = np.abs(found_um - below_um) > _SETTLED_UM
            below_um = np.where(np.isnan(found_um), below_um, found_um)
        # On a wall that is steep against the tilt between the beams, those steps settle slowly or never.
        if steep.any():
            low_um, high_um = np.full(steep.sum(), known_um.min()), np.full(steep.sum(), known_um.max())
            for _ in range(_HALVINGS):
                middle_um = (low_um + high_um) / 2
                there_um = self.second.sample(
                    surface_um, on_plane_um[steep] + middle_um[:, None] * self.transform.parallax
                )
                deeper = np.where(np.isnan(there_um), below_um[steep], there_um) > middle_um
                low_um, high_um = np.where(deeper, middle_um, low_um), np.where(deeper, high_um, middle_um)
            found_um[steep] = (low_um + high_um) / 2
        return self.transform.plane_z_um(xy_um) + found_um, places_um

    def _level_at(self, xy_um: np.ndarray) -> np.ndarray:
        sweep = self.second.sweep
        return ndimage.map_coordinates(sweep.arranged(self.level.z_um), sweep.locate(xy_um), order=1, mode="nearest")

    @cached_property
    def second_bmo(self) -> Bmo:
        """The second scan's BMO, at the first's angles about the first's centre."""
        own, ring_um = self.first.bmo, self.from_second(self.second.bmo.ring_um)
        x, y = (ring_um[:, :2] - own.outline.centre_um).T
        radius_um, z_um, known = (
            np.interp(ANGLES, np.arctan2(y, x), values, period=2 * np.pi)
            for values in (np.hypot(x, y), ring_um[:, 2], self.second.bmo.known)
        )
        return _with_ring(own, radius_um, z_um, known > 0.5)

    @cached_property
    def bmo(self) -> Bmo:
        """Half way between the two scans' BMOs, or else the one that a person corrected. Both are measured from it."""
        first, second = self.first.bmo, self.second_bmo
        share = 0.5 + 0.5 * (self.second.bmo_is_reviewed - self.first.bmo_is_reviewed)
        radius_um = first.outline.radius_um + share * (second.outline.radius_um - first.outline.radius_um)
        z_um = first.ring_um[:, 2] + share * (second.ring_um[:, 2] - first.ring_um[:, 2])
        return _with_ring(first, radius_um, z_um, first.known & second.known)

    def sectors_of(self, xy_um: np.ndarray) -> np.ndarray:
        """The index in `SECTORS` of fundus points, or -1 where the first scan cannot place its sectors."""
        sectors = self.first.disc.sectors
        return sectors(xy_um) if sectors else np.full(xy_um.shape[:-1], -1)

    @property
    def why_no_sectors(self) -> str | None:
        return None if self.first.disc.sectors else self.first.disc.measures.withheld[SECTORS[0].mrw_key]

    @cached_property
    def grid_um(self) -> np.ndarray:
        """(rows, columns, 2): fundus points over the disc and its rim, `GRID_UM` apart."""
        ring_um = self.bmo.outline.xy_um
        x, y = map(np.arange, ring_um.min(axis=0) - _MARGIN_UM, ring_um.max(axis=0) + _MARGIN_UM, (GRID_UM, GRID_UM))
        return np.stack(np.meshgrid(x, y), axis=-1)

    def depth_um(self, z_um: np.ndarray) -> np.ndarray:
        """How far a surface over the grid lies below the BMO plane."""
        return self.bmo.plane.depth_um(np.dstack([self.grid_um, z_um]))

    @cached_property
    def ilms(self) -> tuple["SharedIlm", "SharedIlm"]:
        first, second, grid_um = self.first, self.second, self.grid_um
        z_um, places_um = self.second_surface(second.ilm.points_um(second.sweep.positions_um)[..., 2], grid_um)
        covered = first.sweep.covers(grid_um) & np.isfinite(z_um)
        seen = covered & first.ilm.seen(grid_um) & second.ilm.seen(places_um)
        own_um, sweep = first.ilm.points_um(grid_um)[..., 2], _SharedSweep(grid_um, covered)
        return SharedIlm(sweep, own_um, seen), SharedIlm(sweep, np.where(covered, z_um, own_um), seen)

    @property
    def shared_fraction(self) -> float:
        """The share of the BMO's area in which both scans show the ILM."""
        return float(self.ilms[0].shown[self.bmo.outline.contains(self.grid_um)].mean())

    @property
    def signal_gap(self) -> float:
        """How far the two scans' signal qualities differ, as the size of their ratio's logarithm."""
        first, second = (
            max(eye.measures.values["signal_quality_ratio"] or 0, 0.1) for eye in (self.first, self.second)
        )
        return abs(float(np.log(second / first)))

    @property
    def motion_error_um(self) -> float:
        """How far the two sides of a corrected saccade through the disc may still lie apart, in either scan."""
        errors_um = []
        for eye in (self.first, self.second):
            step_um = eye.scan.spacing.bscan_um or 0.0
            for saccade in saccades_across(eye.scan.saccades, eye.disc.mask, step_um):
                # A repeat is undone in whole B-scans, and a shift is less exact the more steps it is matched across.
                errors_um.append(step_um * (saccade.steps or 0) / 2)
        return float(np.linalg.norm(errors_um))

    def bscan_gap_um(self, radius_um: float) -> float:
        """In the coarser scan."""
        return max(eye.bscan_gap_um(radius_um) for eye in (self.first, self.second))


class _SharedSweep(Sweep):
    """The grid as a raster, which covers what both scans do."""

    def __init__(self, grid_um: np.ndarray, covered: np.ndarray) -> None:
        super().__init__(grid_um, radial=False)
        self._covered = covered

    def locate(self, xy_um: np.ndarray) -> np.ndarray:
        return np.moveaxis((xy_um - self.positions_um[0, 0]) / GRID_UM, -1, 0)[::-1]

    def covers(self, xy_um: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(self._covered, self.locate(xy_um), order=0)


class SharedIlm(IlmMap):
    """One scan's ILM on the grid. It has been cleaned already, and is `shown` only where both scans traced it."""

    def __init__(self, sweep: Sweep, z_um: np.ndarray, shown: np.ndarray) -> None:
        self.sweep, self.drawn_um, self._erased = sweep, np.zeros((0, 3)), None
        self.z_um = self._z_um = z_um
        self.shown = self._seen = shown


def _with_ring(bmo: Bmo, radius_um: np.ndarray, z_um: np.ndarray, known: np.ndarray) -> Bmo:
    outline = replace(bmo.outline, radius_um=radius_um)
    ring_um = np.column_stack([outline.xy_um, z_um])
    return replace(bmo, outline=outline, ring_um=ring_um, known=known, plane=Plane.fitted(ring_um))
