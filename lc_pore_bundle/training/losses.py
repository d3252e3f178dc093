"""Learning pores from partial points."""

import torch
from torch import nn
from torch.nn import functional

from lc_pore_bundle.training.targets import UNLABELLED

_FULL_WEIGHT = 3.0  # few pixels are pores, so their mean cross-entropy is small beside the Dice term
_DICE_WEIGHT = 1.25
# Added to each sample's denominator, as a fraction of its pixels, so that a sample without pores has a finite gradient.
_DICE_SMOOTHING = 0.015


class PartialLoss(nn.Module):
    """Logits (n, 2 x planes, rows, columns) against the targets of `targets.py`, (n, planes, rows, columns).

    A sample with no unlabelled pixel gets cross-entropy and Dice. Dice is taken per sample, so that sparse pores count
    as much as dense ones.

    Any other sample gets cross-entropy on its labelled pixels, and self-training on the rest: they count as background
    unless the network is `sure` that they are a pore, in which case their target is `trust`. So an unclicked pore is
    not punished, and a guess never grows as sure as a click.
    """

    def __init__(self, unlabelled_weight: float = 4.0, sure: float = 0.62, trust: float = 0.8) -> None:
        super().__init__()
        self.unlabelled_weight, self.sure, self.trust = unlabelled_weight, sure, trust

    def forward(self, logits: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        background, pore = logits.chunk(2, 1)
        logit = pore - background
        labelled, unlabelled = target >= 0, target == UNLABELLED
        partial = unlabelled.flatten(1).any(1)[:, None, None, None]
        whole = labelled & ~partial
        found, truth = logit.sigmoid() * whole, target * whole
        error, size = (
            values.flatten(1).mean(1) for values in ((found - truth).square(), found.square() + truth.square())
        )
        dice = _DICE_WEIGHT * _mean(error / (size + _DICE_SMOOTHING), ~partial.flatten())
        clicked = partial & (target > 0.5)
        # Where pores are dense, the unclicked ones would hold even the clicked too low, and self-training would never
        # start. So a pixel that looks nearly as much like a pore as a typical click is at least left where it is.
        own = logit.detach().sigmoid()
        typical = torch.where(clicked, own, torch.nan).flatten().nanmedian(0).values  # a mask would wait for the GPU
        guess = torch.where(own > self.sure, self.trust, own * (own > 0.85 * typical))
        wanted = torch.where(labelled, target, guess)
        entropy = functional.binary_cross_entropy_with_logits(logit, wanted, reduction="none")
        of_whole = _FULL_WEIGHT * _mean(entropy, whole) + dice
        of_partial = _mean(entropy, labelled & partial) + self.unlabelled_weight * _mean(entropy, unlabelled)
        return torch.lerp(of_whole, of_partial, partial.float().mean())


def _mean(values: torch.Tensor, where: torch.Tensor) -> torch.Tensor:
    return (values * where).sum() / where.sum().clamp_min(1)
