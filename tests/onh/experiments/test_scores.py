"""Each score against a value worked out by hand."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from lc_pore_bundle.training.metrics import Reference, Tally
from onh.experiments import ilm_study, pore_scores
from onh.experiments.intervals import Bootstrap, Estimate, estimate, verdict
from onh.experiments.operating_point import OperatingPoint
from onh.experiments.outlines import match_outlines
from onh.experiments.search import climb
from onh.experiments.tables import ScoreTable, write_tables
from onh_core.records.pores import Findings, Pores
from onh_core.records.scan import Spacing
from onh_core.simulator.pores import true_pores
from onh_core.training.split import scoring_items

NAN = np.nan


def values(scores, *scans):
    bootstrap = Bootstrap(["a"] * len(scans))
    return {name: estimate(bootstrap.scores(score, scans)).value for name, score in scores.items()}


def test_ilm_scores():
    # Errors of 1, 2 (bridged) and 3 in the first B-scan; the second is untraced, so row 15 answers for 21.
    traced = np.array([[11, NAN, 13, 90], [NAN] * 4])
    labelled = np.array([[10, 10, 10, NAN], [21, NAN, NAN, NAN]])
    disc = np.array([[0, 1, 1, 1], [0, 0, 0, 0]], bool)
    found = values(ilm_study.SCORES, ilm_study.score_scan(traced, labelled, disc, rows=30))
    assert found == {"Error, px": 4, "SD over B-scans": 2, "In the disc, px": 2.5, "Untraced, %": 50}


def test_pore_scores():
    clicks = np.array([(2, 1, 2), (2, 1, 12), (2, 2, 2)], float)
    grown = np.array([(2, 1, 2), (2, 1, 3), (2, 1, 12), (2, 2, 2)])
    partial = Reference(clicks, np.zeros(3), np.ones(3), grown, np.zeros((0, 3)), np.zeros((0, 2, 3)))
    # Plane 1 also has two pores that nobody clicked, one of them too dim to count.
    centres = np.array([(2, 1, 2), (2, 1, 12), (7, 1, 2), (7, 1, 12)], float)
    boxes = np.array([[(0, 1, 0), (9, 1, 29)]])
    every = replace(partial, centres=centres, radius_um=np.zeros(4), counts=np.array([1, 1, 1, 0]), reviewed=boxes)
    known = pore_scores.Known(partial, every, Spacing(15, 4, 7, "file"), (10, 5, 30))

    found = np.array([(2, 1, 3), (7, 1, 2), (7, 1, 12), (2, 1, 25), (7, 1, 25), (2, 2, 2), (5, 3, 5)])
    ids = np.zeros((10, 4, 30), int)
    ids[tuple((found - (0, 1, 0)).T)] = 1
    pores = Pores(found.astype(float), *np.ones((5, len(found))))
    scan = pore_scores.score_scan(Findings(None, pores, (slice(0, 10), slice(1, 5), slice(0, 30)), ids, None), known)

    assert (scan["clicks_per_plane"].tolist(), scan["found_per_plane"].tolist()) == ([2, 1], [5, 1])
    expected = {"Dice": 4 / 10, "Jaccard": 2 / 8, "Precision": 2 / 6, "Recall": 2 / 3}
    assert values(pore_scores.AGAINST_CLICKS, scan) == pytest.approx(expected)
    expected = {"TP": 2, "FP": 2, "FN": 1, "Recall": 2 / 3, "Precision": 1 / 2, "F1": 4 / 7}
    assert values(pore_scores.AGAINST_ALL, scan, scan) == pytest.approx(expected)
    assert OperatingPoint.of(0.3, Tally(4, 16, 1), complete=False) == pytest.approx((0.3, 0.8, 0.2, 0.5))
    assert OperatingPoint.of(0.3, Tally(4, 16, 1), complete=True).score == pytest.approx(0.32)


def test_an_outlined_pore_is_hit_once_and_from_a_pixel_away():
    outlines = np.zeros((9, 20), int)
    outlines[2:4, 2:12], outlines[4, 2:5], outlines[7, 15] = 1, 2, 3
    found = np.array([(2.2, 11.6), (3, 9), (3, 3), (7, 17)])
    assert [pairs.tolist() for pairs in match_outlines(found, outlines)] == [[0, 1], [0, 2]]


@pytest.mark.parametrize(
    ("scores", "best", "tried"),
    [
        ([0, 1, 5, 2, 9], 2, {1, 2, 3}),
        ([1, 4, 3, 2, 1], 1, {0, 1, 2, 3}),
        ([0, 0, 0, 0, 2], 4, {2, 3, 4}),
        ([0] * 5, 2, range(5)),
    ],
)
def test_a_search_climbs_from_the_middle_and_tries_nothing_twice(scores, best, tried):
    calls = []
    assert climb(range(5), lambda index: calls.append(index) or scores[index]) == best
    assert sorted(calls) == sorted(tried)


def test_a_simulated_scan_is_judged_by_its_truth_in_the_clicked_planes(study, eye):
    known, truth = pore_scores.Known.of(scoring_items("points", study, 0)[0]), true_pores(eye)
    in_planes = np.isin(truth.voxels[:, 1], known.clicks.centres[:, 1])
    assert known.every.counts.sum() == (truth.visible & in_planes).sum() > 2 * len(known.clicks.centres)


def test_subjects_are_drawn_whole_and_differences_are_paired():
    # The draws of two subjects are aa, ab and bb, so the interval runs from one's mean to the other's.
    bootstrap = Bootstrap(["a", "b", "a"])
    first, second = (
        bootstrap.scores(lambda sums: sums["error"] / sums["n"], [{"error": e + shift, "n": 1} for e in (1, 8, 3)])
        for shift in (0, 0.5)
    )
    assert estimate(first) == (4, 2, 8)
    assert estimate(second - first) == pytest.approx((0.5, 0.5, 0.5))
    gains = [estimate(second - first), estimate(first - second), estimate(first - 3), Estimate(1, NAN, NAN)]
    assert [verdict(gain) for gain in gains] == ["held", "reversed", "not shown", "not shown"]


def test_tables_as_csv_and_markdown(tmp_path):
    rows = [["a", Estimate(0.5, 0.25, 0.756)], ["b", Estimate(12.34, NAN, NAN)]]
    page = write_tables(
        tmp_path, "Data", [ScoreTable("one", "One", ["Method", "F1"], rows), ScoreTable("no", "No", [], [])]
    )
    assert page.read_text().splitlines()[-2:] == ["| a | 0.50 (0.25 to 0.76) |", "| b | 12.3 |"]
    lines = list(csv.reader((tmp_path / "one.csv").read_text().splitlines()))
    assert lines == [["Method", "F1", "F1 low", "F1 high"], ["a", "0.5", "0.25", "0.756"], ["b", "12.34", "", ""]]
    assert not (tmp_path / "no.csv").exists()
