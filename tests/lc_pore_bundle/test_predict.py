import numpy as np
import pytest
import torch
from torch import nn

from lc_pore_bundle.postprocessing.detection import OUTSIDE
from lc_pore_bundle.predict import plane_logits
from lc_pore_bundle.preprocessing.readings import read_raster


def test_the_u_net_scores_each_wanted_pixel_in_its_own_place_and_spares_the_far_ones():
    network = nn.Conv2d(6, 4, 1, bias=False).requires_grad_(False)
    network.weight[:] = 0
    network.weight[2, 2] = network.weight[3, 3] = 1
    planes, wanted = torch.rand(7, 70, 90), np.zeros((7, 70, 90), bool)
    wanted[1, 3:9, 40:50] = wanted[6, 60:, 85:] = True
    assert torch.equal(plane_logits(network, planes, (6, 4)), planes)
    logits = plane_logits(network, planes, (6, 4), wanted)
    assert torch.equal(logits[wanted], planes[wanted])
    assert (logits == OUTSIDE).float().mean() > 0.9


class BrightestRow(nn.Conv2d):
    def forward(self, bscans):
        return (40 * bscans - 20).expand(-1, 2, -1, -1)


@pytest.mark.parametrize("ascans", [slice(0, 60), slice(300, 380), slice(740, 806), slice(20, 800)])
@pytest.mark.parametrize("bscans", [slice(0, 14), slice(34, 52), slice(86, 100)])
def test_the_locator_reads_all_of_the_lamina_wherever_it_lies(bscans, ascans):
    pixels = np.zeros((100, 40, 806), np.uint8)
    pixels[bscans, 22:24, ascans] = 255
    row, _, presence = read_raster(pixels, 50, (20, 403), BrightestRow(1, 1, 1).requires_grad_(False))
    assert np.array_equal(presence > 0.5, pixels[::2, 22, ::2] > 0)
    assert row[presence > 0.5] == pytest.approx(11, abs=0.01)
