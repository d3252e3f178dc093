from dataclasses import replace

import numpy as np
import pytest

from onh.measures.disc import Sectors, measure_disc
from onh.measures.record import DISC_MEASURES, SECTORS, keys_of


@pytest.mark.parametrize("offset_um", [200, 50])
def test_a_tilted_cone_in_an_ellipse(phantom, pattern, offset_um):
    values = measure_disc(*phantom.scanned(pattern), cup_offset_um=offset_um).measures.values
    height_um = phantom.apex_um + offset_um
    radius_um = height_um / phantom.slope
    bmo_mm2, cup_mm2 = np.pi * np.prod(phantom.semi_axes_um) / 1e6, np.pi * radius_um**2 / 1e6
    expected = {
        "bmo_area_mm2": bmo_mm2,
        "rim_area_mm2": bmo_mm2 - cup_mm2,
        "cup_area_mm2": cup_mm2,
        "cup_volume_mm3": cup_mm2 * height_um / 3000,
        "cup_disc_area_ratio": cup_mm2 / bmo_mm2,
        "cup_disc_vertical_ratio": radius_um / phantom.semi_axes_um[1],
    }
    assert tuple(values) == keys_of(DISC_MEASURES)
    assert {key: values[key] for key in expected} == pytest.approx(expected, rel=0.008)
    # The apex falls between two B-scans.
    assert values["cup_depth_um"] == pytest.approx(phantom.apex_um, abs=15)


def test_rim_width_is_the_distance_to_the_nearest_surface(phantom, pattern):
    disc = measure_disc(*phantom.scanned(pattern))
    expected_um = phantom.rim_width_um(disc.bmo.outline.xy_um)
    assert np.ptp(expected_um) > 50
    assert disc.rim.width_um == pytest.approx(expected_um, abs=2)
    assert np.linalg.norm(disc.rim.ilm_um - disc.bmo.ring_um, axis=1) == pytest.approx(disc.rim.width_um)
    assert disc.measures.values["bmo_mrw_um"] == pytest.approx(expected_um.mean(), rel=0.003)


def test_the_plane_gives_signed_distances(phantom, pattern):
    plane = measure_disc(*phantom.scanned(pattern)).bmo.plane
    points_um = (*phantom.centre_um, 900) + np.array([[500, -300, 250], [-200, 100, -80]]) @ phantom.axes
    assert plane.depth_um(points_um) == pytest.approx([250, -80], abs=2)


def test_the_cup_outline_lies_on_the_cone(phantom):
    (outline_um,) = measure_disc(*replace(phantom, tilt=(0, 0)).scanned()).cup.outlines_um
    from_axis_um = np.linalg.norm(outline_um - phantom.centre_um - phantom.cup_at_um, axis=1)
    assert from_axis_um == pytest.approx(600 / phantom.slope, abs=5)


def test_a_flat_ilm_has_no_cup(phantom):
    disc = measure_disc(*replace(phantom, apex_um=-1000).scanned())
    values = disc.measures.values
    assert (values["cup_area_mm2"], values["cup_volume_mm3"], values["cup_disc_vertical_ratio"]) == (0, 0, 0)
    assert (values["cup_depth_um"], values["bmo_mrw_um"]) == pytest.approx((-320, 320), abs=2)
    assert disc.cup.outlines_um == ()


@pytest.mark.parametrize(
    ("cup_at_um", "thinnest"),
    [((-150, 0), "temporal"), ((150, 0), "nasal"), ((-60, -240), "temporal_superior"), ((60, 240), "nasal_inferior")],
)
def test_the_rim_is_thinnest_on_the_cups_side(phantom, cup_at_um, thinnest):
    values = measure_disc(*replace(phantom, cup_at_um=cup_at_um).scanned()).measures.values
    assert min(SECTORS, key=lambda sector: values[sector.mrw_key]).name == thinnest


def test_a_mirrored_eye_has_the_same_measures(phantom, pattern, assert_alike):
    right, left = (measure_disc(*phantom.scanned(pattern, eye=eye), fovea_angle_deg=-7) for eye in ("od", "os"))
    assert_alike(left, right, rel=0.002)


def test_the_order_and_direction_of_bscans_do_not_matter(phantom, pattern, assert_alike):
    scan, surfaces = phantom.scanned(pattern)
    order = np.random.default_rng(0).permutation(24) if pattern == "radial" else np.arange(97)[::-1]
    turned = replace(scan, positions_um=scan.positions_um[order, ::-1] + (5000, 4000))
    disc = measure_disc(turned, surfaces.map(lambda values: values[order, ::-1]))
    assert_alike(disc, measure_disc(scan, surfaces), rel=0.002)


@pytest.mark.parametrize(("eye", "temporal"), [("od", -1), ("os", 1)])
def test_sectors_turn_toward_an_inferior_fovea(eye, temporal):
    point_um = np.array([10 + temporal * np.cos(np.radians(50)), 20 + np.sin(np.radians(50))])
    image, fovea = (Sectors(np.array([10, 20]), eye, angle) for angle in (None, -8))
    assert (SECTORS[image(point_um)].name, image.follow) == ("temporal_inferior", "image")
    assert (SECTORS[fovea(point_um)].name, fovea.follow) == ("temporal", "fovea-BMO axis")


def test_tilt_and_ovality(phantom, pattern):
    values = measure_disc(*phantom.scanned(pattern)).measures.values
    assert values["bmo_tilt_deg"] == pytest.approx(np.degrees(np.arctan(np.hypot(*phantom.tilt))), abs=0.1)
    assert values["bmo_ovality"] == pytest.approx(880 / 760, abs=0.005)


def test_minimum_rim_area_is_the_smallest_frustum(phantom, pattern):
    """From a round BMO to a central cone that is still sloping above it."""
    cone = replace(phantom, semi_axes_um=(800, 800), cup_at_um=(0, 0), retina_um=600, slope=1.0)
    top_um = np.linspace(0, 1000, 2001)
    frustums_um2 = np.pi * (800 + top_um) * np.hypot(800 - top_um, cone.apex_um - top_um)
    area_mm2 = measure_disc(*cone.scanned(pattern)).measures.values["bmo_mra_mm2"]
    assert area_mm2 == pytest.approx(frustums_um2.min() / 1e6, rel=0.008)
