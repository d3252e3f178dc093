"""The least time that this hardware needs for a network's arithmetic."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed.timing import seconds

_SIDE = 2048


def flop_of(model, scan):
    """The floating-point operations in the convolutions and matrix products that a model spends on a scan."""
    with FlopCounterMode(display=False) as counter:
        model(scan)
    return counter.get_total_flops()


def flop_per_second(network):
    """In the network's precision, the better of a large matrix product and a large convolution."""
    weight = next(network.parameters())
    matrix, kernel = torch.rand(_SIDE, _SIDE).to(weight), torch.rand(256, 256, 3, 3).to(weight)
    maps = torch.rand(4, 256, 64, 64).to(weight, memory_format=torch.channels_last)
    product = 2 * _SIDE**3 / seconds(lambda: matrix @ matrix)
    convolution = 2 * maps.numel() * kernel[0].numel() / seconds(lambda: torch.conv2d(maps, kernel, padding=1))
    return max(product, convolution)
