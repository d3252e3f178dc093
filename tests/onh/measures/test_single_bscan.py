from dataclasses import replace

import numpy as np
import pytest

from onh.measures import single_bscan
from onh.measures.disc import reasons
from onh.measures.disc.openings import bscan_ends
from onh.measures.single_bscan import measure_single_bscan
from onh_core.records.scan import Scan, Spacing
from onh_core.records.surfaces import Surfaces

TILT, WALL, APEX_UM = 0.1, 1.5, 300


def bscan(columns=slice(None)):
    """A tilted membrane that is open from x = 995 to 2595, a V-shaped cup at 1700, and a lamina parallel to it."""
    x_um = np.arange(400)[None] * 10.0
    disc, bm_um = (x_um > 995) & (x_um < 2595), 1200 + TILT * x_um
    ilm_um = bm_um + np.maximum(APEX_UM - WALL * np.abs(x_um - 1700), -700)
    rows = {"ilm": ilm_um / 4, "bm": np.where(disc, np.nan, bm_um / 4)}
    surfaces = Surfaces(rows, np.ones(disc.shape), disc, ~disc).map(lambda values: values[:, columns])
    scan = Scan(np.zeros((1, 600, surfaces.ilm.shape[1]), np.uint8), Spacing(None, 4.0, 10.0), pattern="line")
    return scan, surfaces, np.where(np.abs(x_um - 1600) < 200, (bm_um + 450) / 4, np.nan)[:, columns]


def test_a_tilted_v():
    scale = np.hypot(1, TILT)
    assert measure_single_bscan(*bscan()).values == pytest.approx(
        {
            "bscan_bmo_width_um": 1600 * scale,
            "bscan_rim_width_left_um": (705 * WALL - APEX_UM) / np.hypot(1, WALL + TILT),
            "bscan_rim_width_right_um": (895 * WALL - APEX_UM) / np.hypot(1, WALL - TILT),
            "bscan_cup_depth_um": APEX_UM / scale,
            "bscan_lamina_depth_um": 450 / scale,
        },
        abs=0.6,
    )


def test_a_disc_that_runs_off_the_scan_has_one_bmo_point_and_one_rim_width():
    scan, surfaces, lamina = bscan(slice(200))
    left, right = bscan_ends(surfaces.disc, surfaces.bm, 10.0)[0]
    assert left == pytest.approx([99.5, 1299 / 4])
    assert np.isnan(right).all()
    measures = measure_single_bscan(scan, surfaces, lamina)
    assert [key for key, value in measures.values.items() if value] == ["bscan_rim_width_left_um"]
    assert set(measures.withheld.values()) == {single_bscan.ONE_END}


def test_a_gap_in_the_ilm_withholds_what_it_could_change():
    scan, surfaces, lamina = bscan()
    surfaces.ilm[0, 130:175] = np.nan
    assert measure_single_bscan(scan, surfaces, lamina).withheld == {
        "bscan_rim_width_left_um": reasons.ILM_GAP,
        "bscan_cup_depth_um": reasons.NO_FLOOR,
    }


def test_no_spacing_gives_no_micrometres():
    scan, *found = bscan()
    withheld = measure_single_bscan(replace(scan, spacing=Spacing(depth_um=4.0)), *found).withheld
    assert list(withheld.values()) == [reasons.NO_SPACING.format(options="--ascan-um")] * 5
