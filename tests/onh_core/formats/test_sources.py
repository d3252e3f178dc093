from dataclasses import replace
from pathlib import Path

import nrrd
import pytest
from format_writers import arrays, dicom, heidelberg, topcon
from format_writers.samples import marked_scan

from onh_core.formats import list_sources, read_scan
from onh_core.formats.zeiss_name import mask_path

SCAN = marked_scan()


def write_dicom(path, scan, patient):
    dataset = dicom.dataset_of(scan)
    dataset.PatientID = patient
    return dicom.save(path, dataset)


WRITERS = {
    "eye.vol": heidelberg.write_vol,
    "eye.xml": heidelberg.write_xml,
    "eye.e2e": heidelberg.write_e2e,
    "eye.fda": topcon.write_fda,
    "eye.dcm": write_dicom,
    "zeiss": arrays.write_zeiss,
}


@pytest.mark.parametrize("name", WRITERS)
def test_patient_id_is_whole_and_absent_from_records(tmp_path, name):
    path = WRITERS[name](tmp_path / name, SCAN, patient="MRN_7712345")
    (source,) = list_sources(path)
    assert source.patient_id == "MRN_7712345"
    assert "7712345" not in repr([replace(source, files=()), replace(read_scan(path), path=None), mask_path(path)])


@pytest.mark.parametrize("placeholder", ["", "0000", "unknown", "Anonymized", "ANON", "XXXX", "PatientID"])
@pytest.mark.parametrize("name", WRITERS)
def test_placeholder_is_no_patient_id(tmp_path, name, placeholder):
    assert list_sources(WRITERS[name](tmp_path / name, SCAN, patient=placeholder))[0].patient_id is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MRN_88_Optic_Disc_Cube_200x200_2-3-2020_4-5-6_OD_sn1_cube_z.nii.gz", "MRN_88"),
        ("A-17-Optic Disc Cube 200x200-OS-cube_z.img", "A-17"),
        ("A_17_Something New_2-3-2020_4-5-6_OD_sn1234_cube_z.img", "A_17"),
        ("glaucoma_p01_od_cube_z.nii", None),
        ("p01_od.nii", None),
    ],
)
def test_patient_id_from_zeiss_name(tmp_path, name, expected):
    (tmp_path / name).write_bytes(b"1")
    assert list_sources(tmp_path / name)[0].patient_id == expected


def test_mask_path_hides_id_in_directories():
    masked = mask_path(Path("study/Q77 visit 1/Q77_Optic Disc Cube 200x200_2-3-2020_4-5-6_OD_sn1_cube_z.nii.gz"))
    assert "Q77" not in str(masked) and "2020" not in str(masked)
    assert masked.parts[0] == "study" and masked.name.endswith(".nii.gz")
    assert mask_path(Path("study/p1/eye.vol")) == Path("study/p1/eye.vol")


def test_detached_headers_list_only_their_own_data_without_listing_the_directory(tmp_path, monkeypatch):
    for name in "ab":
        nrrd.write(str(tmp_path / f"{name}.nhdr"), SCAN.pixels.T, {"encoding": "raw"})
    (tmp_path / "c.mhd").write_text("NDims = 3\nElementDataFile = other name.raw\n")
    (tmp_path / "other name.raw").write_bytes(b"1")
    (tmp_path / "a_positions.csv").write_text("")
    export = heidelberg.write_xml(tmp_path / "d.xml", SCAN)
    monkeypatch.setattr(Path, "iterdir", lambda path: pytest.fail(f"{path} was listed"))
    names = [[file.name for file in list_sources(tmp_path / name)[0].files] for name in ("a.nhdr", "b.nhdr", "c.mhd")]
    assert names == [["a.nhdr", "a.raw", "a_positions.csv"], ["b.nhdr", "b.raw"], ["c.mhd", "other name.raw"]]
    assert len(list_sources(export)[0].files) == 1 + len(SCAN.pixels)


def test_each_dicom_series_lists_its_own_frames(tmp_path):
    dicom.write_dicom_frames(tmp_path, SCAN, series=1)
    dicom.write_dicom_frames(tmp_path, marked_scan((3, 7, 11)), series=2)
    assert [len(source.files) for source in list_sources(tmp_path)] == [5, 3]
