"""Where the lamina cribrosa is visible in a scan."""

import numpy as np
from scipy import ndimage
from torch import nn

from lc_pore_bundle.preprocessing.alignment import is_continuous
from lc_pore_bundle.preprocessing.readings import read_raster, read_single_bscans
from lc_pore_bundle.preprocessing.sheet import STRAY_UM, fit_sheet
from lc_pore_bundle.preprocessing.view import resample
from onh_core.nn.resampling import usual_shape
from onh_core.records.fundus import is_evenly_spaced
from onh_core.records.pores import Box, Lamina
from onh_core.records.scan import Scan

# Samples further apart than this cannot resolve a pore.
COARSEST_UM = 20.0

_LOCATOR_UM = (30.0, 7.8, 14.0)  # the (bscan, depth, ascan) sampling at which the locator works
_SMALLEST_PATCH, _SHORTEST_RUN = 24, 10  # locator samples: about 0.01 mm2 of a raster, or 140 um of a B-scan
# What one sample's height may be off by, allowing for the errors that it shares with its neighbours.
_PATCH_ERROR_UM, _RUN_ERROR_UM = 30.0, 15.0
# A lamina is never as steep as this. The cup's wall and the vessels' trunk are.
_STEEPEST = 0.8
_MARGIN_UM = (60.0, 48.0, 60.0)


def box_around(voxels: np.ndarray, scan: Scan) -> Box:
    """The part of the scan that holds the voxels and a margin."""
    spacing = scan.spacing
    margin = [
        um / (own or um)
        for um, own in zip(_MARGIN_UM, (spacing.bscan_um, spacing.depth_um, spacing.ascan_um), strict=True)
    ]
    start = np.maximum(np.floor(voxels.min(axis=0) - margin), 0).astype(int).tolist()
    stop = np.minimum(np.ceil(voxels.max(axis=0) + margin) + 1, scan.pixels.shape).astype(int).tolist()
    return slice(start[0], stop[0]), slice(start[1], stop[1]), slice(start[2], stop[2])


def why_no_pores(scan: Scan) -> str | None:
    """The reason, if this scan's sampling cannot show pores."""
    spacing = scan.spacing
    if not scan.en_face:
        if scan.pattern != "raster":
            return f"a {scan.pattern} scan has no en-face planes; pores need a dense raster"
        if not (spacing.bscan_um and spacing.depth_um and spacing.ascan_um):
            return "the spacing is unknown; give --bscan-um, --depth-um and --ascan-um, or a manifest"
        if not is_evenly_spaced(scan):
            return "the B-scans are unevenly spaced; pores need an even raster"
    if (step := max(spacing.bscan_um or 0, spacing.ascan_um or 0)) > COARSEST_UM:
        return f"samples lie {step:.3g} um apart; resolving a pore needs {COARSEST_UM:.0f} um or less"
    return None


def locate_lamina(scan: Scan, locator: nn.Module) -> Lamina:
    """One smooth sheet through a raster, which must be aligned, or else one smooth line in each B-scan."""
    bscans, rows, columns = scan.pixels.shape
    if scan.en_face:
        return Lamina.everywhere(scan)
    spacing, usual = scan.spacing, usual_shape(rows, columns)
    shape = (
        max(round(rows * spacing.depth_um / _LOCATOR_UM[1] if spacing.depth_um else usual[0] / 2), 1),
        max(round(columns * spacing.ascan_um / _LOCATOR_UM[2] if spacing.ascan_um else usual[1] / 2), 1),
    )
    if is_continuous(scan):
        length_um = bscans * (spacing.bscan_um or 0)
        count = min(max(round(length_um / _LOCATOR_UM[0]), 1), bscans)
        sheets = _smooth_sheet(read_raster(scan.pixels, count, shape, locator), length_um / count)
    else:
        readings = np.split(read_single_bscans(scan.pixels, shape, locator), bscans, axis=1)
        sheets = np.concatenate([_smooth_sheet(line, 0) for line in readings], axis=1)
    anterior, floor, presence = resample(sheets, (3, bscans, columns)).numpy()
    anterior, floor = (sheet * np.float32(rows / shape[0] / _LOCATOR_UM[1]) for sheet in (anterior, floor))
    visible = (presence >= 0.5) & (floor > anterior) & (anterior >= 0) & (anterior < rows)
    return Lamina(*(np.where(visible, sheet, np.float32("nan")) for sheet in (anterior, np.minimum(floor, rows))))


def _smooth_sheet(readings: np.ndarray, apart_um: float) -> np.ndarray:
    """The readings in micrometres, with a smooth anterior surface and no presence where that is missed or steep."""
    (anterior_um, floor_um), presence = readings[:2] * _LOCATOR_UM[1], readings[2]
    single = len(presence) == 1

    def in_patches(presence: np.ndarray) -> np.ndarray:
        presence = ndimage.gaussian_filter(presence, (0.6, 1.2))
        patches, _ = ndimage.label(presence >= 0.5)
        return presence * (np.bincount(patches.ravel())[patches] >= (_SHORTEST_RUN if single else _SMALLEST_PATCH))

    seen = np.minimum(presence, in_patches(presence)) >= 0.5
    if not seen.any():
        return np.zeros((3, *presence.shape), np.float32)
    weights = seen * presence**4 / (_RUN_ERROR_UM if single else _PATCH_ERROR_UM) ** 2
    sheet_um = fit_sheet(anterior_um, weights, (apart_um, _LOCATOR_UM[2])).heights_um
    slope = np.abs(np.diff(sheet_um, append=sheet_um[:, -1:])) / _LOCATOR_UM[2]
    presence = in_patches(presence * ((np.abs(anterior_um - sheet_um) < STRAY_UM) & (slope < _STEEPEST)))
    # Where the locator sees no lamina its rows mean nothing, and must not leak into their neighbours.
    nearest = tuple(ndimage.distance_transform_edt(~seen, (2, 1), False, True))
    return np.stack([sheet_um, ndimage.median_filter(floor_um[nearest], (3, 5)), presence])
