import numpy as np
import pytest
import torch

from lc_pore_bundle.preprocessing.view import View, to_scan, to_view, with_context
from onh_core.records.scan import Scan, Spacing

BOX = (slice(2, 16), slice(10, 50), slice(5, 61))


def test_a_marked_voxel_lands_where_to_view_says():
    pixels = np.zeros((20, 60, 70), np.uint8)
    pixels[6, 30:32, 40:42] = 255
    planes = View().planes(Scan(pixels, Spacing(21.0, 4.0, 3.5, "file")), BOX)
    assert planes.shape == (20, 42, 28)
    place = to_view(np.array([[6, 30.5, 40.5]]), BOX, planes.shape)
    assert place[0] == pytest.approx(np.unravel_index(planes.argmax(), planes.shape), abs=0.51)
    assert to_scan(place, BOX, planes.shape)[0] == pytest.approx([6, 30.5, 40.5])


def test_the_papers_view_keeps_every_plane_at_its_size():
    assert View(None, None, 160, True).shape(BOX, Scan(np.zeros(0), Spacing(15.0, 4.0, 6.0))) == (40, 160, 160)


def test_end_planes_are_repeated():
    stacks = with_context(torch.arange(4.0)[:, None, None], torch.tensor([0, 3]), 3)
    assert stacks[..., 0, 0].tolist() == [[0, 0, 1], [2, 3, 3]]
