from dataclasses import replace

import numpy as np
import pytest
from format_writers.arrays import write_zeiss
from format_writers.samples import marked_scan, simulated_scan

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.formats.zeiss_name import without_patient


def blank_cube(path, size):
    """Black but for its first byte, which takes no room on most disks."""
    with path.open("wb") as stream:
        stream.write(b"\xff")
        stream.truncate(size)
    return path


@pytest.mark.parametrize(("ascans", "bscans"), [(200, 200), (512, 128)])
def test_both_cubes(tmp_path, ascans, bscans):
    name = f"POST1_Cube {ascans}x{bscans}_2-3-2020_4-5-6_OD_sn1_cube_z.img"
    scan = read_scan(blank_cube(tmp_path / name, ascans * bscans * 1024))
    assert (scan.pixels.shape, scan.pixels[0, -1, -1]) == ((bscans, 1024, ascans), 255)
    assert (scan.eye, scan.spacing.source, scan.notes) == ("od", "nominal", ())
    assert (scan.spacing.bscan_um, scan.spacing.depth_um) == pytest.approx((6000 / bscans, 1.953), abs=0.001)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("renamed.img", 40_960_000, "has 40960000 bytes.*67108864"),
        ("P1_Cube 200x200_OD_cube_z.img", 40_959_999, "has 40959999 bytes; expected 40960000"),
        ("P1_Angiography 3x3 mm_OD_cube_z.img", 10 * 1024, "scan type is not supported"),
        ("P1_Angiography 3x3 mm_2-3-2020_4-5-6_OD_sn1_FlowCube_z.img", 245 * 245 * 1024, "scan type is not supported"),
        ("P1_HD 5 Line Raster_2-3-2020_4-5-6_OS_sn1_cube_z.img", 5 * 2**20, "not supported .HD 5 Line Raster"),
        ("P1_HD Cross_2-3-2020_4-5-6_OS_sn1_cube_raw.img", 10 * 2**20, "scan type is not supported"),
        ("P1_Anterior Segment Cube 512x128_2-3-2020_4-5-6_OS_sn1_cube_z.img", 2**26, "scan type is not supported"),
        ("P1_Cube 512x128_OD_hidef.img", 2**21, "two crossing B-scans"),
    ],
)
def test_files_that_are_no_whole_cube(tmp_path, name, size, message):
    with pytest.raises(InputError, match=message):
        read_scan(blank_cube(tmp_path / name, size))


def test_an_id_that_looks_like_an_eye_or_a_shape(tmp_path):
    assert read_scan(write_zeiss(tmp_path, marked_scan(eye="od"), "OS")).eye == "od"
    assert read_scan(write_zeiss(tmp_path, marked_scan(), "5x7")).pixels.shape == (5, 7, 11)


def test_depth_is_checked_against_the_image(tmp_path):
    original = simulated_scan()
    scan = read_scan(write_zeiss(tmp_path, replace(original, pixels=original.pixels[:, ::-1])))
    np.testing.assert_array_equal(scan.pixels, original.pixels)


@pytest.mark.parametrize(
    ("kind", "side", "width_um"), [("Angiography 3x3", 245, 3000), ("ONH Angiography 4.5x4.5", 350, 4500)]
)
def test_angiography_cubes(tmp_path, kind, side, width_um):
    scan = read_scan(blank_cube(tmp_path / f"P1_{kind} mm_2-3-2020_4-5-6_OS_sn1_cube_z.img", side * side * 1024))
    assert (scan.pixels.shape, scan.eye, scan.bscan_order) == ((side, 1024, side), "os", "superior-first")
    assert (scan.spacing.bscan_um, scan.spacing.ascan_um) == pytest.approx([width_um / side] * 2, rel=1e-5)


@pytest.mark.parametrize(
    "stem",
    [
        "Q77Z_Optic Disc Cube 200x200_2-3-2020_4-5-6_OD_sn1234_cube_z",
        "clinic_Q77Z_OS_Macular Cube 512x128_12-31-2020_14-5-6_OD_sn1_cube_raw",
        "Q77Z_Optic_Disc_Cube_200x200_2-3-2020_4-5-6_OD_sn1234_cube_z",
        "Q77Z_Optic Disc Cube 200x200_2020-02-03_OD",
        "Q77Z_Optic Disc Cube 200x200_OD_cube_z (copy)",
        "Q77Z_Something New_2-3-2020_4-5-6_OD_sn1234_cube_z",
        "Q77Z_HD Cross_2-3-2020_4-5-6_OD_sn1234_hidef",
        "Q77Z_Optic Disc Cube 200x200_03.02.2020_04.05.06_OD_sn1234_cube_z",
        "Q77Z_19500101_Male_Optic Disc Cube 200x200_20200203040506_OD",
        "Q77Z_Optic Disc Cube 200x200_OD_sn1234",
    ],
)
def test_names_lose_the_id_and_date_and_stay_apart(stem):
    name = without_patient(stem)
    assert "Q77Z" not in name and "2020" not in name and "_OD_" in name
    assert name != without_patient(stem.replace("Q77Z", "Q78Z"))
    assert without_patient(name) == name


@pytest.mark.parametrize("stem", ["p01_OD", "p01_visit_2020-02-03_OD", "sim0001_od", "cube_z"])
def test_other_names_stay(stem):
    assert without_patient(stem) == stem


@pytest.mark.parametrize("separator", ["_", "-", " "])
def test_eye_in_a_name_with_other_separators(tmp_path, separator):
    name = separator.join(["Q77Z", "Optic Disc Cube 11x5", "OS", "cube_z.img"])
    scan = read_scan(write_zeiss(tmp_path, marked_scan()).rename(tmp_path / name))
    assert scan.eye == "os" and "Q77Z" not in scan.name


def test_real_cube_is_a_left_eye(shared_data):
    assert read_scan(next((shared_data / "cirrus_cube").iterdir())).eye == "os"


@pytest.mark.parametrize("depth", [256, 512, 700, 1000, 1023])
def test_cube_cut_short_at_a_whole_depth_is_refused(tmp_path, depth):
    original = simulated_scan()
    path = write_zeiss(tmp_path, replace(original, pixels=original.pixels.repeat(8, axis=1)))
    path.write_bytes(path.read_bytes()[: 32 * 72 * depth])
    with pytest.raises(InputError, match=r"expected 2359296 bytes.*cut short"):
        read_scan(path)
