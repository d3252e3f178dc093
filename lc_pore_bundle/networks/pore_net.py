"""The pore bundle's network: a B-scan locator for the lamina, and the en-face U-Net."""

from collections.abc import Sequence

import torch
from torch import nn

from lc_pore_bundle.networks.attention_unet import AttentionUNet
from lc_pore_bundle.preprocessing.view import View
from onh_core.nn.blocks import conv_block
from onh_core.nn.surface_net import SurfaceUNet
from onh_core.records.pores import Box, Lamina

_LOCATOR_WIDTHS = (32, 48, 64)


class PoreNetwork(nn.Module):
    """`forward` is the U-Net's. `locator` gives the lamina's anterior surface and the floor of its visible part.

    Args:
        planes: how many neighbouring en-face planes the U-Net sees.
        outputs: how many of the middle ones it scores in a pass. Both are odd, or both even.
        halved: the U-Net works at half the planes' resolution, which is several times faster at equal widths.
        view: the fields of `View`, which say how those planes are made from a scan.
        local_maxima: find pores as the paper does, at the probability's local maxima, not as connected regions.
        threshold: the probability from which a pixel is a pore. It is saved with the weights.
    """

    threshold: torch.Tensor
    logit_names = ("background", "pore")

    def __init__(
        self,
        planes: int = 13,
        widths: Sequence[int] = (16, 32, 48),
        attention: bool = True,
        halved: bool = False,
        view: dict | None = None,
        local_maxima: bool = False,
        threshold: float = 0.42,
        outputs: int = 1,
    ) -> None:
        super().__init__()
        self.channels, self.local_maxima, self.view = (planes, 2 * outputs), local_maxima, View(**(view or {}))
        wide = _LOCATOR_WIDTHS[-1]
        self.locator = SurfaceUNet(2, _LOCATOR_WIDTHS, _Dilated(wide))
        self.unet = AttentionUNet(planes, widths, attention, halved, outputs)
        self.register_buffer("threshold", torch.tensor(threshold))

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return self.unet(planes).float()

    def __prepare_scriptable__(self) -> "PoreNetwork":
        """Expose `locate` in `model.ts`. Only `torch.jit.script` calls this hook."""
        torch.jit.export(type(self).locate)
        return self

    def locate(self, bscans: torch.Tensor) -> torch.Tensor:
        """The locator, as a method of the exported TorchScript."""
        return self.locator(bscans)

    def restrict(self, logits: torch.Tensor, lamina: Lamina, box: Box) -> torch.Tensor:
        """Post-process the logits (planes, rows, columns) over the box, for methods that need the lamina."""
        return logits


class LocatorGraph(nn.Module):
    """For ONNX export, which takes one `forward` and loads a whole file of weights: a network that runs its locator."""

    def __init__(self, network: PoreNetwork) -> None:
        super().__init__()
        self.locator, self.unet = network.locator, network.unet
        self.register_buffer("threshold", network.threshold)

    def forward(self, bscans: torch.Tensor) -> torch.Tensor:
        return self.locator(bscans)


class _Dilated(nn.Module):
    """Lets the locator's coarsest level see the whole disc."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(conv_block(channels, channels, dilation=dilation) for dilation in (2, 4))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for block in self.blocks:
            x = x + block(x)
        return x
