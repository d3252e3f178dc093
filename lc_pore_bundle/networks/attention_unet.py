"""The context-aware attention U-Net of Ding et al. (their figures 4 and 5)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from onh_core.nn.blocks import conv_block


class AttentionUNet(nn.Module):
    """Neighbouring en-face planes (n, planes, rows, columns) to the middle one's (background, pore) logits.

    With more `outputs`, it scores that many middle planes in one pass: their background logits, then their pore logits.
    With `halved`, the first convolution halves the resolution, and the last gives 2 x 2 pixels at a time.
    """

    def __init__(
        self, planes: int, widths: Sequence[int], attention: bool = True, halved: bool = False, outputs: int = 1
    ) -> None:
        super().__init__()
        self.step = 2 if halved else 1
        self.stride = self.step * 2 ** (len(widths) - 1)
        first = conv_block(planes, widths[0], kernel=2 + self.step, stride=self.step)
        self.top = nn.Sequential(first, conv_block(widths[0], widths[0]))
        pairs = list(pairwise(widths))
        self.down = nn.ModuleList(nn.Sequential(nn.MaxPool2d(2), _double(fine, coarse)) for fine, coarse in pairs)
        self.up = nn.ModuleList(_Decoder(fine, coarse, attention) for fine, coarse in reversed(pairs))
        self.head = nn.Conv2d(widths[0], 2 * outputs * self.step**2, 1)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        rows, columns = planes.shape[2], planes.shape[3]
        x = functional.pad(planes, [0, -columns % self.stride, 0, -rows % self.stride], mode="replicate")
        x = self.top(x.contiguous(memory_format=torch.channels_last))
        skips: list[torch.Tensor] = []
        for down in self.down:
            skips.append(x)
            x = down(x)
        for up in self.up:
            x = up(x, skips.pop())
        return functional.pixel_shuffle(self.head(x), self.step)[:, :, :rows, :columns]


class AttentionGate(nn.Module):
    """Equations 6 and 7: the coarser level's features say which of a skip's pixels pass."""

    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.w_x = nn.Conv2d(fine, fine, 1, bias=False)
        self.w_g = nn.Conv2d(coarse, fine, 1)
        self.psi = nn.Conv2d(fine, 1, 1)

    def forward(self, skip: torch.Tensor, coarse: torch.Tensor) -> torch.Tensor:
        gating = functional.interpolate(self.w_g(coarse), scale_factor=2.0)
        return skip * torch.sigmoid(self.psi(functional.relu(self.w_x(skip) + gating)))


class _Decoder(nn.Module):
    def __init__(self, fine: int, coarse: int, attention: bool) -> None:
        super().__init__()
        self.gate = AttentionGate(fine, coarse) if attention else None
        self.reduce = nn.Conv2d(coarse, fine, 1)
        self.mix = _double(2 * fine, fine)

    def forward(self, coarse: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        if self.gate is not None:
            skip = self.gate(skip, coarse)
        return self.mix(torch.cat([skip, functional.interpolate(self.reduce(coarse), scale_factor=2.0)], 1))


def _double(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs), conv_block(outputs, outputs))
