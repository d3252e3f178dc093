from dataclasses import replace

import numpy as np
import pytest
from visits import MOVED, analysed, analysis_of, compared, scanned

from benchmarks.change.truth import registration_error_um
from onh import compare


@pytest.mark.parametrize(("name", "within_um"), [("changed", 5), ("same", 5), ("star", 10)])
def test_the_second_scan_lands_on_the_first_however_the_disc_has_changed(name, within_um):
    assert registration_error_um(compared("first", name), scanned("first"), scanned(name)) < within_um


def test_turn_tilt_and_scale_are_those_of_the_scanner():
    transform = compared("first", "changed").difference.overlay.transform
    assert transform.turn_deg == pytest.approx(-MOVED.turn_deg[2], abs=0.25)
    assert transform.scale == pytest.approx(1 / MOVED.scale, abs=0.003)
    assert transform.beam == pytest.approx(MOVED.axes[:, 2], abs=0.01)


def test_points_come_back_from_the_second_scan():
    overlay = compared("first", "changed").difference.overlay
    points_um = overlay.bmo.centre_um + np.array([[300, -200, 450], [-500, 100, -250]])
    assert overlay.from_second(overlay.to_second(points_um)) == pytest.approx(points_um, abs=0.05)


def test_an_eye_that_drifts_in_depth_has_not_tilted_or_changed():
    """The drift looks like a tilt and a bowl, but moves no deep tissue against shallow tissue."""
    eye = scanned("same")
    across = np.linspace(-1, 1, len(eye.ilm))
    rows = np.round(12 * across + 8 * across**2 - 4 + np.random.default_rng(0).normal(0, 1, len(across))).astype(int)

    def moved(volume):
        return np.stack([np.roll(bscan, by, axis=0) for bscan, by in zip(volume, rows, strict=True)])

    surfaces = {name: getattr(eye, name) + rows[:, None] for name in ("ilm", "bm", "rnfl", "lamina", "lamina_floor")}
    drifted = replace(
        eye, scan=replace(eye.scan, pixels=moved(eye.scan.pixels)), pathways=moved(eye.pathways), **surfaces
    )
    comparison = compare(analysed("first"), analysis_of(drifted))
    assert comparison.difference.overlay.transform.beam == pytest.approx([0, 0, 1], abs=0.015)
    assert comparison.changes["lamina_depth_um"].change == pytest.approx(0, abs=2)
    assert comparison.changes["bmo_mrw_um"].change == pytest.approx(0, abs=1.5)
