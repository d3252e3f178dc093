"""Regions of a probability map, split where two pores touch."""

import numpy as np

from onh_core.kernels import compile_kernel


@compile_kernel()
def split_regions(logits: np.ndarray, least: float, saddle: float) -> np.ndarray:
    """Number the regions of each plane in which the log-odds reach `least`, from 1, plane after plane.

    A region is flooded from its peaks, as in a watershed. Two floods that meet become one unless the probability
    there is more than `saddle` below both peaks.
    """
    _, rows, columns = logits.shape
    regions, count = np.zeros(logits.shape, np.int32), 0
    parent = np.empty(rows * columns, np.int32)
    for index in range(len(logits)):
        plane, numbers = logits[index].ravel(), regions[index].ravel()
        inside = np.flatnonzero(plane >= least)
        parent[:] = -1
        for pixel in inside[np.argsort(-plane[inside])]:
            row, column = divmod(pixel, columns)
            parent[pixel], level, steepest = pixel, _probability(plane[pixel]), -np.inf
            for other, exists in (
                (pixel - columns, row > 0),
                (pixel + columns, row < rows - 1),
                (pixel - 1, column > 0),
                (pixel + 1, column < columns - 1),
            ):
                if not exists or parent[other] < 0:
                    continue
                own, theirs = _peak(parent, int(pixel)), _peak(parent, int(other))
                lower, higher = (theirs, own) if plane[theirs] < plane[own] else (own, theirs)
                if _probability(plane[lower]) - level <= saddle:
                    parent[lower] = higher
                elif plane[other] > steepest:
                    parent[pixel] = theirs
                steepest = max(steepest, plane[other])
        for pixel in inside:
            peak = _peak(parent, int(pixel))
            if not numbers[peak]:
                numbers[peak] = count = count + 1
            numbers[pixel] = numbers[peak]
    return regions


@compile_kernel(inline="always")
def _probability(logit: float) -> float:
    return 1 / (1 + np.exp(-logit))


@compile_kernel(inline="always")
def _peak(parent: np.ndarray, pixel: int) -> int:
    while parent[pixel] != pixel:
        parent[pixel] = parent[parent[pixel]]
        pixel = parent[pixel]
    return pixel
