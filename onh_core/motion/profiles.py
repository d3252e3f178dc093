"""What each A-scan of a raster shows, whatever its depth in the frame and the brightness of its B-scan."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from onh_core.kernels import compile_kernel
from onh_core.records.surfaces import Surfaces, main_opening

_COLUMN_UM, _ROW_UM = 24.0, 12.0
# Slabs under the ILM show vessels and layer thicknesses. Those about Bruch's membrane show shadows and the choroid.
_ILM_SLAB_EDGES_UM = np.array([0.0, 30, 60, 100, 150, 220, 300])
_BM_SLAB_EDGES_UM = np.array([-70.0, -25, 5, 35, 65, 100, 140, 200])
# Without a traced Bruch's membrane, the slabs under the retina's surface reach into the choroid.
_SURFACE_SLAB_EDGES_UM = np.array([0.0, 50, 100, 160, 230, 300, 380, 520])
# As shares of the way from a B-scan's background to its brightest layers: dim tissue, and the step at its surface.
_TISSUE, _SURFACE_FROM, _SURFACE_TO = 0.2, 0.3, 0.55
# Gaussian widths that part fine detail from coarse. Anything coarser may come from the pupil or a floater.
_BANDS_UM = (40.0, 130.0, 450.0)
# In each band, columns this far apart are nearly independent.
_BAND_STRIDES_UM = (50.0, 100.0, 240.0)
# A B-scan with less than this share of the usual contrast is a blink.
_LEAST_CONTRAST = 0.5


@dataclass(frozen=True, eq=False)
class Profiles:
    """Features of a raster's A-scans.

    Attributes:
        values: float32 (bscan, channel, column), NaN for a blank B-scan. The channels are the ILM's height, the
            RNFL's thickness and the slabs' brightness, each in several bands of detail along the B-scan.
        strides: (channel,), the number of columns between nearly independent samples.
        is_height: (channel,), False for the slabs.
        opening_um: (bscan, 2), where the opening in Bruch's membrane starts and ends. NaN where there is none.
    """

    values: np.ndarray
    strides: np.ndarray
    is_height: np.ndarray
    opening_um: np.ndarray
    column_um: float
    bscan_um: float


def compute_profiles(
    pixels: np.ndarray, bscan_um: float, depth_um: float, ascan_um: float, surfaces: Surfaces | None = None
) -> Profiles:
    """Reduce each A-scan of a raster to a few features.

    Args:
        pixels: uint8 (bscan, depth, ascan).
        bscan_um: the spacing between B-scans.
        depth_um: the spacing between rows.
        ascan_um: the spacing between A-scans.
        surfaces: the traced surfaces. Without them, the retina's surface is estimated from the grey levels.

    Returns:
        The profiles, on columns of about 24 um.
    """
    down, across = max(round(_ROW_UM / depth_um), 1), max(round(_COLUMN_UM / ascan_um), 1)
    row_um, column_um = down * depth_um, across * ascan_um
    totals, contrast = _compute_totals(np.ascontiguousarray(pixels), down, across)
    is_blank = contrast <= _LEAST_CONTRAST * np.median(contrast)
    opening_um = np.full((len(pixels), 2), np.nan)
    if surfaces is None or not np.isfinite(surfaces.bm).any():
        top = np.stack([_find_surface_rows((bscan[3:] - bscan[:-3]) / 3) for bscan in totals]) + 1
        heights, slabs = [top], [_average_slabs(totals, top, _SURFACE_SLAB_EDGES_UM / row_um)]
    else:
        is_blank |= np.isnan(surfaces.ilm).all(axis=1) | np.isnan(surfaces.bm).all(axis=1)
        ilm, bm = (_bin_columns(rows, across) / down for rows in (surfaces.ilm, surfaces.bm))
        heights = [ilm]
        opening = main_opening(surfaces.disc.astype(bool), ~is_blank, radial=False)
        ends = np.column_stack([opening.argmax(axis=1), opening.shape[1] - opening[:, ::-1].argmax(axis=1)])
        opening_um = np.where(opening.any(axis=1, keepdims=True) & ~opening[:, [0, -1]], ends * ascan_um, np.nan)
        if "rnfl" in surfaces.rows:
            heights.append(_bin_columns(surfaces.rows["rnfl"], across) / down - ilm)
        slabs = [
            _average_slabs(totals, ilm, _ILM_SLAB_EDGES_UM / row_um),
            _average_slabs(totals, bm, _BM_SLAB_EDGES_UM / row_um),
        ]
    values = np.concatenate([np.stack(heights, axis=1), *slabs], axis=1, dtype=np.float32)
    # A B-scan's depth and tilt change with every move of the head.
    x = np.linspace(-1, 1, values.shape[2], dtype=np.float32)
    values -= values.mean(axis=2, keepdims=True) + (values @ x)[..., None] * x / (x @ x)
    smooth = [ndimage.gaussian_filter1d(values, um / column_um, mode="nearest", truncate=2.5) for um in _BANDS_UM]
    bands = np.concatenate([fine - coarse for fine, coarse in zip([values, *smooth], smooth, strict=False)], axis=1)
    bands[is_blank] = np.nan
    strides = np.repeat([max(round(um / column_um), 1) for um in _BAND_STRIDES_UM], values.shape[1])
    is_height = np.tile(np.arange(values.shape[1]) < len(heights), len(_BANDS_UM))
    return Profiles(bands, strides, is_height, opening_um, column_um, bscan_um)


def _bin_columns(values: np.ndarray, across: int) -> np.ndarray:
    """(bscan, column): the means over `across` A-scans, with NaN interpolated along each B-scan."""
    filled, ascans = np.zeros(values.shape, np.float32), np.arange(values.shape[1])
    for target, row in zip(filled, values, strict=True):
        if (is_valid := np.isfinite(row)).any():
            target[:] = np.interp(ascans, ascans[is_valid], row[is_valid])
    return filled[:, : len(ascans) // across * across].reshape(len(filled), -1, across).mean(axis=2)


def _average_slabs(totals: np.ndarray, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(bscan, slab, column): the mean brightness between `edges`, which are offsets from (bscan, column) `rows`."""
    bounds = (rows[:, None] + edges[:, None]).clip(0, totals.shape[1] - 1.001)
    above, below = (np.take_along_axis(totals, bounds.astype(int) + step, axis=1) for step in (0, 1))
    return np.diff(above + bounds % 1 * (below - above), axis=1) / np.diff(edges)[:, None]


