"""How much of the pore area that the network expects in a scan it can also place."""

import numpy as np
from scipy import special

from lc_pore_bundle.postprocessing.detection import Evidence
from lc_pore_bundle.preprocessing.view import lamina_pixels
from onh_core.records.pores import onset_rows
from onh_core.records.scan import Scan

_PLANE_STEP = 3


def outlined_share(evidence: Evidence, scan: Scan) -> float | None:
    """The area above the threshold over the sum of the probabilities, in the visible lamina. None if none is visible.

    Noise hardly changes that sum, but spreads it thinly, so that less and less of it makes pores. The share is about 1
    in a clear scan, and under 0.3 in one that has no pores.
    """
    logits = evidence.logits[::_PLANE_STEP]
    onset = onset_rows(scan)
    probability = special.expit(logits[lamina_pixels(evidence.aligned_lamina, evidence.box, logits.shape, onset, 0)])
    expected = float(probability.sum())
    return np.count_nonzero(probability >= evidence.threshold) / expected if expected else None
