"""Detect the layout of a HEYEX image: a square fundus panel, the B-scan to its right, and a black band below both."""

from dataclasses import dataclass

import numpy as np

from onh_core.formats.retina_cues import surface_sharpness
from onh_core.formats.similarity import make_thumbnail

_MIN_SIDE = 64
_PAGE_COUNT = 3
_ROWS_PER_BIN = 8
# The seam is a step of this many grey levels, and this many times the median step between neighbouring columns.
_SEAM_LEVELS, _SEAM_RATIO = 15.0, 3.0
_BLACK = 12
_SQUARE_TOLERANCE = 0.02
# Less than this fraction of a fundus image is dark or flat, by the three limits in grey levels.
_MAX_BACKGROUND_FRACTION = 0.25
_LIT_LEVELS, _FLAT_RANGE_LEVELS, _FLAT_STEP_LEVELS = 10, 4, 2.5
# `surface_sharpness` of five real fundus images is 0.13 at most.
_MAX_SHARPNESS = 0.18
# Correlation of the depth gradients on both sides of the seam, which is high where layers continue across it.
_MAX_SEAM_CORRELATION = 0.55


@dataclass(frozen=True)
class Panel:
    """A nearly square region at the left of an image, which ends at a vertical seam.

    Attributes:
        columns: the region's width.
        rows_below: the height of the black band below it.
        has_retina: the region shows a retinal surface, or layers that continue across the seam.
        is_fundus: the region is square, lies beside a retina, and has neither a retina nor a dark or flat background.
    """

    columns: int
    rows_below: int
    has_retina: bool
    is_fundus: bool


def find_panel(stack: np.ndarray) -> Panel | None:
    """Find a region that may be a fundus panel, and test whether it is one.

    Args:
        stack: uint8 (page, row, column) images.

    Returns:
        None if no seam bounds a nearly square region. A tinted overlay also has such a seam: see `Panel.is_fundus`.
    """
    image = stack[:: -(-len(stack) // _PAGE_COUNT)].mean(axis=0, dtype=np.float32)
    if (seam := _find_seam(image)) is None:
        return None
    is_lit = np.median(image[:, :seam], axis=1) > _BLACK
    height = len(image) - int(is_lit[::-1].argmax())
    if not is_lit[:height].mean() > 0.9 or not 0.9 < seam / height < 1.1:
        return None
    left, right = image[:height, :seam], image[:height, seam:]
    has_retina = surface_sharpness(left[None], 1)[0] > _MAX_SHARPNESS or _continues_across_seam(left, right)
    is_square = abs(seam / height - 1) <= _SQUARE_TOLERANCE
    is_beside_retina = max(surface_sharpness(right[None], 1)) > _MAX_SHARPNESS
    is_fundus = bool(is_square and is_beside_retina and not has_retina and not _has_background(left, right))
    return Panel(seam, len(image) - height, has_retina, is_fundus)


def _find_seam(image: np.ndarray) -> int | None:
    rows, columns = image.shape
    # The B-scan is at least half as wide as the panel.
    first, last = rows // 2, min(rows + rows // 10, 2 * columns // 3)
    if rows < _MIN_SIDE or last - first < 8:
        return None
    upper = image[: first // _ROWS_PER_BIN * _ROWS_PER_BIN, first - 2 : last + 2]
    binned = upper.reshape(-1, _ROWS_PER_BIN, upper.shape[1]).mean(axis=1)
    pairs = binned[:, 1:] + binned[:, :-1]
    steps = np.abs(pairs[:, 2:] - pairs[:, :-2]).mean(axis=0) / 2
    return None if steps.max() < max(_SEAM_LEVELS, _SEAM_RATIO * np.median(steps)) else first + int(steps.argmax())


def _has_background(left: np.ndarray, right: np.ndarray) -> bool:
    """Whether much of `left` is as dark as the background of `right`, or flat like a background under a tint."""
    blocks, background = make_thumbnail(left, (16, 16)), np.percentile(make_thumbnail(right, (16, 16)), 25)
    levels, count = np.sort(blocks, axis=None), int(_MAX_BACKGROUND_FRACTION * blocks.size)
    is_dark = levels[count] < background + _LIT_LEVELS
    has_one_level = (levels[count:] - levels[:-count]).min() < _FLAT_RANGE_LEVELS
    is_flat = np.quantile(np.abs(np.diff(blocks, axis=0)), _MAX_BACKGROUND_FRACTION) < _FLAT_STEP_LEVELS
    return bool(is_dark or has_one_level or is_flat)


def _continues_across_seam(left: np.ndarray, right: np.ndarray) -> bool:
    width = max(left.shape[1] // 60, 3)
    strips = (left[:, -width - 2 : -2], right[:, 2 : width + 2])
    first, second = (np.diff(make_thumbnail(strip, (1, 64))[:, 0]) for strip in strips)
    return bool(first @ second > _MAX_SEAM_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second))
