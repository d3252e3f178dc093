from dataclasses import replace

import numpy as np
import pytest
from visits import analysed, analysis_of, compared, scanned

from benchmarks.change.truth import matching_counts, pore_growth
from onh import compare
from onh.comparison.write import record_of
from onh.measures.change.limits import Scatter, arcs
from onh.measures.change.pathway_table import pathway_table
from onh.measures.change.record import CHANGE_MEASURES, is_of_part
from onh.measures.lamina.catalogue import LAMINA_MEASURES
from onh.measures.lamina.shape import SHAPE_MEASURES
from onh.measures.record import keys_of
from onh_core.simulator.pores import true_pores

PLANTED = {"lamina_depth_um": 20, "bmo_mrw_um": -10, "rnfl_um": -5}


def given(comparison):
    return {key: change for key, change in comparison.changes.items() if not isinstance(change, str)}


@pytest.mark.parametrize(("key", "size"), [*PLANTED.items(), ("lamina_strain_percent", 3)])
def test_a_planted_change_is_read_at_its_size(key, size):
    change = compared("first", "changed").changes[key]
    assert change.change == pytest.approx(size, rel=0.15)
    assert change.beyond_limit


def test_pores_grow_by_the_true_share_and_spread_apart():
    changes, growth = compared("first", "changed").changes, pore_growth(scanned("first"), scanned("changed"))
    assert growth == pytest.approx(1.1 * 1.03**2 - 1, abs=0.015)
    area, density = changes["pore_area_median_um2"], changes["pore_density_per_mm2"]
    assert area.change / area.first == pytest.approx(growth, rel=0.15) and area.beyond_limit
    assert density.second / density.first == pytest.approx(1.03**-2, abs=0.01)
    assert changes["temporal_lamina_strain_percent"].change == pytest.approx(3, abs=1)
    assert not changes["bmo_area_mm2"].beyond_limit


@pytest.mark.parametrize("first", ["first", "first_star"])
def test_a_star_gives_the_surfaces_but_no_pores(first):
    changes = compared(first, "star").changes
    assert {key: changes[key].change for key in PLANTED} == pytest.approx(PLANTED, rel=0.3)
    assert "pores need a dense raster" in changes["pore_area_median_um2"]


def test_an_unchanged_eye_stays_within_its_limits():
    comparison = compared("first", "same")
    assert tuple(comparison.changes) == keys_of(CHANGE_MEASURES)
    assert len(given(comparison)) > 50
    beyond = [key for key, change in given(comparison).items() if change.beyond_limit]
    assert len(beyond) <= 2 and all(map(is_of_part, beyond))


def test_the_first_values_are_those_of_the_scans_own_report():
    changes, values = compared("first", "same").changes, analysed("first").measures.values
    for key in ("bmo_area_mm2", "bmo_mrw_um", "bmo_mrw_temporal_superior_um", "bmo_mra_mm2", "cup_volume_mm3"):
        assert changes[key].first == pytest.approx(values[key], rel=0.02)


@pytest.mark.parametrize("second", ["same", "star"])
def test_lamina_and_pore_changes_start_from_the_reports_value(second):
    changes, values = given(compared("first", second)), analysed("first").measures.values
    keys = [key for key in keys_of((*LAMINA_MEASURES, *SHAPE_MEASURES)) if key in changes]
    assert "lamina_depth_um" in keys and (second == "star" or "temporal_beam_thickness_um" in keys)
    assert {key: changes[key].first for key in keys} == {key: values[key] for key in keys}


def test_beams_follow_the_planted_stretch_and_growth():
    beam_um, pore_um = (
        analysed("first").measures.values[key] for key in ("beam_thickness_um", "pore_diameter_median_um")
    )
    change = compared("first", "changed").changes["beam_thickness_um"]
    assert change.second == pytest.approx(1.03 * (beam_um + pore_um - np.sqrt(1.1) * pore_um), abs=0.6)


def test_each_change_says_what_it_covers():
    comparison = compared("first", "same")
    record = record_of(comparison)
    # The raster is 1.77 mm high, and so crosses the 3.5 mm circle in two arcs of about 60 degrees.
    assert record["rnfl_um"]["coverage"] == pytest.approx(1 / 3, abs=0.03)
    assert record["rnfl_um"]["region"] == "3.5 mm circle"
    assert record["bmo_mrw_temporal_superior_um"]["region"] == "BMO outline, temporal-superior sector"
    assert record["bmo_mrw_um"]["coverage"] > 0.95 and 0.2 < record["lamina_depth_um"]["coverage"] < 0.9
    assert all(0 < change.coverage <= 1 for change in given(comparison).values())


