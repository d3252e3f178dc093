import numpy as np
from scipy import ndimage

from onh_core.simulator.oct_plane import _label_plane, cut_oct_planes, simulate_oct_plane


def assert_pores_are_dark(planes):
    planes = [plane for plane in planes if plane.pores.any()]
    assert len(planes) >= 3
    for plane in planes:
        inside = plane.pores > 0
        beams = ndimage.binary_dilation(inside, iterations=4) & (plane.share == 0)
        assert plane.pixels[inside].mean() < plane.pixels[beams].mean() - 8


def test_labelled_pores_of_a_drawn_plane_are_darker_than_their_surround():
    assert_pores_are_dark(map(simulate_oct_plane, range(6)))


def test_labelled_pores_of_a_cut_plane_are_darker_than_their_surround(eye):
    assert_pores_are_dark(cut_oct_planes(eye, 5, np.random.default_rng(0)))


def test_labels_follow_the_contrast_in_the_image():
    """From left to right: a clear pore, one near the limit, a faint one, and a dark spot that is no pore."""
    y, x = np.mgrid[:60, :160]
    is_spot = np.hypot(y - 30, x % 40 - 20) < 4.5
    noise = np.random.default_rng(0).normal(0, 10, x.shape) * ~is_spot
    pixels = (180 + noise - is_spot * np.array([45, 15, 8, 45])[x // 40]).astype(np.uint8)
    plane = _label_plane(pixels, x // 40 + 1, (is_spot & (x < 120)).astype(float), np.ones(x.shape, bool))
    assert plane.pores[30, 20::40].tolist() == [1, 0, 0, 0]
    assert plane.doubtful[30, 20::40].tolist() == [False, True, False, True]
