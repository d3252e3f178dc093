import pytest
from format_writers import arrays, heidelberg, topcon
from format_writers.samples import marked_scan

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.records.scan import ScanOptions
from onh_core.study import find_scans


@pytest.mark.parametrize(
    ("write", "options", "conflict"),
    [
        (heidelberg.write_vol, {"depth_um": 2}, "depth spacing is 4 um; taken as 2 um"),
        (heidelberg.write_vol, {"depth_um": 4.02, "eye": "os", "bscan_order": "inferior-first"}, None),
        (heidelberg.write_vol, {"eye": "od"}, "says OS"),
        (heidelberg.write_vol, {"pattern": "radial"}, "pattern is raster"),
        (heidelberg.write_vol, {"bscan_order": "superior-first"}, "positions say inferior-first"),
        (topcon.write_fda, {"bscan_order": "inferior-first"}, "is superior-first"),
        (topcon.write_fda, {"ascan_um": 13}, None),
        (topcon.write_fda, {"ascan_um": 6}, "ascan spacing is 12 um"),
        (arrays.write_npy, {"depth_um": 2, "pattern": "radial", "eye": "od"}, None),
    ],
)
def test_an_option_that_contradicts_the_file_is_a_conflict(tmp_path, write, options, conflict):
    scan = read_scan(write(tmp_path / "eye.npy", marked_scan()), ScanOptions(**options))
    assert [conflict in sentence for sentence in scan.conflicts] == [True] * bool(conflict)
    assert set(scan.conflicts) <= set(scan.notes)


def test_stored_positions_outrank_the_order_that_is_given(tmp_path):
    scan = read_scan(
        heidelberg.write_vol(tmp_path / "eye.vol", marked_scan()), ScanOptions(bscan_order="superior-first")
    )
    assert (scan.bscan_order, scan.bscan_order_source) == ("inferior-first", "file")


@pytest.mark.parametrize(
    ("pattern", "order", "known"),
    [
        ("raster", None, False),
        ("raster", "inferior-first", True),
        ("radial", "superior-first", False),
        ("circle", None, False),
        ("circle", "superior-first", True),
        ("circle", "inferior-first", False),
    ],
)
def test_what_the_order_settles_for_pictures(tmp_path, pattern, order, known):
    path = arrays.write_npy(tmp_path / "eye.npy", marked_scan((1 if pattern == "circle" else 5, 7, 11)))
    scan = read_scan(path, ScanOptions(pattern=pattern, bscan_order=order))
    assert (scan.knows_directions, scan.bscan_order_source) == (known, "user" if known else "unknown")


@pytest.mark.parametrize("options", [{"bscan_order": "top"}, {"eye": "right"}, {"fovea_angle_deg": 170}])
def test_misspelt_options_are_refused(tmp_path, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} is"):
        read_scan(arrays.write_npy(tmp_path / "eye.npy", marked_scan()), ScanOptions(**options))


def test_a_manifest_gives_each_scan_its_order_and_angle(tmp_path):
    for name in "ab":
        arrays.write_npy(tmp_path / f"{name}.npy", marked_scan())
    (tmp_path / "manifest.csv").write_text("file,bscan_order,fovea_angle_deg\na.npy,Inferior first,0\nb.npy,,\n")
    entries = find_scans(tmp_path, ScanOptions(bscan_order="superior-first", fovea_angle_deg=-7))
    scans = [entry.read() for entry in entries]
    assert [(scan.bscan_order, scan.fovea_angle_deg) for scan in scans] == [
        ("inferior-first", 0),
        ("superior-first", -7),
    ]
    (tmp_path / "manifest.csv").write_text("file,bscan_order\na.npy,up\n")
    with pytest.raises(InputError, match="superior-first, inferior-first or nothing"):
        find_scans(tmp_path)