def test_a_change_lands_in_its_own_sector():
    eye = scanned("same")
    x_um, y_um = np.moveaxis(eye.visit.in_eye_um(eye.xy_um)[..., :2], -1, 0)
    wedge = np.abs(np.degrees(np.arctan2(y_um, -x_um)) - 65) < 20
    ilm = eye.ilm + (wedge * 30 / eye.scan.spacing.depth_um).astype(np.float32)
    changes = compare(analysed("first"), analysis_of(replace(eye, ilm=ilm))).changes
    assert changes["bmo_mrw_temporal_inferior_um"].change < -12
    assert changes["bmo_mrw_temporal_inferior_um"].beyond_limit
    assert changes["bmo_mrw_temporal_superior_um"].change == pytest.approx(0, abs=2)


def test_what_one_scan_hides_is_not_seen_and_changes_nothing():
    eye = scanned("same")
    hidden = eye.xy_um[..., 1] > 0
    lamina = {name: np.where(hidden, np.nan, getattr(eye, name)) for name in ("lamina", "lamina_floor")}
    second = analysis_of(replace(eye, pathways=np.where(hidden[:, None], 0, eye.pathways), **lamina))
    comparison = compare(analysed("first"), second)
    assert comparison.changes["lamina_depth_um"].change == pytest.approx(0, abs=1.5)
    assert not any(comparison.changes[key].beyond_limit for key in ("pore_area_median_um2", "porosity"))
    assert "too little" in comparison.changes["temporal_inferior_lamina_depth_um"]
    table = pathway_table(comparison.difference)
    assert set(table["status"][table["y_um"] > 200]) == {"not seen in the second scan"}


def test_pores_too_faint_to_measure_still_give_the_strain():
    second = analysed("changed")
    changes = compare(analysed("first"), replace(second, findings=replace(second.findings, too_faint=True))).changes
    assert changes["lamina_strain_percent"].change == pytest.approx(3, rel=0.15)
    assert changes["pore_area_median_um2"].startswith("in the second scan, too few pores can be told")


def test_pathways_are_matched_with_themselves():
    truths = []
    for eye in map(scanned, ("first", "changed")):
        places = np.flatnonzero(eye.pathways)
        truths.append((eye, true_pores(eye), places, eye.pathways.ravel()[places]))
    comparison = compared("first", "changed")
    shifted = {
        name: replace(one, findings=replace(one.findings, shifts=np.zeros(len(one.scan.pixels), int)))
        for name, one in (("first", comparison.first), ("second", comparison.second))
    }
    visible, _, right, matches, wrong = matching_counts(replace(comparison, **shifted), *truths)
    assert visible > 30 and right >= 0.9 * visible and wrong < 0.02 * matches


def test_another_laminas_pores_are_not_matched():
    eye, other = scanned("first"), scanned("same")
    comparison = compare(analysed("first"), analysis_of(replace(other, pathways=eye.pathways[::-1])))
    assert comparison.difference.pairs is None
    assert isinstance(comparison.changes["lamina_strain_percent"], str)


def test_a_wide_change_is_not_taken_for_noise():
    angles = np.radians(np.arange(360))
    xy_um, noise = 800 * np.column_stack([np.cos(angles), np.sin(angles)]), np.random.default_rng(1).normal(0, 3, 24)
    plain, changed = (Scatter.of(noise.repeat(15) + extra, xy_um, arcs(360)) for extra in (0, 20 + 8 * np.cos(angles)))
    assert plain.deviation == pytest.approx(np.sqrt(np.mean((noise - np.roll(noise, 1)) ** 2) / 2))
    # Only the change's slope from one arc to the next enters, and not its size.
    assert changed.deviation == pytest.approx(np.hypot(plain.deviation, 8 * np.radians(15) / 2), rel=0.05)
    assert plain.limit_of_mean() == pytest.approx(2.807 * plain.deviation / np.sqrt(24), rel=1e-3)
