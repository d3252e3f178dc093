"""Taking the eye's motion in depth out of a raster, so that an en-face plane cuts each B-scan at the same depth."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import fft, ndimage

from onh_core.kernels import compile_kernel
from onh_core.records.scan import Scan

# B-scans further apart than this are not alike enough to be aligned.
_FURTHEST_UM = 65.0
# A B-scan is compared as this many strips of A-scans, by the edges that run across each.
_STRIPS, _EDGE_UM = 24, 8.0
# A B-scan with under this share of its neighbours' contrast is blank. Blank stretches up to this long are bridged.
_BLANK_SHARE, _LONGEST_BRIDGE_UM = 0.35, 50.0


@dataclass(frozen=True, eq=False)
class Alignment:
    """Row r of the aligned `scan` is row r + `shifts[b]` of the original B-scan b."""

    scan: Scan
    shifts: np.ndarray
    bridged: tuple[int, ...] = ()  # blank B-scans, which `scan` has as a blend of their neighbours


def is_continuous(scan: Scan) -> bool:
    """Whether each B-scan is a near copy of the one before."""
    spacing = scan.spacing
    known = scan.pattern == "raster" and not scan.en_face and spacing.depth_um and spacing.ascan_um
    return bool(known and len(scan.pixels) > 3 and (spacing.bscan_um or np.inf) <= _FURTHEST_UM)


def align(scan: Scan) -> Alignment:
    """Shift each B-scan by whole rows onto its neighbours, and bridge blank ones. The eye keeps its tilt and curve."""
    pixels, (count, rows, _) = scan.pixels, scan.pixels.shape
    if not is_continuous(scan):
        return Alignment(scan, np.zeros(count, int))
    profiles = _strip_profiles(np.ascontiguousarray(pixels))
    contrast = ndimage.uniform_filter1d(profiles, 9).std(axis=2).mean(axis=1)
    seen = np.flatnonzero(contrast > _BLANK_SHARE * ndimage.percentile_filter(contrast, 75, 25, mode="reflect"))
    if len(seen) < 4:
        return Alignment(scan, np.zeros(count, int))
    offsets = np.append(0, np.cumsum(_steps(profiles[seen], _EDGE_UM / (scan.spacing.depth_um or _EDGE_UM))))
    offsets -= np.polyval(np.polyfit(seen, offsets, 2), seen)
    shifts = np.round(np.interp(np.arange(count), seen, offsets)).astype(int).clip(1 - rows, rows - 1)

    aligned = np.empty(pixels.shape, np.uint8)
    for bscan, shift in enumerate(shifts):
        first, stop = max(-shift, 0), min(rows - shift, rows)
        aligned[bscan, first:stop] = pixels[bscan, first + shift : stop + shift]
        aligned[bscan, :first], aligned[bscan, stop:] = pixels[bscan, 0], pixels[bscan, -1]
    bridged = []
    for before, after in pairwise(seen):
        if (after - before - 1) * (scan.spacing.bscan_um or 0) <= _LONGEST_BRIDGE_UM:
            for bscan in range(before + 1, after):
                share = (bscan - before) / (after - before)
                aligned[bscan] = (1 - share) * aligned[before] + share * aligned[after] + 0.5
                bridged.append(bscan)
    return Alignment(replace(scan, pixels=aligned), shifts, tuple(bridged))


@compile_kernel()
def _strip_profiles(pixels: np.ndarray) -> np.ndarray:
    """Float32 (bscan, strip, depth): the grey levels summed across each strip."""
    bscans, rows, ascans = pixels.shape
    strips = min(_STRIPS, ascans)
    profiles, edges = np.empty((bscans, strips, rows), np.float32), np.arange(strips + 1) * ascans // strips
    for bscan in range(bscans):
        for row in range(rows):
            line = pixels[bscan, row]
            for strip in range(strips):
                profiles[bscan, strip, row] = line[edges[strip] : edges[strip + 1]].sum()
    return profiles


def _steps(profiles: np.ndarray, edge_rows: float) -> np.ndarray:
    """How many rows each B-scan lies below the one before: the peak of their edges' cross-correlation."""
    rows = profiles.shape[2]
    edges = ndimage.gaussian_filter1d(profiles, edge_rows, order=1, mode="nearest")
    # A device's black border stays put, or moves with the frame, and would outweigh the tissue.
    if not profiles.all():
        edges[ndimage.maximum_filter1d(profiles == 0, 2 * int(3 * edge_rows) + 1)] = 0
    length = fft.next_fast_len(rows + rows // 2, real=True)
    spectra = fft.rfft(edges, length)
    lags = np.arange(-(rows // 3) - 1, rows // 3 + 2)
    match = fft.irfft((spectra[1:] * spectra[:-1].conj()).sum(axis=1), length)[:, lags]
    best = match[:, 1:-1].argmax(axis=1) + 1
    above, peak, below = (match[np.arange(len(best)), best + side] for side in (-1, 0, 1))
    between = (below - above) / np.maximum(2 * (2 * peak - above - below), 1e-6)
    return np.where(peak > 0, lags[best] + between.clip(-0.5, 0.5), 0)
