"""What the table and the results say of a scan's scale, order and name."""

import re
from dataclasses import replace

import pytest
from format_writers import arrays, dicom, heidelberg, topcon
from format_writers.samples import simulated_scan

from onh.cli import main

SCAN = replace(simulated_scan(), pixels=simulated_scan().pixels[:3])


def test_every_nominal_scale_is_corrected_and_the_table_has_the_factor(run, tmp_path):
    (study := tmp_path / "in").mkdir()
    cirrus = dicom.dataset_of(SCAN)
    cirrus.Manufacturer = "Carl Zeiss Meditec"
    dicom.save(study / "cirrus.dcm", cirrus)
    topcon.write_fda(study / "topcon.fda", SCAN)
    heidelberg.write_e2e(study / "e2e.e2e", SCAN)
    heidelberg.write_vol(study / "vol.vol", SCAN)
    rows = ["cirrus.dcm,27,,", "topcon.fda,27,,-5", "e2e.e2e,27,14,-9", "vol.vol,27,12,"]
    (study / "manifest.csv").write_text("\n".join(["file,axial_length_mm,depth_um,fovea_angle_deg", *rows]))
    lines = run(study)
    for name, factor in (("cirrus", 25.18 / 22.64), ("topcon", 25.18 / 22.64), ("e2e", 25.18 / 22.18)):
        assert float(lines[name]["axial_length_factor"]) == pytest.approx(factor, abs=1e-5)
        assert float(lines[name]["ascan_um"]) == pytest.approx(45 * factor)
    assert [lines["vol"][key] for key in ("axial_length_factor", "ascan_um_source", "depth_um_source")] == [
        "",
        "file",
        "user",
    ]
    assert [name for name, line in lines.items() if "conflicts with the file" in line["flags"]] == ["vol"]
    assert [lines[name]["bscan_order"] for name in ("topcon", "vol")] == ["superior-first", "inferior-first"]
    assert [lines[name]["fovea_angle_deg"] for name in ("topcon", "e2e", "vol")] == ["-5.0", "-9.0", ""]


def test_zeiss_id_date_and_absolute_path_reach_no_output(run, tmp_path, out, capsys):
    (study := tmp_path / "in").mkdir()
    path = arrays.write_zeiss(study / "MRN_7712345", SCAN, "MRN_7712345")
    # A second cube of that patient, which fails.
    path.with_name(path.name.replace("2-3-2020", "4-5-2021")).write_bytes(b"cut")
    (study / "manifest.csv").write_text(f"file,visit\nMRN_7712345/{path.name},1\n")
    assert main(["info", str(study)]) == 0
    first, second = sorted(run(study).values(), key=lambda row: row["status"])
    assert first["subject"] == second["subject"] and (first["status"], second["status"]) == ("failed", "ok")
    assert re.fullmatch(rf"[0-9a-f]{{8}}/{second['scan']}\.img", second["file"])

    shared_files = [file for file in out.rglob("*") if file.is_file() and ".onh" not in file.parts]
    texts = {file.name: file.read_bytes() for file in shared_files}
    assert not [name for name, text in texts.items() if str(tmp_path).encode() in text]
    texts |= {"names": str(shared_files).encode(), "log": "".join(capsys.readouterr()).encode()}
    assert not [name for name, text in texts.items() if re.search(rb"MRN_7712345|2-3-2020|4-5-2021", text)]
