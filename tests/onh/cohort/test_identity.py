"""Scans and reviews are known by their content, and only a stated subject joins scans."""

import copy
import csv
import json
import os
import shutil
from dataclasses import replace

import nrrd
import numpy as np
import pytest
from format_writers.heidelberg import write_vol
from format_writers.samples import simulated_scan

import onh
from onh.cli import main
from onh.cohort import matching
from onh_core.records.fingerprint import fingerprint
from onh_core.study.results import RECEIPT

LISTS = ("confirmed", "rejected", "added", "regions", "openings", "ilm", "left_out")


@pytest.fixture
def study(write_scan, tmp_path):
    for index, name in enumerate("ab"):
        write_scan(f"in/{name}.npy", index)
    return tmp_path / "in"


@pytest.fixture
def count_analysed(run, capsys):
    """Return a function that analyses a study, and returns how many scans were analysed and the rows by scan."""

    def count(*paths, **options):
        capsys.readouterr()
        rows = run(*paths, **options)
        return int(capsys.readouterr().out.split()[0]), rows

    return count


def write_review(scan_path, **edits):
    content = {"format_version": 2, "scan": fingerprint(onh.read(scan_path))} | dict.fromkeys(LISTS, ()) | edits
    (path := scan_path.with_suffix(".review.json")).write_text(json.dumps(content))
    return path


def write_erasing_review(scan_path, ascan_count=50):
    return write_review(scan_path, ilm=[{"bscan": 0, "ascan": 0, "rows": [None] * ascan_count}])


def swap_names(first, second):
    temporary_path = first.rename(first.with_name("swap"))
    second.rename(first)
    temporary_path.rename(second)


def get_fingerprints(rows):
    return {name: row["scan_fingerprint"] for name, row in rows.items()}


def read_visits(out):
    with (out / "visits.csv").open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("is_moved", [False, True])
def test_swapped_scans_of_equal_size_and_time_are_analysed_again(count_analysed, study, is_moved):
    for path in study.iterdir():
        os.utime(path, ns=(10**18, 10**18))
    before = get_fingerprints(count_analysed(study)[1])
    swap_names(study / "a.npy", study / "b.npy")
    count, rows = count_analysed(study.rename(study.with_name("moved")) if is_moved else study)
    assert (count, get_fingerprints(rows)) == (2, {"a": before["b"], "b": before["a"]})


def test_one_changed_byte_is_noticed_and_a_changed_time_is_not(count_analysed, study):
    count_analysed(study)
    os.utime(study / "a.npy", (1, 1))
    assert count_analysed(study)[0] == 0
    content = bytearray((study / "a.npy").read_bytes())
    content[-77] ^= 1
    (study / "a.npy").write_bytes(content)
    os.utime(study / "a.npy", (1, 1))
    assert count_analysed(study)[0] == 1


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_moved_or_copied_study_is_recognised(count_analysed, study, relocate, monkeypatch):
    (study / "cut.nii").write_bytes(b"junk")
    rows = count_analysed(study)[1]
    moved = relocate(study, study.with_name("moved"))
    assert count_analysed(moved) == (0, rows)
    # From now on, no file is read in full again.
    monkeypatch.setattr(matching, "compute_checksum", lambda files: "x" if files[0].name == "cut.nii" else 1 / 0)
    assert count_analysed(moved) == (0, rows)


def test_scan_that_changed_in_a_moved_study_replaces_its_results(count_analysed, study, write_scan):
    before = get_fingerprints(count_analysed(study)[1])
    write_scan("in/a.npy", 5)
    count, rows = count_analysed(study.rename(study.with_name("moved")))
    assert (count, list(rows)) == (1, ["a", "b"]) and rows["a"]["scan_fingerprint"] != before["a"]


def test_other_study_with_the_same_file_names_replaces_nothing(run, count_analysed, study, write_scan):
    before = get_fingerprints(count_analysed(study)[1])
    shutil.rmtree(study)
    after = get_fingerprints(run(write_scan("other/a.npy", 5).parent))
    assert after.keys() == {"a", "b", "other_a"} and before.items() <= after.items()


def test_new_scan_at_the_path_of_a_moved_one_gets_its_own_results(run, count_analysed, study, write_scan):
    before = get_fingerprints(count_analysed(study)[1])
    count_analysed(study.rename(study.with_name("moved")))
    after = get_fingerprints(run(write_scan("in/a.npy", 5).parent))
    assert len(after) == 3 and before.items() <= after.items()


def test_renamed_scan_takes_its_results_review_and_notes_along(count_analysed, study, out):
    review = write_erasing_review(study / "a.npy")
    count_analysed(study)
    (out / "a/notes.txt").write_text("mine")
    (study / "a.npy").rename(study / "c.npy")
    review.unlink()
    rows = count_analysed(study)[1]
    assert {name: (row["file"], row["reviewed"]) for name, row in rows.items()} == {
        "b": ("b.npy", "False"),
        "c": ("c.npy", "True"),
    }
    assert (out / "c/notes.txt").read_text() == "mine" and not (out / "a").exists()


