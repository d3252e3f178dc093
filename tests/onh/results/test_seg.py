"""tests/hosts reads the SEG with highdicom and checks it with dciodvfy."""

import csv
import logging
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from format_writers.dicom import dataset_of, save, write_dicom, write_dicom_frames
from format_writers.samples import PATIENT, tilted_sheet

from onh import InputError, read
from onh.analysis import Analysis
from onh.cli import main
from onh.measures.record import Measures
from onh.results.seg import write_seg
from onh_core.formats import dicom
from onh_core.records.surfaces import Surfaces

SHEET = tilted_sheet((9, 63, 41))
GEOMETRY_GROUPS = ["PixelMeasuresSequence", "PlanePositionSequence", "PlaneOrientationSequence"]


def seg_of(source, folder, **options):
    """With the tissue taken from the pixels themselves, so that each frame's mask tells its source."""
    scan = read(source, **options)
    ilm = (scan.pixels > 5).argmax(axis=1).astype(np.float32)
    write_seg(
        folder / "seg.dcm",
        Analysis(scan, Surfaces({"ilm": ilm, "bm": ilm}, ilm, ilm, ilm), None, None, Measures()),
        source,
    )
    return pydicom.dcmread(folder / "seg.dcm")


@pytest.mark.parametrize("layout", ["shuffled", "upside_down", "a_file_each"])
def test_each_frame_lies_on_the_frame_that_it_refers_to(layout, tmp_path):
    order = [3, 0, 8, 1, 7, 2, 6, 4, 5]
    if layout == "shuffled":
        source = write_dicom(tmp_path / "scan.dcm", replace(SHEET, pixels=SHEET.pixels[order]), places=order)
    elif layout == "upside_down":
        source = write_dicom(tmp_path / "scan.dcm", replace(SHEET, pixels=SHEET.pixels[:, ::-1]))
    else:
        source = write_dicom_frames(tmp_path / "scan", SHEET)
    files = {
        file.SOPInstanceUID: file for file in map(pydicom.dcmread, source.iterdir() if source.is_dir() else [source])
    }
    seg = seg_of(source, tmp_path)
    assert len(seg.PerFrameFunctionalGroupsSequence) == 9
    for groups, mask in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        named = groups.DerivationImageSequence[0].SourceImageSequence[0]
        frame = files[named.ReferencedSOPInstanceUID].pixel_array.reshape(-1, 63, 41)[named.ReferencedFrameNumber - 1]
        assert np.array_equal(mask, frame > 5)


def test_a_faulty_patient_field_reaches_the_seg_and_no_log(tmp_path, caplog, recwarn):
    dataset = dataset_of(SHEET)
    dataset.SpecificCharacterSet = "ISO_IR 100"
    with pydicom.config.disable_value_validation():
        dataset.PatientID = "Secret" * 20
        source = save(tmp_path / "scan.dcm", dataset)
    caplog.set_level(logging.INFO)
    assert seg_of(source, tmp_path).PatientName == PATIENT
    assert "Secret" not in caplog.text + "".join(str(warning.message) for warning in recwarn)


def write_source(path, scan=SHEET, **fields):
    dataset = dataset_of(scan)
    for keyword, value in fields.items():
        setattr(dataset, keyword, value)
    return save(path, dataset)


def list_geometry_groups(seg):
    groups = (seg.SharedFunctionalGroupsSequence[0], *seg.PerFrameFunctionalGroupsSequence)
    return [keyword for keyword in GEOMETRY_GROUPS if any(keyword in group for group in groups)]


@pytest.mark.parametrize(
    ("source_eye", "option", "expected"), [("od", None, "R"), ("os", None, "L"), (None, "os", "L"), (None, None, "")]
)
def test_laterality_is_that_of_the_analysed_eye(source_eye, option, expected, tmp_path):
    seg = seg_of(write_source(tmp_path / "scan.dcm", replace(SHEET, eye=source_eye)), tmp_path, eye=option)
    assert (seg.BodyPartExamined, seg.ImageLaterality) == ("EYE", expected)
    modifiers = seg.SegmentSequence[0].AnatomicRegionSequence[0].get("AnatomicRegionModifierSequence", ())
    assert "".join(code.CodeMeaning[0] for code in modifiers) == expected


@pytest.mark.parametrize(
    ("written_as", "pattern", "frame_of_reference", "has_geometry"),
    [
        ("raster", None, "1.2.4", True),
        ("radial", None, "1.2.4", True),
        ("raster", None, "", False),
        ("raster", "radial", "1.2.4", False),
        ("raster", "circle", "1.2.4", False),
    ],
)
def test_geometry_needs_a_frame_of_reference_and_planes_that_fit_the_pattern(
    written_as, pattern, frame_of_reference, has_geometry, tmp_path
):
    scan = replace(SHEET, pattern=written_as, pixels=SHEET.pixels[: 1 if pattern == "circle" else None])
    source = write_source(tmp_path / "scan.dcm", scan, FrameOfReferenceUID=frame_of_reference)
    seg = seg_of(source, tmp_path, pattern=pattern)
    assert list_geometry_groups(seg) == GEOMETRY_GROUPS * has_geometry
    assert ("FrameOfReferenceUID" in seg) == has_geometry
    has_shared_orientation = "PlaneOrientationSequence" in seg.SharedFunctionalGroupsSequence[0]
    assert has_shared_orientation == (has_geometry and written_as == "raster")


def test_an_error_in_one_seg_fails_only_that_scan(tmp_path, monkeypatch):
    (scans := tmp_path / "scans").mkdir()
    write_source(scans / "a.dcm", SeriesInstanceUID="")
    for number, name in enumerate("bc"):
        scan = replace(SHEET, pixels=SHEET.pixels[number + 1 :])
        write_source(scans / f"{name}.dcm", scan, SeriesInstanceUID=f"1.2.3.{number}")
    original = dicom.source_frames

    def read_frames(paths, series):
        if paths[0].name == "b.dcm":
            raise PermissionError(13, "Permission denied")
        return original(paths, series)

    monkeypatch.setattr(dicom, "source_frames", read_frames)
    assert main(["analyze", str(scans), "--out", str(tmp_path / "out"), "--only", "ilm", "--seg"]) == 1
    with (tmp_path / "out/cohort.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["status"] for row in rows] == ["failed", "failed", "ok"]
    assert "has no SeriesInstanceUID" in rows[0]["reason"]
    assert [path.parent.name for path in tmp_path.glob("out/*/seg.dcm")] == ["c"]


def test_a_scan_that_is_not_dicom_is_refused(tmp_path):
    np.save(tmp_path / "scan.npy", SHEET.pixels)
    with pytest.raises(InputError, match="not DICOM"):
        seg_of(tmp_path / "scan.npy", tmp_path)


def test_onh_analyze_adds_a_seg_to_finished_dicom_scans_and_says_why_others_get_none(tmp_path, capsys):
    (scans := tmp_path / "scans").mkdir()
    write_dicom(scans / "a.dcm", SHEET)
    np.save(scans / "b.npy", SHEET.pixels)
    command = ["analyze", str(scans), "--out", str(tmp_path / "out"), "--only", "ilm"]
    assert main(command) == 0
    assert not list(tmp_path.glob("out/*/seg.dcm"))
    assert main([*command, "--seg"]) == 0
    assert [path.parent.name for path in tmp_path.glob("out/*/seg.dcm")] == ["a"]
    assert "b: No SEG, as the scan is not DICOM" in capsys.readouterr().err
