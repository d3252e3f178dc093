from dataclasses import replace

import numpy as np
import pytest

from onh.measures.disc import measure_disc, reasons
from onh.measures.record import DISC_MEASURES, SECTORS, keys_of
from onh_core.records.scan import Spacing

KEYS = keys_of(DISC_MEASURES)
SECTOR_KEYS = [sector.mrw_key for sector in SECTORS]
RING_KEYS = [
    "bmo_tilt_deg",
    "bmo_ovality",
    "bmo_mra_mm2",
    "bmo_area_mm2",
    "bmo_mrw_um",
    "rim_area_mm2",
    "cup_disc_area_ratio",
    "cup_disc_vertical_ratio",
]


def assert_nothing(disc, reason, mask):
    assert disc.measures.withheld == dict.fromkeys(KEYS, reason)
    assert (disc.bmo, disc.rim, disc.cup, disc.sectors) == (None,) * 4
    assert (disc.mask == mask).all()


def test_no_retina(phantom):
    scan, surfaces = phantom.scanned()
    surfaces.ilm[:] = np.nan
    assert_nothing(measure_disc(scan, surfaces), reasons.NO_RETINA, False)


def test_a_model_without_bruchs_membrane(phantom):
    scan, surfaces = phantom.scanned()
    surfaces.bm[:], surfaces.disc[:] = np.nan, False
    assert_nothing(measure_disc(scan, surfaces), reasons.NO_MEMBRANE, False)


@pytest.mark.parametrize(("kind", "bscans"), [("line", 5), ("circle", 3), ("raster", 1)])
def test_bscans_that_are_no_volume_keep_their_own_openings(phantom, kind, bscans):
    scan, surfaces = phantom.scanned()
    surfaces = surfaces.map(lambda values: values[40 : 40 + bscans])
    scan = replace(scan, pixels=scan.pixels[:bscans], pattern=kind, positions_um=None)
    assert_nothing(measure_disc(scan, surfaces), reasons.NOT_A_VOLUME, surfaces.disc)


@pytest.mark.parametrize(("kind", "bscans"), [("radial", 4), ("raster", 7), ("raster", 12)])
def test_too_few_bscans(phantom, kind, bscans):
    disc = measure_disc(*phantom.scanned(kind, bscans))
    assert disc.measures.withheld == dict.fromkeys(KEYS, reasons.TOO_FEW_BSCANS)
    assert disc.mask.any()


def test_radial_bscans_without_positions_must_be_in_order(phantom):
    scan, surfaces = phantom.scanned("radial")
    shuffled = surfaces.map(lambda values: values[np.random.default_rng(0).permutation(24)])
    assert_nothing(measure_disc(replace(scan, positions_um=None), shuffled), reasons.OUT_OF_ORDER, shuffled.disc)


def test_radial_bscans_that_miss_the_centre(phantom):
    scan, surfaces = phantom.scanned("radial")
    scan.positions_um[3] += 150
    assert_nothing(measure_disc(scan, surfaces), reasons.NO_COMMON_CENTRE, surfaces.disc)


@pytest.mark.parametrize("spaced", [True, False])
@pytest.mark.parametrize("strays", [[], [5], [8, 9, 10, 11, 12], [0, 1], [2, 7, 11, 15, 19, 22]])
def test_a_macula_with_stray_openings_has_no_disc(phantom, pattern, strays, spaced):
    scan, surfaces = replace(phantom, centre_um=(4500, 0), tilt=(0.02, 0.01)).scanned(pattern)
    surfaces.disc[strays, 130:270] = True
    scan = scan if spaced else replace(scan, spacing=Spacing(), positions_um=None)
    assert_nothing(measure_disc(scan, surfaces), reasons.NO_DISC, False)


def test_openings_at_random_are_no_disc(phantom, pattern):
    scan, surfaces = replace(phantom, centre_um=(4500, 0), tilt=(0.02, 0.01)).scanned(pattern)
    ends = np.sort(np.random.default_rng(0).integers(5, 395, (2, len(surfaces.ilm), 1)), axis=0)
    surfaces.disc[:] = (np.arange(400) > ends[0]) & (np.arange(400) < ends[1])
    disc = measure_disc(scan, surfaces)
    assert set(disc.measures.withheld) == set(KEYS)


