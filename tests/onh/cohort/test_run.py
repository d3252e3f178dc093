import copy
import csv
import json
import os
import resource
import shutil
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from onh import InputError, read
from onh_core.records.fingerprint import fingerprint
from onh_core.study.results import Receipt, Store


def test_bad_files_and_unexpected_errors_end_nothing(run, write_scan, analyzer, out, tmp_path, capsys):
    for index, name in enumerate(("a", "bug", "z")):
        write_scan(f"in/{name}.npy", index)
    np.save(tmp_path / "in/blank.npy", np.zeros((120, 160), np.uint8))
    (tmp_path / "in/cut.nii").write_bytes(b"junk")
    (tmp_path / "in/manifest.csv").write_text("file,subject,eye,visit\na.npy,=Zoë,L,month 6\n", "utf-8")
    buggy = copy.copy(analyzer)
    buggy.ilm = replace(analyzer.ilm, predict=lambda scan, *_: 1 / 0 if scan.name == "bug" else analyzer.ilm(scan))

    lines = run(tmp_path / "in", analyzer=buggy)
    assert [name for name, line in lines.items() if line["status"] == "failed"] == ["bug", "cut"]
    assert "ZeroDivisionError" in lines["bug"]["reason"] and lines["blank"]["reason"] == "no retina found"
    assert [lines["a"][key] for key in ("subject", "eye", "visit")] == ["'=Zoë", "os", "month 6"]
    assert (out / "cohort.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert not (out / "bug").exists() and (out / "z/report.html").is_file()
    printed = capsys.readouterr()
    assert "blank: no retina found" in printed.err
    assert printed.out.splitlines()[-2:] == [
        "3 analysed, 0 finished earlier, 2 failed",
        f"The index is {out}/index.html",
    ]
    assert (out / "methods.txt").read_text("utf-8").startswith("3 OCT scans were analysed")


def test_the_header_is_the_dictionarys_even_when_every_scan_failed(run, tmp_path, out):
    (tmp_path / "empty.vol").touch()
    with_header = run(tmp_path / "empty.vol")["empty"]
    with (out / "columns.csv").open(encoding="utf-8-sig") as stream:
        defined = [line["column"] for line in csv.DictReader(stream) if line["definition"]]
    assert list(with_header) == defined[: len(with_header)]
    assert set(defined) == {*with_header, *(out / "visits.csv").read_text().splitlines()[0].split(",")}
    assert (out / "cohort.csv").read_bytes().startswith(b"scan,status,reason,")


def test_only_what_changed_is_done_again(run, write_scan, analyzer, out, tmp_path, capsys):
    path, _ = write_scan("in/a.npy", 0), write_scan("in/b.npy", 1)

    def analysed(**options):
        run(tmp_path / "in", **options)
        return int(capsys.readouterr().out.split()[0])

    assert (analysed(), analysed()) == (2, 0)
    write_scan("in/a.npy", 2)
    assert analysed() == 1
    review = {key: [] for key in ("confirmed", "rejected", "added", "regions", "openings", "ilm", "left_out")}
    review |= {"format_version": 1, "scan": fingerprint(read(path))}
    (tmp_path / "in/a.review.json").write_text(json.dumps(review))
    assert analysed() == 1
    (out / "b/pores.csv").unlink()
    assert analysed() == 1
    (tmp_path / "in/manifest.csv").write_text("file,eye\nb.npy,od\n")
    assert analysed() == 1
    retrained = copy.copy(analyzer)
    retrained.settings = analyzer.settings | {"pore_model_sha256": "0" * 64}
    assert analysed(analyzer=retrained) == 2
    (tmp_path / "in/manifest.csv").write_text("file,eye,fovea_angle_deg\nb.npy,od,-7\n")
    assert analysed(analyzer=retrained) == 1


def test_a_changed_frame_of_a_folder_is_noticed(run, eye, tmp_path):
    (tmp_path / "frames").mkdir()
    marks = set()
    for last in (62, 63):
        for name, bscan in enumerate((59, 60, 61, last)):
            Image.fromarray(eye.scan.pixels[bscan]).save(tmp_path / f"frames/{name}.png")
        marks.add(run(tmp_path / "frames")["frames"]["scan_fingerprint"])
    assert len(marks) == 2


def test_scans_of_one_name_all_keep_their_results(run, write_scan, out):
    paths = [write_scan(name, index) for index, name in enumerate(("x/a.npy", "y/a.npy", "z/y/A.npy", "x/mine.npy"))]
    (out / "mine").mkdir(parents=True)
    run(paths[0], paths[1], paths[0].parent / "../x/a.npy")
    run(paths[2], paths[3])
    lines = run(paths[1])
    assert {name: out.parent / line["file"] for name, line in lines.items()} == dict(
        zip(("a", "y_a", "A_2", "x_mine"), paths, strict=True)
    )
    assert len({json.loads((out / name / "measures.json").read_text())["scan_fingerprint"] for name in lines}) == 4
    assert not list((out / "mine").iterdir())


def test_a_users_files_survive_new_results_and_a_failure(run, write_scan, out):
    path = write_scan("a.npy", 0)
    run(path)
    for name in ("a/notes.txt", "a/pores.csv", "cohort.csv"):
        (out / name).write_text("mine")
    path.write_bytes(b"junk")
    assert run(path)["a"]["status"] == "failed"
    assert run(write_scan("a.npy", 1))["a"]["status"] == "ok"
    kept = {str(path.relative_to(out)): path.read_text() for path in (out / "a/notes.txt", *out.rglob("edited_*"))}
    assert kept == dict.fromkeys(("a/notes.txt", "a/edited_pores.csv", "edited_cohort.csv"), "mine")
    assert (out / "a/pores.csv").read_text().startswith("pathway")


def test_one_scan_analysed_again_keeps_what_the_study_said_of_it(run, write_scan, tmp_path):
    paths = write_scan("in/p1/a.npy", 0), write_scan("in/p2/b.npy", 1)
    (tmp_path / "in/manifest.csv").write_text("file,subject,eye,axial_length_mm\np1/a.npy,x,os,27\n")
    whole = run(tmp_path / "in")
    assert [whole["a"]["subject"], whole["a"]["eye"], whole["b"]["subject"]] == ["x", "os", "p2"]
    assert run(*paths) == whole


@pytest.mark.parametrize("unplugged", [False, True])
def test_a_result_folder_that_was_moved_and_linked_back(run, write_scan, out, tmp_path, contents, unplugged):
    run(write_scan("a.npy", 0))
    before = contents(moved := (out / "a").rename(tmp_path / "moved"))
    (out / "a").symlink_to("../nowhere" if unplugged else "../moved")
    marks = [run(write_scan("a.npy", bscan)).popitem()[1]["scan_fingerprint"] for bscan in (1, 2)]
    assert len(set(marks)) == 2 and contents(moved) == before


def test_a_result_folder_holds_no_path_and_nothing_of_the_manifests(run, write_scan, out, tmp_path, contents):
    write_scan("in/a.npy", 0)
    (tmp_path / "in/manifest.csv").write_text("file,subject,visit,born\na.npy,Zoe Secret,2031-05-06,1950-02-03\n")
    assert run(tmp_path / "in")["a"]["born"] == "1950-02-03"
    held = list(contents(out / "a").values())
    for archive in map(ZipFile, (out / "a").glob("*.npz")):
        held += map(archive.read, archive.namelist())
    for secret in (tmp_path.name, "Secret", "2031-05-06", "1950-02-03"):
        assert not any(secret.encode() in content for content in held)


def test_a_receipt_of_the_first_version_still_names_its_scan(run, write_scan, out):
    path = write_scan("a.npy", 0)
    line = run(path)["a"]
    receipt = Receipt.read(out / "a/.receipt.json")
    old_line = receipt.line | {"subject": "p1", "visit": "2", "file": str(path)}
    Receipt(f"{path}#1", "old", old_line, receipt.files).write(out / "a/.receipt.json")
    shutil.rmtree(out / ".onh/scans")
    assert run(write_scan("b.npy", 1))["a"] == line | {"subject": "p1", "visit": "2"}
    assert list(run(path)) == ["a", "b"]


def test_a_foreign_table_and_a_second_run_at_once_are_refused(run, write_scan, out):
    path = write_scan("a.npy", 0)
    out.mkdir()
    (out / "cohort.csv").write_text("mine")
    with pytest.raises(InputError, match="onh did not write"):
        run(path)
    (out / "cohort.csv").unlink()
    with Store(out).claimed(), pytest.raises(InputError, match="another run is writing"):
        run(path)


def test_a_full_disk_ends_the_run_and_loses_nothing(run, write_scan, out, contents, capsys):
    run(write_scan("a.npy", 0))
    before, path, limits = contents(out), write_scan("a.npy", 1), resource.getrlimit(resource.RLIMIT_FSIZE)
    # The kernel then refuses a write part-way through a file, as it does on a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"out/a: cannot be written .* Make room"):
            run(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(out) == before


def test_a_read_only_folder_is_refused_and_loses_nothing(run, write_scan, out, contents, tmp_path, monkeypatch):
    run(write_scan("a.npy", 0))
    write_scan("a.npy", 1)
    before, user = contents(out), os.geteuid()
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o755)
    folders = [out, *(path for path in out.rglob("*") if path.is_dir())]
    for folder in folders:
        folder.chmod(0o555)
    # Permissions do not bind root, so it acts as nobody.
    os.seteuid(user or 65534)
    try:
        with pytest.raises(InputError, match=r"out: cannot be written \(Permission denied\)"):
            run(Path("a.npy"), out=Path("out"))
    finally:
        os.seteuid(user)
        for folder in folders:
            folder.chmod(0o755)
    assert contents(out) == before
