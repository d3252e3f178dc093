import math

import pytest
import torch

from lc_pore_bundle.networks.attention_unet import AttentionGate, AttentionUNet


def test_gate_is_equation_7():
    gate = AttentionGate(1, 1)
    for parameter, value in zip(gate.parameters(), (2.0, 3.0, -1.0, 0.5, 0.25), strict=True):
        torch.nn.init.constant_(parameter, value)
    out = gate(torch.tensor([[[[1.0, -4.0], [0.0, 0.0]]]]), torch.tensor([[[[2.0]]]]))[0, 0, 0]
    sigmoid = [1 / (1 + math.exp(-q)) for q in (0.5 * (2 + 6 - 1) + 0.25, 0.25)]
    assert out.tolist() == pytest.approx([sigmoid[0], -4 * sigmoid[1]])


@pytest.mark.parametrize("attention", [True, False])
@pytest.mark.parametrize("halved", [True, False])
def test_any_size_gives_two_classes(attention, halved):
    assert AttentionUNet(3, (4, 8, 8), attention, halved)(torch.rand(2, 3, 37, 50)).shape == (2, 2, 37, 50)
