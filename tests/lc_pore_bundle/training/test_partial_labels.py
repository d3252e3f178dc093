import math

import numpy as np
import pytest
import torch

from lc_pore_bundle.training.losses import PartialLoss
from lc_pore_bundle.training.targets import IGNORED, UNLABELLED, partial_targets, with_reviewed, without_found
from onh_core.labels import Points

BOX = (slice(0, 40), slice(0, 3), slice(0, 70))


def test_loss_by_hand():
    probabilities = torch.tensor([0.8, 0.4, 0.9, 0.2, 0.99])
    logits = torch.stack([torch.zeros(5), probabilities.logit()])[None, :, None]
    loss = PartialLoss(2.0, trust=0.7)(logits, torch.tensor([[[[1, 0, UNLABELLED, UNLABELLED, IGNORED]]]]))
    clicked = -(math.log(0.8) + math.log(0.6)) / 2
    rest = -(0.7 * math.log(0.9) + 0.3 * math.log(0.1) + math.log(0.8)) / 2
    assert loss.item() == pytest.approx(clicked + 2 * rest)


@pytest.fixture
def targets():
    """Three pores of radius 4: one clicked off centre, one left alone, and one marked as no pore."""
    y, x = np.mgrid[:40, :70]
    plane = np.min([np.hypot(y - 20, x - column) for column in (15, 35, 55)], axis=0) > 4
    points = Points(np.array([[21.0, 1, 15], [20, 1, 55]]), np.zeros(2, int), np.array([True, False]))
    return partial_targets(None, BOX, points, torch.tensor(np.tile(plane, (3, 1, 1))).float())


def test_a_click_labels_its_pore_to_size_and_no_other(targets):
    assert (targets[1] == 1).sum() == pytest.approx(math.pi * 16, rel=0.12)
    assert targets[1, 20, [15, 21, 35, 55]].tolist() == [1, 0, UNLABELLED, 0]
    assert (targets[0] == UNLABELLED).all()


def test_in_a_reviewed_region_the_rest_is_background(targets):
    reviewed = with_reviewed(targets, BOX, np.array([[[10, 1, 5], [30, 1, 40]]]))
    assert reviewed[1, 20, [15, 35, 40, 41]].tolist() == [1, 0, 0, UNLABELLED]
    assert (reviewed[2] == UNLABELLED).all()


def test_dense_pores_with_few_clicks_do_not_collapse():
    # Two fifths of the pixels are pores. One logit stands for all of those, and one for the beams.
    is_pore = torch.arange(100) < 40
    target = torch.full((1, 1, 1, 100), UNLABELLED)
    target[..., :2], target[..., -4:] = 1, 0
    levels = torch.zeros(2, requires_grad=True)
    optimizer, jitter = torch.optim.Adam([levels], 0.05), torch.Generator().manual_seed(0)
    for _ in range(200):
        logit = levels[is_pore.long()] - 2 + 0.3 * torch.randn(100, generator=jitter)
        optimizer.zero_grad()
        PartialLoss()(torch.stack([0 * logit, logit])[None, :, None], target).backward()
        optimizer.step()
    beam, pore = (levels - 2).sigmoid().tolist()
    assert beam < 0.2 < 0.7 < pore


def test_a_large_pore_in_speckle_and_sloping_light_keeps_its_size():
    y, x = np.mgrid[:40, :70]
    pore = np.hypot((y - 20) / 4, (x - 30) / 8) < 1
    planes = 0.05 * x - pore + np.random.default_rng(0).normal(0, 0.4, (3, 40, 70))
    click = Points(np.array([[20.0, 1, 31]]), np.zeros(1, int), np.array([True]))
    labels = partial_targets(None, BOX, click, torch.tensor(planes).float())[1].numpy()
    assert (labels == 1).sum() == pytest.approx(pore.sum(), rel=0.15)
    assert pore[labels == 0].mean() < 0.1


def test_only_unlabelled_pixels_are_spared_for_a_model_that_finds_them():
    spared = without_found(torch.tensor([1, 0, UNLABELLED, UNLABELLED]), torch.tensor([0.1, 0.9, 0.9, 0.1]))
    assert spared.tolist() == [1, 0, IGNORED, UNLABELLED]
