import numpy as np
import pytest
import torch

from lc_pore_bundle.training.sampling import RandPatchd
from lc_pore_bundle.training.targets import UNLABELLED


def patches(planes, targets, clicked=False, pictures=False, count=3, **settings):
    transform = RandPatchd(count, 16, **{"zoom": 1.5} | settings)
    transform.rng = np.random.default_rng(0)
    scan = {"planes": planes.half(), "targets": targets.half(), "clicked": clicked, "pictures": pictures}
    return [transform(scan | {"contrast": 1, "anchors": torch.tensor([[2.0, 20, 35]])}) for _ in range(60)]


def test_image_and_label_move_together_and_neighbours_keep_their_order():
    targets = torch.rand(5, 40, 70, generator=torch.Generator().manual_seed(0))
    for patch in patches(targets + 2 * torch.arange(5)[:, None, None], targets):
        assert (patch["image"][1] % 2 - patch["label"][0]).abs().max() < 0.01
        assert (patch["image"][:, 0, 0] // 2).diff().tolist() in ([1, 1], [0, 1], [1, 0])


def test_unlabelled_pixels_never_blend_into_labels():
    targets = torch.full((5, 40, 70), UNLABELLED)
    targets[:, 15:25, 30:40] = 1
    labels = torch.cat([patch["label"] for patch in patches(targets, targets)])
    assert labels.unique().tolist() == [UNLABELLED, 1]


@pytest.mark.parametrize(("clicked", "step"), [(False, 1), (True, 2**0.5)])
def test_only_clicked_scans_are_shrunk(clicked, step):
    ramp = torch.arange(70.0).expand(5, 40, 70)
    drawn = patches(ramp, 0 * ramp, clicked, zoom=1, shrink_clicked=2, turn=False)
    assert np.median([patch["image"][1, 0].diff().median() for patch in drawn]) == pytest.approx(step, rel=0.1)


def test_a_scan_of_one_pixel_is_mirrored_into_a_patch():
    assert all((patch["image"] - 1).abs().max() < 1e-5 for patch in patches(torch.ones(1, 1, 1), torch.ones(1, 1, 1)))


def test_several_labels_are_those_of_the_middle_planes():
    numbers = torch.arange(9.0)[:, None, None].expand(9, 40, 70)
    for patch in patches(numbers, numbers, count=6, outputs=2):
        assert torch.allclose(patch["image"][2:4], patch["label"], atol=1e-4)


def test_a_picture_is_never_given_another_as_its_neighbour():
    numbers = torch.arange(9.0)[:, None, None].expand(9, 40, 70)
    for patch in patches(numbers, numbers, pictures=True, count=6, outputs=2):
        assert torch.cat([patch["image"], patch["label"]]).round().unique().numel() == 1
