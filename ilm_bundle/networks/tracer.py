"""What `predict` asks of a network."""

from collections.abc import Sequence

import torch
from torch import nn

from onh_core.nn.columns import Reading, read_columns


class Tracer(nn.Module):
    """`forward` takes B-scans (n, 1, rows, columns) in 0..1 to a map of logits for each of the named `surfaces`.

    `threshold` is the probability of presence from which a surface is reported. It is saved with the weights.
    `takes_any_view` says that the network may be shown a B-scan mirrored, brightened, shrunk or cut to a band.
    `values_per_pixel` is about the most numbers held at one time while a pixel is traced. It sets the size of a batch.
    """

    threshold: torch.Tensor
    takes_any_view = False
    values_per_pixel = 640  # as in a U-Net of the usual widths

    def __init__(self, surfaces: Sequence[str]) -> None:
        super().__init__()
        self.surfaces, self.channels = tuple(surfaces), (1, len(surfaces))
        self.logit_names = self.surfaces
        self.register_buffer("threshold", torch.tensor(0.5))

    def working_shape(self, rows: int, columns: int) -> tuple[int, int]:
        """The size at which this network sees a B-scan."""
        raise NotImplementedError

    def trace(self, logits: torch.Tensor, threshold: float) -> Reading:
        """Each surface's row in each column, in the network's own pixels."""
        return read_columns(logits)