def test_an_unknown_spacing_still_gives_the_fitted_mask(phantom, pattern):
    scan, surfaces = phantom.scanned(pattern)
    truth = surfaces.disc.copy()
    surfaces.disc[len(truth) // 2] = False
    disc = measure_disc(replace(scan, spacing=Spacing(), positions_um=None), surfaces)
    (reason,) = set(disc.measures.withheld.values())
    assert set(disc.measures.withheld) == set(KEYS)
    assert ("--ascan-um" in reason, "--bscan-um" in reason) == (True, pattern == "raster")
    assert (disc.mask != truth).sum() < 0.01 * truth.sum()


def test_an_unknown_eye_has_no_sectors(phantom):
    disc = measure_disc(*phantom.scanned(eye=None))
    assert disc.measures.withheld == dict.fromkeys(SECTOR_KEYS, reasons.NO_EYE)
    assert disc.sectors is None


def test_radial_bscans_without_positions_have_no_directions(phantom):
    scan, surfaces = phantom.scanned("radial")
    disc = measure_disc(replace(scan, positions_um=None), surfaces)
    assert disc.measures.withheld == dict.fromkeys([*SECTOR_KEYS, "cup_disc_vertical_ratio"], reasons.NO_ANGLE)


def test_a_disc_cut_at_the_top_keeps_what_is_in_view(phantom):
    whole, disc = (measure_disc(*replace(phantom, centre_um=(130, y)).scanned()) for y in (-70, -470))
    superior = [key for key in SECTOR_KEYS if "superior" in key]
    assert disc.measures.withheld == dict.fromkeys([*RING_KEYS, *superior], reasons.CUT)
    for key in set(KEYS) - set(disc.measures.withheld):
        assert disc.measures.values[key] == pytest.approx(whole.measures.values[key], rel=0.015)


@pytest.mark.parametrize("centre_um", [(1700, 0), (2200, 0), (0, 1300), (1700, 1100)])
def test_half_a_disc_or_less_has_a_mask_but_no_measures(phantom, centre_um):
    scan, surfaces = replace(phantom, centre_um=centre_um, tilt=(0.02, 0.01)).scanned()
    assert_nothing(measure_disc(scan, surfaces), reasons.CUT, surfaces.disc)


def test_a_long_blink_withholds_what_it_hides(phantom):
    scan, surfaces = phantom.scanned()
    surfaces.ilm[40:52], surfaces.bm[40:52], surfaces.disc[40:52] = np.nan, np.nan, False
    disc = measure_disc(scan, surfaces)
    assert disc.outliers == tuple(range(40, 52))
    assert disc.measures.withheld["cup_area_mm2"] == disc.measures.withheld["bmo_mrw_temporal_um"] == reasons.ILM_GAP
    assert disc.measures.values["bmo_area_mm2"] == pytest.approx(np.pi * 0.76 * 0.88, rel=0.01)


def test_a_side_without_bruchs_membrane_has_no_outline(phantom):
    scan, surfaces = phantom.scanned()
    surfaces.bm[18:72, 220:] = np.nan
    withheld = measure_disc(scan, surfaces).measures.withheld
    assert withheld == dict.fromkeys([*RING_KEYS, "bmo_mrw_nasal_um"], reasons.OUTLINE_GAP)


@pytest.mark.parametrize("rows", [290, 315])
def test_a_cup_floor_below_the_frame_has_no_depth(phantom, pattern, rows):
    disc = measure_disc(*phantom.scanned(pattern, rows=rows))
    assert disc.measures.withheld == dict.fromkeys(["cup_depth_um", "cup_volume_mm3"], reasons.NO_FLOOR)
    assert disc.measures.values["cup_area_mm2"] == pytest.approx(np.pi * (0.6 / phantom.slope) ** 2, rel=0.01)
