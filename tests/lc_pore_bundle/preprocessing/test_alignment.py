from dataclasses import replace

import numpy as np
import pytest

from benchmarks.disturbances import moved_in_depth
from lc_pore_bundle.preprocessing.alignment import align
from lc_pore_bundle.preprocessing.sheet import fit_sheet


def test_jitter_and_a_jump_are_found_to_a_row_apart_from_a_smooth_curve(eye):
    bscans = np.arange(len(eye.scan.pixels))
    rows = np.random.default_rng(0).integers(-8, 9, len(bscans)) + 25 * (bscans > 70) - 10
    left = align(moved_in_depth(eye.scan, rows * eye.scan.spacing.depth_um)).shifts - align(eye.scan).shifts - rows
    assert np.abs(left - np.polyval(np.polyfit(bscans, left, 2), bscans)).max() < 1.5


@pytest.mark.parametrize(("blank", "bridged"), [([], ()), ([0, 40, 41, 90], (40, 41, 90)), (range(50, 56), ())])
def test_short_blank_stretches_are_bridged_and_long_ones_left(eye, blank, bridged):
    pixels = eye.scan.pixels.copy()
    pixels[list(blank)] = np.random.default_rng(0).integers(40, size=pixels.shape[1:])
    alignment = align(replace(eye.scan, pixels=pixels))
    assert alignment.bridged == bridged
    for bscan in bridged:
        assert np.corrcoef(alignment.scan.pixels[bscan].ravel(), eye.scan.pixels[bscan].ravel())[0, 1] > 0.85


def test_a_sheet_does_not_follow_a_line_that_climbs_a_wall():
    x_um = np.arange(80) * 14.0
    bowl_um = 900 - 2e-4 * (x_um - 400) ** 2
    heights_um = bowl_um - np.where(x_um > 950, 80 + (x_um - 950), 0)
    sheet = fit_sheet(heights_um[None], np.full((1, 80), 15.0**-2), (0, 14))
    assert np.abs(sheet.heights_um[0] - bowl_um)[x_um < 950].max() < 3
