"""The matched pathways, each measured in both scans over the levels at which both show it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lc_pore_bundle.postprocessing.pathways import SHORTEST_UM, course_shapes
from onh.measures.change.matching import Matches
from onh.measures.change.overlay import Overlay
from onh.measures.change.tracks import LEVEL_UM, Tracks, mean_over_levels

_FEWEST_LEVELS = round(SHORTEST_UM / LEVEL_UM)
# Over more depth than this, a pore's size gets no surer: the sampling of its outline then decides.
_ENOUGH_UM = 60.0


@dataclass(frozen=True, eq=False)
class Pairs:
    """Values are (2, n), for the first scan and the second. They are NaN where a pair shares too little depth.

    `weights` is (n,): how far a pair's ratios can be trusted.
    """

    tracks: tuple[Tracks, Tracks]
    matches: Matches
    area_um2: np.ndarray
    elongation: np.ndarray
    tortuosity: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, tracks: tuple[Tracks, Tracks], matches: Matches) -> Self:
        area_um2, elongation = (_shared_means(_of_pairs(tracks, matches, name)) for name in ("area_um2", "elongation"))
        lit = np.isfinite(_of_pairs(tracks, matches, "area_um2")).all(axis=0)
        tortuosity = np.stack([_tortuosities(own, lit) for own in _of_pairs(tracks, matches, "places_um")])
        # The outline of a small or doubtful pore is the first to give way to noise.
        sureness = _shared_means(_of_pairs(tracks, matches, "confidence")).min(axis=0) ** 4
        weights = np.minimum(lit.sum(axis=1) * LEVEL_UM, _ENOUGH_UM) * area_um2.mean(axis=0) * sureness
        return cls(tracks, matches, area_um2, elongation, tortuosity, weights)

    @property
    def xy_um(self) -> np.ndarray:
        return self.tracks[0].xy_um[self.matches.first]

    def compute_coverage(self, overlay: Overlay, sector: int | None = None) -> float:
        """Return the fraction of the first scan's pathways that are matched, in all or in one of `SECTORS`."""
        xy_um = self.tracks[0].xy_um
        part = np.ones(len(xy_um), bool) if sector is None else overlay.sectors_of(xy_um) == sector
        return float(part[self.matches.first].sum() / max(part.sum(), 1))

    def in_band(self, name: str, band_um: tuple[int, int]) -> np.ndarray:
        """The area or elongation at the levels that lie so far below the first scan's anterior surface."""
        below_um = self.tracks[0].below_surface_um[self.matches.first]
        within = (below_um >= band_um[0]) & (below_um < band_um[1])
        return _shared_means(np.where(within, _of_pairs(self.tracks, self.matches, name), np.nan))


def _of_pairs(tracks: tuple[Tracks, Tracks], matches: Matches, name: str) -> np.ndarray:
    return np.stack([getattr(tracks[0], name)[matches.first], getattr(tracks[1], name)[matches.second]])


def _shared_means(values: np.ndarray) -> np.ndarray:
    shared = np.where(np.isfinite(values).all(axis=0), values, np.nan)
    return np.stack([mean_over_levels(own, _FEWEST_LEVELS) for own in shared])


def _tortuosities(places_um: np.ndarray, lit: np.ndarray) -> np.ndarray:
    counts, tortuosities = lit.sum(axis=1), np.full(len(lit), np.nan)
    lines = np.insert(places_um[lit], 1, np.nonzero(lit)[1], axis=1)
    tortuosities[counts > 0] = course_shapes(lines, counts[counts > 0], np.array([1, LEVEL_UM, 1]))[1]
    return tortuosities
