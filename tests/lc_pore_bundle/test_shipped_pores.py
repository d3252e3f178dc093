import numpy as np
import pytest

import onh
from benchmarks.disturbances import blanked, jittered, jumped, with_noise
from benchmarks.oct_planes import generate_plane
from lc_pore_bundle.training.loading import LoadPlanesd
from lc_pore_bundle.training.metrics import Reference, tally_pores
from lc_pore_bundle.training.targets import IGNORED, partial_targets
from onh_core.records.scan import Scan, Spacing
from onh_core.simulator import Protocol


def test_finds_the_lamina_and_its_pores_in_a_raw_volume(analyzer, eye):
    findings = analyzer.pores(eye.scan)
    assert np.nanmedian(np.abs(findings.lamina.anterior - eye.lamina)) < 3
    assert tally_pores(findings.pores.voxels, Reference.of_eye(eye), eye.scan.spacing).f1 > 0.85


def test_an_eye_without_pores_gives_no_pore_measures(analyzer, clear_eye):
    analysis = analyzer(clear_eye(3, present=0).scan)
    assert analysis.findings.pores.pathway.max(initial=0) < 3
    assert "noise" in analysis.measures.withheld["pore_density_per_mm2"]


def test_motion_in_depth_and_a_blank_bscan_leave_the_measures_as_they_were(analyzer, eye, analysis):
    rng = np.random.default_rng(0)
    disturbed = analyzer(blanked(jumped(jittered(eye.scan, rng), rng), rng))
    before, after = analysis.measures.values, disturbed.measures.values
    for key in ("pore_density_per_mm2", "porosity", "pore_area_median_um2"):
        assert after[key] == pytest.approx(before[key], rel=0.1)
    assert after["lamina_depth_um"] == pytest.approx(before["lamina_depth_um"], abs=5)
    assert any("blank B-scan" in note for note in disturbed.notes)


def test_pores_drowned_in_noise_are_withheld(analyzer, eye):
    analysis = analyzer(with_noise(eye.scan, np.random.default_rng(0), 110))
    assert analysis.measures.values["pathway_count"] is None


@pytest.mark.parametrize(
    ("protocol", "reason"),
    [
        (Protocol((40, 496, 200), 30.0, 3.9, 30.0), "30 um apart"),
        (Protocol((6, 496, 400), None, 3.9, 8.0, "radial"), "radial"),
        (Protocol((40, 496, 400), 15.0, 3.9, 8.0, centre_um=(-4500, 500)), "no lamina"),
    ],
)
def test_pores_are_withheld_with_the_reason(analyzer, clear_eye, protocol, reason):
    findings = analyzer.pores(clear_eye(4, protocol).scan)
    assert reason in findings.withheld
    assert not findings.ids.any()


def test_one_en_face_picture(analyzer):
    y, x = np.mgrid[:150, :210]
    centres = [(row, column) for row in range(20, 140, 22) for column in range(20, 200, 25)]
    distance = np.min([np.hypot(y - row, x - column) for row, column in centres], axis=0)
    # Optics blur the light, not the grey levels, so the true edge is at half the light. Devices show its fourth root.
    light = np.interp(distance, (3, 6), (60.0**4, 180.0**4))
    grey = light**0.25 + np.random.default_rng(0).normal(0, 10, y.shape)
    measures = analyzer(Scan(grey.astype(np.uint8)[:, None], Spacing(5.0, None, 5.0, "user"), en_face=True)).measures
    assert measures.values["pathway_count"] == len(centres)
    assert measures.values["pore_diameter_median_um"] == pytest.approx(45, rel=0.15)
    assert "en-face" in measures.withheld["bmo_area_mm2"]


def test_training_on_clicks_does_not_take_found_pores_for_background(analyzer, study):
    item = {"image": study / "a_od.nii.gz", "label": study / "a_od.points.csv"}
    plain, spared = (
        LoadPlanesd(analyzer.pores.network, partial_targets, spare_found=spare)(item)["targets"]
        for spare in (False, True)
    )
    assert (spared == IGNORED).sum() > 3 * (spared == 1).sum() > 0
    assert (spared[plain >= 0] == plain[plain >= 0]).all()


def test_finds_soft_round_pores_in_the_grain_of_single_oct_planes(analyzer):
    planes = [generate_plane(seed) for seed in range(100, 106)]
    tallies = [tally_pores(analyzer.pores(one.scan).pores.voxels, one.reference, one.scan.spacing) for one in planes]
    assert np.mean([tally.f1 for tally in tallies]) > 0.72


@pytest.mark.parametrize("name", ["r04_os", "r19_od"])
def test_finds_the_lamina_in_a_real_single_frame(analyzer, shared_data, name):
    scan = onh.read(shared_data / f"topcon/val/images/{name}.jpg")
    anterior = analyzer.pores(scan).lamina.anterior
    assert np.count_nonzero(anterior >= 0) > 30
    assert np.nanmin(anterior) > 0.6 * scan.pixels.shape[1]
