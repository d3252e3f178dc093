"""From evidence to pores: one object for each pore in each en-face plane."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special
from skimage.segmentation import watershed

from lc_pore_bundle.postprocessing.splitting import split_regions
from lc_pore_bundle.preprocessing.view import to_scan
from onh_core.records.pores import Box, Lamina, Pores, numbers_of, renumber
from onh_core.records.scan import Spacing

_IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))
# A pore may lie this far outside the visible lamina, whose outline is less sure than the pore is.
ABOVE_UM, _BESIDE_UM, BELOW_UM = 20.0, 110.0, 70.0
_SMALLEST_PIXELS = 2
# The log-odds where no pore can be.
OUTSIDE = -20.0
# An outline needs this many of the scan's coarser samples across it to have a shape.
_SAMPLES_ACROSS = 1.5


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the networks make of a scan.

    Attributes:
        logits: the log-odds of a pore over `box`: each of the scan's planes, with the view's rows and columns.
        threshold: the probability from which a pixel is a pore.
        local_maxima: pores lie at the probability's local maxima, as in the paper, and are not connected regions.
        shifts, bridged: those of the `Alignment`, if any. `box` lies in the aligned scan, and `lamina` in the original.
        planes: what the U-Net saw, over `box`.
    """

    lamina: Lamina
    box: Box
    logits: np.ndarray
    threshold: float
    local_maxima: bool = False
    shifts: np.ndarray | None = None
    bridged: tuple[int, ...] = ()
    planes: np.ndarray | None = None

    @property
    def aligned_lamina(self) -> Lamina:
        return self.lamina if self.shifts is None else self.lamina.shifted(-self.shifts)


def detect_pores(evidence: Evidence, spacing: Spacing, saddle: float = 1.0) -> tuple[Pores, np.ndarray]:
    """The pores in the aligned scan, and a map like `evidence.logits` in which the first is 1, the second 2, and so on.

    A region is split where the probability between two peaks falls by more than `saddle`.
    """
    logits, least = evidence.logits, special.logit(evidence.threshold)
    regions = _around_maxima(logits, logits >= least) if evidence.local_maxima else split_regions(logits, least, saddle)
    pixels = np.flatnonzero(regions > 0)
    region = regions.ravel()[pixels] - 1
    count = np.bincount(region)
    places = np.column_stack(np.unravel_index(pixels, regions.shape)).astype(float)
    probability = special.expit(logits.ravel()[pixels].astype(float))
    # Pixels near the outline count less in a pore's place and shape, which the grid would otherwise make jump.
    weight = probability - 0.9 * evidence.threshold
    weight /= np.bincount(region, weight)[region]
    centres = np.column_stack([np.bincount(region, weight * axis) for axis in places.T])
    peak = np.zeros(len(count))
    np.maximum.at(peak, region, probability)

    extent = [part.stop - part.start for part in evidence.box]
    row_um = (spacing.bscan_um or np.nan) * extent[0] / regions.shape[1]
    column_um = (spacing.ascan_um or np.nan) * extent[2] / regions.shape[2]
    area_um2 = count * row_um * column_um
    y_um, x_um = ((places - centres[region])[:, 1:] * (row_um, column_um)).T
    xx, yy, xy = (np.bincount(region, weight * product) for product in (x_um * x_um, y_um * y_um, x_um * y_um))
    xx, yy = xx + column_um**2 / 12, yy + row_um**2 / 12
    mean, half_difference = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    coarser_um = max(spacing.bscan_um or np.nan, spacing.ascan_um or np.nan)
    shaped = np.where(area_um2 >= np.pi * (_SAMPLES_ACROSS * coarser_um / 2) ** 2, 1, np.nan)

    voxels = to_scan(centres, evidence.box, regions.shape)
    voxels[:, 1] = np.round(voxels[:, 1])
    pores = Pores(
        voxels,
        peak,
        area_um2,
        shaped * np.sqrt((mean + half_difference) / (mean - half_difference)),
        shaped * (np.degrees(np.arctan2(2 * xy, xx - yy)) / 2 % 180),
        np.zeros(len(count), int),
    )
    kept = (count >= _SMALLEST_PIXELS) & _in_lamina(voxels, evidence, spacing)
    return pores.where(kept), renumber(regions, numbers_of(kept))


def _around_maxima(logits: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The paper's detection: a pore for each local maximum, with neighbouring maxima merged."""
    peaks = inside & (logits == ndimage.maximum_filter(logits, (1, 5, 5)))
    seeds = ndimage.label(ndimage.maximum_filter(peaks, (1, 3, 3)), _IN_PLANE)[0] * inside
    planes = zip(logits, seeds, inside, strict=True)
    return np.stack([watershed(-plane, marks, mask=mask) for plane, marks, mask in planes])


def _in_lamina(voxels: np.ndarray, evidence: Evidence, spacing: Spacing) -> np.ndarray:
    lamina, steps = evidence.aligned_lamina, (spacing.bscan_um or 1, spacing.ascan_um or 1)
    if not len(voxels):
        return np.zeros(0, bool)
    bscan, depth, ascan = np.round(voxels).astype(int).T
    away_um, nearest = ndimage.distance_transform_edt(np.isnan(lamina.anterior), steps, return_indices=True)
    top, floor = (sheet[tuple(nearest[:, bscan, ascan])] for sheet in (lamina.anterior, lamina.floor))
    above, below = (slack_um / (spacing.depth_um or np.inf) for slack_um in (ABOVE_UM, BELOW_UM))
    return (away_um[bscan, ascan] <= _BESIDE_UM) & (depth >= top - above) & (depth < floor + below)
