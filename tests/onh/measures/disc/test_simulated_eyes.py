import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from onh.measures.disc import measure_disc
from onh_core.records.surfaces import Surfaces
from onh_core.simulator import SPECTRALIS_RADIAL, Protocol, simulate_eye

# The pixels play no part, so few rows keep the simulation quick.
RADIAL = replace(SPECTRALIS_RADIAL, shape=(24, 64, 768), depth_um=30.0)
RASTER = Protocol((80, 64, 110), 30.0, 30.0, 30.0)


@pytest.mark.parametrize(("seed", "protocol", "side"), [(3, RADIAL, "od"), (5, RASTER, "os")])
def test_true_surfaces_give_the_true_measures(seed, protocol, side):
    eye = simulate_eye(seed, protocol, eye=side)
    truth = runpy.run_path(Path(__file__).parents[4] / "benchmarks" / "disc_truth.py")["true_disc_measures"](eye)
    values = measure_disc(
        eye.scan, Surfaces({"ilm": eye.ilm, "bm": eye.bm}, eye.ilm * 0 + 1, eye.disc, eye.rpe)
    ).measures.values
    # The deepest point may fall between A-scans.
    assert values.pop("cup_depth_um") == pytest.approx(truth.pop("cup_depth_um"), abs=10)
    assert {key: values[key] for key in truth} == pytest.approx(truth, rel=0.02, abs=0.005)
    for key in ("bmo_area_mm2", "bmo_mrw_um"):
        assert values[key] == pytest.approx(truth[key], rel=0.01)
