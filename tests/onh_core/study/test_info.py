from format_writers.arrays import write_npy
from format_writers.dicom import write_dicom
from format_writers.heidelberg import write_e2e
from format_writers.samples import marked_scan

from onh_core.study.info import describe


def test_a_scan_is_described_with_no_patient_field(tmp_path):
    assert describe(write_dicom(tmp_path / "eye.dcm", marked_scan())).splitlines() == [
        "eye",
        "  shape    5 x 7 x 11 (bscan, depth, ascan)",
        "  spacing  bscan 30 um, depth 4 um, ascan 12 um (from the file)",
        "  eye      OS (left)",
        "  pattern  raster",
        "  order    superior-first (from the file)",
    ]


def test_each_series_is_described(tmp_path):
    text = describe(write_e2e(tmp_path / "visit.e2e", marked_scan(), marked_scan(eye="od", pattern="radial")))
    first, second = text.split("\n\n")
    assert all(part in first for part in ("visit_series1", "OS", "raster", "nominal"))
    assert all(part in second for part in ("visit_series2", "OD", "radial"))


def test_what_is_unknown_is_said_and_a_study_is_summed_up(tmp_path):
    assert "spacing  unknown" in describe(write_npy(tmp_path / "a.npy", marked_scan()))
    write_npy(tmp_path / "b.npy", marked_scan())
    assert "2 scans of 2 subjects" in describe(tmp_path)
