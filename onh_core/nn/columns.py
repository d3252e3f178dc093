"""Surfaces as a probability down each A-scan.

Logits are (n, surfaces, rows, columns). Each column is a softmax over its rows and one more class, "no such surface
in this A-scan", whose logit is fixed at 0. Targets are (n, surfaces, columns): a row, `ABSENT`, or NaN if unlabelled.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

ABSENT = -1e6
NEAR_ROWS = 2

_BLOCK = 16
LARGEST_LOGIT = 60.0  # exp() of it, summed down a column, stays finite in float32


class Reading(NamedTuple):
    """Each (n, surfaces, columns)."""

    row: torch.Tensor  # the median, which minimises the expected absolute error
    presence: torch.Tensor  # probability that the A-scan has this surface
    confidence: torch.Tensor  # probability that it has it within NEAR_ROWS of `row`


def read_columns(logits: torch.Tensor) -> Reading:
    rows = logits.shape[2]
    odds = logits.clamp(-LARGEST_LOGIT, LARGEST_LOGIT).float().exp_()
    if rows % _BLOCK:
        odds = functional.pad(odds, [0, 0, 0, -rows % _BLOCK])
    # The median is sought among blocks of rows first, which spares a running sum over every pixel.
    blocks = odds.unflatten(2, (-1, _BLOCK)).sum(3)
    total = blocks.sum(2, keepdim=True)
    block, left = crossing(blocks, total / 2)
    fine = odds.gather(2, block * _BLOCK + torch.arange(_BLOCK, device=odds.device)[:, None])
    step, left = crossing(fine, left)
    pixel = block * _BLOCK + step
    row = pixel - 0.5 + (left / fine.gather(2, step).clamp_min(1e-30)).clamp(0, 1)

    near = pixel + torch.arange(-NEAR_ROWS, NEAR_ROWS + 1, device=odds.device)[:, None]
    mass = (odds.gather(2, near.clamp(0, rows - 1)) * ((near >= 0) & (near < rows))).sum(2, keepdim=True)
    return Reading(row.clamp(0, rows - 1)[:, :, 0], (total / (1 + total))[:, :, 0], (mass / (1 + total))[:, :, 0])


def crossing(masses: torch.Tensor, level: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The index along axis 2 in which the running sum passes `level`, and how much of it is left on entering."""
    running = masses.cumsum(2)
    index = (running < level).sum(2, keepdim=True).clamp_max(masses.shape[2] - 1)
    return index, level - (running - masses).gather(2, index)


class ColumnLoss(nn.Module):
    """Cross-entropy down each labelled column, with a sub-pixel row shared between its two neighbours.

    Each surface has one of `weights`. `presence_weights` add to the part that asks whether a column has the surface
    at all, which decides where it ends.
    """

    def __init__(self, weights: Sequence[float], presence_weights: Sequence[float]) -> None:
        super().__init__()
        self.weights = torch.tensor([weights, presence_weights])[:, None, :, None]

    def forward(self, logits: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        rows = logits.shape[2]
        labelled, present = ~target.isnan(), target >= 0
        row = torch.where(present, target, 0).clamp(0, rows - 1.001)[:, :, None]
        upper = row.floor()
        pair = logits.gather(2, upper.long() + torch.arange(2, device=logits.device)[:, None]).float()
        chosen = torch.lerp(pair[:, :, :1], pair[:, :, 1:], row - upper)[:, :, 0]
        odds = _ColumnOdds.apply(logits)
        losses = odds.log1p() - torch.stack([chosen, odds.log()]) * present
        # Kept on the device, since each copy to a GPU waits for it.
        self.weights = self.weights.to(logits.device)
        return (losses * labelled * self.weights).sum() / labelled[:, 0].numel()


class _ColumnOdds(torch.autograd.Function):
    """The sum of exp down each column. Written out because autograd's version makes five passes over the image."""

    @staticmethod
    def forward(ctx: torch.autograd.function.FunctionCtx, logits: torch.Tensor) -> torch.Tensor:
        odds = logits.clamp(-LARGEST_LOGIT / 2, LARGEST_LOGIT)
        odds = (odds.float() if odds.dtype == torch.float16 else odds).exp_()
        ctx.save_for_backward(odds)
        return odds.sum(2).float()

    @staticmethod
    def backward(ctx: torch.autograd.function.FunctionCtx, gradient: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        (odds,) = ctx.saved_tensors  # type: ignore[attr-defined]
        return odds * gradient.to(odds.dtype)[:, :, None]
