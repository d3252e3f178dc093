import json
from dataclasses import replace

import numpy as np
import pytest
from visits import scanned

from onh.cli import main
from onh_core.simulator import Deformation, Protocol, Visit, simulate_eye
from onh_core.study import find_scans

FEW = Protocol((5, 300, 200), 300.0, 5.0, 15.0)


def test_a_later_visit_has_the_same_eye_under_other_speckle():
    first, second = (simulate_eye(1, FEW, changes={"lateral_jitter_um": 0}, visit=Visit(n)) for n in (1, 2))
    assert first.bm - first.ilm == pytest.approx(second.bm - second.ilm, abs=1e-3, nan_ok=True)
    assert np.array_equal(first.pore_areas_um2, second.pore_areas_um2)
    assert not np.array_equal(first.scan.pixels, second.scan.pixels)


def test_a_tilted_beam_meets_each_surface_where_the_eye_has_it():
    eye = scanned("changed")
    for name, deeper_um in (("bm", 0), ("lamina", 20)):
        bscan, ascan = np.nonzero(np.isfinite(rows := getattr(eye, name)))
        x_um, y_um, z_um = eye.in_eye_um(bscan, rows[bscan, ascan] - 0.5, ascan).T
        assert np.abs(z_um - getattr(eye.anatomy.columns(x_um, y_um), name) - deeper_um).mean() < 0.5


def test_the_nerve_fibre_layer_thins_by_the_planted_amount():
    visits = (Visit(2), Visit(2, deformation=Deformation(rnfl_thinner_um=5)))
    first, second = (simulate_eye(1, replace(FEW, ascan_um=20.0), visit=visit) for visit in visits)
    assert 5 * ((second.rnfl - second.ilm) - (first.rnfl - first.ilm))[:, :8] == pytest.approx(-5, abs=0.01)


def test_simulate_writes_visits_a_year_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("onh_core.simulator.dataset.simulate_eye", lambda seed, **more: simulate_eye(seed, FEW, **more))
    assert main(["simulate", "--out", str(tmp_path), "--visits", "2"]) == 0
    first, second = find_scans(tmp_path)
    assert (first.subject, first.visit, second.visit) == (second.subject, "1", "2")
    assert [dict(entry.own_columns)["date"] for entry in (first, second)] == ["2021-01-01", "2022-01-01"]
    visit = json.loads(np.load(tmp_path / f"{second.name}.truth.npz")["visit"].item())
    assert visit["deformation"]["lamina_deeper_um"] == 20
