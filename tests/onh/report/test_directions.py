from dataclasses import replace

import numpy as np
import pytest

from onh.report.directions import bscan_directions, map_sides, plane_sides
from onh_core.records.scan import Scan

RASTER = Scan(np.zeros((4, 3, 40), np.uint8), eye="od", bscan_order="superior-first")


@pytest.mark.parametrize(
    ("changes", "on_map", "in_plane"),
    [
        ({}, "T N S I", "T N S I"),
        ({"eye": "os", "bscan_order": "inferior-first"}, "N T S I", "N T I S"),
        ({"eye": None}, "  S I", "  S I"),
        ({"bscan_order": None}, "   ", "   "),
        ({"positions_um": np.array([[(x, 900.0), (x, 0)] for x in range(0, 40, 10)])}, "T N S I", "I S T N"),
    ],
)
def test_left_right_top_and_bottom(changes, on_map, in_plane):
    scan = replace(RASTER, **changes)
    assert (" ".join(map_sides(scan)), " ".join(plane_sides(scan))) == (on_map, in_plane)
    assert bscan_directions(scan)[2].sides == plane_sides(scan)[:2]


def test_a_stars_bscan_has_its_angle():
    ends = np.array([[(-x, -y), (x, y)] for x, y in ((1.0, 0), (1, 1), (0, 1), (-1, 1))])
    star = replace(RASTER, pattern="radial", bscan_order=None)
    assert bscan_directions(replace(star, positions_um=ends))[1] == (["TS", "NI"], [], "45° to 225°")
    assert bscan_directions(star)[3] == (["", ""], [], "135° from the first")


@pytest.mark.parametrize("eye", ["od", "os"])
def test_a_circle_runs_temporal_superior_nasal_inferior(eye):
    circle = replace(RASTER, pixels=RASTER.pixels[:1], pattern="circle", eye=eye)
    assert bscan_directions(circle)[0].around == [(0, "T"), (10, "S"), (20, "N"), (30, "I")]
