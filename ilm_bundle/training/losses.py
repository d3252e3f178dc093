"""The paper's loss."""

import torch
from torch import nn
from torch.nn import functional


class TissueLoss(nn.Module):
    """Equation 3: binary cross-entropy against everything from the ILM down, over the labelled columns.

    Takes logits (n, 1, rows, columns) and targets (n, surfaces, columns), the ILM's first.
    """

    def forward(self, logits: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        ilm = target[:, :1, None]
        rows = torch.arange(logits.shape[2], device=logits.device)[:, None]
        tissue = torch.where(ilm >= 0, (rows + 1 - ilm).clamp(0, 1), 0)
        labelled = ~ilm.isnan()
        loss = functional.binary_cross_entropy_with_logits(logits.float(), tissue, reduction="none")
        return (loss.mean(2, keepdim=True) * labelled).sum() / labelled.sum().clamp_min(1)
