import pytest
import torch
from torch import nn

from onh_core.training.optimizer import MuonAdamW


@pytest.mark.parametrize("shape", [(16, 5, 3, 3), (40, 16, 1, 1)])
def test_a_kernel_moves_as_far_in_its_weak_directions_as_in_its_strong(shape):
    torch.manual_seed(0)
    kernel = nn.Parameter(torch.zeros(shape).contiguous(memory_format=torch.channels_last))
    left, _, right = torch.linalg.svd(torch.randn(shape).flatten(1), full_matrices=False)
    kernel.grad = (left * torch.logspace(0, -1.3, 16) @ right).view(shape)
    MuonAdamW([kernel], 0.1, 0).step()
    moved = (left.T @ -kernel.detach().flatten(1) @ right.T).diagonal()
    assert 0 < moved.max() / 2 < moved.min()
    assert kernel.square().mean().sqrt().item() == pytest.approx(0.2 * 0.1, rel=0.2)


def test_other_parameters_follow_adamw():
    ours, theirs = (nn.Parameter(torch.tensor([1.0, -2.0])) for _ in range(2))
    for bias, optimizer in (
        (ours, MuonAdamW([ours], 0.1, 0.05)),
        (theirs, torch.optim.AdamW([theirs], 0.1, weight_decay=0.05)),
    ):
        for _ in range(3):
            bias.grad = bias.detach() ** 3
            optimizer.step()
    assert torch.equal(ours, theirs)
