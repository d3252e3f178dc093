"""The optimiser of our recipes."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from onh_core.inference.devices import fast_dtype

# Keller Jordan's quintic, which in a few steps brings every singular value near 1.
_QUINTIC, _STEPS = (3.4445, -4.7750, 2.0315), 4
_MOMENTUM = 0.9
_FEWEST_OUTPUTS = 16  # a kernel with fewer is a head or a gate, and is left to AdamW


class MuonAdamW(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) for convolutions' kernels, and AdamW for the other parameters.

    Muon steps along the orthogonal matrix nearest the momentum, so that a kernel's rare directions learn as fast as its
    common ones. The step is scaled to the size of AdamW's. `torch.optim.Muon` takes no kernels of more than two axes.
    """

    def __init__(self, params: Iterable[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(params, lr, weight_decay=weight_decay)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                if kernel.grad is not None and kernel.ndim == 4 and len(kernel) >= _FEWEST_OUTPUTS:
                    state = self.state[kernel]
                    if not state:
                        state.update(step=torch.zeros(()), mean=torch.zeros_like(kernel))
                    ahead = kernel.grad.lerp(state["mean"].lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)
                    kernel.mul_(1 - group["lr"] * group["weight_decay"])
                    kernel.sub_(_orthogonal(ahead.flatten(1)).view(kernel.shape), alpha=group["lr"])
                    kernel.grad = None  # so that AdamW passes it by
        return super().step(closure)


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with all singular values made about equal, and entries of root mean square 0.2."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    x = (matrix / (matrix.norm() + 1e-12)).to(fast_dtype(matrix.device))
    for _ in range(_STEPS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=_QUINTIC[1], alpha=_QUINTIC[2]), x, beta=_QUINTIC[0])
    return x.float() * (0.2 * x.shape[1] ** 0.5)
