"""The grain of real OCT: noise that is correlated over nearly the size of a pore, across the fundus and in depth."""

import numpy as np
from scipy import ndimage

from onh_core.simulator.protocol import Protocol

# The autocorrelation of Gaussian-filtered white noise falls to a half at this many standard deviations of the filter.
HALF_WIDTH_PER_SIGMA = 1.665
_STOCK_MARGIN = 192
_KNOT_RADIUS = 2


class GrainField:
    """Noise of unit standard deviation for each B-scan of one scan.

    Args:
        protocol: the scan's sampling.
        lateral_um: the distance across the fundus at which the autocorrelation falls to a half.
        axial_um: the same in depth.
        rng: the source of randomness.
    """

    def __init__(self, protocol: Protocol, lateral_um: float, axial_um: float, rng: np.random.Generator) -> None:
        bscan_count, row_count, ascan_count = protocol.shape
        self.shape = (ascan_count, row_count)
        sigma_um = np.array([lateral_um, axial_um]) / HALF_WIDTH_PER_SIGMA
        white = rng.standard_normal((ascan_count + _STOCK_MARGIN, row_count + _STOCK_MARGIN), np.float32)
        self.stock = ndimage.gaussian_filter(white, sigma_um / (protocol.ascan_um, protocol.depth_um), mode="wrap")
        self.stock /= self.stock.std()
        # Independent windows of the stock lie one sigma apart across the B-scans, and each B-scan blends the nearest.
        self.knots_per_bscan = min((protocol.bscan_um or np.inf) / sigma_um[0], 2 * _KNOT_RADIUS + 1)
        knot_count = int(bscan_count * self.knots_per_bscan) + 2 * _KNOT_RADIUS + 2
        self.corners = rng.integers(_STOCK_MARGIN, size=(knot_count, 2))

    def sample_bscan(self, index: int) -> np.ndarray:
        """Return the float32 (ascan, depth) noise of B-scan `index`."""
        position = index * self.knots_per_bscan + _KNOT_RADIUS
        knots = round(position) + np.arange(-_KNOT_RADIUS, _KNOT_RADIUS + 1)
        weights = np.exp(-0.5 * (knots - position) ** 2)
        noise = np.zeros(self.shape, np.float32)
        for weight, (left, top) in zip((weights / np.linalg.norm(weights)).tolist(), self.corners[knots], strict=True):
            noise += weight * self.stock[left : left + self.shape[0], top : top + self.shape[1]]
        return noise
