"""Steps that could lose a review, in both browsers."""

import csv
import json
import os

import pytest
from browsing import (
    click_pathway,
    longest_pathways,
    save,
    says,
    toggle_left_out,
    visit,
)
from serving import beside, in_process, in_thread

from onh.cohort import analyze_cohort
from onh.comparison.reviews import load_reviewed
from onh_core.study import find_scans, read_study

MEASURED = "Saved. The measures follow the review."


@pytest.fixture
def review_path(scan_file):
    return scan_file.with_name("a_od.review.json")


def open_served_report(page, address):
    visit(page, address)
    visit(page, beside(address, "a_od/report.html"))


def read_results(out):
    files = (path for path in out.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def read_applied_review(out):
    return load_reviewed(out / "a_od").review.content


def test_served_review_survives_a_renamed_study(either, analyse, true_analyzer, scan_file):
    page, out = either, analyse()
    with in_thread(out) as address:
        open_served_report(page, address)
        toggle_left_out(page, 7)
        says(page, MEASURED)
    study = scan_file.parent.rename(scan_file.parent.with_name("renamed"))
    assert read_applied_review(out)["left_out"] == [7]
    with in_thread(out) as address:
        visit(page, address)
        page.goto(beside(address, "a_od/report.html"))
        assert "If the study has moved, run onh analyze" in page.inner_text("main")

    analyze_cohort(find_scans(study), out, true_analyzer)
    with in_thread(out) as address:
        open_served_report(page, address)
        toggle_left_out(page, 8)
        says(page, MEASURED)
    assert json.loads((study / "a_od.review.json").read_text())["left_out"] == [7, 8]
    with (out / "cohort.csv").open(encoding="utf-8-sig") as stream:
        assert [(row["scan"], row["reviewed"]) for row in csv.DictReader(stream)] == [("a_od", "True")]


def test_download_is_followed_whatever_its_time_once_it_has_its_name(either, analyse, review_path):
    page, out = either, analyse()
    visit(page, out / "a_od/report.html")
    toggle_left_out(page, 7)
    save(page, review_path.parent)
    second_download = review_path.rename(review_path.with_name("a_od.review (1).json"))
    assert "rename it to a_od.review.json" in read_study(review_path.parent).remarks[0]
    os.utime(second_download.rename(review_path), (1, 1))
    assert read_applied_review(out)["left_out"] == [7]


def test_viewing_without_the_review_file_changes_nothing(either, analyse, save_review, review_path):
    save_review(left_out=[7])
    page, out = either, analyse()
    review_path.unlink()
    before = read_results(out)
    with in_thread(out) as address:
        open_served_report(page, address)
        assert page.inner_text("#status") == MEASURED and "reviewed" in page.inner_text("#flags")
        visit(page, beside(address, "index.html"))
    assert read_results(out) == before and not review_path.exists()


def test_older_offline_page_erases_no_served_edit(either, analyse, true_analysis, review_path, tmp_path, capsys):
    page, out, pathways = either, analyse(), longest_pathways(true_analysis)
    older_report = tmp_path / "older.html"
    older_report.write_bytes((out / "a_od/report.html").read_bytes())
    with in_thread(out) as address:
        open_served_report(page, address)
        toggle_left_out(page, 7)
        click_pathway(page, true_analysis, "rejected", pathways[0])
        says(page, MEASURED)

    visit(page, older_report)
    toggle_left_out(page, 9)
    click_pathway(page, true_analysis, "confirmed", pathways[0])
    download = save(page, review_path.parent)
    assert download["left_out"] == [9]
    with in_thread(out) as address:
        open_served_report(page, address)
        says(page, "conflicts with an edit made elsewhere, which stands: the pathway at voxel")

    analyse()
    assert "conflicts with an edit made elsewhere" in capsys.readouterr().err
    for review in (read_applied_review(out), json.loads(review_path.read_text())):
        assert (review["left_out"], len(review["rejected"]), review["confirmed"]) == ([7, 9], 1, [])
    assert [json.loads(path.read_text()) for path in out.glob(".onh/reviews/*/*conflict*")] == [download]


def test_edit_after_the_server_stopped_is_offered_as_a_download_and_saved_after_the_advised_restart(
    either, faults, analyse, review_path, tmp_path
):
    page, out = either, analyse()
    with in_process(out) as (server, address):
        open_served_report(page, address)
        server.terminate()
        server.wait()
    toggle_left_out(page, 7)
    says(page, "1 edit NOT saved")
    advised_port = page.inner_text("#status").partition("--port ")[2].partition(",")[0]
    assert save(page, tmp_path, "#download")["left_out"] == [7]
    says(page, "Downloaded. Put the file beside the scan")

    with in_process(out, advised_port) as (server, address):
        page.evaluate("(address) => void fetch(address)", address)
        says(page, MEASURED)
        assert page.evaluate("() => document.getElementById('download').offsetParent") is None
    assert json.loads(review_path.read_text())["left_out"] == [7]
    faults[:] = [fault for fault in faults if not fault.startswith("Failed to load resource")]
