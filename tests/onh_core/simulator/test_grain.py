import numpy as np
import pytest

from onh_core.simulator import Protocol, simulate_eye
from onh_core.simulator.grain import GrainField


def compute_autocorrelation(field, axis, lag):
    return float(np.mean(np.moveaxis(field, axis, 0)[lag:] * np.moveaxis(field, axis, 0)[:-lag]) / field.var())


@pytest.mark.parametrize("bscan_um", [5.0, 20.0])
def test_the_autocorrelation_is_a_half_at_the_stated_distances(bscan_um):
    protocol = Protocol((60, 120, 90), bscan_um, 3.0, 4.0)
    grain = GrainField(protocol, 20, 12, np.random.default_rng(0))
    field = np.stack([grain.sample_bscan(index) for index in range(60)])
    assert field.std() == pytest.approx(1, abs=0.07)
    for axis, lag in enumerate((round(20 / bscan_um), 5, 4)):
        assert compute_autocorrelation(field, axis, lag) == pytest.approx(0.5, abs=0.08)


def test_grain_changes_only_the_tissue_of_an_otherwise_identical_eye():
    protocol = Protocol((12, 400, 150), 15.0, 4.0, 8.0, centre_um=(1800, 0))
    clean, grainy = (simulate_eye(1, protocol, changes={"grain": grain, "noise": 0.003}) for grain in (0, 15))
    np.testing.assert_array_equal(grainy.ilm, clean.ilm)
    difference = grainy.scan.pixels.astype(float) - clean.scan.pixels
    depth = np.arange(400)[:, None] - clean.ilm[:, None]
    assert difference[(depth > 4) & (depth < 12)].std() == pytest.approx(15, rel=0.2)
    assert difference[depth < -10].std() < 4
