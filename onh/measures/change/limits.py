"""How far two scans of an unchanged eye may differ.

A limit has two parts, added in squares. One is the scatter within the pair itself. The other is a floor for the
errors that a whole scan shares, which no scatter within it can show. The floors were set on simulated eyes.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import spatial, special

# Pores err one by one. Patches of a surface share some of their error, so their scatter is taken further out.
OF_PORES, OF_SURFACES = 0.95, 0.99
NORMAL = float(special.ndtri((1 + OF_SURFACES) / 2))
# A sector's floor is this many times the whole eye's, since a slip of the registration cancels only around the ring.
SECTOR_FACTOR = 2.0


class Floor(NamedTuple):
    """For dense scans of equal signal; what a signal ratio of e adds; and what each 100 um between B-scans adds."""

    least: float
    per_signal: float = 0.0
    per_gap: float = 0.0

    def at(self, signal_gap: float, bscan_gap_um: float = 0.0) -> float:
        return float(np.linalg.norm([self.least, self.per_signal * signal_gap, self.per_gap * bscan_gap_um / 100]))


RIM_UM = Floor(2.5, 4.0, 3.5)
# What a micrometre adds to the rim width's floor: of a corrected saccade's error, and of the BMO outlines' mismatch.
RIM_PER_MOTION_ERROR, RIM_PER_OUTLINE_MISMATCH = 0.25, 0.5
ILM_UM = Floor(3.0, 4.0, 4.0)
BMO_RADIUS_UM = Floor(10.0, 10.0, 5.0)
RNFL_UM = Floor(1.5, 3.0, 0.8)
LAMINA_UM = Floor(7.0, 10.0, 6.0)
CURVATURE_PER_MM = Floor(0.15, 0.15, 0.15)
STRAIN_PERCENT = Floor(0.5, 0.3)
# As shares of the value. Here the gap is how far the two scans' samplings differ.
PORE_AREA = Floor(0.02, 0.22, 1.2)
PORE_SHAPE = Floor(0.025, 0.2, 2.5)
TORTUOSITY = Floor(0.012, 0.04, 0.3)


def student(count: float, confidence: float = OF_SURFACES) -> float:
    """By how many standard errors, taken from so many samples, a limit lies out. Infinite for fewer than two."""
    return float(special.stdtrit(count - 1, (1 + confidence) / 2)) if count >= 2 else np.inf


@dataclass(frozen=True, eq=False)
class Scatter:
    """The noise of a map or ring of differences, from how its blocks differ from their neighbours.

    A real change that is wider than a block raises both neighbours alike, and so is not taken for noise.
    """

    blocks: np.ndarray
    deviation: float

    @classmethod
    def of(cls, differences: np.ndarray, xy_um: np.ndarray, blocks: np.ndarray) -> Self:
        """`blocks` numbers the block of each difference. NaN differences belong to none."""
        known = np.isfinite(differences)
        numbers = np.full(differences.shape, -1)
        numbers[known] = own = np.unique(blocks[known], return_inverse=True)[1]
        sizes = np.bincount(own)
        if len(sizes) < 3:
            return cls(numbers, np.inf)
        means, x, y = (np.bincount(own, values) / sizes for values in (differences[known], *xy_um[known].T))
        places_um = np.column_stack([x, y])
        neighbours = spatial.KDTree(places_um).query(places_um, [2, 3])[1]
        weights = np.minimum(sizes[:, None], sizes[neighbours])
        return cls(numbers, float(np.sqrt(np.average((means[:, None] - means[neighbours]) ** 2, weights=weights) / 2)))

    def limit_of_mean(self, part: np.ndarray | bool = True) -> float:
        sizes = np.bincount(self.blocks[part & (self.blocks >= 0)])
        if not sizes.any():
            return np.inf
        return student(self.blocks.max() + 1) * self.deviation * float(np.linalg.norm(sizes / sizes.sum()))


def tiles(xy_um: np.ndarray, size_um: float = 200.0) -> np.ndarray:
    """The number of the square that each fundus point lies in."""
    return (xy_um // size_um).astype(int) @ (1, 2**16)


def arcs(count: int) -> np.ndarray:
    """The same for so many points around a ring, in arcs of 15 degrees."""
    return np.arange(count) * 24 // count
