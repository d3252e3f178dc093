import numpy as np
import pytest

from onh_core.labels import SurfaceLabels
from onh_core.nn.augmentation.artefacts import ARTEFACTS
from onh_core.nn.augmentation.bscan import LabelledBScan, labelled_targets
from onh_core.nn.columns import ABSENT
from onh_core.training.bscan_transforms import RandWarpd


def slope():
    """Black above a tilted surface and grey below it."""
    ilm = np.linspace(120, 150, 260, dtype=np.float32)
    image = 0.6 * np.clip(np.arange(300, dtype=np.float32)[:, None] + 1 - ilm, 0, 1)
    return LabelledBScan(image, np.stack([ilm, ilm + 70, ilm + 70, 0 * ilm + ABSENT, ilm * np.nan, ilm + 20]))


def offsets(bscan, grey):
    ilm = bscan.surfaces[0]
    return ((bscan.image > grey).argmax(axis=0) - ilm)[ilm > 2]


@pytest.mark.parametrize("seed", range(5))
def test_labels_follow_the_warp(seed):
    warp = RandWarpd((128, 160), 1.8, 2.0, 0.16)
    warp.rng = np.random.default_rng(seed)
    bscan = warp({"bscan": slope()})["bscan"]
    assert abs(offsets(bscan, 0.3).mean()) < 0.15
    assert (bscan.surfaces[3] == ABSENT).all()
    assert np.isnan(bscan.surfaces[4]).all()


@pytest.mark.parametrize("name", ARTEFACTS)
def test_an_artefact_changes_a_copy(name):
    clean, rng = slope(), np.random.default_rng(1)
    bscan = ARTEFACTS[name](clean, rng)
    assert (bscan.image.dtype, bscan.image.shape) == (np.float32, clean.image.shape)
    assert 0 < np.abs(bscan.image - clean.image).max() <= 1
    assert np.array_equal(clean.image, slope().image)


@pytest.mark.parametrize("name", ["oedema", "schisis", "fold"])
def test_labels_follow_the_artefacts_that_move_the_surface(name):
    bscan = ARTEFACTS[name](slope(), np.random.default_rng(2))
    assert np.abs(bscan.surfaces[0] - slope().surfaces[0])[bscan.surfaces[0] > 0].max() > 3
    assert np.percentile(np.abs(offsets(bscan, 0.25)), 85) < 1


def test_labels_that_stop_at_the_rpe_say_nothing_of_bruchs_membrane_beside_it():
    disc = (np.abs(np.arange(30) - 14.5) < 5).astype(np.float32)[None]
    bm = np.where(disc, np.nan, 80).astype(np.float32)
    _, membrane, rpe, *_ = labelled_targets(SurfaceLabels(0 * disc + 20, bm, disc=disc))[:, 0]
    assert np.flatnonzero(rpe == ABSENT).tolist() == list(range(10, 20))
    assert np.flatnonzero(np.isnan(membrane)).tolist() == [10, 11, 12, 17, 18, 19]


@pytest.mark.parametrize("name", ["fibre_layer", "oedema"])
def test_the_rnfl_label_stays_on_its_edge(name):
    rows = np.arange(300)[:, None] * np.ones(200)
    image = np.select([rows < 120, rows < 140, rows < 200], [0, 0.9, 0.3], 0.1).astype(np.float32)
    surfaces = np.array([120, 200, 200, np.nan, np.nan, 140], np.float32)[:, None].repeat(200, axis=1)
    for seed in range(4):
        changed = ARTEFACTS[name](LabelledBScan(image, surfaces), np.random.default_rng(seed))
        ilm, rnfl, bright = changed.surfaces[0], changed.surfaces[-1], changed.image > 0.5
        assert np.ptp(ilm) > 1
        assert np.median(np.abs(bright.argmax(axis=0) - ilm)[np.abs(ilm - 120) > 1]) < 1
        assert np.median(np.abs(300 - bright[::-1].argmax(axis=0) - rnfl)[np.abs(ilm - 120) > 1]) < 1
