from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from lc_pore_bundle.postprocessing.detection import Evidence
from lc_pore_bundle.postprocessing.findings import KEEP_ALL, filter_pathways, postprocess
from lc_pore_bundle.postprocessing.splitting import split_regions
from onh_core.records.pores import Lamina
from onh_core.records.scan import Scan, Spacing

SCAN = Scan(np.zeros((60, 50, 90), np.uint8), Spacing(7.0, 8.0, 7.0, "file"))
BOX = (slice(0, 60), slice(10, 40), slice(0, 90))


def tubes():
    """Log-odds over `BOX` of 15 straight pores, 42 um wide."""
    y, x = np.mgrid[:60, :90]
    return np.repeat(np.where(np.hypot(y % 20 - 10, x % 18 - 9) <= 3, 6, -6)[None], 30, 0).astype(np.float32)


def test_a_pathway_is_judged_by_its_own_confidence_alone():
    pathway, confidence = np.repeat([1, 2, 3, 4], 10), np.repeat([0.95, 0.7, 0.6, 0.55], 10)
    assert filter_pathways(pathway, confidence, 0.66).tolist() == [True, True, False, False]


@pytest.mark.parametrize(("planes", "probability", "count"), [(4, 0.7, 0), (4, 0.95, 15), (12, 0.7, 15)])
def test_a_short_pathway_must_be_surer_than_a_long_one(planes, probability, count):
    logits = np.minimum(tubes(), special.logit(probability, dtype=np.float32))
    logits[planes:] = -6
    evidence, thresholds = (
        Evidence(Lamina.everywhere(SCAN), BOX, logits, 0.5),
        replace(KEEP_ALL, margin=0.1, support_um=8),
    )
    assert postprocess(evidence, SCAN, thresholds).pores.pathway.max(initial=0) == count


@pytest.mark.parametrize(("between", "expected"), [(0.6, [1, 1, 1, 2, 2]), (0.8, [1] * 5), (0.3, [1, 1, 0, 2, 2])])
def test_touching_pores_are_split_at_a_deep_saddle(between, expected):
    logits = special.logit(np.array([[[0.95, 0.85, between, 0.82, 0.9]]], np.float32))
    assert split_regions(logits, 0.0, 0.2)[0, 0].tolist() == expected


def test_pores_go_back_to_the_depth_of_their_own_bscans():
    shifts = np.where(np.arange(60) < 40, -3, 5)
    lamina = Lamina(np.full((60, 90), 10.0), np.full((60, 90), 40.0)).shifted(shifts)
    findings = postprocess(Evidence(lamina, BOX, tubes(), 0.5, shifts=shifts), SCAN)
    volume = findings.volume(SCAN.pixels.shape)
    assert [np.flatnonzero(volume[bscan, :, 9])[[0, -1]].tolist() for bscan in (10, 50)] == [[7, 36], [15, 44]]
    assert (volume[tuple(np.round(findings.pores.voxels).astype(int).T)] == findings.pores.pathway).all()
    assert np.unique(findings.below_surface_um(SCAN)).tolist() == list(range(4, 240, 8))


def test_the_contrast_to_noise_ratio_follows_the_noise_and_withholds_faint_pores():
    noise = np.random.default_rng(0).standard_normal(tubes().shape, np.float32)
    evidence = Evidence(Lamina.everywhere(SCAN), BOX, tubes(), 0.5)
    thresholds = replace(KEEP_ALL, contrast_to_noise=8)
    clear, noisy, drowned = (
        postprocess(replace(evidence, planes=level * noise - (tubes() > 0)), SCAN, thresholds)
        for level in (0.1, 0.2, 1)
    )
    assert clear.contrast_to_noise == pytest.approx(2 * noisy.contrast_to_noise, rel=0.05)
    assert noisy.why_unmeasured is None
    assert "noise" in drowned.why_unmeasured


def hazy(probability, in_pores=0.9):
    """Evidence of the tubes, with this probability of a pore everywhere between them."""
    logits = special.logit(np.where(tubes() > 0, in_pores, probability)).astype(np.float32)
    return Evidence(Lamina.everywhere(SCAN), BOX, logits, 0.5, planes=-np.float32(tubes() > 0))


@pytest.mark.parametrize(("haze", "withheld"), [(0.01, False), (0.05, True)])
def test_pores_are_not_measured_where_much_of_their_expected_area_is_not_outlined(haze, withheld):
    covered = (tubes() > 0).mean()
    findings = postprocess(hazy(haze), SCAN, replace(KEEP_ALL, outlined_share=0.8))
    assert findings.outlined_share == pytest.approx(covered / (0.9 * covered + haze * (1 - covered)), rel=1e-3)
    assert findings.pores.pathway.max() == 15
    assert bool(findings.why_unmeasured) == withheld


@pytest.mark.parametrize(("min_visible_mm3", "withheld"), [(0.1, False), (0.11, True)])
def test_pores_are_not_measured_in_too_small_a_visible_lamina(min_visible_mm3, withheld):
    """The lamina fills the scan's 0.106 mm3."""
    findings = postprocess(hazy(0.01), SCAN, replace(KEEP_ALL, min_visible_mm3=min_visible_mm3))
    assert bool(findings.why_unmeasured) == withheld
