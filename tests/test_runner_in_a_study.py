"""The bundle runner's inference follows the rules of `onh analyze`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from format_writers.arrays import write_npy, write_zeiss
from format_writers.samples import simulated_scan
from monai import bundle

from onh.cohort import analyze_cohort
from onh_core import __version__
from onh_core.formats import read_scan
from onh_core.records.scan import ScanOptions
from onh_core.study import find_scans


@pytest.fixture
def infer(checkout):
    def infer(scans, out, name="ilm_bundle"):
        config = str(checkout / name / "configs/inference.json")
        bundle.run("inference", config_file=config, dataset_dir=scans, output_dir=str(out), device="cpu")

    return infer


def write(path, bscan):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, simulated_scan().pixels[bscan])
    return str(path)


def folders(out):
    return sorted(path.name for path in out.glob("[!.]*") if path.is_dir())


def test_scans_of_one_name_are_all_kept(infer, tmp_path):
    paths = [write(tmp_path / folder / "eye.npy", 9 * index) for index, folder in enumerate("ABC")]
    infer(paths[:2], out := tmp_path / "out")
    infer(paths[2], out)
    infer(paths[1], out)
    assert folders(out) == ["B_eye", "C_eye", "eye"]
    assert len({np.load(path)["ilm"].tobytes() for path in out.glob("*/surfaces.npz")}) == 3


def test_in_the_study_edits_and_the_other_bundles_files_stay_and_results_are_no_scans(infer, tmp_path):
    write(tmp_path / "eye.npy", 3)
    infer(str(tmp_path), tmp_path)
    (tmp_path / "eye/tissue.nii.gz").write_text("mine")
    infer(str(tmp_path), tmp_path)
    infer(str(tmp_path), tmp_path, "lc_pore_bundle")
    kept = {path.name for path in tmp_path.glob("eye/[!.]*")}
    assert kept >= {"edited_tissue.nii.gz", "tissue.nii.gz", "surfaces.npz", "pores.csv"}
    assert (tmp_path / "eye/edited_tissue.nii.gz").read_text() == "mine"
    assert folders(tmp_path) == [entry.name for entry in find_scans(tmp_path)] == ["eye"]


def test_each_bundle_records_its_device_and_precision(infer, analyzer, tmp_path):
    path = write(tmp_path / "eye.npy", 3)
    infer(path, tmp_path / "out")
    infer(path, tmp_path / "out", "lc_pore_bundle")
    for name in ("surfaces", "findings"):
        settings = json.loads((tmp_path / f"out/eye/{name}_settings.json").read_bytes())
        assert settings == {"version": __version__, "device": "cpu", "precision": analyzer.ilm.runs_on["precision"]}


def test_measured_results_are_never_replaced(infer, analyzer, tmp_path):
    path, out = write(tmp_path / "in/eye.npy", 3), tmp_path / "out"
    infer(path, out)
    analyze_cohort(find_scans(path), out, analyzer)
    measures = (out / "eye/measures.json").read_bytes()
    infer(path, out)
    assert folders(out) == ["eye", "in_eye"] and (out / "eye/measures.json").read_bytes() == measures


def test_the_same_notes_and_spacing(infer, analyzer, tmp_path, capsys):
    (study := tmp_path / "in").mkdir()
    cube = write_zeiss(study, replace(simulated_scan(), pixels=np.repeat(simulated_scan().pixels[:8], 8, axis=1)))
    write_npy(study / "turned.npy", replace(simulated_scan(), pixels=simulated_scan().pixels[:2, ::-1]))
    (study / "manifest.csv").write_text(f"file,axial_length_mm\n{cube.name},27\nturned.npy,\n")
    infer(str(study), tmp_path / "runner")
    said = {line for line in capsys.readouterr().err.splitlines() if line.startswith("note:")}
    assert any("turned over" in line for line in said) and any("Bennett" in line for line in said)
    analyze_cohort(find_scans(study), tmp_path / "analyze", analyzer)
    assert said <= {line.split("\r")[-1] for line in capsys.readouterr().err.splitlines()}
    name, axes = find_scans(cube)[0].name, ScanOptions(axes=("ascan", "depth", "bscan"))
    ours, theirs = (read_scan(tmp_path / out / name / "tissue.nii.gz", axes) for out in ("runner", "analyze"))
    assert ours.spacing == theirs.spacing and ours.spacing.ascan_um > 1.1 * read_scan(cube).spacing.ascan_um
