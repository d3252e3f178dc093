import subprocess
import sys
from dataclasses import astuple, replace

import numpy as np
import pytest
from format_writers import heidelberg, topcon
from format_writers.every_format import FORMATS, SINGLE_FILES, name_of
from format_writers.samples import marked_scan, simulated_scan

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.records.scan import ScanOptions, Spacing
from onh_core.study import find_scans


@pytest.mark.parametrize("make", [marked_scan, simulated_scan])
@pytest.mark.parametrize("form", FORMATS, ids=name_of)
def test_every_format_gives_the_same_scan(tmp_path, form, make):
    original = make()
    (entry,) = find_scans(form.save(tmp_path, original))
    scan = entry.read()
    np.testing.assert_array_equal(scan.pixels, original.pixels)
    assert scan.pixels.dtype == np.uint8
    assert scan.pixels.flags.c_contiguous
    assert scan.pixels.flags.writeable
    assert scan.pattern == "raster"
    assert scan.eye == (original.eye if form.has_eye else None)
    if form.has_spacing:
        assert astuple(scan.spacing)[:3] == pytest.approx(astuple(original.spacing)[:3], rel=1e-5)
    else:
        assert scan.spacing.source in ("unknown", "nominal")


@pytest.mark.parametrize("bscans", [1, 7, 25])
@pytest.mark.parametrize("level", [None, 0, 90])
@pytest.mark.parametrize("form", [one for one in FORMATS if one.name in ("eye.nii", "eye.tif", "bscans")], ids=name_of)
def test_small_noisy_or_blank_volumes_read_as_stored(tmp_path, form, level, bscans):
    original = marked_scan((bscans, 61, 97))
    if level is not None:
        original.pixels[:] = level
    scan = read_scan(form.save(tmp_path, original))
    np.testing.assert_array_equal(scan.pixels, original.pixels)
    assert scan.pattern == ("line" if bscans == 1 else "raster")


@pytest.mark.parametrize("degrees", [15, 20, 30])
@pytest.mark.parametrize("write", [heidelberg.write_vol, heidelberg.write_xml, heidelberg.write_e2e])
def test_scan_angle_changes_the_spacing_and_so_keeps_sizes(tmp_path, write, degrees):
    width_um = 289.6 * degrees
    scan = marked_scan((12, 8, 120), Spacing(width_um / 12, 3.87, width_um / 120))
    x_um = (np.arange(120) - 59.5) * scan.spacing.ascan_um
    scan.pixels[:] = 200 * (np.abs(x_um) < 869)
    read = read_scan(write(tmp_path / "eye.xml", scan))
    assert np.count_nonzero(read.pixels[0, 0]) * read.spacing.ascan_um == pytest.approx(1738, rel=0.001)


@pytest.mark.parametrize("form", [one for one in SINGLE_FILES if one.name != "zeiss"], ids=name_of)
def test_upper_case_suffixes(tmp_path, form):
    path = form.save(tmp_path, marked_scan())
    scan = read_scan(path.rename(path.with_name(path.name.upper())))
    np.testing.assert_array_equal(scan.pixels, marked_scan().pixels)
    assert scan.name == form.name.split(".")[0].upper()


@pytest.mark.parametrize("name", ["eye.fds", "eye.vol", "eye"])
def test_content_outranks_the_suffix(tmp_path, name):
    scan = read_scan(topcon.write_fda(tmp_path / name, marked_scan()))
    np.testing.assert_array_equal(scan.pixels, marked_scan().pixels)


def test_options_override_the_file(tmp_path):
    path = heidelberg.write_vol(tmp_path / "eye.vol", marked_scan())
    scan = read_scan(path, ScanOptions(eye="od", ascan_um=20))
    assert (scan.eye, scan.spacing) == ("od", Spacing(30, 4, 20, ("file", "file", "user")))
    assert "The file says OS" in scan.notes[0]


@pytest.mark.parametrize("step_um", [0, -3, 0.00387, 3870, float("nan")])
def test_impossible_spacing_options_are_refused(tmp_path, step_um):
    with pytest.raises(InputError, match="--depth-um"):
        read_scan(heidelberg.write_vol(tmp_path / "eye.vol", marked_scan()), ScanOptions(depth_um=step_um))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("eye.vol", None, "no such file"),
        ("eye.nii.gz", b"", "is empty"),
        ("eye.docx", b"text", "not a format"),
        ("eye.e2e", b"text", "do not start as a .e2e"),
        ("eye.png", b"text", "cannot be read as a .png"),
        ("eye.xml", b"<a/>", "no OCT image"),
    ],
)
def test_unusable_files_are_named_with_the_cause(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize("write", [heidelberg.write_xml, heidelberg.write_e2e])
def test_series_carry_nothing_over_and_keep_the_order_of_acquisition(tmp_path, write):
    right = marked_scan((5, 7, 11), Spacing(30, 4, 12), "od")
    left = marked_scan((4, 8, 9), Spacing(60, 3, 6), "os")
    unknown = replace(marked_scan((3, 9, 10), Spacing(120, 2, 24)), eye=None)
    path = write(tmp_path / "visit.xml", left, unknown, right, hours=[10, 11, 9])
    entries = find_scans(path)
    assert [entry.name for entry in entries] == ["visit_series1", "visit_series2", "visit_series3"]
    for entry, original in zip(entries, [right, left, unknown], strict=True):
        scan = entry.read()
        np.testing.assert_array_equal(scan.pixels, original.pixels)
        assert scan.eye == original.eye
        assert astuple(scan.spacing)[:3] == pytest.approx(astuple(original.spacing)[:3], rel=1e-5)
    with pytest.raises(InputError, match=r"1: OD, 5 B-scans; 2: OS, 4 B-scans; 3: eye unknown.*--series"):
        read_scan(path)
    with pytest.raises(InputError, match="no series 4"):
        read_scan(path, ScanOptions(series="4"))


def test_reading_loads_no_heavy_library():
    code = "import sys, onh_core.study; print({'torch', 'monai', 'itk', 'tifffile'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
