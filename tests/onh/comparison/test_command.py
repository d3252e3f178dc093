"""From files to `change.csv`, with the shipped weights."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from visits import scanned

import onh
from onh.cli import main
from onh.comparison.reviews import load_reviewed
from onh_core.formats import write_nifti
from onh_core.records.fingerprint import fingerprint

MANIFEST = """file,subject,eye,visit,bscan_order,date,iop_mmhg
a.nii.gz,=p1,od,baseline,superior-first,2022-01-01,28
b.nii.gz,=p1,od,<b>later,superior-first,2024-01-01,14
c.nii.gz,=p1,od,mix-up,superior-first,2024-06-01,15
"""


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    (folder / "study").mkdir()
    for file, name in zip("abc", ("first", "changed", "stranger"), strict=True):
        write_nifti(folder / "study" / f"{file}.nii.gz", scanned(name).scan.pixels, scanned(name).scan)
    (folder / "study/manifest.csv").write_text(MANIFEST)
    assert main(["analyze", str(folder / "study"), "--out", str(folder / "results"), "--device", "cpu"]) == 0
    return folder


def compare(*folders, out):
    return main(["compare", *map(str, folders), "--out", str(out)])


def lines_of(out):
    with (out / "change.csv").open(encoding="utf-8-sig") as stream:
        return {(line["second_scan"], line["measure"]): line for line in csv.DictReader(stream)}


def test_two_scans_give_a_record_and_a_page_and_replace_no_other(cohort, tmp_path, capsys):
    a, b = cohort / "results/a", cohort / "results/b"
    assert compare(a, b, out=tmp_path) == 0
    assert capsys.readouterr().out.splitlines()[-1] == f"The comparison is {tmp_path / 'change.html'}"
    record = json.loads(text := (tmp_path / "change.json").read_text())
    depth = record["lamina_depth_um"]
    assert depth["change"] == pytest.approx(depth["second"] - depth["first"], abs=1e-4)
    assert depth["change"] == pytest.approx(20, abs=7) and depth["beyond_limit"] is True
    assert record["rnfl_nasal_superior_um"]["change"] is None and record["rnfl_nasal_superior_um"]["reason"]
    assert record["registration"]["turn_deg"] == pytest.approx(-4.5, abs=0.3)
    assert sum(line["status"] == "matched" for line in record["pathways"]) > 20
    assert str(cohort) not in text + (tmp_path / "change.html").read_text()

    assert compare(b, a, out=tmp_path) == 1
    assert "will not be replaced" in capsys.readouterr().err
    assert (tmp_path / "change.json").read_text() == text


def test_a_cohort_resumes(cohort, tmp_path, capsys):
    assert compare(cohort / "results", out=tmp_path) == 1
    assert "1 compared, 0 finished earlier, 1 refused" in capsys.readouterr().out
    lines = lines_of(tmp_path)
    rim = lines["b", "bmo_mrw_um"]
    assert (rim["subject"], rim["first_visit"], rim["first_iop_mmhg"], rim["iop_mmhg"]) == (
        "'=p1",
        "baseline",
        "28",
        "14",
    )
    assert float(rim["change_per_year"]) == pytest.approx(float(rim["change"]) / 2, rel=0.01)
    assert "two different eyes" in lines["c", ""]["reason"]
    index = (tmp_path / "index.html").read_text()
    rnfl = lines["b", "rnfl_um"]
    assert rnfl["region"] == "3.5 mm circle" and f"{float(rnfl['coverage']):.0%} covered" in index
    assert 'href="./b_change/change.html"' in index and "<b>later" not in index

    compare(cohort / "results", out=tmp_path)
    assert "0 compared, 1 finished earlier" in capsys.readouterr().out
    assert lines_of(tmp_path) == lines


def test_review_is_followed_by_content_and_kept_with_the_results(cohort, tmp_path, capsys):
    study, results = (shutil.copytree(cohort / name, tmp_path / name) for name in ("study", "results"))
    changes = tmp_path / "changes"
    assert main(["analyze", str(study), "--out", str(results), "--device", "cpu"]) == 0
    assert "0 analysed, 3 finished earlier" in capsys.readouterr().out

    def compute_rim_change():
        compare(results, out=changes)
        return float(lines_of(changes)["b", "bmo_mrw_um"]["change"])

    unreviewed_um, ilm = compute_rim_change(), np.load(results / "b/surfaces.npz")["ilm"]
    review = {key: [] for key in ("confirmed", "rejected", "added", "regions", "openings", "left_out")}
    review["ilm"] = [
        {"bscan": b, "ascan": 0, "rows": np.nan_to_num(ilm[b] + 4).clip(0, 289).tolist()} for b in range(len(ilm))
    ]
    saved = study / "b.review.json"
    saved.write_text(json.dumps(review | {"format_version": 1, "scan": fingerprint(scanned("changed").scan)}))
    os.utime(saved, (1, 1))
    reviewed_um = compute_rim_change()
    assert reviewed_um < unreviewed_um - 8

    study.rename(tmp_path / "renamed")
    capsys.readouterr()
    assert compute_rim_change() == reviewed_um
    assert "0 compared, 1 finished earlier" in capsys.readouterr().out
    assert onh.compare(results / "a", results / "b").changes["bmo_mrw_um"].change == pytest.approx(
        reviewed_um, abs=1e-4
    )


def test_review_that_was_left_out_on_purpose_stays_out(cohort, tmp_path):
    scan = shutil.copy(cohort / "study/a.nii.gz", tmp_path)
    review = {key: [] for key in ("confirmed", "rejected", "added", "regions", "openings", "ilm")}
    review |= {"format_version": 1, "scan": fingerprint(scanned("first").scan)}
    (tmp_path / "a.review.json").write_text(json.dumps(review | {"left_out": [1]}))
    assert main(["analyze", scan, "--out", str(tmp_path / "out"), "--only", "ilm", "--no-review"]) == 0
    assert load_reviewed(tmp_path / "out/a").review is None
    (tmp_path / "a.review.json").write_text(json.dumps(review | {"left_out": [2]}))
    assert load_reviewed(tmp_path / "out/a").review.left_out == [2]


@pytest.mark.parametrize("scans", [("a", "b"), ("",)], ids=["pair", "cohort"])
def test_edited_table_is_kept_and_an_analysis_is_refused_there(cohort, tmp_path, capsys, scans):
    directories = [cohort / "results" / scan for scan in scans]
    compare(*directories, out=tmp_path)
    (table,) = filter(Path.is_file, tmp_path.rglob("pathway_changes.csv"))
    original = table.read_text()
    table.write_text("mine")
    table.with_name("change.html").unlink()
    compare(*directories, out=tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.rglob("edited_*")} == {
        "edited_pathway_changes.csv": "mine"
    }
    assert table.read_text() == original

    files = set(tmp_path.rglob("*"))
    assert main(["analyze", str(cohort / "study"), "--out", str(tmp_path)]) == 1
    assert "holds the results of `onh compare`" in capsys.readouterr().err and set(tmp_path.rglob("*")) == files


def test_folders_that_are_not_what_is_expected(cohort, tmp_path, capsys):
    results = cohort / "results"
    shutil.copytree(results / "a", tmp_path / "cut")
    (tmp_path / "cut/analysis.npz").write_bytes(b"PK")
    for folders, out, message in (
        ([results / "a"], tmp_path / "out", "is not the --out folder"),
        ([cohort / "study/a.nii.gz", results / "b"], tmp_path / "out", "is not a folder"),
        ([tmp_path / "cut", results / "b"], tmp_path / "out", "is damaged"),
        ([results], results, "whose index would be replaced"),
    ):
        assert compare(*folders, out=out) == 1
        assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
