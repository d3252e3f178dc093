"""Impossible edits in a review's file never enter the measures."""

from dataclasses import replace

import numpy as np
import pytest

from onh.analysis import measure, reviewed
from onh.report.flags import flags_of
from onh_core.labels.review import LISTS, parse_review


@pytest.fixture(scope="module")
def automatic(true_analysis, eye):
    return measure(true_analysis.scan, true_analysis.surfaces.with_rows(rnfl=eye.rnfl), None, true_analysis.settings)


def apply_edits(analysis, **edits):
    content = {"format_version": 2} | {name: edits.get(name, []) for name in LISTS}
    return reviewed(analysis, parse_review(content, analysis.scan.pixels.shape))


def make_opening(bscan, left=130, right=170):
    return {"bscan": int(bscan), "ends": [[left, 200], [right, 200]]}


@pytest.mark.parametrize("opening", [make_opening(1), make_opening(124), make_opening(63, 5, 30)])
def test_opening_far_from_the_disc_changes_no_measure(automatic, opening):
    analysis = apply_edits(automatic, openings=[opening])
    assert analysis.measures.values == automatic.measures.values
    assert f"opening in B-scan {opening['bscan']} is far from the disc" in analysis.notes[-1]
    assert "edits not applied" in flags_of(analysis) and analysis.review.content["openings"] == [opening]


def test_disc_can_be_extended_one_opening_after_another(automatic):
    bscans = np.flatnonzero(automatic.disc.mask.any(axis=1))[0] - np.array([6, 12, 18])
    assert not apply_edits(automatic, openings=list(map(make_opening, bscans))).review.refusals
    assert apply_edits(automatic, openings=[make_opening(bscans[-1])]).review.refusals


def test_opening_may_lie_anywhere_if_no_disc_was_found(automatic):
    surfaces = replace(automatic.surfaces, disc=np.zeros_like(automatic.surfaces.disc))
    no_disc = measure(automatic.scan, surfaces, None, automatic.settings)
    assert list(apply_edits(no_disc, openings=[make_opening(1)]).review.openings) == [1]


def test_rnfl_above_the_ilm_changes_no_measure_unless_the_ilm_is_redrawn_too(automatic):
    scan = replace(automatic.scan, pixels=automatic.scan.pixels[:1], pattern="circle", positions_um=None, saccades=None)
    circle = measure(scan, automatic.surfaces.map(lambda values: values[:1]), None, automatic.settings)

    def make_stretch(offset_rows):
        return [{"bscan": 0, "ascan": 40, "rows": (circle.surfaces.ilm[0, 40:140] + offset_rows).tolist()}]

    analysis = apply_edits(circle, rnfl=make_stretch(-10))
    np.testing.assert_array_equal(analysis.surfaces.rows["rnfl"], circle.surfaces.rows["rnfl"])
    assert analysis.measures.values == circle.measures.values
    assert "RNFL edge drawn above the ILM in B-scan 0" in analysis.notes[-1]
    assert not apply_edits(circle, rnfl=make_stretch(-10), ilm=make_stretch(-20)).review.refusals
