"""A bare array as a scan: its grey levels, axes and spacing, and the user's word over them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.earlier_reading import earlier_reading
from onh_core.formats.fundus_panel import find_panel
from onh_core.formats.grey import display_levels
from onh_core.formats.limits import shape_text
from onh_core.formats.options import with_options
from onh_core.formats.orientation import inferred_grid, named_grid, parse_axes
from onh_core.formats.retina_cues import is_black_on_white, layered_axes
from onh_core.formats.spacing import is_plausible
from onh_core.records.scan import AXES, NO_OPTIONS, Grid, Scan, ScanOptions, Spacing

# A stack of en-face images this deep holds the whole retina, not a slab of the lamina.
_WHOLE_DEPTH_UM = 1200.0
_WHOLE_DEPTH_PLANES = 200


def scan_from_volume(
    volume_ijk: np.ndarray, affine: np.ndarray | None, options: ScanOptions = NO_OPTIONS, name: str = "scan"
) -> Scan:
    """A scan from an (i, j, k) array of any number type and its affine to RAS millimetres, if it has one."""
    return replace(with_options(scan_on_affine(volume_ijk, affine, options, name), options, name), name=name)


def scan_on_affine(volume_ijk: np.ndarray, affine: np.ndarray | None, options: ScanOptions, name: str) -> Scan:
    """As `scan_from_volume`, with the spacing as the file states it."""
    if affine is None:
        return _oriented(volume_ijk, (None, None, None), options, name, slowest_first=False)
    affine = np.array(affine, np.float64)
    steps_um = [1000 * float(step) for step in np.linalg.norm(affine[:3, :3], axis=0)]
    scan = _oriented(volume_ijk, steps_um, options, name, slowest_first=False)
    # No result can be written on an affine that has no inverse.
    invertible = np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3
    return replace(scan, grid=replace(scan.grid, affine=affine if invertible else None))


def scan_from_stack(
    stack: np.ndarray, options: ScanOptions, name: str, steps_um: Sequence[float | None] = (None, None, None)
) -> Scan:
    """A scan from an image or a stack of them. `steps_um` is for (page, row, column)."""
    levels = display_levels(as_three_axes(stack.T, name))
    panel = find_panel(levels.T) if _is_upright(options, name, slowest_first=True) else None
    if panel is None:
        return _oriented(levels, steps_um[::-1], options, name, slowest_first=True)
    grid = Grid(margins=((0, 0), (0, panel.rows_below), (panel.columns, 0)))
    cropped, notes = white_on_black(np.ascontiguousarray(grid.from_file(levels)))
    to_cropped = np.eye(4)
    to_cropped[2, 3] = -panel.columns
    if options.fundus_panel == "crop" or (options.fundus_panel is None and panel.is_fundus):
        note = (
            f"A fundus panel of {panel.columns} columns at the left, and {panel.rows_below} rows below, were cut off "
            "the pictures; --fundus-panel keep prevents this."
        )
        spacing = Spacing(steps_um[0], steps_um[1], steps_um[2], "file")
        return Scan(
            cropped, spacing, grid=grid, notes=(note, *notes), earlier=earlier_reading(levels.T, to_cropped[:3])
        )
    scan = _oriented(levels, steps_um[::-1], options, name, slowest_first=True)
    if options.fundus_panel is None and not panel.has_retina:
        note = f"The left {panel.columns} columns may be no part of the B-scan: give --fundus-panel crop, or keep."
        scan = replace(scan, notes=(*scan.notes, note))
    # Version 0.2.0 cropped most such regions, and its reviews count A-scans from the seam.
    is_as_stored = scan.grid.axes == grid.axes and not scan.grid.flipped
    return replace(scan, earlier=earlier_reading(cropped, np.linalg.inv(to_cropped)[:3]) if is_as_stored else None)


def white_on_black(bscans: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """(bscan, depth, ascan) with bright tissue, and a note if it had to be inverted."""
    if is_black_on_white(bscans):
        return 255 - bscans, ("The B-scans are black on white, and were inverted.",)
    return bscans, ()


def as_three_axes(volume_ijk: np.ndarray, name: str) -> np.ndarray:
    """Add or drop trailing axes of length 1, and refuse what is still no grey image or volume."""
    shape = volume_ijk.shape
    while volume_ijk.ndim > 3 and 1 in (volume_ijk.shape[0], volume_ijk.shape[-1]):
        volume_ijk = volume_ijk[..., 0] if volume_ijk.shape[-1] == 1 else volume_ijk[0]
    if volume_ijk.ndim not in (2, 3) or volume_ijk.size == 0 or volume_ijk.dtype.kind not in "buif":
        raise InputError(
            f"{name}: found an array of {shape_text(shape) or 'one value'} of type {volume_ijk.dtype}; expected one "
            "grey image or volume. Save each channel or time point as a file of its own."
        )
    return volume_ijk if volume_ijk.ndim == 3 else volume_ijk[..., None]


def _oriented(
    volume_ijk: np.ndarray, steps_um: Sequence[float | None], options: ScanOptions, name: str, slowest_first: bool
) -> Scan:
    levels = display_levels(as_three_axes(volume_ijk, name))
    notes: list[str] = []
    if _is_upright(options, name, slowest_first):
        bscans, inverted = white_on_black(levels.T)
        levels, notes = bscans.T, list(inverted)
    en_face = False
    if options.axes is None:
        believed = [
            step if is_plausible(step, side) else None for step, side in zip(steps_um, levels.shape, strict=True)
        ]
        grid = inferred_grid(levels, believed, name, slowest_first)
        if grid.axes != Grid().axes:
            order = grid.axes[::-1] if slowest_first else grid.axes
            notes.append(f"The file's axes were taken as {','.join(order)}; --axes overrides this.")
    else:
        named, upward = parse_axes(options.axes, name)
        axes = _three_names(named[::-1] if slowest_first else named, levels.shape, name)
        depth = axes.index("depth")
        if levels.shape[depth] == 1:
            en_face = True
        elif depth == 2 or named == ("depth", "bscan", "ascan"):
            en_face = not _holds_whole_retina(levels, depth, options.depth_um or steps_um[depth])
        grid = named_grid(levels, axes, bool(upward) if en_face else upward)
    if grid.flipped:
        notes.append("Depth runs upward in the file, and was turned over; depth-down in --axes prevents this.")
    bscan_um, depth_um, ascan_um = (steps_um[grid.axes.index(axis)] for axis in AXES)
    return Scan(
        np.ascontiguousarray(grid.from_file(levels)),
        Spacing(bscan_um, depth_um, ascan_um, "file"),
        en_face=en_face,
        grid=grid,
        notes=tuple(notes),
    )


def _is_upright(options: ScanOptions, name: str, slowest_first: bool) -> bool:
    """Whether each page may be a B-scan, with depth down it."""
    named = AXES if options.axes is None else parse_axes(options.axes, name)[0][:: 1 if slowest_first else -1]
    return named[-2:] == ("depth", "ascan")


def _three_names(axes: tuple[str, ...], shape: tuple[int, ...], name: str) -> tuple[str, ...]:
    if len(axes) == 3:
        return axes
    if 1 not in shape:
        raise InputError(f"{name}: --axes names 2 axes, but this is a volume with 3. Name bscan, depth and ascan.")
    single = max(axis for axis in range(3) if shape[axis] == 1)
    return (*axes[:single], *(set(AXES) - set(axes)), *axes[single:])


def _holds_whole_retina(levels: np.ndarray, depth: int, step_um: float | None) -> bool:
    planes = levels.shape[depth]
    if step_um is not None and is_plausible(step_um, planes):
        return planes * step_um >= _WHOLE_DEPTH_UM and depth in layered_axes(levels)
    return planes >= _WHOLE_DEPTH_PLANES and depth in layered_axes(levels)
