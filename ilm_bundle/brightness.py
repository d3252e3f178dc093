"""Where a B-scan is bright, seen through blocks that average its speckle away."""

from dataclasses import dataclass

import numpy as np

BLOCK_ROWS = 8  # of the network's
_BLOCKS_ACROSS = 28
# Grey levels from the noise to the retina's brightest layer, below which a B-scan is dim.
_LEAST_CONTRAST, _GREATEST_GAIN = 130.0, 6.0


@dataclass(frozen=True, eq=False)
class Brightness:
    """In grey levels: `noise` is (n, 1, 1), and `signal` is (n, blocks down, blocks across) above it."""

    noise: np.ndarray
    signal: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray, row_size: int) -> "Brightness":
        """Of uint8 (n, rows, columns), where a row of the network's is `row_size` rows.

        Blocks are laid from both sides to the middle, so that a mirrored B-scan has the same ones.
        """
        count, rows, columns = pixels.shape
        height, width = min(BLOCK_ROWS * row_size, rows), max(columns // _BLOCKS_ACROSS, 1)
        strips = pixels[:, : rows - rows % height].reshape(count, -1, height, columns)
        strips = strips.sum(axis=2, dtype=np.min_scalar_type(255 * height))
        half = -(-columns // (2 * width)) * width
        halves = np.concatenate([strips[..., :half], strips[..., -half:]], axis=2)
        blocks = halves.reshape(*strips.shape[:2], -1, width).sum(axis=3, dtype=np.int64) / (height * width)
        noise = np.quantile(blocks, 0.2, axis=(1, 2), keepdims=True)
        return cls(noise, blocks - noise)

    def reaches(self, share: float) -> np.ndarray:
        """Which blocks have this share of the greatest signal in their column."""
        return self.signal >= share * self.signal.max(axis=1, keepdims=True)

    def stretches(self) -> np.ndarray:
        """(n, 2): a gain and an offset for grey levels in 0..1, which keep the noise's level and lift a dim retina.

        They are 1 and 0 for a B-scan that is bright enough.
        """
        contrast = np.median(self.signal.max(axis=1), axis=1)
        gains = _LEAST_CONTRAST / contrast.clip(_LEAST_CONTRAST / _GREATEST_GAIN, _LEAST_CONTRAST)
        return np.column_stack([gains, (1 - gains) * self.noise[:, 0, 0] / 255]).astype(np.float32)
