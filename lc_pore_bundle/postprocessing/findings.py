"""From evidence to linked and filtered pores."""

from dataclasses import dataclass, replace

import numpy as np

from lc_pore_bundle.postprocessing.calibration import outlined_share
from lc_pore_bundle.postprocessing.contrast import contrast_to_noise
from lc_pore_bundle.postprocessing.detection import Evidence, detect_pores
from lc_pore_bundle.postprocessing.pathways import STAND_IN_UM, link_pores
from lc_pore_bundle.preprocessing.lamina import why_no_pores
from onh_core.records.pores import Box, Findings, Lamina, Pores, numbers_of, renumber
from onh_core.records.scan import Scan

# A stack of a few planes cannot hold a long pathway, so each plane after the first asks at most this much support.
_SUPPORT_A_PLANE = 0.05


@dataclass(frozen=True)
class Thresholds:
    """Fitted to a model's weights, and kept in its configs.

    Attributes:
        margin: a pathway is kept if its pores' mean confidence is this far above the threshold of their outline.
        picture_margin: the same for a pore in a single picture, which has no neighbouring planes to bear it out.
        saddle: pores that touch are split where the probability between them falls by more than this.
        contrast_to_noise: under this, a scan's pores are too faint to be measured.
        support_um: a short pathway must be surer. Its confidence beyond the margin, times its length, must reach this.
        outlined_share: under this, too many of a volume's pores are lost in its noise for the rest to be measured.
        min_visible_mm3: a smaller visible lamina shrinks with noise to its clearest pores, and gives no pore measures.
    """

    margin: float
    picture_margin: float
    saddle: float
    contrast_to_noise: float
    support_um: float = 0.0
    outlined_share: float = 0.0
    min_visible_mm3: float = 0.0


KEEP_ALL = Thresholds(margin=0, picture_margin=0, saddle=1, contrast_to_noise=0)


def postprocess(evidence: Evidence, scan: Scan, thresholds: Thresholds = KEEP_ALL) -> Findings:
    # The paper finds pores plane by plane, so its recipe drops none for having a short or faint pathway.
    planes, thresholds = (1, KEEP_ALL) if evidence.local_maxima else (scan.pixels.shape[1], thresholds)
    share = outlined_share(evidence, scan)
    pores, regions = detect_pores(evidence, scan.spacing, thresholds.saddle)
    pathway = link_pores(pores, scan.spacing, planes)
    least = evidence.threshold + (thresholds.margin if planes > 1 else thresholds.picture_margin)
    support = min(thresholds.support_um / (scan.spacing.depth_um or STAND_IN_UM[1]), _SUPPORT_A_PLANE * (planes - 1))
    pathway = renumber(pathway, numbers_of(filter_pathways(pathway, pores.confidence, least, support)))
    pores = replace(pores, pathway=pathway).where(pathway > 0)

    ratio = contrast_to_noise(evidence, scan, pores)
    pores, box, ids = _in_scan(pores, evidence, scan, regions, pathway)
    no_lamina = "no lamina cribrosa is visible" if np.isnan(evidence.lamina.anterior).all() else None
    findings = Findings(evidence.lamina, pores, box, ids, why_no_pores(scan) or no_lamina)
    too_faint = ratio is not None and (
        ratio < thresholds.contrast_to_noise
        or (share or 0) < thresholds.outlined_share
        or _compute_visible_mm3(evidence.lamina, scan) < thresholds.min_visible_mm3
    )
    findings = replace(findings, contrast_to_noise=ratio, outlined_share=share, too_faint=too_faint)
    return replace(findings, shifts=evidence.shifts, bridged=evidence.bridged)


def filter_pathways(pathway: np.ndarray, confidence: np.ndarray, least: float, support: float = 0.0) -> np.ndarray:
    """For pathways 1, 2 and so on: whether their pores' confidence beyond `least` adds up to `support`."""
    return np.bincount(pathway, confidence - least + 1e-6, minlength=1)[1:] >= support


def _compute_visible_mm3(lamina: Lamina, scan: Scan) -> float:
    voxel_um3 = np.prod(np.array([scan.spacing.bscan_um, scan.spacing.depth_um, scan.spacing.ascan_um], float))
    return float(np.nansum(lamina.floor - lamina.anterior) * voxel_um3 / 1e9)


def _in_scan(
    pores: Pores, evidence: Evidence, scan: Scan, regions: np.ndarray, pathway: np.ndarray
) -> tuple[Pores, Box, np.ndarray]:
    """The pores, a box and its pathway ids, taken from the aligned view to the scan's own voxels."""
    (bscans, depths, ascans), height = evidence.box, scan.pixels.shape[1]
    shifts = np.zeros(len(scan.pixels), int) if evidence.shifts is None else evidence.shifts
    rows, columns = (
        ((np.arange(part.stop - part.start) + 0.5) * size / (part.stop - part.start)).astype(int)
        for part, size in zip((bscans, ascans), regions.shape[1:], strict=True)
    )
    top, bottom = depths.start + shifts[bscans].min(), depths.stop + shifts[bscans].max()
    ids = np.zeros((len(rows), bottom - top, len(columns)), np.int32)
    numbers = np.append(0, pathway).astype(np.int32)
    for bscan, row, first in zip(ids, rows, depths.start + shifts[bscans] - top, strict=True):
        bscan[first : first + len(regions)] = numbers.take(regions[:, row].take(columns, 1))
    start = int(np.clip(top, 0, height - 1))
    box = (bscans, slice(start, int(np.clip(bottom, start + 1, height))), ascans)
    ids = ids.take(np.arange(box[1].start, box[1].stop) - top, 1, mode="clip")

    voxels = pores.voxels + np.outer(shifts[pores.middle_bscans()], (0, 1, 0))
    voxels[:, 1] = voxels[:, 1].clip(box[1].start, box[1].stop - 1)
    pores = replace(pores, voxels=voxels).where(np.argsort(voxels[:, 1], kind="stable"))
    # A pore finer than the scan's samples still gets the voxel at its centre.
    ids[tuple((np.round(pores.voxels).astype(int) - [part.start for part in box]).T)] = pores.pathway
    return pores, box, ids
