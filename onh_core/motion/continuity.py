"""The likelihood of neighbouring B-scans, given where they lie on the fundus.

Across the B-scans, each column of each channel is a Gaussian process of unknown amplitude. Its kernel is one of a fixed
bank, from noise to a smooth surface. How often each kernel holds in each channel is fitted to the raster itself, so
that a channel which is only noise gives no evidence, and an edge that is steep in every B-scan gives little.
"""

from functools import lru_cache

import numpy as np

from onh_core.kernels import compile_kernel
from onh_core.motion.profiles import Profiles

# The number of B-scans that are taken on each side of a gap.
WINDOW_SIZE = 6
# Matern 5/2 kernels, as (length scale in um, variance of white noise over that of the signal).
_KERNELS = np.array(
    [
        *((30, 1.5), (70, 0.03), (70, 0.3), (70, 2), (160, 0.003), (160, 0.03), (160, 0.3)),
        *((400, 0.0003), (400, 0.003), (400, 0.03), (400, 0.3), (1000, 0.0001), (1000, 0.003)),
    ]
)
_FIT_WINDOW_COUNT, _FIT_ITERATIONS, _MIN_KERNEL_WEIGHT = 12, 6, 0.003
# The prior probability that a column breaks at a gap for a local reason, such as a tracing error.
_OUTLIER_PROBABILITY = 0.05
# That a column is symmetric about a gap, and the correlation of its two sides if it is.
_MIRROR_PROBABILITY, _MIRROR_CORRELATION = 0.2, 0.98
_UNRELATED_UM = 1e5
_BLOCK_UM = 300.0
# Slabs overlap each other, and share a vessel's shadow, so each counts less than a height.
_SLAB_WEIGHT = 0.5


