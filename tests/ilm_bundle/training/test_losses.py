import math

import pytest
import torch

from ilm_bundle.training.losses import TissueLoss


def test_value_by_hand_with_an_unlabelled_column_left_out():
    logits = torch.full((1, 1, 4, 2), math.log(3), requires_grad=True)
    loss = TissueLoss()(logits, torch.tensor([[[1.0, math.nan]]]))
    assert loss.item() == pytest.approx(-(math.log(0.25) + 3 * math.log(0.75)) / 4)
    loss.backward()
    assert logits.grad[..., 1].eq(0).all()