def _compute_totals(pixels: np.ndarray, down: int, across: int) -> tuple[np.ndarray, np.ndarray]:
    """(bscan, row + 1, column) cumulative brightness in units of each B-scan's contrast, and that contrast.

    Bins are `down` rows by `across` A-scans. Whole arrays are left to NumPy, since numba would take seconds to compile
    that on a first run.
    """
    # A device that moves a B-scan in depth pads it with black, which is darker than its background.
    padding = 0.2 * float(np.percentile(pixels[::8, ::8, ::8], 30))
    totals, contrast = np.stack([_totals(bscan, down, across) for bscan in pixels]), np.zeros(len(pixels), np.float32)
    rows = np.arange(totals.shape[1], dtype=np.float32)[:, None]
    for index, bscan in enumerate(totals):
        sample = (bscan[3::2, ::5] - bscan[:-3:2, ::5]) / 3
        sample = sample[sample >= padding]
        if len(sample) >= len(rows):
            dark, bright = np.percentile(sample, (30, 97)).tolist()
            contrast[index] = bright - dark
            bscan[:] = (bscan - dark * rows) / max(bright - dark, 1.0)
    return totals, contrast


@compile_kernel(nogil=True, fastmath=True)
def _totals(bscan: np.ndarray, down: int, across: int) -> np.ndarray:
    """(row + 1, column): the sum of the bins above each one."""
    rows, columns = bscan.shape[0] // down, bscan.shape[1] // across
    totals, line = np.zeros((rows + 1, columns), np.float32), np.zeros(bscan.shape[1], np.int32)
    for row in range(rows):
        for fine in bscan[row * down : (row + 1) * down]:
            for ascan in range(len(line)):
                line[ascan] += fine[ascan]
        for column in range(columns):
            total = 0
            for ascan in range(column * across, (column + 1) * across):
                total += line[ascan]
            totals[row + 1, column] = total / (down * across)
    return totals


@compile_kernel(nogil=True, fastmath=True)
def _find_surface_rows(greys: np.ndarray) -> np.ndarray:
    """(column,): `_surface` of each column of a (row, column) B-scan."""
    rows = np.zeros(greys.shape[1], np.float32)
    for column in range(len(rows)):
        rows[column] = _surface(greys[:, column])
    return rows


@compile_kernel(nogil=True, fastmath=True)
def _surface(greys: np.ndarray) -> float:
    """The fractional row at which an A-scan's largest stretch of tissue starts."""
    start, best_start, light, most = 0, 0, 0.0, 0.0
    for row in range(len(greys)):
        light += greys[row] - _TISSUE
        if light <= 0:
            start, light = row + 1, 0.0
        elif light > most:
            best_start, most = start, light
    # Rows count by how surely they lie above the surface, which places it between two of them.
    top, under = float(max(best_start - 2, 0)), 0.0
    for row in range(int(top), len(greys)):
        under = max(under, (greys[row] - _SURFACE_FROM) / (_SURFACE_TO - _SURFACE_FROM))
        if under >= 1:
            break
        top += 1 - under
    return top
