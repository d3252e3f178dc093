"""The saccades of a raster, and where its B-scans belong once they are undone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_NEAR_UM = 100.0


@dataclass(frozen=True)
class Saccade:
    """The eye moved between the B-scans `before` and `after`. Any between those two are blank, smeared or repeated.

    Attributes:
        steps: how many steps of the raster `after` truly lies past `before`. None where part of the eye was skipped,
            or no match was found, so that the two sides cannot be joined.
        sideways_um: how far the picture moved toward the last A-scan.
    """

    before: int
    after: int
    steps: int | None = None
    sideways_um: float = 0.0

    @property
    def repeated(self) -> int:
        """How many B-scans show again what earlier ones did."""
        return self.after - self.before - self.steps if self.steps else 0


def true_places(saccades: Sequence[Saccade], bscans: int) -> tuple[np.ndarray, np.ndarray]:
    """Each B-scan's index in a still raster, NaN for those within a corrected saccade, and its sideways shift in um."""
    index, sideways_um = np.arange(bscans, dtype=float), np.zeros(bscans)
    for saccade in (saccade for saccade in saccades if saccade.steps):
        index[saccade.before + 1 : saccade.after] = np.nan
        index[saccade.after :] -= saccade.repeated
        sideways_um[saccade.after :] += saccade.sideways_um
    return index, sideways_um


def saccades_across(saccades: Sequence[Saccade] | None, region: np.ndarray, bscan_um: float | None) -> list[Saccade]:
    """Those that cross a (bscan, ascan) region, or lie so near that they may have cut a part of it off."""
    crossing = np.flatnonzero(region.any(axis=1))
    if not saccades or not bscan_um or not len(crossing):
        return []
    first, last = crossing[0] - _NEAR_UM / bscan_um, crossing[-1] + _NEAR_UM / bscan_um
    return [saccade for saccade in saccades if saccade.after >= first and saccade.before <= last]
