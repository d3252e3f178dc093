import numpy as np
import pytest
import torch

from lc_pore_bundle.training.appearance import RandAppearanced
from lc_pore_bundle.training.targets import IGNORED, measure_pore_contrast


def draw_samples(count, contrast=1.0, plane_range=(0, 7)):
    transform = RandAppearanced(grain=0.4)
    transform.rng = np.random.default_rng(0)
    patch = {"image": torch.zeros(8, 24, 24), "picture": False, "contrast": contrast, "plane_range": plane_range}
    return [transform(patch | {"label": torch.ones(4, 24, 24)}) for _ in range(count)]


def test_planes_beyond_a_stack_repeat_its_end_with_its_noise_and_are_not_scored():
    samples = draw_samples(30, plane_range=(3, 7))
    assert any(not torch.equal(sample["image"][3], sample["image"][4]) for sample in samples)
    for sample in samples:
        assert (sample["image"][:3] == sample["image"][3]).all()
        assert sample["label"][:2, 0, 0].tolist() == [IGNORED, 1]


def test_grain_is_in_proportion_to_the_pores_contrast():
    weak, strong = (np.median([one["image"].std() for one in draw_samples(40, contrast)]) for contrast in (0.1, 0.3))
    assert strong / weak == pytest.approx(3, rel=0.1)


def test_pore_contrast_is_measured_against_the_nearby_background():
    planes, targets = torch.full((3, 20, 40), 5.0), torch.zeros(3, 20, 40)
    planes[..., :20], planes[:, 8:12, 8:12], targets[:, 8:12, 8:12] = 2, 0.5, 1
    assert measure_pore_contrast(planes, targets) == 1.5