class ContinuityModel:
    """Scores hypotheses about the positions of a raster's B-scans.

    Args:
        profiles: the raster's features. At least one B-scan must not be blank.
    """

    def __init__(self, profiles: Profiles) -> None:
        self.profiles = profiles
        self.valid_bscans = np.flatnonzero(np.isfinite(profiles.values[:, 0, 0]))
        column_count = profiles.values.shape[2]
        self._channels, self._columns = np.nonzero(np.arange(column_count) % profiles.strides[:, None] == 0)
        block_count = max(round(column_count * profiles.column_um / _BLOCK_UM), 1)
        weights = np.where(profiles.is_height, 1, _SLAB_WEIGHT)[self._channels, None]
        self._block_weights = (np.eye(block_count)[self._columns * block_count // column_count] * weights).astype("f4")
        self._samples = np.ascontiguousarray(profiles.values[:, self._channels, self._columns])
        self._kernel_weights = self._fit_kernel_weights()

    def compute_gains(
        self, earlier: np.ndarray, later: np.ndarray, offsets_um: np.ndarray, shift: int = 0
    ) -> np.ndarray:
        """Compute how much likelier two runs of B-scans are as parts of one eye than as unrelated images.

        Args:
            earlier: the indices of the B-scans before a gap.
            later: those after it.
            offsets_um: (hypothesis, B-scan), how far each of `earlier` and `later` lies past its nominal position.
            shift: by how many columns the image in `later` has moved toward the last column.

        Returns:
            The (hypothesis, block) log-likelihood ratio, in blocks of about 300 um along the B-scans.
        """
        samples, is_shared, nominal_um = self._gather_samples(earlier, later, shift)
        unrelated_um = _UNRELATED_UM * (np.arange(len(samples)) >= len(earlier))
        unrelated, *related = (self._mix_kernels(samples, nominal_um + one) for one in (unrelated_um, *offsets_um))
        gains = np.log(_OUTLIER_PROBABILITY + (1 - _OUTLIER_PROBABILITY) * np.array(related) / unrelated)
        return (gains * is_shared) @ self._block_weights

    def compute_symmetry(self, earlier: np.ndarray, later: np.ndarray, offset_um: float, shift: int = 0) -> np.ndarray:
        """Compute how much likelier the heights are if they may be mirror images about the gap.

        They are at the middle of the disc. A skip that is centred there leaves no step, so their continuity is
        no evidence against one.

        Args:
            earlier: the indices of the B-scans before a gap.
            later: those after it.
            offset_um: how far `later` lies past its nominal position.
            shift: by how many columns the image in `later` has moved toward the last column.

        Returns:
            The (block,) log-likelihood ratio.
        """
        samples, is_shared, nominal_um = self._gather_samples(earlier, later, shift)
        is_later = np.arange(len(samples)) >= len(earlier)
        positions_um = nominal_um + offset_um * is_later
        positions_um -= positions_um[len(earlier) - 1 : len(earlier) + 1].mean()
        unrelated = self._mix_kernels(samples, positions_um + _UNRELATED_UM * is_later)
        plain, mirrored = (self._mix_kernels(samples, positions_um, mirror) for mirror in (0.0, _MIRROR_CORRELATION))
        baseline = _OUTLIER_PROBABILITY * unrelated + (1 - _OUTLIER_PROBABILITY) * plain
        gains = np.log1p((1 - _OUTLIER_PROBABILITY) * _MIRROR_PROBABILITY * (mirrored - plain) / baseline)
        return (gains * is_shared * self.profiles.is_height[self._channels]) @ self._block_weights

    def _gather_samples(
        self, earlier: np.ndarray, later: np.ndarray, shift: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (bscan, sample) values, the samples that both runs show, and the B-scans' nominal positions."""
        columns = self._columns + shift
        is_shared = (columns >= 0) & (columns < self.profiles.values.shape[2])
        moved = self.profiles.values[later][:, self._channels, columns * is_shared] if shift else self._samples[later]
        nominal_um = (np.concatenate([earlier, later]) - earlier[0]) * self.profiles.bscan_um
        samples = np.concatenate([self._samples[earlier], moved])
        return _normalize(samples), is_shared & samples.any(axis=0), nominal_um

    def _mix_kernels(self, samples: np.ndarray, positions_um: np.ndarray, mirror: float = 0.0) -> np.ndarray:
        return np.einsum("kc,kc->c", self._kernel_weights, _compute_likelihoods(samples, positions_um, mirror))

    def _fit_kernel_weights(self) -> np.ndarray:
        """(kernel, sample), by expectation maximisation over windows that are spread along the raster."""
        size = min(2 * WINDOW_SIZE, len(self.valid_bscans))
        starts = np.unique(np.linspace(0, len(self.valid_bscans) - size, _FIT_WINDOW_COUNT).astype(int))
        windows = [self.valid_bscans[start : start + size] for start in starts]
        likelihoods = np.stack(
            [
                _compute_likelihoods(_normalize(self._samples[window]), (window - window[0]) * self.profiles.bscan_um)
                for window in windows
            ]
        )
        membership = np.eye(len(self.profiles.strides))[self._channels]
        weights = np.ones(likelihoods.shape[1:])
        for _ in range(_FIT_ITERATIONS):
            posterior = likelihoods * weights
            posterior = (posterior / posterior.sum(axis=1, keepdims=True)).mean(axis=0)
            weights = (posterior @ membership / membership.sum(axis=0) + _MIN_KERNEL_WEIGHT)[:, self._channels]
        return weights.astype(np.float32)


def _normalize(samples: np.ndarray) -> np.ndarray:
    """Scale each column to unit length. One that is all 0 becomes a single spike, which keeps its likelihood finite."""
    norms = np.sqrt(np.einsum("bc,bc->c", samples, samples))
    samples = samples / np.maximum(norms, 1e-6)
    samples[0, norms < 1e-6] = 1
    return samples


def _compute_likelihoods(samples: np.ndarray, positions_um: np.ndarray, mirror: float = 0.0) -> np.ndarray:
    """(kernel, sample): of (bscan, sample) values at `positions_um`, with their amplitude integrated out.

    `mirror` is the correlation between the values at y and -y.
    """
    likelihoods = np.empty((len(_KERNELS), samples.shape[1]), np.float32)
    whitening = _factorize_kernels(tuple(np.round(positions_um, 1).tolist()), mirror)
    _fill_likelihoods(likelihoods, np.ascontiguousarray(samples), whitening)
    return likelihoods


@compile_kernel(nogil=True, fastmath=True, error_model="numpy")
def _fill_likelihoods(likelihoods: np.ndarray, samples: np.ndarray, whitening: np.ndarray) -> None:
    """The length of each whitened column, to the power of minus the number of B-scans."""
    bscan_count, sample_count = samples.shape
    white, energy = np.empty(sample_count, np.float32), np.empty(sample_count, np.float32)
    for kernel in range(len(whitening)):
        for row in range(bscan_count):
            for column in range(row + 1):
                weight, values = whitening[kernel, row, column], samples[column]
                for index in range(sample_count):
                    white[index] = weight * values[index] + (white[index] if column else np.float32(0))
            for index in range(sample_count):
                energy[index] = white[index] * white[index] + (energy[index] if row else np.float32(0))
        target = likelihoods[kernel]
        for index in range(sample_count):
            target[index] = energy[index] = np.float32(1) / np.sqrt(energy[index])
        for _ in range(bscan_count - 1):
            for index in range(sample_count):
                target[index] *= energy[index]


@lru_cache(maxsize=512)
def _factorize_kernels(positions_um: tuple[float, ...], mirror: float) -> np.ndarray:
    """(kernel, bscan, bscan): the inverse Cholesky factor of each covariance, scaled to a determinant of 1."""
    length_um, noise = _KERNELS.T[..., None, None]

    def correlate(distance_um: np.ndarray) -> np.ndarray:
        distance = np.sqrt(5) * np.abs(distance_um) / length_um
        return (1 + distance + distance**2 / 3) * np.exp(-distance)

    y = np.array(positions_um)
    signal = (correlate(y[:, None] - y) + mirror * correlate(y[:, None] + y)) / (1 + mirror)
    factors = np.linalg.cholesky(signal + noise * np.eye(len(y)))
    scales = np.exp(np.log(np.diagonal(factors, axis1=1, axis2=2)).mean(axis=1))
    return (np.linalg.inv(factors) * scales[:, None, None]).astype(np.float32)
