"""Rounds of editing, saving, analysing and reloading in one browser profile, offline and served."""

import csv
import json
import resource
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import (
    choose,
    click_pathway,
    drag,
    longest_pathways,
    on_bscan,
    press,
    reload,
    save,
    says,
    slide,
    toggle_left_out,
    until,
    visit,
)
from serving import beside, in_process, in_thread

MEASURED = "Saved. The measures follow the review."
DIES_BEFORE_RENAMING_A_REVIEW = """
import os, signal
fsync = os.fsync
os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL) if os.path.exists({trigger!r}) else fsync(file)
"""


@pytest.fixture
def saved(scan_file):
    return lambda: json.loads(scan_file.with_name("a_od.review.json").read_text())


def measures_in(out):
    return json.loads((out / "a_od/measures.json").read_text())


def shown_count(page):
    return int(page.inner_text("#headlines").partition("Pathways")[2].split()[0])


def test_offline_no_round_loses_an_edit_or_brings_one_back(either, analyse, true_analysis, scan_file):
    page, out, folder = either, analyse(), scan_file.parent
    count, lines = measures_in(out)["pathway_count"], longest_pathways(true_analysis)
    visit(page, out / "a_od/report.html")
    until(lambda: page.inner_text("#who") == "Subject <Zoe>, visit month 6")
    click_pathway(page, true_analysis, "rejected", lines[0])
    toggle_left_out(page, 7)
    assert save(page, folder)["left_out"] == [7]
    click_pathway(page, true_analysis, "rejected", lines[1])

    analyse()
    reload(page)
    assert shown_count(page) == count - 1
    assert page.inner_text("#status").startswith("1 edit, not saved")
    toggle_left_out(page, 7)
    second = save(page, folder)
    assert (len(second["rejected"]), second["left_out"]) == (2, [])

    analyse()
    reload(page)
    assert (shown_count(page), page.inner_text("#status")) == (count - 2, "The measures follow the review.")
    for line in lines[:2]:
        click_pathway(page, true_analysis, "rejected", line)
    save(page, folder)

    # The review is empty again, as it was when the first edits were made.
    analyse()
    reload(page)
    last = save(page, folder)
    assert (shown_count(page), last["rejected"], last["left_out"]) == (count, [], [])


def test_offline_edits_lie_over_a_review_from_elsewhere(page, analyse, true_analysis, save_review, tmp_path):
    lines = longest_pathways(true_analysis)
    visit(page, analyse() / "a_od/report.html")
    click_pathway(page, true_analysis, "confirmed", lines[0])
    save_review(rejected=[lines[1]], ilm=[{"bscan": 3, "ascan": 5, "rows": [70, 71.5]}])
    analyse()
    reload(page)
    review = save(page, tmp_path)
    np.testing.assert_allclose(review["confirmed"][0], lines[0], atol=0.01)
    assert review["rejected"] == [lines[1].tolist()] and review["ilm"][0]["rows"] == [70, 71.5]


def test_served_each_edit_is_written_and_measured(either, analyse, true_analysis, saved, eye):
    page, out = either, analyse()
    before, lines = measures_in(out), longest_pathways(true_analysis)
    with in_thread(out) as address:
        visit(page, address)
        visit(page, beside(address, "next"))
        assert page.inner_text("#who") == "Subject <Zoe>, visit month 6"
        click_pathway(page, true_analysis, "rejected", lines[0])
        says(page, MEASURED)
        assert shown_count(page) == before["pathway_count"] - 1 and len(saved()["rejected"]) == 1

        reload(page)
        click_pathway(page, true_analysis, "rejected", lines[1])
        page.keyboard.press("z")
        choose(page, "bscan-tool", "bmo")
        for bscan in range(60, 63):
            last = np.flatnonzero(eye.disc[bscan])[-1]
            slide(page, "bscan", bscan)
            drag(page, *(on_bscan(page, eye.scan, last + at, eye.bm[bscan, last + 1]) for at in (0.5, 15.5)))
        says(page, MEASURED)
        assert (len(saved()["rejected"]), len(saved()["openings"])) == (1, 3)
        press(page, "#done")
        until(lambda: "Every scan is done" in page.inner_text("header"))
        page.goto("about:blank")

    with (out / "cohort.csv").open(encoding="utf-8-sig") as stream:
        (line,) = csv.DictReader(stream)
    assert float(line["bmo_area_mm2"]) - before["bmo_area_mm2"] == pytest.approx(3 * 17 * 15 * 8 / 1e6, rel=0.2)
    served = measures_in(out)
    assert measures_in(analyse()) == served


def test_two_tabs_keep_each_others_edits(page, analyse, true_analysis, saved):
    lines, other = longest_pathways(true_analysis), page.context.new_page()
    # So that it does not catch up on its own.
    other.add_init_script("addEventListener('focus', (event) => event.stopImmediatePropagation(), true)")
    with in_thread(analyse()) as address:
        visit(page, address)
        for tab in (page, other):
            visit(tab, beside(address, "a_od/report.html"))
        click_pathway(page, true_analysis, "rejected", lines[0])
        says(page, MEASURED)
        click_pathway(other, true_analysis, "confirmed", lines[1])
        says(other, MEASURED)
        click_pathway(page, true_analysis, "rejected", lines[2])
        says(page, MEASURED)
        click_pathway(other, true_analysis, "confirmed", lines[2])
        says(other, "changed in another tab")
        says(other, MEASURED)
    assert (len(saved()["rejected"]), len(saved()["confirmed"])) == (2, 1)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_and_a_kill_lose_no_edit(page, faults, analyse, saved, tmp_path):
    out, trigger = analyse(), tmp_path / "die"
    with in_process(out, first=DIES_BEFORE_RENAMING_A_REVIEW.format(trigger=str(trigger))) as (server, address):
        visit(page, address)
        visit(page, beside(address, "a_od/report.html"))
        toggle_left_out(page, 1)
        says(page, MEASURED)

        # The kernel now refuses to let any file grow past 20 bytes.
        room = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (20, room[1]))
        toggle_left_out(page, 2)
        says(page, "1 edit NOT saved")
        assert "cannot be written" in page.inner_text("#status") and saved()["left_out"] == [1]
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, room)
        says(page, MEASURED)

        trigger.touch()
        toggle_left_out(page, 3)
        says(page, "1 edit NOT saved: onh review does not answer")
        assert server.wait() == -9 and saved()["left_out"] == [1, 2]

    with in_process(out, urlsplit(address).port) as (server, address):
        visit(page.context.new_page(), address)
        says(page, MEASURED)
        server.terminate()
        assert server.wait() == 0
    assert saved()["left_out"] == [1, 2, 3]
    with np.load(out / "a_od/surfaces.npz") as surfaces:
        assert np.flatnonzero(np.isnan(surfaces["ilm"]).all(axis=1)).tolist() == [1, 2, 3]
    faults[:] = [fault for fault in faults if not fault.startswith("Failed to load resource")]
