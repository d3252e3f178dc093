"""Which axis of a bare array is depth, which way it runs, and which holds the B-scans."""

from collections.abc import Callable, Sequence

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.limits import shape_text
from onh_core.formats.retina_cues import MIN_SIDE, layered_axes, steep_rise, striped_axis, surface_sharpness
from onh_core.records.scan import AXES, Grid

_DIRECTIONS = {"depth-down": False, "depth-up": True}
# How much sharper one side of the tissue is than the other: enough to turn a volume over, and enough to doubt it.
_SURE = 0.25
_HINT = 0.06
# One B-scan is seldom saved sideways, so its layers must stand out this much more across it than down it.
_SIDEWAYS = 1.1
# Sharpness from which a side is a surface, in a volume and in one B-scan, and below which it cannot be one.
_SURFACE, _FAINT_SURFACE, _NO_SURFACE = 0.4, 0.15, 0.08
_MAX_DEPTH_STEP_UM = 10.0

Steps = Sequence[float | None]


def parse_axes(axes: Sequence[str], name: str) -> tuple[tuple[str, ...], bool | None]:
    """The plain names in `--axes`, and whether depth runs upward, if that is said."""
    words = [word.strip().lower() for word in axes]
    upward = next((_DIRECTIONS[word] for word in words if word in _DIRECTIONS), None)
    names = tuple("depth" if word in _DIRECTIONS else word for word in words)
    if not (len(set(names)) == len(names) >= 2 and set(names) <= set(AXES) and "ascan" in names):
        raise InputError(
            f"{name}: --axes is {','.join(axes)}; expected bscan, depth and ascan in the file's order, or for one "
            "image depth,ascan or bscan,ascan. Write depth-down or depth-up to fix the direction of depth too."
        )
    return names, upward


def named_grid(volume_ijk: np.ndarray, axes: tuple[str, ...], upward: bool | None) -> Grid:
    """The grid of a volume whose (i, j, k) are known. Depth runs down unless it is said or plainly seen to run up."""
    if upward is None:
        upward = _downwardness(volume_ijk, axes.index("depth")) <= -_SURE
    return Grid(axes, ("depth",) if upward else ())


def inferred_grid(volume_ijk: np.ndarray, steps_um: Steps, name: str, slowest_first: bool) -> Grid:
    """The grid that content and spacing point to. Where they show nothing, it is (ascan, depth, bscan) as stored."""
    shape = volume_ijk.shape
    if sorted(shape)[1] < MIN_SIDE:
        return Grid()

    def unsettled(doubt: str, axes: Sequence[str]) -> InputError:
        order = slice(None, None, -1 if slowest_first else 1)
        return InputError(
            f"{name}: in this array of {shape_text(shape[order])}, {doubt}. Name the file's axes "
            f"({'slowest first' if slowest_first else 'i, j, k'}) with --axes, for example --axes "
            f"{','.join(axes[order])}; depth-down or depth-up in place of depth also fixes its direction."
        )

    if 1 in shape:
        return _get_single_bscan_grid(volume_ijk, unsettled)
    sharpness = {axis: surface_sharpness(volume_ijk, axis) for axis in layered_axes(volume_ijk)}
    surfaces = {axis: start - end for axis, (start, end) in sharpness.items() if _is_surface(start, end)}
    fine = [axis for axis, step in enumerate(steps_um) if step is not None and step <= _MAX_DEPTH_STEP_UM]
    spacing_objects = steps_um[1] is not None and bool(fine) and 1 not in fine
    if not surfaces:
        if spacing_objects:
            raise unsettled("the middle axis is too coarse for depth, and no retina shows", _names(fine[0], None))
        return Grid()
    depth = _depth_axis(surfaces, steps_um)
    if depth is None:
        if max(map(abs, surfaces.values())) < _HINT and 1 in surfaces and not spacing_objects:
            return Grid()
        raise unsettled("more than one axis could be depth", Grid().axes)
    bscan = _bscan_axis(volume_ijk, steps_um, depth)
    axes, downwardness = _names(depth, bscan), _downwardness(volume_ijk, depth)
    if bscan is None and depth != 1:
        raise unsettled("depth is not the middle axis, and the other two cannot be told apart", axes)
    if downwardness <= -_SURE:
        return Grid(axes, ("depth",))
    if downwardness <= -_HINT:
        raise unsettled("the retina may be upside down", [axis.replace("depth", "depth-up") for axis in axes])
    if downwardness >= 2 * _HINT:
        return Grid(axes)
    if axes != Grid().axes:
        raise unsettled("the axes seem to be in another order, and nothing shows which way depth runs", axes)
    return Grid()


