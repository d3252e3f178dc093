from dataclasses import replace

import numpy as np
import pytest
from format_writers import dicom, heidelberg
from format_writers.samples import glaucoma_protocol, marked_scan, raster_ends_um

from onh_core.formats import read_scan
from onh_core.formats.dicom import source_frames
from onh_core.records.fundus import circle_diameter_um, fundus_positions_um, is_evenly_spaced
from onh_core.records.scan import ScanOptions, Spacing
from onh_core.study import find_scans

WRITERS = {
    "eye.vol": heidelberg.write_vol,
    "eye.xml": heidelberg.write_xml,
    "eye.e2e": heidelberg.write_e2e,
    "eye.dcm": dicom.write_spectralis,
}


def read_all(path, **options):
    return [entry.read() for entry in find_scans(path, ScanOptions(**options))]


@pytest.mark.parametrize(("eye", "temporal"), [("od", -1), ("os", 1)])
@pytest.mark.parametrize("name", WRITERS)
def test_a_star_with_circles_is_split(tmp_path, name, eye, temporal):
    originals = glaucoma_protocol(eye)
    star, *circles = scans = read_all(WRITERS[name](tmp_path / name, originals))
    for scan, original in zip(scans, originals, strict=True):
        np.testing.assert_array_equal(scan.pixels, original.pixels)
        assert (scan.pattern, scan.eye, scan.spacing.source, scan.fovea_angle_deg) == (
            original.pattern,
            eye,
            "file",
            None,
        )
    assert star.spacing.ascan_um == pytest.approx(40, rel=1e-4)
    for circle, across_um in zip(circles, (3500, 4100, 4700), strict=True):
        assert circle_diameter_um(circle) == pytest.approx(across_um, rel=1e-4)
        xy_um = fundus_positions_um(circle)[0] - star.positions_um.mean(axis=(0, 1))
        assert xy_um[0] == pytest.approx((temporal * across_um / 2, 0), abs=1)
        assert xy_um[27, 1] == pytest.approx(-across_um / 2, rel=0.01)


@pytest.mark.parametrize(("eye", "first_deg", "fovea_deg"), [("od", -97, -7), ("os", -83, -7), ("od", 4, 4)])
@pytest.mark.parametrize("name", WRITERS)
def test_the_protocol_gives_the_foveas_angle(tmp_path, name, eye, first_deg, fovea_deg):
    path = WRITERS[name](tmp_path / name, glaucoma_protocol(eye, first_deg))
    assert [scan.fovea_angle_deg for scan in read_all(path)] == pytest.approx([fovea_deg] * 4, abs=0.02)
    overridden = read_all(path, fovea_angle_deg=-12)[0]
    assert (overridden.fovea_angle_deg, len(overridden.conflicts)) == (-12, 1)


@pytest.mark.parametrize(("first_deg", "fovea_deg"), [(-97, -7), (-90, None), (7, None)])
def test_a_star_alone_gives_it_only_if_it_is_laid_as_the_protocols(tmp_path, first_deg, fovea_deg):
    path = heidelberg.write_vol(tmp_path / "eye.vol", glaucoma_protocol("od", first_deg)[0])
    assert read_scan(path).fovea_angle_deg == fovea_deg


def test_the_protocols_circles_give_an_e2e_its_scale(tmp_path):
    """In a long eye the device covers the same millimetres with fewer degrees."""
    star, inner, *_ = read_all(heidelberg.write_e2e(tmp_path / "eye.e2e", glaucoma_protocol(scale=0.9)))
    assert (star.spacing.ascan_um, circle_diameter_um(inner)) == pytest.approx((40, 3500), rel=1e-4)


def test_a_dicom_circle_runs_as_its_coordinates_do(tmp_path):
    circle = replace(glaucoma_protocol("od")[1], clockwise=False)
    xy_um = fundus_positions_um(read_scan(dicom.write_spectralis(tmp_path / "eye.dcm", [circle])))[0]
    assert xy_um[27, 1] - xy_um[0, 1] == pytest.approx(1750, rel=0.01)


def test_each_part_of_a_dicom_knows_its_frames(tmp_path):
    path = dicom.write_spectralis(tmp_path / "eye.dcm", glaucoma_protocol())
    assert [[number for _, number in source_frames([path], part)] for part in (0, 2)] == [list(range(1, 25)), [26]]


def test_an_option_for_stars_leaves_circles_alone(tmp_path):
    scans = read_all(heidelberg.write_vol(tmp_path / "eye.vol", glaucoma_protocol()), pattern="radial")
    assert [(scan.pattern, scan.conflicts) for scan in scans] == [("radial", ())] + [("circle", ())] * 3


@pytest.mark.parametrize("name", ["eye.vol", "eye.dcm"])
def test_a_raster_that_is_denser_in_the_middle_keeps_its_places(tmp_path, name):
    places = np.array([0, 2, 4, 5, 6, 7, 8, 10, 12])
    original = marked_scan((9, 7, 11))
    if name == "eye.vol":
        path = heidelberg.write_vol(tmp_path / name, original, raster_ends_um(marked_scan((13, 7, 11)))[places])
    else:
        path = dicom.write_dicom(tmp_path / name, original, places=places)
    scan = read_scan(path)
    y_um = fundus_positions_um(scan)[:, 0, 1]
    assert not is_evenly_spaced(scan)
    assert np.abs(y_um - y_um[0]) == pytest.approx(30 * places)


def test_bscans_that_differ_in_spacing_have_none(tmp_path):
    parts = [marked_scan((1, 7, 11), Spacing(None, 4, step_um), pattern="line") for step_um in (12, 20)]
    scan = read_scan(heidelberg.write_xml(tmp_path / "eye.xml", [parts[0], replace(parts[1], pattern="radial")]))
    assert (scan.spacing.ascan_um, scan.spacing.depth_um) == (None, 4)
