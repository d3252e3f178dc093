"""Xia and Kulis's W-Net, the pore paper's unsupervised baseline."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from lc_pore_bundle.baselines.lamina_mask import lamina_mask
from lc_pore_bundle.networks.attention_unet import AttentionUNet
from lc_pore_bundle.networks.pore_net import PoreNetwork
from lc_pore_bundle.postprocessing.detection import OUTSIDE
from onh_core.records.pores import Box, Lamina


class WNet(PoreNetwork):
    """One U-Net sorts pixels into `classes`, and another redraws the plane from them. The darkest class is pore."""

    def __init__(self, planes: int, widths: Sequence[int], classes: int, view: dict) -> None:
        super().__init__(planes, view=view, local_maxima=True)
        self.unet = _Autoencoder(planes, widths, classes)  # type: ignore[assignment]

    def restrict(self, logits: torch.Tensor, lamina: Lamina, box: Box) -> torch.Tensor:
        return torch.where(lamina_mask(lamina, box, logits.shape), logits.cpu(), OUTSIDE)


class _Autoencoder(nn.Module):
    """In training, its channels are the classes' probabilities, the redrawn plane and the plane itself.

    Otherwise they are the logits of background and pore.
    """

    greys: torch.Tensor

    def __init__(self, planes: int, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.encoder, self.decoder = AttentionUNet(planes, widths, False), AttentionUNet(classes, widths, False)
        self.encoder.head, self.decoder.head = nn.Conv2d(widths[0], classes, 1), nn.Conv2d(widths[0], 1, 1)
        self.register_buffer("greys", torch.zeros(classes))

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        logits = self.encoder(planes).float()
        if not self.training:
            darkest, others = logits[:, self.greys.argsort()].tensor_split([1], 1)
            return torch.cat([others.logsumexp(1, keepdim=True), darkest], 1)
        shares, middle = logits.softmax(1), planes[:, planes.shape[1] // 2, None]
        weights = shares.detach()
        self.greys.lerp_((weights * (middle - middle.mean())).sum([0, 2, 3]) / weights.sum([0, 2, 3]), 0.1)
        return torch.cat([shares, self.decoder(shares).float(), middle], 1)


class WNetLoss(nn.Module):
    """The soft normalised cut plus the error of the redrawn, standardised plane, both inside the mask.

    Pixels closer than `radius` are tied by their likeness in grey and in place. The defaults are W-Net's own.
    """

    def __init__(self, radius: int = 5, grey_sigma: float = 10 / 255, place_sigma: float = 4.0) -> None:
        super().__init__()
        self.radius, self.grey_sigma, self.place_sigma = radius, grey_sigma, place_sigma

    def forward(self, output: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        shares, redrawn, plane = output.tensor_split([-2, -1], 1)
        plane, area = plane.detach(), mask.sum().clamp_min(1)
        centred = (plane - (plane * mask).sum() / area) * mask
        standard = centred / (centred.square().sum() / area + 1e-8).sqrt()
        return self.normalised_cut(shares, plane, mask) + ((redrawn - standard).square() * mask).sum() / area

    def normalised_cut(self, shares: torch.Tensor, plane: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """For each class, the share of its pixels' ties that leave it; summed over the classes."""
        shares, reach, (rows, columns) = shares * mask, self.radius - 1, plane.shape[2:]
        with torch.no_grad():
            around, greys = (functional.pad(x, [reach] * 4) for x in (shares.contiguous(), plane.contiguous()))
            tied = torch.zeros(shares.shape, device=shares.device)
            for row, column in itertools.product(range(2 * reach + 1), repeat=2):
                if (distance := math.hypot(row - reach, column - reach)) < self.radius:
                    moved = (..., slice(row, row + rows), slice(column, column + columns))
                    unlike = ((plane - greys[moved]) / self.grey_sigma).square_() + (distance / self.place_sigma) ** 2
                    tied.addcmul_(unlike.clamp_max_(30).neg_().exp_(), around[moved])
        # Ties are symmetric, so the gradient through `tied` equals that through `shares`, and is not traced.
        within = ((2 * shares - shares.detach()) * tied).sum([0, 2, 3])
        every = (shares * tied.sum(1, keepdim=True)).sum([0, 2, 3])
        return (1 - within / every.clamp_min(1e-6)).sum()
