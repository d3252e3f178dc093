import numpy as np
import pytest
import torch

from lc_pore_bundle.baselines.chan_vese import dark_phase
from lc_pore_bundle.baselines.lamina_mask import lamina_mask
from lc_pore_bundle.baselines.w_net import WNet, WNetLoss
from lc_pore_bundle.networks.ensemble import averaged
from lc_pore_bundle.networks.pore_net import PoreNetwork
from onh_core.records.pores import Lamina


def spots(noise):
    """Two dark spots in the mask, and a black margin outside it."""
    rows, columns = np.mgrid[:32, :48]
    dark = (np.hypot(rows - 9, columns - 20) < 5) | (np.hypot(rows - 22, columns - 35) < 6)
    mask = columns >= 10
    return (mask * (0.9 - 0.2 * dark) + np.random.default_rng(0).normal(0, noise, dark.shape)), dark, mask


def test_chan_vese_finds_the_spots_and_its_length_term_removes_the_specks():
    image, dark, mask = spots(0.06)
    errors = [np.count_nonzero(dark_phase(image, mask, weight) != dark) for weight in (0, 4)]
    assert errors[1] < 25 < 50 < errors[0]


def test_chan_vese_finds_nothing_in_a_flat_or_an_empty_mask():
    image, _, mask = spots(0.06)
    assert not dark_phase(np.ones_like(image), mask, 1).any()
    assert not dark_phase(image, np.zeros_like(mask), 1).any()


def test_the_mask_lies_between_the_surface_and_the_floor():
    anterior = np.array([[np.nan, 3, 4]], np.float32)
    mask = lamina_mask(Lamina(anterior, anterior + 2), (slice(0, 1), slice(2, 7), slice(0, 3)), (5, 1, 3))
    assert mask[:, 0].T.int().tolist() == [[0, 0, 0, 0, 0], [0, 1, 1, 0, 0], [0, 0, 1, 1, 0]]


def test_the_normalised_cut_and_its_gradient_equal_the_sum_over_all_pairs():
    generator = torch.Generator().manual_seed(0)
    logits, plane = torch.randn(1, 3, 6, 9, generator=generator), 0.1 * torch.rand(1, 1, 6, 9, generator=generator)
    mask = (torch.rand(1, 1, 6, 9, generator=generator) > 0.2).float()
    places = torch.cartesian_prod(torch.arange(6.0), torch.arange(9.0))
    apart, grey, inside = torch.cdist(places, places), plane.flatten(), mask.flatten()
    ties = (
        torch.exp(-(((grey[:, None] - grey) * 25.5) ** 2) - (apart / 4) ** 2)
        * (apart < 4.99)
        * inside
        * inside[:, None]
    )
    shares = logits.requires_grad_().softmax(1)
    expected = sum(1 - p @ ties @ p / (p @ ties).sum() for p in shares[0].flatten(1))
    found = WNetLoss().normalised_cut(shares, plane, mask)
    assert found.item() == pytest.approx(expected.item(), abs=1e-4)
    gradients = [torch.autograd.grad(loss, logits, retain_graph=True)[0] for loss in (found, expected)]
    assert torch.allclose(*gradients, atol=1e-5)


def test_w_net_learns_a_class_of_dark_spots_with_no_labels():
    torch.manual_seed(0)
    image, dark, mask = (torch.tensor(array, dtype=torch.float32)[None, None] for array in spots(0.01))
    image, dark, mask = image[..., 10:] - 0.9, dark[..., 10:], mask[..., 10:]
    network, loss = WNet(1, [8, 16], 2, {}), WNetLoss()
    optimizer = torch.optim.Adam(network.unet.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        loss(network(image), mask).backward()
        optimizer.step()
    found = network.eval()(image).argmax(1)
    # One spot alone is as good a cut as both.
    assert (found * dark).sum() > 0.95 * found.sum() > 60


def test_an_ensemble_averages_probabilities_and_scripts():
    ensemble = averaged(PoreNetwork(3, [4, 8]), 2).eval()
    for member, pore in zip(ensemble.unet.members, (0.9, 0.3), strict=True):
        member.head.weight.data.zero_()
        member.head.bias.data = torch.tensor([1 - pore, pore]).log()
    assert torch.allclose(torch.jit.script(ensemble)(torch.rand(1, 3, 5, 7)).softmax(1)[:, 1], torch.tensor(0.6))
