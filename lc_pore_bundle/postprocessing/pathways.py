"""Pathways: pores linked from plane to plane, and their shape in depth."""

from dataclasses import dataclass

import numpy as np

from onh_core.kernels import compile_kernel
from onh_core.records.pores import Pores, numbers_of
from onh_core.records.scan import Spacing

LONGEST_GAP_UM = 40.0
SHORTEST_UM = 20.0
# A centre line is smoothed by a Gaussian of this deviation along depth, so that pixel jitter adds no length.
SMOOTHING_UM = 8.0
# Tortuosity and tilt need a pathway that spans this much depth.
SHORTEST_FOR_SHAPE_UM = 50.0

_LEAST_REACH_UM = 18.0
_REACH_PER_GAP = 0.3
# En-face stacks with no spacing are linked as if it were this.
STAND_IN_UM = (7.0, 8.0, 7.0)


@dataclass(frozen=True, eq=False)
class Pathways:
    """One line for each pathway. The pathway with id n is line n - 1."""

    voxels: np.ndarray  # (n, 3) mean of its pores' centres
    first_depth: np.ndarray
    last_depth: np.ndarray
    pore_count: np.ndarray
    confidence: np.ndarray
    length_um: np.ndarray
    tortuosity: np.ndarray  # length over the distance between its ends
    tilt_deg: np.ndarray  # between the line through its ends and the depth axis
    area_um2: np.ndarray  # mean over its pores
    elongation: np.ndarray  # median over those that have a shape


