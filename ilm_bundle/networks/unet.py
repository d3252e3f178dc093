"""The U-Net that the paper compares CACE-Net with."""

from collections.abc import Sequence

import torch
from monai.networks.nets import BasicUNet

from ilm_bundle.networks.cace_net import MaskTracer


class UNetTracer(MaskTracer):
    """Ronneberger's five levels, with padded convolutions and batch normalisation."""

    def __init__(self, widths: Sequence[int] = (64, 128, 256, 512, 1024), size: int = 448) -> None:
        super().__init__(size)
        self.values_per_pixel = 10 * widths[0]
        self.unet = BasicUNet(2, 1, 1, (*widths, widths[0]), act="relu", norm="batch", bias=False)
        self.unet.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, bscans: torch.Tensor) -> torch.Tensor:
        return self.unet(bscans - 0.5)