def test_adding_a_detached_header_redoes_no_other_scan(count_analysed, eye, tmp_path):
    def write_header(index, bscan):
        nrrd.write(str(tmp_path / f"s{index}.nhdr"), eye.scan.pixels[bscan, ::2, ::2].T, {"encoding": "raw"})

    for index in range(3):
        write_header(index, index)
    assert count_analysed(tmp_path)[0] == 3
    write_header(3, 3)
    assert count_analysed(tmp_path)[0] == 1
    shutil.copyfile(tmp_path / "s0.raw", tmp_path / "s1.raw")
    assert count_analysed(tmp_path)[0] == 1


def test_review_outlives_its_file_and_a_run_without_reviews(count_analysed, study, analyzer, out):
    review = write_erasing_review(study / "a.npy")
    reviewed_row = count_analysed(study)[1]["a"]
    review.unlink()
    assert count_analysed(study)[0] == 0
    unreviewed = copy.copy(analyzer)
    unreviewed.review = False
    count, rows = count_analysed(study, analyzer=unreviewed)
    assert (count, rows["a"]["reviewed"]) == (1, "False")
    assert count_analysed(study)[1]["a"] == reviewed_row
    for kept in out.glob(".onh/reviews/*/a.review.json"):
        kept.unlink()
    assert count_analysed(study)[1]["a"]["reviewed"] == "False"


def test_changed_review_of_equal_size_and_time_is_applied(count_analysed, study):
    def get_mean_ilm_row(row):
        os.utime(write_review(study / "a.npy", ilm=[{"bscan": 0, "ascan": 0, "rows": [row] * 150}]), (1, 1))
        count_analysed(study)
        return np.mean(onh.load(study.with_name("out") / "a").surfaces.ilm)

    assert (get_mean_ilm_row(20), get_mean_ilm_row(30)) == (20, 30)


def test_review_returns_with_its_pixels(count_analysed, study, write_scan):
    review = write_erasing_review(study / "a.npy")
    count_analysed(study)
    review.unlink()
    write_scan("in/a.npy", 9)
    assert count_analysed(study)[1]["a"]["reviewed"] == "False"
    write_scan("in/a.npy", 0)
    assert count_analysed(study)[1]["a"]["reviewed"] == "True"


def test_results_of_version_0_2_0_keep_their_review_after_a_move(second_release, run):
    study, results = (second_release / "study").rename(second_release / "moved"), second_release / "results"
    expected = json.loads((review := study / "p1_od_followup.review.json").read_text())
    review.unlink()
    assert "checksum" not in json.loads((results / "p1_od_followup" / RECEIPT).read_text())
    rows = run(study, out=results)
    assert {name: row["reviewed"] for name, row in rows.items()} == {
        "p1_od_baseline": "False",
        "p1_od_followup": "True",
    }
    assert onh.load(results / "p1_od_followup").review.content == expected


def test_only_a_stated_subject_joins_scans_into_a_visit(run, tmp_path, out):
    raster = replace(simulated_scan(), pixels=simulated_scan().pixels[:3], eye="od")
    circle = replace(raster, pixels=raster.pixels[:1], pattern="circle")

    def get_visits(raster_id, circle_id, manifest="file,visit\nanna_disc.vol,1\nanna_circle.vol,1\n"):
        write_vol(tmp_path / "anna_disc.vol", raster, patient=raster_id)
        write_vol(tmp_path / "anna_circle.vol", circle, patient=circle_id)
        (tmp_path / "manifest.csv").write_text(manifest)
        run(tmp_path)
        return sorted((row["scans"], row["subject_source"]) for row in read_visits(out))

    assert get_visits("", "") == [("anna_circle", "guess"), ("anna_disc", "guess")]
    assert get_visits("", "", "file,Patient ID\nanna_disc.vol,7\nanna_circle.vol,7\n") == [
        ("anna_circle; anna_disc", "manifest")
    ]
    assert get_visits("H1", "H1") == [("anna_circle; anna_disc", "device")]
    assert get_visits("H1", "H2") == [("anna_circle", "device"), ("anna_disc", "device")]


def test_guessed_subject_pairs_nothing_and_both_commands_say_so(write_scan, tmp_path, out, capsys):
    for visit in (1, 2):
        write_scan(f"in/p01_v{visit}.npy", visit)
    (tmp_path / "in/manifest.csv").write_text("file,eye,visit\np01_v1.npy,od,1\np01_v2.npy,od,2\n")
    assert main(["analyze", str(tmp_path / "in"), "--out", str(out), "--only", "ilm"]) == 0
    assert "1 guessed from paths (p01), for 2 of 2 scans" in capsys.readouterr().err
    assert main(["compare", str(out), "--out", str(tmp_path / "changes")]) == 1
    assert "2 of 2 scans have a guessed subject" in capsys.readouterr().err


@pytest.mark.parametrize("cell", ["+31201234", "-3", "+1.50", "-3.5", "0031201234", "-0031201234567890", "1e5"])
def test_manifest_cell_is_kept_as_typed(run, write_scan, tmp_path, out, cell):
    write_scan("a.npy", 0)
    (tmp_path / "manifest.csv").write_text(f"file,code\na.npy,{cell}\n")
    assert run(tmp_path)["a"]["code"] == read_visits(out)[0]["code"] == cell
