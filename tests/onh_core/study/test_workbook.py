from datetime import datetime

import pytest
from format_writers.arrays import write_npy
from format_writers.samples import marked_scan
from openpyxl import Workbook

from onh_core.errors import InputError
from onh_core.study import find_scans, read_study

HEADER = ["File", "Patient ID", "Eye", "Axial length (mm)", "Date", "Phone"]


@pytest.fixture
def workbook(tmp_path):
    """A title above the header, a merged and zero-padded id, and notes on an earlier sheet."""
    for name in "ab":
        write_npy(tmp_path / f"{name}.npy", marked_scan())
    workbook = Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Scans")
    first_row = ["a.npy", 7, "OD", 24.125, datetime(2024, 3, 4), "+31201234"]
    for row in (["Glaucoma study"], [], HEADER, first_row, ["b.npy", None, "L", 25]):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    sheet.merge_cells("B4:B5")
    workbook.save(tmp_path / "manifest.xlsx")
    return workbook


@pytest.mark.parametrize("argument", [".", "manifest.xlsx", "a.npy"])
def test_workbook_gives_the_same_entries_as_its_csv_export(workbook, tmp_path, argument):
    entries = find_scans(tmp_path / argument)
    assert (entries[0].subject, entries[0].subject_source, entries[0].axial_length_mm) == ("007", "manifest", 24.125)
    (tmp_path / "manifest.xlsx").unlink()
    rows = "a.npy,007,OD,24.125,2024-03-04,+31201234\nb.npy,007,L,25,,\n"
    (tmp_path / "manifest.csv").write_text(f"{','.join(HEADER)}\n{rows}")
    assert entries == find_scans(tmp_path / argument.replace("xlsx", "csv"))


def test_csv_beside_a_workbook_is_read_with_a_remark(workbook, tmp_path):
    (tmp_path / "manifest.csv").write_text("file,subject\na.npy,Zoe\n")
    study = read_study(tmp_path)
    assert study.entries[0].subject == find_scans(tmp_path / "a.npy")[0].subject == "Zoe"
    assert "manifest.xlsx: left out, as the manifest.csv beside it is read in its place" in study.remarks


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda workbook: workbook["Scans"].cell(5, 3, "both"), "line 5: eye is 'both'"),
        (lambda workbook: workbook["Scans"].cell(4, 4, "=20+4"), "formula in D4 .* no saved value"),
        (lambda workbook: workbook.copy_worksheet(workbook["Scans"]), "sheets Scans, Scans Copy each have"),
        (lambda workbook: workbook["Scans"].cell(3, 1, "Scan"), "expected the columns file"),
    ],
)
def test_invalid_workbook_is_refused(workbook, tmp_path, edit, message):
    edit(workbook)
    workbook.save(tmp_path / "manifest.xlsx")
    with pytest.raises(InputError, match=message):
        find_scans(tmp_path)


def test_damaged_workbook_is_refused(workbook, tmp_path):
    (tmp_path / "manifest.xlsx").write_bytes(b"PK")
    with pytest.raises(InputError, match="cannot be read as an Excel workbook"):
        find_scans(tmp_path)