def _is_surface(start: float, end: float) -> bool:
    return max(start, end) >= _SURFACE or abs(start - end) >= 2 * _HINT


def _downwardness(volume: np.ndarray, depth_axis: int) -> float:
    """Positive where depth runs down the axis. Where its two ends do not settle that, the layers between may."""
    start, end = surface_sharpness(volume, depth_axis)
    is_single = 1 in volume.shape
    if abs(start - end) >= _SURE and not is_single:
        return start - end
    rise = steep_rise(volume, depth_axis)
    sharpness = start if rise > 0 else end
    if rise and sharpness >= (_FAINT_SURFACE if is_single else _SURFACE):
        return float(np.sign(rise))
    if is_single:
        return float(np.sign(rise)) * _HINT * (sharpness >= _NO_SURFACE)
    return start - end


def _names(depth: int, bscan: int | None) -> tuple[str, ...]:
    """The names of (i, j, k). With no word on the B-scans, they lie along the slower lateral axis."""
    bscan = max({0, 1, 2} - {depth}) if bscan is None else bscan
    return tuple({depth: "depth", bscan: "bscan"}.get(axis, "ascan") for axis in range(3))


def _get_single_bscan_grid(volume_ijk: np.ndarray, make_error: Callable[[str, Sequence[str]], InputError]) -> Grid:
    """One image is never turned on its side: the wall of a cup or a cropped retina gives the same cues."""
    bscan = max(axis for axis in range(3) if volume_ijk.shape[axis] == 1)
    across, depth = (axis for axis in range(3) if axis != bscan)
    if bscan == 0:
        across, depth = depth, across
    is_sideways = abs(steep_rise(volume_ijk, across)) > _SIDEWAYS * abs(steep_rise(volume_ijk, depth))
    if is_sideways and across in layered_axes(volume_ijk) and _downwardness(volume_ijk, across):
        raise make_error(
            "the retina may lie on its side, or it may be an en-face image (--axes bscan,ascan)", _names(across, bscan)
        )
    axes, downwardness = _names(depth, bscan), _downwardness(volume_ijk, depth)
    if -_SURE < downwardness < 0:
        raise make_error("the retina may be upside down", [axis.replace("depth", "depth-up") for axis in axes])
    return Grid(axes, ("depth",) if downwardness < 0 else ())


def _depth_axis(downwardness: dict[int, float], steps_um: Steps) -> int | None:
    """Of the axes that cross a surface, the only one; else by far the finest; else the most one-sided."""
    if len(downwardness) == 1:
        return next(iter(downwardness))
    if all(steps_um[axis] for axis in downwardness):
        (finest_um, finest), (next_um, _), *_ = sorted((steps_um[axis] or 0, axis) for axis in downwardness)
        if next_um > 1.25 * finest_um:
            return finest
    best, second, *_ = sorted(downwardness, key=lambda axis: -abs(downwardness[axis]))
    lead = 1 if best == 1 and downwardness[best] > 0 else 2
    return best if abs(downwardness[best]) > max(_SURE, lead * abs(downwardness[second])) else None


def _bscan_axis(volume_ijk: np.ndarray, steps_um: Steps, depth: int) -> int | None:
    """B-scans are further apart and fewer than A-scans, and jump. None where these signs are absent or disagree."""
    first, last = (axis for axis in range(3) if axis != depth)
    step_first, step_last = steps_um[first], steps_um[last]
    count_first, count_last = volume_ijk.shape[first], volume_ijk.shape[last]
    signs: set[int | None] = set()
    if step_first and step_last and max(step_first, step_last) > 1.1 * min(step_first, step_last):
        signs.add(first if step_first > step_last else last)
    if max(count_first, count_last) >= 1.5 * min(count_first, count_last):
        signs.add(first if count_first < count_last else last)
    if depth != 1 or signs != {last}:
        signs.add(striped_axis(volume_ijk, first, last))
    signs.discard(None)
    return signs.pop() if len(signs) == 1 else None
