"""A small U-Net that says, for each A-scan, in which row each surface lies."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from onh_core.nn.blocks import conv_block


class SurfaceUNet(nn.Module):
    """B-scans (n, 1, rows, columns) in 0..1 to logits (n, surfaces, rows, columns), as `columns.py` reads them.

    All convolutions run at a quarter of the resolution or less. Blocks of 4 x 4 pixels become channels on the way
    in and pixels again on the way out, so no detail is lost. `context` works on the coarsest level and adds
    `context_channels` to it.
    """

    def __init__(self, surfaces: int, widths: Sequence[int], context: nn.Module, context_channels: int = 0) -> None:
        super().__init__()
        self.stride = 2 ** (len(widths) + 1)
        self.stem = conv_block(16, widths[0])
        self.down = nn.ModuleList(
            nn.Sequential(conv_block(fine, coarse, stride=2), conv_block(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        self.context = context
        rising = [widths[-1] + context_channels, *widths[-2::-1]]
        self.up = nn.ModuleList(_Merge(coarse, fine) for coarse, fine in pairwise(rising))
        self.head = nn.Conv2d(widths[0], 16 * surfaces, 1)
        nn.init.constant_(self.head.bias, -6.0)  # type: ignore[arg-type]

    def forward(self, bscans: torch.Tensor) -> torch.Tensor:
        rows, columns = bscans.shape[2], bscans.shape[3]
        x = functional.pad(bscans * 4 - 1, [0, -columns % self.stride, 0, -rows % self.stride], mode="replicate")
        x = self.stem(_blocks_to_channels(x))
        skips: list[torch.Tensor] = []
        for down in self.down:
            skips.append(x)
            x = down(x)
        x = self.context(x)
        for up in self.up:
            x = up(x, skips.pop())
        return _channels_to_blocks(self.head(x))[:, :, :rows, :columns]


def _blocks_to_channels(x: torch.Tensor) -> torch.Tensor:
    """`pixel_unshuffle(x, 4)` of one channel, channels last."""
    blocks = _permuted(x.reshape(x.shape[0], x.shape[2] // 4, 4, x.shape[3] // 4, 4), [0, 1, 3, 2, 4])
    return blocks.flatten(3).permute(0, 3, 1, 2)


def _channels_to_blocks(x: torch.Tensor) -> torch.Tensor:
    """`pixel_shuffle(x, 4)`."""
    blocks = x.permute(0, 2, 3, 1).reshape(x.shape[0], x.shape[2], x.shape[3], x.shape[1] // 16, 4, 4)
    return _permuted(blocks, [0, 3, 1, 4, 2, 5]).flatten(4).flatten(2, 3)


def _permuted(x: torch.Tensor, order: list[int]) -> torch.Tensor:
    """A contiguous copy with the axes in `order`, which leaves the last, of length 4, in place."""
    # Moving each four as one number is several times faster, and saves up to a quarter of inference on a CPU.
    four = {2: torch.int64, 4: torch.complex128 if x.is_cpu else None}.get(x.element_size())
    # Under the tracer of ONNX export, sizes are tensors.
    exporting = torch.compiler.is_compiling() or isinstance(x.shape[0], torch.Tensor)
    if four and not exporting and x.is_contiguous() and not x.requires_grad:
        return x.view(four).permute(order).contiguous().view(x.dtype)
    return _permute_contiguous(x, order)


def _permute_contiguous(x: torch.Tensor, order: list[int]) -> torch.Tensor:
    return x.permute(order).contiguous()


# The export of model.ts compiles this function instead, since TorchScript cannot reinterpret a dtype.
_permuted.__prepare_scriptable__ = lambda: _permute_contiguous  # type: ignore[attr-defined]


class _Merge(nn.Module):
    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.reduce = conv_block(coarse, fine, kernel=1)
        self.mix = conv_block(fine, fine)

    def forward(self, coarse: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        return self.mix(skip + functional.interpolate(self.reduce(coarse), scale_factor=2.0))
