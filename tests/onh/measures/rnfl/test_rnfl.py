from dataclasses import replace

import numpy as np
import pytest

from onh.measures.disc import measure_disc, reasons
from onh.measures.record import SECTORS
from onh.measures.rnfl import measure, measure_rnfl, rnfl_key
from onh_core.records.scan import Scan, Spacing
from onh_core.records.surfaces import Surfaces


def layer_um(angle):
    """From temporal through superior. No two sectors have the same mean."""
    return 100 - 20 * np.cos(angle) + 12 * np.sin(angle)


def expected(turn_deg=0.0):
    means = {"rnfl_um": 100.0}
    for sector in SECTORS:
        start, span = np.radians([sector.start_deg + turn_deg, (sector.stop_deg - sector.start_deg) % 360])
        integral = -20 * (np.sin(start + span) - np.sin(start)) - 12 * (np.cos(start + span) - np.cos(start))
        means[rnfl_key(sector)] = 100 + integral / span
    return means


def circle(eye="od", **fields):
    """It starts temporal and passes superior first."""
    angle = np.arange(720)[None] * np.pi / 360
    ilm = 100 + 30 * np.sin(2 * angle)
    rows = {"ilm": ilm, "bm": ilm + 80, "rnfl": ilm + layer_um(angle) / 4}
    scan = Scan(np.zeros((1, 300, 720), np.uint8), Spacing(None, 4.0, 18.0, "file"), eye, "circle")
    return replace(scan, **{"bscan_order": "superior-first"} | fields), Surfaces(rows, ilm * 0 + 1, ilm < 0, ilm > 0)


def measured(scan, surfaces, fovea_angle_deg=None):
    return measure_rnfl(scan, surfaces, measure_disc(scan, surfaces), fovea_angle_deg)


@pytest.fixture
def volume(phantom):
    def scanned(pattern, eye="od", height_um=4000):
        scan, surfaces = phantom.scanned(pattern, eye=eye, size_um=(height_um, 4400))
        offsets = phantom.offsets_um(scan)
        # Thinner with distance, so that only the right circle about the right centre gives the expected means.
        thickness_um = layer_um(np.arctan2(-offsets[..., 1], -offsets[..., 0])) * 1750 / np.hypot(*offsets.T).T
        return scan, surfaces.with_rows(rnfl=np.where(surfaces.disc, np.nan, surfaces.ilm + thickness_um / 4))

    return scanned


@pytest.mark.parametrize(("eye", "turn_deg"), [("od", None), ("os", None), ("os", -9)])
def test_a_circle_scan(eye, turn_deg):
    rnfl = measured(*circle(eye), turn_deg)
    assert rnfl.measures.values == pytest.approx(expected(turn_deg or 0), abs=0.2)
    assert rnfl.diameter_um == pytest.approx(720 * 18 / np.pi)


@pytest.mark.parametrize("eye", ["od", "os"])
def test_the_circle_about_the_bmo_in_a_volume(volume, pattern, eye):
    assert measured(*volume(pattern, eye)).measures.values == pytest.approx(expected(), abs=0.3)


def test_an_untraced_stretch_is_withheld_and_not_bridged():
    scan, surfaces = circle()
    surfaces.rows["rnfl"][0, 100:130] = surfaces.rows["rnfl"][0, 360:366] = np.nan
    rnfl = measured(scan, surfaces)
    assert rnfl.measures.withheld == dict.fromkeys(["rnfl_um", "rnfl_temporal_superior_um"], measure.UNTRACED)
    assert np.isnan(rnfl.thickness_um).sum() == 36


def test_a_raster_gives_the_sectors_that_it_reaches(volume):
    measures = measured(*volume("raster", height_um=2620)).measures
    assert [key for key, value in measures.values.items() if value] == ["rnfl_temporal_um"]
    assert set(measures.withheld.values()) == {measure.TOO_SMALL}


def test_one_blank_bscan_only_makes_a_raster_coarser(volume):
    scan, surfaces = volume("raster")
    for rows in surfaces.rows.values():
        rows[5] = np.nan
    assert measured(scan, surfaces).measures.values == pytest.approx(expected(), abs=0.3)


@pytest.mark.parametrize("bscans", [[0], [7], [23], [11, 12]])
def test_a_radial_bscan_that_is_left_out_is_taken_from_its_neighbours(volume, bscans):
    scan, surfaces = volume("radial")
    for rows in surfaces.rows.values():
        rows[bscans] = np.nan
    assert measured(scan, surfaces).measures.values == pytest.approx(expected(), abs=0.5)


def test_three_neighbouring_radial_bscans_are_not_bridged(volume):
    scan, surfaces = volume("radial")
    for rows in surfaces.rows.values():
        rows[5:8] = np.nan
    assert measured(scan, surfaces).measures.withheld["rnfl_um"] == measure.UNTRACED


def test_a_circle_needs_only_the_depth_of_a_row_for_its_global_mean():
    measures = measured(*circle(spacing=Spacing(depth_um=4.0), bscan_order=None)).measures
    assert measures.values["rnfl_um"] == pytest.approx(100)
    assert list(measures.withheld.values()) == [reasons.NO_START] * 6
    assert "--depth-um" in measured(*circle(spacing=Spacing())).measures.withheld["rnfl_um"]


def test_a_model_with_no_rnfl_says_so(phantom):
    assert set(measured(*phantom.scanned()).measures.withheld.values()) == {measure.NO_MODEL}
