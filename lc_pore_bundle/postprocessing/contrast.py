"""Whether a scan's pores can be told from its noise."""

import numpy as np

from lc_pore_bundle.postprocessing.detection import Evidence
from lc_pore_bundle.preprocessing.view import to_view
from onh_core.records.pores import Pores
from onh_core.records.scan import Scan

# A pore's contrast is the difference of two Gaussian means about its centre, with these deviations.
_PORE_UM, _BEAMS_UM = 10.0, 28.0
_MOST_PORES = 3000
# Fewer than this in a whole volume are stray spots, and say nothing of its pores.
_FEWEST_PATHWAYS = 5
_FAINTER_PERCENT = 25


def contrast_to_noise(evidence: Evidence, scan: Scan, pores: Pores) -> float | None:
    """The lower quartile of the pores' contrast over its noise, from the grey levels alone. None for en-face pictures.

    A pore runs on through depth and noise does not. So the contrast is taken in three planes that follow each other:
    its mean is the pore's, and its second difference is noise. `pores` lie in the aligned scan.
    """
    planes, box = evidence.planes, evidence.box
    if planes is None or scan.en_face or len(planes) < 3:
        return None
    lamina = evidence.aligned_lamina
    bscan, depth, ascan = np.round(pores.voxels).astype(int).T
    lit = pores.where((depth >= lamina.anterior[bscan, ascan]) & (depth < lamina.floor[bscan, ascan]))
    if len(np.unique(lit.pathway)) < _FEWEST_PATHWAYS:
        return 0.0
    voxels = lit.voxels
    places = np.round(to_view(voxels[:: -(-len(voxels) // _MOST_PORES)], box, planes.shape)).astype(int)
    extent_um = [(part.stop - part.start) * (step or 1) for part, step in zip(box[::2], _steps(scan), strict=True)]
    pixel_um = np.divide(extent_um, planes.shape[1:])
    down, across = (np.arange(-reach, reach + 1) for reach in np.round(2 * _BEAMS_UM / pixel_um).astype(int))
    squares = (down[:, None] * pixel_um[0]) ** 2 + (across * pixel_um[1]) ** 2
    pore, beams = (np.exp(-squares / (2 * sigma**2)) for sigma in (_PORE_UM, _BEAMS_UM))
    windows = planes[
        places[:, 0].clip(1, len(planes) - 2)[:, None, None, None] + np.arange(-1, 2)[:, None, None],
        (places[:, 1, None] + down).clip(0, planes.shape[1] - 1)[:, None, :, None],
        (places[:, 2, None] + across).clip(0, planes.shape[2] - 1)[:, None, None, :],
    ]
    contrast = np.tensordot(windows, (beams / beams.sum() - pore / pore.sum()).astype(np.float32), 2)
    noise = 1.4826 * np.median(np.abs(np.diff(contrast, 2))) / np.sqrt(6)
    return float(np.percentile(np.abs(contrast.mean(axis=1)), _FAINTER_PERCENT) / max(noise, 1e-4))


def _steps(scan: Scan) -> tuple[float | None, float | None]:
    return scan.spacing.bscan_um, scan.spacing.ascan_um
