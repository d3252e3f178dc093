from dataclasses import replace

import numpy as np
import pytest

from onh_core.motion.saccades import with_saccades
from onh_core.records.scan import Spacing


def found(eye, pixels):
    return with_saccades(replace(eye.scan, pixels=pixels, positions_um=None)).saccades


def after(pixels, at, change):
    return np.concatenate([pixels[:at], change(pixels[at:])])


DISTURBANCES = {
    "none": lambda pixels: pixels,
    "depth jump": lambda pixels: after(pixels, 60, lambda rest: np.roll(rest, 25, axis=1)),
    "padded jump": lambda pixels: after(pixels, 60, lambda rest: np.pad(rest, ((0, 0), (25, 0), (0, 0)))[:, :-25]),
    "dimming": lambda pixels: after(pixels, 60, lambda rest: rest - rest // 3),
    "blink": lambda pixels: pixels * (np.abs(np.arange(len(pixels)) - 60) > 1)[:, None, None],
    "one stray B-scan": lambda pixels: pixels[np.where(np.arange(len(pixels)) == 60, 5, np.arange(len(pixels)))],
    "jitter": lambda pixels: np.stack([np.roll(b, (7 * i % 9, i * i % 3), (0, 1)) for i, b in enumerate(pixels)]),
    "black": np.zeros_like,
    "noise": lambda pixels: np.random.default_rng(0).integers(0, 255, pixels.shape, np.uint8),
}


@pytest.mark.parametrize("disturb", DISTURBANCES.values(), ids=DISTURBANCES)
def test_no_saccade_where_the_gaze_was_still(eye, disturb):
    assert found(eye, disturb(eye.scan.pixels)) == ()


@pytest.mark.parametrize(("ascans", "bscans"), [(34, 0), (-15, 0), (0, 16), (-20, 9)])
def test_a_shift_and_a_repeat_are_measured(eye, ascans, bscans):
    pixels = eye.scan.pixels
    (saccade,) = found(eye, np.concatenate([pixels[:70], np.roll(pixels[70 - bscans :], ascans, axis=2)]))
    assert (saccade.before, saccade.after, saccade.repeated) == (69, 70 + bscans, bscans)
    assert saccade.sideways_um == pytest.approx(8 * ascans, abs=12)


def test_a_skip_is_found_and_not_joined(eye):
    (saccade,) = found(eye, np.delete(eye.scan.pixels, np.s_[50:66], axis=0))
    assert (saccade.before, saccade.after, saccade.steps) == (49, 50, None)


def test_a_skip_that_takes_three_bscans_is_found_in_a_coarse_raster(eye):
    spacing = replace(eye.scan.spacing, bscan_um=2 * eye.scan.spacing.bscan_um)
    bscans = np.r_[0:61:2, 67, 74, 81 : len(eye.scan.pixels) : 2]
    coarse = replace(eye.scan, pixels=eye.scan.pixels[bscans], spacing=spacing, positions_um=None)
    (saccade,) = with_saccades(coarse).saccades
    assert saccade.steps is None
    assert 30 <= saccade.before < saccade.after <= 33


def test_a_shift_during_a_long_blink_is_found(eye):
    pixels = after(eye.scan.pixels, 60, lambda rest: np.roll(rest, 34, axis=2))
    pixels[55:65] = 0
    assert [(one.before, one.after) for one in found(eye, pixels)] == [(54, 65)]


def test_there_and_back(eye):
    pixels = eye.scan.pixels.copy()
    pixels[40:80] = np.roll(pixels[40:80], 30, axis=2)
    assert [one.sideways_um for one in found(eye, pixels)] == pytest.approx([240, -240], abs=12)


def test_none_are_sought_in_a_star_or_without_a_spacing(eye):
    assert with_saccades(replace(eye.scan, pattern="radial")).saccades is None
    assert with_saccades(replace(eye.scan, spacing=Spacing())).saccades is None
