from dataclasses import replace

import numpy as np
import pytest

from onh.measures.lamina.catalogue import LAMINA_MEASURES
from onh.measures.lamina.measure import confined_to_disc, measure_lamina
from onh.measures.lamina.pores import PoreCensus
from onh.measures.lamina.surface import fit_lamina
from onh_core.records.fundus import fundus_positions_um
from onh_core.records.pores import Findings, Lamina, Pores
from onh_core.records.scan import Scan, Spacing
from onh_core.simulator.pores import true_pores


@pytest.fixture
def lattice():
    """Straight pores 40 um wide, 90 x 120 um apart, in 900 x 960 um of lamina that is 80 um thick."""
    scan = Scan(np.zeros((60, 50, 160), np.uint8), Spacing(15.0, 4.0, 6.0, "file"))
    depth, bscan, ascan = (axis.ravel() for axis in np.mgrid[10:30, 3:60:6, 10:160:20])
    fields = np.tile([[0.9], [np.pi * 400], [1.5], [0]], len(depth))
    pores = Pores(np.column_stack([bscan, depth, ascan]).astype(float), *fields, np.arange(len(depth)) % 80 + 1)
    lamina = Lamina(np.full((60, 160), 10.0), np.full((60, 160), 30.0))
    return scan, Findings(lamina, pores, (slice(0, 1),) * 3, np.zeros((1, 1, 1), int), None)


def measured(scan, findings):
    return measure_lamina(scan, findings, PoreCensus.of(scan, findings), None)


def test_a_lattice_has_its_closed_form_measures(lattice):
    measures = measured(*lattice)
    expected = {
        "pathway_count": 80,
        "pore_density_per_mm2": 1e6 / (90 * 120),
        "porosity": np.pi * 400 / (90 * 120),
        "pore_diameter_median_um": 40,
        "pore_diameter_sd_um": 0,
        "pore_elongation_median": 1.5,
        "beam_thickness_um": 50,
        "beam_pore_ratio": 1.25,
        "tortuosity_median": 1,
        "depth_50_100_pore_area_median_um2": np.pi * 400,
    }
    assert {key: measures.values[key] for key in expected} == pytest.approx(expected)
    assert "fewer than 3" in measures.withheld["depth_100_200_pore_area_median_um2"]
    assert "--only" in measures.withheld["lamina_depth_um"]


def test_a_long_pathway_has_one_vote(lattice):
    scan, findings = lattice
    long = findings.pores.pathway <= 30
    pores = replace(findings.pores, area_um2=np.where(long, 3000.0, 500.0)).where(
        long | (findings.pores.voxels[:, 1] < 18)
    )
    assert measured(scan, replace(findings, pores=pores)).values["pore_area_median_um2"] == 500


def test_an_eyes_measures_are_near_the_truth_and_its_sectors_add_up(analysis, eye):
    values, truth = analysis.measures.values, true_pores(eye)
    assert values["pore_area_median_um2"] == pytest.approx(np.median(truth.area_um2[truth.visible]), rel=0.2)
    assert values["lamina_depth_um"] == pytest.approx(400, abs=80)
    counts = [value for key, value in values.items() if key.endswith("_pathway_count") and value is not None]
    assert 0.8 * values["pathway_count"] < sum(counts) <= values["pathway_count"]


def test_pathways_far_from_the_disc_are_dropped_and_the_rest_numbered_anew(analysis):
    mask = analysis.disc.mask.copy()
    mask[:63] = False
    kept = confined_to_disc(analysis.scan, analysis.findings, replace(analysis.disc, mask=mask))
    assert analysis.findings.pores.voxels[:, 0].min() < 45 < kept.pores.voxels[:, 0].min()
    assert np.unique(kept.ids)[1:].tolist() == list(range(1, kept.pores.pathway.max() + 1))


def test_a_pathway_that_barely_enters_the_visible_lamina_is_counted_but_has_no_vote(lattice):
    scan, findings = lattice
    brief = findings.pores.pathway <= 50
    pores = replace(findings.pores, area_um2=np.where(brief, 3000.0, 500.0))
    findings = replace(findings, pores=pores.where(~brief | (pores.voxels[:, 1] < 15)))
    assert PoreCensus.of(scan, findings).in_medians.tolist() == [False] * 50 + [True] * 30
    values = measured(scan, findings).values
    assert (values["pathway_count"], values["pore_area_median_um2"]) == (80, 500)


def test_every_pore_measure_lies_in_its_interval_and_no_sector_has_a_useless_one(analysis):
    values, intervals = analysis.measures.values, analysis.measures.intervals
    given = [m.key for m in LAMINA_MEASURES if values[m.key] is not None and "visible" not in m.key]
    assert sorted(given) == sorted(intervals.keys() & {m.key for m in LAMINA_MEASURES})
    assert all(intervals[key][0] <= values[key] <= intervals[key][1] for key in given)
    areas = [key for key in given if key.startswith(("nasal", "temporal")) and "pore_area" in key]
    assert areas
    assert all(np.ptp(intervals[key]) < 0.6 * values[key] for key in areas)
    assert any("interval is wider" in reason for reason in analysis.measures.withheld.values())


@pytest.mark.parametrize("hidden", ["nothing", "the nasal half", "all but the middle"])
def test_the_depth_of_a_tilted_bowl_does_not_follow_what_is_visible(true_analysis, hidden):
    scan, disc = true_analysis.scan, true_analysis.disc
    xy_um, plane, outline = fundus_positions_um(scan), disc.bmo.plane, disc.bmo.outline
    x_um, y_um = np.moveaxis(xy_um - outline.centre_um, -1, 0)
    depth_um = 450 + 0.1 * x_um - 2e-4 * (x_um**2 + y_um**2)
    z_um = (depth_um - plane.depth_um(np.insert(xy_um, 2, 0, axis=-1))) / plane.normal[2] + disc.shifts_um[:, None]
    shown = {"nothing": True, "the nasal half": x_um < 0, "all but the middle": np.hypot(x_um, y_um) < 380}[hidden]
    rows = np.where(shown, z_um / scan.spacing.depth_um, np.nan)
    surface = fit_lamina(scan, Lamina(rows, rows + 20), disc)
    depth = surface.mean(surface.central)
    assert depth.value == pytest.approx(450 - 1e-4 * 0.7**2 * np.mean(outline.radius_um**2), abs=4)
    assert (depth.half_width > 4) == (hidden == "the nasal half")
