"""The context extractor of CE-Net and CACE-Net (section 2.1 of the CACE-Net paper)."""

import torch
from monai.networks.blocks import ChannelSELayer
from torch import nn
from torch.nn import functional

POOL_SIZES = (2, 3, 5, 6)


class DenseAtrous(nn.Module):
    """DAC: four branches with dilation chains (1), (3), (1, 3) and (1, 3, 5), summed with the input.

    The branches share their convolutions, as CE-Net's do. With `attention`, each ends in squeeze-and-excitation
    (equations 1 and 2).
    """

    def __init__(self, channels: int, attention: bool, reduction: int = 16) -> None:
        super().__init__()
        self.near, self.middle, self.far = (nn.Conv2d(channels, channels, 3, padding=d, dilation=d) for d in (1, 3, 5))
        self.mix = nn.Conv2d(channels, channels, 1)
        self.attention = nn.ModuleList(
            ChannelSELayer(2, channels, reduction) if attention else nn.Identity() for _ in range(4)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        near = self.near(x)
        chained = self.middle(near)
        branches = [near, self.mix(self.middle(x)), self.mix(chained), self.mix(self.far(chained))]
        for index, attend in enumerate(self.attention):
            x = x + attend(functional.relu(branches[index]))
        return x


class MultiKernelPooling(nn.Module):
    """RMP: appends one channel for each of `POOL_SIZES`."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.pools = nn.ModuleList(nn.MaxPool2d(size, ceil_mode=True) for size in POOL_SIZES)
        self.squeeze = nn.Conv2d(channels, 1, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        maps = [x]
        for pool in self.pools:
            maps.append(functional.interpolate(self.squeeze(pool(x)), [x.shape[2], x.shape[3]], mode="bilinear"))
        return torch.cat(maps, 1)


def context_extractor(channels: int, attention: bool = True, reduction: int = 16) -> nn.Sequential:
    """The CACE block, or without `attention` CE-Net's. It adds `len(POOL_SIZES)` channels."""
    return nn.Sequential(DenseAtrous(channels, attention, reduction), MultiKernelPooling(channels))
