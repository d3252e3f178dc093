"""What the U-Net is asked to say in each pixel of a view: a share of pore in 0..1, `UNLABELLED` or `IGNORED`."""

import numpy as np
import torch
from scipy import ndimage

from lc_pore_bundle.preprocessing.outlines import Outliner
from lc_pore_bundle.preprocessing.region_growing import grow_region
from lc_pore_bundle.preprocessing.view import enhanced_planes, native_planes, resample, to_view
from onh_core.labels import Points
from onh_core.records.pores import Box
from onh_core.records.scan import Scan
from onh_core.simulator import SimulatedEye

UNLABELLED = -1.0
IGNORED = -2.0

_MAY_BE_PORE = 0.25


def grown_mask(scan: Scan, box: Box, points: Points) -> np.ndarray:
    """The paper's ground truth, (depth, bscan, ascan) over the box: regions grown on the enhanced planes."""
    planes = enhanced_planes(scan, box)
    mask = np.zeros(planes.shape, bool)
    for depth, bscan, ascan in np.round(to_view(points.voxels[points.is_pore], box, mask.shape)).astype(int):
        mask[depth][tuple(grow_region(planes[depth], bscan, ascan).T)] = True
    return mask


def paper_targets(scan: Scan, box: Box, points: Points, planes: torch.Tensor) -> torch.Tensor:
    """Grown regions, with every other pixel as background."""
    return (resample(grown_mask(scan, box, points), planes.shape) >= 0.5).float()


def partial_targets(scan: Scan, box: Box, points: Points, planes: torch.Tensor) -> torch.Tensor:
    """Each clicked pore out to half its contrast, the beams around it as background, and the rest unlabelled."""
    outliner, targets = Outliner(planes), np.full(planes.shape, UNLABELLED, np.float32)
    places = outliner.nearest(to_view(points.voxels, box, planes.shape))
    for (plane, row, column), is_pore in sorted(
        {(tuple(p), bool(k)) for p, k in zip(places, points.is_pore, strict=True)}
    ):
        known, outline = targets[plane], outliner(plane, row, column) if is_pore else None
        background = outline.beams if outline else outliner.spot(row, column)
        known[background] = np.maximum(known[background], 0)
        if outline:
            known[outline.pore] = 1
    return torch.from_numpy(targets)


def with_reviewed(targets: torch.Tensor, box: Box, reviewed: np.ndarray) -> torch.Tensor:
    """In the (n, 2, 3) reviewed boxes, whatever is unlabelled is background."""
    for corners in reviewed:
        first, last = np.round(to_view(corners, box, targets.shape)).astype(int)
        part = targets[tuple(map(slice, np.maximum(first, 0), np.maximum(last + 1, 0)))]
        part[part == UNLABELLED] = 0
    return targets


def without_found(targets: torch.Tensor, probability: torch.Tensor) -> torch.Tensor:
    """Unlabelled pixels that may well be pore are ignored. They are not taken as pore, since the model may be wrong."""
    return torch.where((targets == UNLABELLED) & (probability > _MAY_BE_PORE), IGNORED, targets)


def true_targets(eye: SimulatedEye, box: Box, planes: torch.Tensor) -> torch.Tensor:
    """Every visible pore. Pores that too little light reaches are ignored."""
    pore = native_planes(eye.pathways, box) > 0
    rows = np.arange(box[1].start, box[1].stop)[:, None, None]
    hidden = pore & ~((rows >= eye.lamina[box[::2]] - 1) & (rows < eye.lamina_floor[box[::2]]))
    return torch.where(resample(hidden, planes.shape) > 0.25, IGNORED, resample(pore, planes.shape))


def measure_pore_contrast(planes: torch.Tensor, targets: torch.Tensor) -> float:
    """Return how much darker the labelled pores are than the background around them, or NaN if there are none."""
    planes, targets = planes[::2], targets[::2]
    is_pore = targets > 0.5
    is_near = torch.from_numpy(ndimage.maximum_filter(is_pore.numpy(), (1, 7, 7)))
    return float(planes[is_near & (targets == 0)].mean() - planes[is_pore].mean())