def link_pores(pores: Pores, spacing: Spacing, planes: int) -> np.ndarray:
    """Each pore's pathway, from 1, or 0 if its pathway is too short for a scan of so many `planes`."""
    steps = [own or other for own, other in zip(_steps(spacing), STAND_IN_UM, strict=True)]
    places, depth_um = (pores.voxels * steps)[:, ::2], pores.voxels[:, 1] * steps[1]
    reach = np.fmax(0.6 * pores.diameter_um * np.sqrt(np.fmax(pores.elongation, 1)), _LEAST_REACH_UM)
    order, pathway = np.lexsort((places[:, 0], depth_um)), np.zeros(len(pores), int)
    starts = np.append(np.unique(depth_um, return_index=True)[1], len(pores))
    y_um, x_um = places[order].T.copy()
    pathway[order] = order[_link(y_um, x_um, depth_um[order], reach[order], starts, float(steps[1]))]
    long_enough = np.bincount(pathway) >= min(SHORTEST_UM / steps[1], (planes + 1) // 2)
    return numbers_of(long_enough)[pathway]


@compile_kernel()
def _link(
    y_um: np.ndarray, x_um: np.ndarray, depth_um: np.ndarray, reach_um: np.ndarray, starts: np.ndarray, plane_um: float
) -> np.ndarray:
    """The first pore of each pore's pathway. Pores are in order of depth and then of y; `starts` divides the planes.

    Each pathway claims the nearest free pore in the next plane, and the nearest claim wins.
    """
    count, oldest = len(y_um), 0
    pathway, has_next = np.arange(count), np.zeros(count, np.bool_)
    claimant, claim_um = np.full(count, -1), np.full(count, np.inf)
    for plane in range(len(starts) - 1):
        start, stop = starts[plane], starts[plane + 1]
        while depth_um[start] - depth_um[oldest] - plane_um > LONGEST_GAP_UM:
            oldest += 1
        # Pathways that are unbroken have two turns first, so that a stray fragment cannot take their pore.
        for turn in range(4):
            for tip in range(oldest, start):
                gap_um = depth_um[start] - depth_um[tip] - plane_um
                if has_next[tip] or (turn < 2 and gap_um >= plane_um / 2):
                    continue
                nearest, nearest_um = -1, reach_um[tip] + _REACH_PER_GAP * gap_um
                pore = start + np.searchsorted(y_um[start:stop], y_um[tip] - nearest_um)
                while pore < stop and y_um[pore] <= y_um[tip] + nearest_um:
                    apart_um = np.hypot(y_um[pore] - y_um[tip], x_um[pore] - x_um[tip])
                    if pathway[pore] == pore and apart_um <= nearest_um:
                        nearest, nearest_um = pore, apart_um
                    pore += 1
                if nearest >= 0 and nearest_um < claim_um[nearest]:
                    claimant[nearest], claim_um[nearest] = tip, nearest_um
            for pore in range(start, stop):
                if claimant[pore] >= 0:
                    has_next[claimant[pore]], pathway[pore] = True, pathway[claimant[pore]]
    return pathway


def measure_pathways(pores: Pores, spacing: Spacing) -> Pathways:
    steps = np.array([step or np.nan for step in _steps(spacing)])
    count = np.bincount(pores.pathway, minlength=1)[1:]
    voxels, ends = pores.voxels[np.argsort(pores.pathway, kind="stable")], np.cumsum(count)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(pores.pathway, values, minlength=1)[1:] / count

    length_um, tortuosity, tilt_deg = course_shapes(voxels, count, steps)
    mostly_shaped = mean(~np.isnan(pores.elongation)) >= 0.5
    return Pathways(
        np.column_stack([mean(axis) for axis in pores.voxels.T]),
        voxels[ends - count, 1].astype(int),
        voxels[ends - 1, 1].astype(int),
        count,
        mean(pores.confidence),
        length_um,
        tortuosity,
        tilt_deg,
        mean(pores.area_um2),
        np.where(mostly_shaped, median_by_pathway(pores.elongation, pores.pathway), np.nan),
    )


def median_by_pathway(values: np.ndarray, pathway: np.ndarray) -> np.ndarray:
    """For pathways 1, 2 and so on; NaN for one with no value."""
    known = ~np.isnan(values)
    counts = np.bincount(pathway[known], minlength=pathway.max(initial=0) + 1)[1:]
    ordered = np.append(values[known][np.lexsort((values[known], pathway[known]))], np.nan)
    starts = np.cumsum(counts) - counts
    return np.where(counts > 0, (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2, np.nan)


def course_shapes(voxels: np.ndarray, counts: np.ndarray, steps_um: np.ndarray) -> np.ndarray:
    """(3, lines): the length, tortuosity and tilt of centre lines.

    `voxels` (n, 3) holds one line after another, each in order of depth, and `counts` says how many each has.
    """
    if not len(counts) or np.isnan(steps_um).any():
        return np.full((3, len(counts)), np.nan)
    tops = voxels[np.cumsum(counts) - counts, 1]
    spans = np.round(voxels[np.cumsum(counts) - 1, 1] - tops).astype(int)
    # The lines are laid end to end, with a point in every plane.
    firsts, line = np.cumsum(spans + 1) - spans - 1, np.repeat(np.arange(len(counts)), spans + 1)
    known = voxels[:, 1] + np.repeat(firsts - tops, counts)
    points = np.column_stack([np.interp(np.arange(len(line)), known, axis) for axis in voxels.T]) * steps_um
    points = _smoothed(points, firsts[line], spans[line], SMOOTHING_UM / steps_um[1])

    strides = np.linalg.norm(np.diff(points, axis=0), axis=1) * (np.diff(line) == 0)
    length = np.where(counts > 1, np.bincount(line[1:], strides, len(counts)), np.nan)
    chords = points[firsts + spans] - points[firsts]
    chords[chords[:, 1] < SHORTEST_FOR_SHAPE_UM] = np.nan
    tilt = np.degrees(np.arctan2(np.hypot(chords[:, 0], chords[:, 2]), chords[:, 1]))
    return np.stack([length, length / np.linalg.norm(chords, axis=1), tilt])


def _smoothed(points: np.ndarray, first: np.ndarray, span: np.ndarray, sigma: float) -> np.ndarray:
    """Each point's line runs from `first` to `first + span`. It is turned about its ends, so that they do not bend."""
    offsets = np.arange(-int(4 * sigma + 0.5), int(4 * sigma + 0.5) + 1)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)
    start, end, total = points[first], points[first + span], np.zeros(points.shape)
    for offset, weight in zip(offsets, weights / weights.sum(), strict=True):
        turns, rest = np.divmod(np.arange(len(points)) - first + offset, np.maximum(2 * span, 1))
        inner = points[first + np.minimum(rest, 2 * span - rest)]
        total += weight * (
            2 * turns[:, None] * (end - start) + np.where((rest > span)[:, None], 2 * end - inner, inner)
        )
    return total


def _steps(spacing: Spacing) -> tuple[float | None, ...]:
    return spacing.bscan_um, spacing.depth_um, spacing.ascan_um
