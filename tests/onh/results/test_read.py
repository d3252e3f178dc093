import json
import shutil
from dataclasses import replace

import nibabel
import numpy as np
import pytest

import onh
from onh.analysis import measure
from onh.results import write_results
from onh.results.write import record_of


@pytest.fixture(autouse=True)
def no_network(monkeypatch, true_analysis):
    monkeypatch.setattr("torch.nn.Module.__call__", None)


def written(analysis, folder):
    folder.mkdir()
    write_results(folder, analysis)
    return folder


def assert_same(loaded, made):
    assert record_of(loaded) == record_of(made)
    shape = made.scan.pixels.shape
    assert np.array_equal(loaded.findings.volume(shape), made.findings.volume(shape))
    np.testing.assert_array_equal(loaded.findings.lamina.floor, made.findings.lamina.floor)
    if made.surfaces:
        np.testing.assert_equal(loaded.surfaces.arrays(), made.surfaces.arrays())
        np.testing.assert_array_equal(loaded.disc.rim.width_um, made.disc.rim.width_um)


def test_results_come_back_whole_without_their_scan(true_analysis, tmp_path):
    loaded = onh.load(written(true_analysis, tmp_path / "first").rename(tmp_path / "moved"))
    assert_same(loaded, true_analysis)
    assert np.abs(loaded.scan.pixels.astype(int) - true_analysis.scan.pixels).mean() < 8
    assert np.array_equal(*(one.scan.pixels[loaded.preview.exact] for one in (loaded, true_analysis)))
    assert_same(onh.load(written(loaded, tmp_path / "again")), true_analysis)


def test_a_result_folder_holds_no_path(true_analysis, study, tmp_path):
    for path in written(true_analysis, tmp_path / "results").iterdir():
        assert study.name.encode() not in path.read_bytes()


def test_the_scan_gives_exact_pixels_and_another_is_refused(true_analysis, study, tmp_path):
    folder = written(true_analysis, tmp_path / "results")
    loaded = onh.load(folder, scan=study / "a_od.nii.gz")
    assert loaded.preview is None
    assert np.array_equal(loaded.scan.pixels, true_analysis.scan.pixels)
    with pytest.raises(onh.InputError, match="other pixels"):
        onh.load(folder, scan=study / "b_od.nii.gz")


def test_a_review_of_stored_results_equals_analysing_with_it(
    true_analyzer, true_analysis, scan_file, save_review, eye, tmp_path
):
    folder, pores = written(true_analysis, tmp_path / "results"), true_analysis.findings.pores
    line = pores.voxels[pores.pathway == np.bincount(pores.pathway).argmax()]
    redrawn = [{"bscan": 60, "ascan": 0, "rows": eye.ilm[60, :20] + 2}]
    review = save_review(rejected=[line], added=line[4:7], ilm=redrawn, left_out=[2])
    made = true_analyzer(onh.read(scan_file, eye="od", bscan_order="superior-first"))
    assert made.measures.values["porosity"] < true_analysis.measures.values["porosity"]
    assert_same(onh.load(folder, review, scan_file), made)
    signal = {"signal_quality_ratio": true_analysis.measures.values["signal_quality_ratio"]}
    assert onh.load(folder, review).measures.values == made.measures.values | signal

    reviewed = written(made, tmp_path / "reviewed")
    assert_same(onh.load(reviewed), made)
    assert onh.load(reviewed, save_review()).measures == true_analysis.measures
    with pytest.raises(onh.InputError, match="lacks the exact pixels"):
        onh.load(folder, save_review(added=[[1, 1, 1]]))


def test_en_face_results_come_back(true_analysis, tmp_path):
    made = measure(replace(true_analysis.scan, en_face=True), None, true_analysis.findings, true_analysis.settings)
    assert_same(onh.load(written(made, tmp_path / "results")), made)


@pytest.mark.parametrize("name", ["analysis.npz", "report.html"])
def test_a_damaged_folder_is_named(true_analysis, tmp_path, name):
    path = written(true_analysis, tmp_path / "results") / name
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(onh.InputError, match="results: is damaged"):
        onh.load(path.parent)
    with pytest.raises(onh.InputError, match="expected one scan's folder"):
        onh.load(tmp_path)


@pytest.mark.parametrize("name", ["automatic", "reviewed"])
def test_results_of_the_first_release_open_whole(first_release, name, tmp_path):
    folder = first_release / "results" / name
    loaded, then = onh.load(folder), json.loads((folder / "measures.json").read_bytes())
    now = record_of(loaded)
    assert {key for key in then if now[key] != then[key]} <= {"notes", "flags", "withheld", "sectors_follow"}
    assert loaded.disc.rim.mean_um() == pytest.approx(then["bmo_mrw_um"], rel=0.02)
    assert len(loaded.census.pathways.voxels) == then["pathway_count"]
    again = written(loaded, tmp_path / "again")
    for mask in ("tissue.nii.gz", "pores.nii.gz"):
        assert np.array_equal(nibabel.load(again / mask).dataobj, nibabel.load(folder / mask).dataobj)
    assert onh.load(again).measures == loaded.measures


def test_a_review_of_the_first_release_applies_to_its_results(first_release):
    results, scans = first_release / "results", first_release / "scans"
    loaded = onh.load(results / "automatic", scans / "a_od.review.json", scans / "a_od.nii.gz")
    then = json.loads((results / "reviewed/measures.json").read_bytes())
    assert loaded.measures.values["pathway_count"] == then["pathway_count"] < then["automatic_pathway_count"]
    with np.load(results / "reviewed/surfaces.npz") as surfaces:
        np.testing.assert_array_equal(loaded.surfaces.ilm, surfaces["ilm"])
    assert "lack the lamina's floor" in loaded.measures.withheld["porosity"]
    with pytest.raises(onh.InputError, match="kept only the reviewed pores"):
        onh.load(results / "reviewed", shutil.copy(scans / "a_od.review.json", results))
