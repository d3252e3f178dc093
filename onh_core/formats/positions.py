"""What the places of B-scans on the fundus say of a scan's pattern and spacing."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.records.scan import BScanOrder, Pattern

# Eye tracking and rounding move a B-scan by a small part of the step; a lost one doubles it.
_REPEAT, _HOLE = 0.2, 1.4
_LEAST_STEP_UM = 0.01
_PARALLEL_DEGREES = 2.0
# No fovea lies further than this off the horizontal through the disc.
_GREATEST_TILT_DEG = 25.0
_PROTOCOL_RADIALS = 24
_EPSILON = 1e-6
_MAX_GAP_FRACTION = 0.25


@dataclass(frozen=True)
class Layout:
    pattern: Pattern
    bscan_um: float | None
    length_um: float


def filled_in(positions_um: np.ndarray) -> np.ndarray | None:
    """The (bscan, 2, 2) end points, or None if any are missing, absurd or of no length."""
    if not (np.abs(positions_um) < 1e6).all():
        return None
    return positions_um if np.linalg.norm(positions_um[:, 1] - positions_um[:, 0], axis=1).min() > 0.01 else None


def layout_of(path: Path, positions_um: np.ndarray) -> Layout:
    """Tell a raster from a star of straight B-scans. A raster may be uneven, but not have a hole."""
    length_um = float(np.median(np.linalg.norm(positions_um[:, 1] - positions_um[:, 0], axis=1)))
    if len(positions_um) > 1 and _are_parallel(positions_um):
        x, y = _directions(positions_um)[0]
        return Layout("raster", _mean_step_um(path, positions_um.mean(axis=1) @ (-y, x)), length_um)
    return Layout("radial" if is_star(positions_um) else "line", None, length_um)


def is_star(positions_um: np.ndarray) -> bool:
    """Whether the B-scans cross at their middles."""
    centres = positions_um.mean(axis=1)
    shortest_um = np.linalg.norm(positions_um[:, 1] - positions_um[:, 0], axis=1).min()
    spread_um = np.linalg.norm(centres - centres.mean(axis=0), axis=1).max()
    return not _are_parallel(positions_um) and bool(spread_um < 0.1 * shortest_um)


def find_circles_around_star(ends: np.ndarray) -> np.ndarray:
    """Find the circles that a file stores like straight B-scans, with the centre in place of the last A-scan.

    Args:
        ends: (bscan, 2, 2) end points in any unit, the first B-scan being straight.

    Returns:
        (bscan,) bool, True where a B-scan ends at the midpoint of the first.
    """
    start, end = ends[0]
    return np.linalg.norm(ends[:, 1] - (start + end) / 2, axis=1) < 0.1 * np.linalg.norm(end - start)


def fit_even_raster(ends_um: np.ndarray, pixel_um: float) -> np.ndarray | None:
    """Undo the rounding of a raster's end points to whole multiples of `pixel_um`.

    Args:
        ends_um: (bscan, 2, 2) end points of at least 3 B-scans, in order.
        pixel_um: the unit of the rounding, such as a localizer's pixel.

    Returns:
        The end points on a least-squares line through all B-scans, or None unless rounding alone explains the
        residuals. A missing B-scan keeps its gap.
    """
    pixels = ends_um.reshape(-1, 4) / pixel_um
    steps = np.abs(np.diff(pixels, axis=0)).max(axis=1)
    if np.isclose(steps, 1).sum() == len(steps) - 1:
        # One exception among steps of one pixel is a missing or repeated B-scan rather than rounding.
        return None
    is_gap = steps > np.ceil(steps.mean() - _EPSILON) + _EPSILON
    is_gap &= is_gap.mean() < _MAX_GAP_FRACTION
    for indices in (np.arange(len(pixels)), np.append(0, np.cumsum(1 + is_gap))):
        if _is_rounded_line(indices, pixels):
            slope, intercept = np.polyfit(indices, pixels, 1)
            return pixel_um * (indices[:, None] * slope + intercept).reshape(-1, 2, 2)
    return None


def _is_rounded_line(indices: np.ndarray, pixels: np.ndarray) -> bool:
    """Whether, for each column of `pixels`, some straight line passes within half a pixel of every value."""
    min_slope, max_slope = np.full(4, -np.inf), np.full(4, np.inf)
    for lag in range(1, len(indices)):
        rise, run = pixels[lag:] - pixels[:-lag], (indices[lag:] - indices[:-lag])[:, None]
        min_slope = np.maximum(min_slope, ((rise - 1) / run).max(axis=0))
        max_slope = np.minimum(max_slope, ((rise + 1) / run).min(axis=0))
    return bool((min_slope <= max_slope + _EPSILON).all())


def _directions(positions_um: np.ndarray) -> np.ndarray:
    spans = positions_um[:, 1] - positions_um[:, 0]
    return spans / np.linalg.norm(spans, axis=1, keepdims=True)


def _are_parallel(positions_um: np.ndarray) -> bool:
    directions = _directions(positions_um)
    return bool((directions @ directions[0] > np.cos(np.radians(_PARALLEL_DEGREES))).all())


def bscan_order_of(positions_um: np.ndarray) -> BScanOrder | None:
    """Which end of a raster comes first, or None if its B-scans are nearer vertical than horizontal."""
    x, y = positions_um[-1].mean(axis=0) - positions_um[0].mean(axis=0)
    return None if abs(x) >= abs(y) else "superior-first" if y > 0 else "inferior-first"


def protocol_axis_deg(star_um: np.ndarray, has_circles: bool) -> float | None:
    """The slope of the fovea-disc axis, clockwise from x, if the star is that of the Spectralis glaucoma protocol.

    The device lays its first B-scan square to that axis. Without its circles, the star is known by its 24 B-scans,
    the first of them upright. One that is not tilted at all was not aimed.
    """
    x, y = star_um[0, 1] - star_um[0, 0]
    if not has_circles and (len(star_um) != _PROTOCOL_RADIALS or abs(x) > abs(y)):
        return None
    tilt_deg = round(float(np.degrees(np.arctan2(y, x)) + 45) % 90 - 45, 2)
    return tilt_deg if 0 < abs(tilt_deg) <= _GREATEST_TILT_DEG else None


def _mean_step_um(path: Path, offsets_um: np.ndarray) -> float:
    """The mean step between parallel B-scans at `offsets_um`, which must run one way with no hole or repeat.

    A raster that is denser in one part has runs of like steps. A lost B-scan leaves one long step between shorter ones.
    """
    steps = np.diff(offsets_um) * (1 if offsets_um[-1] >= offsets_um[0] else -1)
    for index, step in enumerate(steps):
        pair = f"B-scans {index} and {index + 1} (counted from 0)"
        is_inner = 0 < index < len(steps) - 1
        others = steps[[index - 1, index + 1]] if is_inner else np.delete(steps, index)
        if step <= max(_LEAST_STEP_UM, _REPEAT * others.min(initial=step)):
            fault = "are out of order" if step < -_LEAST_STEP_UM else "lie at one position"
            raise InputError(f"{path}: {pair} {fault}; expected one at each place in turn. Export the scan again.")
        if len(others) and others.min() > _LEAST_STEP_UM and step > _HOLE * others.max():
            raise InputError(
                f"{path}: there is a gap of {step:.1f} um between {pair}; expected {np.median(others):.1f} um. "
                f"Frame {index + 1} is missing or out of place: export the whole scan again."
            )
    return float(steps.mean())


def check_consecutive(path: Path, numbers: Sequence[int]) -> None:
    """Refuse frames whose own numbers, in rising order, skip or repeat."""
    for before, after in pairwise(numbers):
        if after == before:
            raise InputError(f"{path}: two frames have the number {after}; expected one. Export the scan again.")
        if after != before + 1:
            raise InputError(
                f"{path}: there is a gap between frames {before} and {after}: frame {before + 1} is missing. "
                "Export the whole scan again."
            )
