"""Saccades in a raster with B-scans 30 um apart, from two passes over one eye."""

import numpy as np
import pytest

import onh
from benchmarks.motion import analyze_pass, apply_saccade, simulate_passes
from onh.measures.disc.reasons import MOTION
from onh.report.flags import flags_of
from onh_core.simulator import Protocol


@pytest.fixture(scope="module")
def passes(analyzer):
    return simulate_passes(5_000_001, Protocol((96, 300, 120), 30.0, 6.0, 30.0), 4, "train", analyzer.ilm)


@pytest.fixture(scope="module")
def still(passes):
    return analyze_pass(*passes[0])


def move_eye(passes, fraction, *saccade, search=True):
    """The analysis of a scan with a saccade `fraction` of the way through the disc."""
    index = round(np.quantile(np.flatnonzero(passes[0][1].disc.any(axis=1)), fraction))
    return analyze_pass(*apply_saccade(*passes[:2], index, *saccade), search=search)


def test_a_still_eye_has_no_saccade_and_no_change(passes, still):
    assert still.scan.saccades == ()
    assert not onh.compare(analyze_pass(*passes[2]), still).changes["bmo_mrw_um"].beyond_limit


@pytest.mark.parametrize("fraction", [0.2, 0.45])
@pytest.mark.parametrize("saccade", [(0, 120, 0), (0, 270, 2), (0, 270, 3, True)], ids=["small", "slow", "in a blink"])
def test_a_skip_withholds_the_disc(passes, fraction, saccade):
    assert move_eye(passes, fraction, *saccade).measures.withheld["bmo_area_mm2"] == MOTION


@pytest.mark.parametrize("saccade", [(-120, 0, 0), (0, -120, 0)], ids=["shift", "repeat"])
def test_a_shift_or_repeat_is_corrected_and_changes_no_rim(passes, still, saccade):
    moved = move_eye(passes, 0.25, *saccade)
    assert [bool(one.steps) for one in moved.scan.saccades] == [True]
    assert moved.measures.values["bmo_area_mm2"] == pytest.approx(still.measures.values["bmo_area_mm2"], rel=0.03)
    assert not onh.compare(still, moved).changes["bmo_mrw_um"].beyond_limit


def test_a_shift_in_a_blink_is_corrected_or_withheld(passes, still):
    moved = [move_eye(passes, fraction, 270, 0, 3, True) for fraction in (0.25, 0.6, 0.8)]
    areas_mm2 = [area for one in moved if (area := one.measures.values["bmo_area_mm2"])]
    assert areas_mm2 and areas_mm2 == pytest.approx([still.measures.values["bmo_area_mm2"]] * len(areas_mm2), rel=0.03)


def test_a_pair_is_refused_if_a_skip_has_shortened_one_bmo(passes, still):
    with pytest.raises(onh.InputError, match="BMO outlines that disagree"):
        onh.compare(still, move_eye(passes, 0.4, 0, 270, 2, search=False))


def test_a_still_coarse_raster_with_a_steep_cup_is_not_flagged(analyzer, shared_data):
    if not (path := shared_data.parent / "cases" / "dicom" / "still_eye_called_moved.dcm").is_file():
        pytest.skip(f"{path} is absent")
    analysis = analyzer(onh.read(path))
    assert "eye motion" not in flags_of(analysis)
    assert analysis.measures.values["bmo_area_mm2"] == pytest.approx(1.79, abs=0.03)
