import numpy as np
import pytest

from onh_core.records.fundus import fundus_positions_um
from onh_core.simulator import SPECTRALIS_CIRCLE, Protocol, simulate_eye
from onh_core.simulator.draw import Draw
from onh_core.simulator.pores import click_pathways, true_pores

FEW = Protocol((5, 300, 200), 300.0, 5.0, 15.0)


def test_a_seed_gives_one_eye():
    first, again, other = (simulate_eye(seed, FEW).scan.pixels for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_left_eye_mirrors_the_right():
    right, left = (simulate_eye(3, FEW, eye=side) for side in ("od", "os"))
    assert left.ilm[:, ::-1] == pytest.approx(right.ilm, abs=1e-3, nan_ok=True)


def test_the_ilm_lies_on_the_pictures_first_edge(eye):
    bscan, ascan = np.nonzero((eye.ilm > 10) & eye.rpe)
    row = np.round(eye.ilm[bscan, ascan]).astype(int)
    profile = [eye.scan.pixels[bscan, row + offset, ascan].mean() for offset in range(-6, 7)]
    assert np.diff(profile).argmax() - 5 in (-1, 0)


def test_the_opening_has_its_area_and_atrophy_bares_bruchs_membrane(clear_eye):
    eye = clear_eye(0, Protocol((50, 60, 100), 60.0, 25.0, 30.0), atrophy_um=300)
    assert eye.disc.sum() * 60 * 30 == pytest.approx(np.pi * 700**2, rel=0.03)
    assert (~eye.rpe & ~eye.disc).sum(axis=1).max() * 30 > 250


def test_pores_are_dark_and_as_large_as_asked(eye):
    pores = true_pores(eye)
    assert np.median(2 * np.sqrt(pores.area_um2 / np.pi)) == pytest.approx(46, rel=0.15)
    bscan, depth, ascan = np.round(pores.voxels[pores.visible]).astype(int).T
    assert eye.scan.pixels[bscan, depth, ascan].mean() < eye.scan.pixels[bscan, depth, ascan + 5].mean() - 10


def test_clicks_follow_nine_large_pathways(eye):
    clicks, pores = click_pathways(eye, 0), true_pores(eye)
    assert len(set(clicks.pathway)) == 9
    assert (eye.pathways[tuple(clicks.voxels.astype(int).T)] == clicks.pathway).mean() > 0.95
    assert pores.area_um2[np.isin(pores.pathway, clicks.pathway)].mean() > pores.area_um2.mean()


def test_training_never_draws_from_the_test_familys_band():
    train, test = ([Draw(seed, 0, family).reserved(1, 100) for seed in range(400)] for family in ("train", "test"))
    assert not any(min(test) <= value <= max(test) for value in train)
    assert min(train) < min(test) < max(test) < max(train)


def test_a_circle_starts_temporal_in_either_eye_and_its_rnfl_lies_between_the_other_surfaces():
    right, left = (simulate_eye(1, SPECTRALIS_CIRCLE, eye=eye) for eye in ("od", "os"))
    for eye in (right, left):
        np.testing.assert_allclose(
            fundus_positions_um(eye.scan), SPECTRALIS_CIRCLE.ascan_positions_um(eye.scan.eye), atol=1e-6
        )
    assert (right.scan.positions_um[0, 0, 0], left.scan.positions_um[0, 0, 0]) == pytest.approx((-1750, 1750))
    np.testing.assert_array_equal(left.rnfl, right.rnfl)
    assert ((right.ilm < right.rnfl) & (right.rnfl < right.bm)).all()
