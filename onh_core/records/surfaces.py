"""The surfaces that are traced in a scan."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import ndimage

_MAPS = ("confidence", "disc", "rpe")


@dataclass(frozen=True, eq=False)
class Surfaces:
    """Every array is (bscan, ascan).

    Attributes:
        rows: by name, the first row below each boundary: float32, 0-based, sub-pixel, NaN where there is none.
            `ilm` and `bm` (Bruch's membrane) are always there. A network may trace more.
        confidence: the probability that the ILM lies within about two of the network's rows of `ilm`.
        disc: inside Bruch's membrane opening.
        rpe: Bruch's membrane bears retinal pigment epithelium here.
        drawn: by the surface's name, where a person placed it. Measures follow those places, and no fit outvotes them.
        erased: the same where a person removed it. No measure is taken from a surface that is interpolated there.
    """

    rows: dict[str, np.ndarray]
    confidence: np.ndarray
    disc: np.ndarray
    rpe: np.ndarray
    drawn: dict[str, np.ndarray] = field(default_factory=dict)
    erased: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def ilm(self) -> np.ndarray:
        return self.rows["ilm"]

    @property
    def bm(self) -> np.ndarray:
        return self.rows["bm"]

    def is_drawn(self, name: str) -> np.ndarray:
        return self.drawn.get(name, np.zeros(self.ilm.shape, bool))

    def is_erased(self, name: str) -> np.ndarray:
        return self.erased.get(name, np.zeros(self.ilm.shape, bool))

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays of `surfaces.npz`, by their names."""
        return self.rows | {name: getattr(self, name) for name in _MAPS}

    @classmethod
    def of(cls, **arrays: np.ndarray) -> Self:
        """The inverse of `arrays`: a name that is not a field is a surface."""
        confidence, disc, rpe = map(arrays.pop, _MAPS)
        return cls(arrays, confidence, disc, rpe)

    def with_rows(self, **rows: np.ndarray) -> Self:
        return replace(self, rows=self.rows | rows)

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """The same change to every array, such as a choice of B-scans."""
        changed = self.of(**{name: change(values) for name, values in self.arrays().items()})
        drawn, erased = ({name: change(mask) for name, mask in one.items()} for one in (self.drawn, self.erased))
        return replace(changed, drawn=drawn, erased=erased)


def main_opening(openings: np.ndarray, usable: np.ndarray, radial: bool) -> np.ndarray:
    """(bscan, ascan) bool: the largest group of openings that lie side by side, across B-scans that missed theirs."""
    main = openings & usable[:, None]
    if radial or not main.any():
        return main
    groups, _ = ndimage.label(ndimage.maximum_filter1d(main[usable], max(len(main) // 10, 3), axis=0))
    main[usable] &= groups == np.bincount(groups[main[usable]]).argmax()
    return main


def tissue_mask(ilm: np.ndarray, rows: int) -> np.ndarray:
    """uint8 (bscan, depth, ascan): 1 from the row nearest the ILM downward."""
    first = np.nan_to_num(np.round(ilm), nan=rows).astype(np.int16)
    return (np.arange(rows, dtype=np.int16)[:, None] >= first[:, None]).view(np.uint8)
