from dataclasses import replace

import numpy as np
import pytest

from onh_core.records.fundus import area_weights, circle_diameter_um, fundus_positions_um, is_evenly_spaced
from onh_core.records.scan import Scan, Spacing

RASTER = Scan(np.zeros((3, 4, 5), np.uint8), Spacing(30.0, 2.0, 10.0, "nominal"))
# Upright B-scans that run upward, each to the left of the one before.
UPRIGHT_UM = np.array([[[x, 540.0], [x, 500.0]] for x in (160.0, 130.0, 100.0)])


def test_a_raster_without_positions_runs_right_and_down():
    xy_um = fundus_positions_um(RASTER)
    assert xy_um[[0, 0, 2], [0, 4, 0]].tolist() == [[-20, -30], [20, -30], [-20, 30]]


def test_positions_give_directions_and_the_spacing_gives_distances():
    scan = replace(RASTER, positions_um=UPRIGHT_UM)
    assert fundus_positions_um(scan)[:, [0, -1]] == pytest.approx(UPRIGHT_UM)
    wider = fundus_positions_um(replace(scan, spacing=Spacing(60.0, 2.0, 5.0, "user")))
    assert wider[0, [0, -1]] == pytest.approx(np.array([[190, 530], [190, 510]]))


def test_radial_bscans_without_positions_divide_half_a_turn():
    ends_um = fundus_positions_um(replace(RASTER, pattern="radial"))[:, -1]
    assert ends_um @ (1, 1j) == pytest.approx(20 * np.exp(1j * np.radians([0, 60, 120])))


@pytest.mark.parametrize("change", [{"pattern": "line"}, {"spacing": Spacing(None, 2.0, 10.0, "user")}])
def test_positions_are_never_made_up(change):
    with pytest.raises(ValueError, match="star or circle of known spacing"):
        fundus_positions_um(replace(RASTER, **change))


def test_inferior_first_runs_upward():
    assert fundus_positions_um(replace(RASTER, bscan_order="inferior-first"))[:, 0, 1].tolist() == [30, 0, -30]


@pytest.mark.parametrize(("y_um", "even"), [([0, 31, 59, 90, 120], True), ([0, 50, 100, 110, 120], False)])
def test_uneven_bscans_keep_their_places_and_jitter_is_ignored(y_um, even):
    positions_um = np.array([[[0.0, y], [40, y]] for y in y_um])
    scan = replace(RASTER, pixels=np.zeros((5, 4, 5), np.uint8), positions_um=positions_um)
    assert is_evenly_spaced(scan) == even
    assert 30 * area_weights(scan)[:, 0] == pytest.approx([30] * 5 if even else [50, 50, 30, 10, 10])
    assert fundus_positions_um(scan)[:, 0, 1] == pytest.approx(np.arange(5) * 30 if even else y_um)


@pytest.mark.parametrize(("eye", "temporal"), [("od", -1), ("os", 1)])
def test_a_circle_starts_temporal_and_passes_superior_first(eye, temporal):
    circle = Scan(np.zeros((1, 2, 4), np.uint8), Spacing(None, 4, 50 * np.pi, "file"), eye, "circle")
    assert circle_diameter_um(circle) == pytest.approx(200)
    assert fundus_positions_um(circle)[0, :2] == pytest.approx(np.array([[100 * temporal, 0], [0, -100]]))
    placed = replace(circle, positions_um=np.array([[[500.0, 600], [500, 500]]]), clockwise=False)
    assert fundus_positions_um(placed)[0, :2] == pytest.approx(np.array([[500, 600], [600, 500]]))
