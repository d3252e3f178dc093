"""Flags of circle scans, from the simulator's own surfaces."""

from dataclasses import replace

import numpy as np
import pytest

import onh
from onh.analysis import measure
from onh.report.flags import flags_of
from onh.results.write import record_of
from onh_core.records.scan import Spacing
from onh_core.records.surfaces import Surfaces
from onh_core.simulator import Protocol, simulate_eye

OPEN, UNSIZED = "circle's ends do not meet", "circle size unknown"
CIRCLE = Protocol((1, 300, 384), None, 6.0, 3500 * np.pi / 384, "circle")
MACULA = Protocol((1, 300, 384), 30.0, 6.0, 15.0, centre_um=(-4500, 500))


def analyze_as_circle(protocol, **changes):
    eye = simulate_eye(3, protocol)
    surfaces = Surfaces({"ilm": eye.ilm, "bm": eye.bm, "rnfl": eye.rnfl}, np.ones_like(eye.ilm), eye.disc, eye.rpe)
    scan = replace(eye.scan, pattern="circle", positions_um=None, **changes)
    return measure(scan, surfaces, None, {"cup_offset_um": 200, "fovea_angle_deg": None})


def test_a_circle_of_known_size_has_neither_flag_and_records_its_diameter():
    record = record_of(analyze_as_circle(CIRCLE))
    assert not {OPEN, UNSIZED} & set(record["flags"])
    assert record["circle_diameter_mm"] == record["circle_protocol_mm"] == 3.5


def test_a_circle_of_unknown_size_is_flagged():
    record = record_of(analyze_as_circle(CIRCLE, spacing=Spacing(depth_um=6.0, sources="user")))
    assert UNSIZED in record["flags"] and record["circle_diameter_mm"] is None


def test_a_straight_bscan_that_is_called_a_circle_is_flagged():
    assert OPEN in flags_of(analyze_as_circle(MACULA))


def test_the_standard_circle_of_a_real_myopic_eye(shared_data):
    record = record_of(onh.analyze(shared_data / "heidelberg" / "circle2.vol", only="ilm"))
    assert record["circle_diameter_mm"] == pytest.approx(3.82, abs=0.01)
    assert (record["circle_diameter_deg"], record["circle_protocol_mm"]) == pytest.approx((12, 3.475), abs=0.02)
    assert not {OPEN, UNSIZED} & set(record["flags"])
