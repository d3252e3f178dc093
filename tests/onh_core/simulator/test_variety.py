import numpy as np
from scipy import ndimage

from onh_core.records.greys import even_greys
from onh_core.simulator import Protocol, simulate_eye
from onh_core.simulator.picture import simulate_picture
from onh_core.simulator.pores import true_pores
from onh_core.simulator.variety import mesh_changes

PATCH = Protocol((50, 300, 110), 12.0, 5.0, 7.0)
LIT = {"cup_ratio": 0.7, "prelaminar_um": 40, "lamina_depth_um": 350, "noise": 0.002, "vessels": np.zeros((0, 7))}


def test_a_mesh_has_dark_pores_that_run_through_depth():
    eye = simulate_eye(1, PATCH, changes=LIT | mesh_changes(1))
    pores, row = true_pores(eye), int(np.nanmedian(eye.lamina)) + 10
    assert np.median(np.unique(pores.pathway[pores.visible], return_counts=True)[1]) > 10
    grey, inside = eye.scan.pixels[:, row], eye.pathways[:, row] > 0
    assert 0.15 < inside.mean() < 0.6
    assert grey[inside].mean() < grey[~inside].mean() - 10


def test_no_lamina_is_marked_where_the_trunk_passes_through_it():
    plain, with_trunk = (
        simulate_eye(1, PATCH, changes=LIT | {"trunk_um": (0, 0), "trunk_radius_um": radius, "sheath": 1.0})
        for radius in (0.0, 60.0)
    )
    assert np.isfinite(plain.lamina[20:30, 52:58]).all()
    assert np.isnan(with_trunk.lamina[20:30, 52:58]).all()


def test_a_pictures_pores_are_darker_than_the_beams_around_them():
    for picture in map(simulate_picture, range(6)):
        if (inside := picture.pores > 0).any():
            beams = ndimage.binary_dilation(inside, iterations=2) & (picture.share == 0)
            assert picture.pixels[inside].mean() < picture.pixels[beams].mean() - 10


def test_a_gamma_is_taken_out():
    grey = np.random.default_rng(0).integers(60, 256, (40, 50), np.uint8)
    for gamma in (0.5, 2):
        bent = np.round(255 * (grey / 255) ** gamma).astype(np.uint8)
        assert np.abs(even_greys(bent) - even_greys(grey)).max() < 0.015
