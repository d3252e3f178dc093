import json
import subprocess
import sys

import numpy as np
import pytest
from format_writers.every_format import FORMATS
from format_writers.samples import tilted_sheet

from onh.cli import main
from onh_core.labels import find_points, find_surfaces
from onh_core.study import find_scans

FILES = {"surfaces.npz", "tissue.nii.gz", "pores.nii.gz", "pores.csv", "pathways.csv", "measures.json", "report.html"}


def test_analyze_writes_one_scans_results_and_says_where(eye, tmp_path, capsys):
    np.save(tmp_path / "a.npy", eye.scan.pixels[60])
    options = ["--axial-length-mm", "26", "--fovea-angle-deg", "-7", "--eye", "OS", "--device", "cpu"]
    assert main(["analyze", str(tmp_path / "a.npy"), "--out", str(tmp_path / "out"), *options]) == 0
    folder, printed = tmp_path / "out/a", capsys.readouterr()
    assert {path.name for path in folder.iterdir()} >= FILES | {"overview.png"}
    assert printed.out.splitlines()[-1] == f"The report is {folder / 'report.html'}"
    assert "note: a: The axial length of 26 mm was not used" in printed.err
    record = json.loads((folder / "measures.json").read_text())
    assert (record["axial_length_mm"], record["fovea_angle_deg"], record["eye"]) == (26, -7, "os")


@pytest.mark.parametrize("command", ["analyze", "info"])
@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.vol", "no such file"), ("empty.vol", "is empty"), ("cut.vol", "damaged"), ("folder", "no scans found")],
)
def test_a_bad_input_gives_one_message(command, name, message, tmp_path, capsys):
    (tmp_path / "empty.vol").touch()
    (tmp_path / "cut.vol").write_bytes(b"junk")
    (tmp_path / "folder").mkdir()
    assert main([command, str(tmp_path / name), *["--out", str(tmp_path / "out")] * (command == "analyze")]) == 1
    printed = capsys.readouterr()
    (line,) = (printed.out + printed.err).splitlines()
    assert line.startswith(f"error: {tmp_path / name}: ") and message in line


def test_help_info_and_refusals_import_no_torch(study, tmp_path):
    scan, out = str(study / "a_od.nii.gz"), ["--out", str(tmp_path / "out")]
    calls = [["--help"], ["info", scan], ["analyze", scan, *out, "--eyes", "od"], ["analyze", "gone.vol", *out]]
    calls += [["analyze", scan, *out, "--pore-model", "gone"], ["analyze", scan, *out, "--axial-length-mm", "2400"]]
    script = f"""
import sys
from onh.cli import main
statuses = []
for call in {calls!r}:
    try:
        statuses.append(main(call))
    except SystemExit as stop:
        statuses.append(stop.code)
print(statuses, "torch" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "126 x 380 x 300" in printed
    assert printed.splitlines()[-1] == "[0, 0, 2, 1, 1, 2] False"
    assert not (tmp_path / "out").exists()


def test_patient_fields_reach_no_result(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    for one in FORMATS:
        if one.name in ("eye.vol", "eye.e2e", "eye.dcm"):
            assert b"Secret" in one.save(tmp_path / "in", tilted_sheet()).read_bytes()
    assert main(["analyze", str(tmp_path / "in"), "--out", str(tmp_path / "out"), "--device", "cpu"]) == 0
    written = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert len(written) > 3 * len(FILES)
    assert not any(b"Secret" in content for content in written) and "Secret" not in str(capsys.readouterr())


def test_simulate_writes_what_training_reads_and_replaces_nothing(tmp_path, eye, monkeypatch, capsys):
    monkeypatch.setattr("onh_core.simulator.dataset.simulate_eye", lambda *_, **__: eye)
    assert main(["simulate", "--out", str(tmp_path / "eyes")]) == 0
    (entry,) = find_scans(tmp_path / "eyes")
    assert find_points(entry) and find_surfaces(entry)
    np.testing.assert_array_equal(entry.read().pixels, eye.scan.pixels)
    assert main(["simulate", "--out", str(tmp_path / "eyes")]) == 1
    assert "nothing there will be replaced" in capsys.readouterr().err
