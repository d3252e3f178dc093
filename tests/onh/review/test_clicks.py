from dataclasses import replace

import numpy as np
import pytest

from lc_pore_bundle.postprocessing.detection import Evidence
from lc_pore_bundle.postprocessing.findings import postprocess
from onh.review.clicks import Corrector
from onh_core.errors import InputError
from onh_core.records.pores import Lamina
from onh_core.records.scan import Scan, Spacing

NONE = np.zeros((0, 3), int)


@pytest.fixture(scope="module")
def tubes():
    """Dark tubes of 44 um between depths 40 and 90: 1 leans along the A-scans, and 2 is straight."""
    bscan, depth, ascan = np.indices((30, 140, 90))
    tubes = np.zeros(bscan.shape, int)
    for number, (row, column) in enumerate(((10, 25 + (depth - 40) / 6), (20, 65)), 1):
        tubes[(np.hypot((bscan - row) * 11, (ascan - column) * 6) <= 22) & (depth >= 40) & (depth < 90)] = number
    return tubes


@pytest.fixture
def corrector(tubes):
    """The network has found tube 2 alone, and no lamina where tube 1 is."""
    pixels = np.where(tubes, 60, 170) + np.random.default_rng(0).normal(0, 12, tubes.shape)
    scan = Scan(pixels.astype(np.uint8), Spacing(11.0, 4.0, 6.0, "file"))
    top = np.where(np.arange(90) > 55, np.full((30, 90), 40.0), np.nan)
    box = tuple(slice(0, side) for side in tubes.shape)
    evidence = Evidence(Lamina(top, top + 50), box, np.where(tubes == 2, 5, -9).swapaxes(0, 1).astype(np.float32), 0.5)
    return Corrector(scan, postprocess(evidence, scan))


def dice(mask, truth):
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum())


def test_a_click_follows_a_leaning_pore_to_its_ends(corrector, tubes):
    mask = corrector.mask(np.array([[10, 50, 28]]), NONE)
    assert mask[tubes == 2].all()
    assert dice(grown := mask & (tubes != 2), tubes == 1) > 0.8
    assert np.flatnonzero(grown.any(axis=(0, 2)))[[0, -1]] == pytest.approx([40, 89], abs=3)


def test_a_background_click_removes_a_whole_pathway_and_only_one_that_it_is_near(corrector, tubes):
    added = np.array([[10, 50, 28]])
    assert not corrector.mask(added, np.array([[20, 85, 69]]))[tubes == 2].any()
    assert np.array_equal(corrector.mask(added, np.array([[10, 80, 32]])), tubes == 2)
    assert np.array_equal(corrector.mask(NONE, np.array([[20, 85, 80]])), tubes == 2)


def test_a_click_on_no_pore_marks_a_small_spot_even_in_a_corner(corrector):
    flat = replace(corrector, scan=replace(corrector.scan, pixels=np.full_like(corrector.scan.pixels, 170)))
    for voxel in ((15, 120, 10), (0, 0, 0), (29, 139, 89)):
        mask = flat.mask(np.array([voxel]), NONE, keep_unclicked=False)
        assert mask[voxel] and mask.sum() < 100


def test_a_scan_too_coarse_for_pores_is_refused(corrector):
    with pytest.raises(InputError, match="cannot show pores"):
        replace(corrector, scan=replace(corrector.scan, spacing=Spacing(60.0, 4.0, 6.0))).mask(NONE, NONE)
