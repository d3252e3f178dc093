import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from onh import InputError, load, read
from onh.results import write_results


def line_of(analysis, rank):
    pores = analysis.findings.pores
    return pores.voxels[pores.pathway == np.argsort(-np.bincount(pores.pathway))[rank]]


def test_training_labels_beside_a_scan_are_never_applied(analyzer, analysis, study):
    from_file = analyzer(read(study / "a_od.nii.gz"))
    assert from_file.review is None
    np.testing.assert_array_equal(from_file.surfaces.ilm, analysis.surfaces.ilm)
    assert from_file.measures.values["pathway_count"] == analysis.measures.values["pathway_count"]


def test_measures_follow_the_review_and_the_automatic_ones_are_kept(
    true_analyzer, true_analysis, scan_file, save_review, eye, tmp_path
):
    openings = []
    for bscan in np.flatnonzero(eye.disc.sum(axis=1) > 20):
        first, last = np.flatnonzero(eye.disc[bscan])[[0, -1]]
        ends = [[first + 4.5, eye.bm[bscan, first - 1]], [last - 4.5, eye.bm[bscan, last + 1]]]
        openings.append({"bscan": bscan, "ends": ends})
    save_review(rejected=[line_of(true_analysis, 0), line_of(true_analysis, 1)], openings=openings)
    write_results(tmp_path, true_analyzer(read(scan_file, eye="od", bscan_order="superior-first")))

    record = json.loads((tmp_path / "measures.json").read_text())
    before = true_analysis.measures.values
    assert record["reviewed"]
    assert (record["automatic_pathway_count"], record["pathway_count"]) == (
        before["pathway_count"],
        before["pathway_count"] - 2,
    )
    assert record["automatic_bmo_area_mm2"] == pytest.approx(before["bmo_area_mm2"], abs=1e-4)
    lost_mm2 = len(openings) * 10 * 17 * 8 / 1e6
    assert before["bmo_area_mm2"] - record["bmo_area_mm2"] == pytest.approx(lost_mm2, rel=0.15)
    with np.load(tmp_path / "surfaces.npz") as surfaces:
        assert np.isfinite(surfaces["bm"]).sum() - np.isfinite(surfaces["automatic_bm"]).sum() == 10 * len(openings)


def test_a_redrawn_ilm_moves_the_cup(true_analyzer, true_analysis, scan_file, save_review, eye):
    save_review(ilm=[{"bscan": bscan, "ascan": 0, "rows": rows + 5} for bscan, rows in enumerate(eye.ilm)])
    depths_um = [one.measures.values["cup_depth_um"] for one in (true_analyzer(read(scan_file)), true_analysis)]
    assert depths_um[0] - depths_um[1] == pytest.approx(5 * 4.4, abs=1.5)


def test_a_missed_pathway_counts_once_and_a_missed_plane_not_at_all(
    true_analyzer, true_analysis, scan_file, save_review
):
    gone, other = line_of(true_analysis, 0), line_of(true_analysis, 1)
    middle = len(gone) // 2
    save_review(rejected=[gone], added=[*gone[middle : middle + 3], other[-1] + (0, 1, 0), other[3]])
    findings, before = true_analyzer(read(scan_file)).findings, true_analysis.findings
    assert findings.pores.pathway.max() == findings.ids.max() == before.pores.pathway.max()
    assert len(findings.pores) == len(before.pores) - len(gone) + 4
    true_um2 = before.pores.area_um2[(before.pores.voxels == gone[middle]).all(axis=1)]
    added_um2 = findings.pores.area_um2[findings.pores.pathway == findings.ids.max()]
    assert 0.5 < added_um2.mean() / true_um2.item() < 2


def test_another_scans_review_is_refused(true_analyzer, scan_file, save_review, study):
    save_review()
    shutil.copy(study / "b_od.nii.gz", scan_file)
    with pytest.raises(InputError, match=r"a_od\.review\.json: was saved for other pixels"):
        true_analyzer(read(scan_file))


@pytest.mark.parametrize(
    "parts",
    [{"added": [[1, 2, 300]]}, {"ilm": [{"bscan": 1}]}, {"left_out": [-1]}, {"format_version": 3}, {"added": None}],
)
def test_a_damaged_review_is_refused(true_analyzer, scan_file, save_review, parts):
    save_review(**parts)
    with pytest.raises(InputError, match="is not a review as a report saves it"):
        true_analyzer(read(scan_file))


def test_pores_too_faint_to_measure_take_edits_and_stay_unmeasured(
    true_analyzer, true_analysis, analyse, save_review, monkeypatch
):
    faint = replace(true_analysis.predicted, too_faint=True, outlined_share=0.6)
    monkeypatch.setattr(true_analyzer, "pores", replace(true_analyzer.pores, predict=lambda *_: faint))
    save_review(rejected=[line_of(true_analysis, 0)])
    loaded = load((out := analyse()) / "a_od")
    assert loaded.findings.outlined_share == 0.6
    assert loaded.findings.pores.pathway.max() == true_analysis.measures.values["pathway_count"] - 1
    assert "noise" in loaded.measures.withheld["pathway_count"]
    assert any("give no pore measures" in note for note in loaded.notes)
    page = (out / "a_od/report.html").read_text("utf-8")
    assert "No pore measures:" in page and 'id="plane-canvas"' in page and '<section class="charts">' not in page
    assert "In 1 of the scans, too few pores could be told from the noise" in (out / "methods.txt").read_text("utf-8")
