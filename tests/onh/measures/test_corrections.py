"""Each kind of correction, drawn on a flat phantom, changes its measure by an amount that can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from onh.analysis import measure, reviewed
from onh_core.labels.review import parse_review
from onh_core.records.motion import Saccade
from onh_core.records.pores import Findings, Lamina, Pores

# The phantom's raster, and the B-scan through the centre of its opening.
BSCAN_UM, DEPTH_UM, ASCAN_UM, MIDDLE = 25, 4, 9, 48
RADIUS_UM, BM_ROW, LAMINA_ROW = 800, 225, 360
NOTHING = {key: [] for key in ("confirmed", "rejected", "added", "regions", "openings", "ilm", "left_out")}


@pytest.fixture
def analysed(phantom):
    """Under a lamina of 700 um radius, with no pores, and an RNFL of 100 um."""
    flat = replace(phantom, semi_axes_um=(RADIUS_UM,) * 2, centre_um=(0, 0), tilt=(0, 0), cup_at_um=(0, 0))

    def analyse(pattern="raster", noise_ascans=0, **changes):
        scan, surfaces = flat.scanned(pattern, size_um=(BSCAN_UM * 96, 3600))
        for bscan, slip in enumerate(np.random.default_rng(0).normal(0, noise_ascans, len(scan.pixels))):
            for values in (surfaces.disc, surfaces.bm):
                values[bscan] = np.roll(values[bscan], round(slip))
        anterior = np.where(np.linalg.norm(flat.offsets_um(scan), axis=-1) < 700, np.float32(LAMINA_ROW), np.nan)
        pores = Pores(np.zeros((0, 3)), *np.zeros((4, 0)), np.zeros(0, int))
        findings = Findings(Lamina(anterior, anterior + 40), pores, (slice(0, 1),) * 3, np.zeros((1, 1, 1), int), None)
        settings = {"cup_offset_um": 200, "fovea_angle_deg": None}
        return measure(replace(scan, **changes), surfaces.with_rows(rnfl=surfaces.ilm + 25), findings, settings)

    return analyse


def after(before, **edits):
    return reviewed(before, parse_review({"format_version": 2} | NOTHING | edits, before.scan.pixels.shape))


def change(before, key, **edits):
    return after(before, **edits).measures.values[key] - before.measures.values[key]


def moved_ends(before, bscans, ascans=0, rows=0):
    """Openings whose right end has moved."""
    ends = (np.flatnonzero(before.surfaces.disc[bscan])[[0, -1]] for bscan in bscans)
    return [
        {"bscan": bscan, "ends": [[first - 0.5, BM_ROW], [last + 0.5 + ascans, BM_ROW + rows]]}
        for bscan, (first, last) in zip(bscans, ends, strict=True)
    ]


def stretches(bscans, ascan, rows):
    return [{"bscan": bscan, "ascan": ascan, "rows": list(rows)} for bscan in bscans]


@pytest.mark.parametrize(("first", "count", "ascans"), [(43, 11, 10), (43, 11, -10), (62, 11, 10), (48, 1, 20)])
def test_moved_bmo_points_add_their_strips_of_area(analysed, first, count, ascans):
    before = analysed()
    gained_mm2 = change(before, "bmo_area_mm2", openings=moved_ends(before, range(first, first + count), ascans))
    assert gained_mm2 == pytest.approx(count * BSCAN_UM * ascans * ASCAN_UM / 1e6, rel=0.1)


def test_a_move_within_the_noise_of_the_other_points_stays_local(analysed):
    before = analysed(noise_ascans=2)
    outlines = (one.disc.bmo.outline for one in (after(before, openings=moved_ends(before, range(43, 54), 6)), before))
    new_um, old_um = (outline.xy_um for outline in outlines)
    far = np.abs(old_um[:, 1]) > 250
    assert np.abs(np.linalg.norm(new_um, axis=1) - np.linalg.norm(old_um, axis=1))[far].max() < 4


def test_a_moved_point_of_a_star_adds_its_wedge(analysed):
    before = analysed("radial")
    wedge_mm2 = np.pi / 24 * (RADIUS_UM * 90 + 90**2 / 3) / 1e6
    assert change(before, "bmo_area_mm2", openings=moved_ends(before, [5], 10)) == pytest.approx(wedge_mm2, rel=0.1)


def test_a_lowered_bmo_point_widens_the_rim_there(analysed):
    before = analysed()
    width_um = after(before, openings=moved_ends(before, range(45, 52), rows=10)).disc.rim.width_um
    assert width_um[[0, 90, 180]] - before.disc.rim.width_um[[0, 90, 180]] == pytest.approx([40, 0, 0], abs=1)


def test_an_opening_that_runs_off_the_scan_has_no_end_there(analysed):
    bmo = after(analysed(), openings=[{"bscan": MIDDLE, "ends": [[-0.5, BM_ROW], [288.5, BM_ROW]]}]).disc.bmo
    assert np.count_nonzero(bmo.point_bscans == MIDDLE) == 1
    assert bmo.outline.radius_um.max() < RADIUS_UM + 10


def test_the_ilm_of_one_bscan_deepens_the_cup(analysed):
    before = analysed()
    deeper = stretches([MIDDLE], 170, before.surfaces.ilm[MIDDLE, 170:230] + 20)
    assert change(before, "cup_volume_mm3", ilm=deeper) == pytest.approx(60 * ASCAN_UM * BSCAN_UM * 80 / 1e9, rel=0.1)
    apex_um = (before.surfaces.ilm.max() + 20 - BM_ROW) * DEPTH_UM
    assert after(before, ilm=deeper).measures.values["cup_depth_um"] == pytest.approx(apex_um, abs=1)


def test_no_rim_width_ends_on_an_erased_ilm(analysed, pattern):
    before = analysed(pattern)
    bscan, positions_um = (MIDDLE if pattern == "raster" else 0), before.disc.positions_um(before.scan)
    ascan = int(np.linalg.norm(positions_um[bscan] - before.disc.rim.ilm_um[0, :2], axis=1).argmin())
    erased = after(before, ilm=stretches([bscan], ascan - 6, [None] * 13))
    assert np.isnan(erased.disc.rim.width_um[[0, -1]]).all()
    assert erased.disc.rim.width_um[30:330] == pytest.approx(before.disc.rim.width_um[30:330], abs=0.5)


def test_a_whole_redrawn_ilm_is_neither_left_out_nor_taken_for_motion(analysed, pattern):
    before = analysed(pattern)
    bscan = MIDDLE if pattern == "raster" else 0
    disc = after(before, ilm=stretches([bscan], 0, before.surfaces.ilm[bscan] + np.linspace(0, 40, 400))).disc
    assert not disc.outliers and np.abs(disc.shifts_um).max() < 2
    # Over the right end, the line has come 116 um nearer and slopes by 2.5 degrees; the ring's sample is 7 um aside.
    assert disc.rim.width_um[0] == pytest.approx(320 - 116, abs=3)


def test_a_redrawn_rnfl_thickens_a_circle_by_its_share(analysed):
    volume = analysed()
    scan = replace(volume.scan, pixels=volume.scan.pixels[:1], pattern="circle", positions_um=None)
    before = measure(scan, volume.surfaces.map(lambda values: values[:1]), None, volume.settings)
    lower = stretches([0], 40, before.surfaces.rows["rnfl"][0, 40:140] + 6)
    assert change(before, "rnfl_um", rnfl=lower) == pytest.approx(6 * DEPTH_UM * 100 / 400)
    assert "not traced" in after(before, rnfl=stretches([0], 40, [None] * 100)).measures.withheld["rnfl_um"]


@pytest.mark.parametrize("count", [1, 5])
def test_a_redrawn_lamina_deepens_the_mean_by_its_share(analysed, count):
    before = analysed()
    deeper = stretches(range(MIDDLE, MIDDLE + count), 160, [LAMINA_ROW + 20] * 80)
    share = count * BSCAN_UM * 80 * ASCAN_UM / (np.pi * (0.7 * RADIUS_UM) ** 2)
    assert change(before, "lamina_depth_um", lamina=deeper) == pytest.approx(80 * share, rel=0.05)


def test_a_lamina_that_is_redrawn_everywhere_moves_as_a_whole(analysed, pattern):
    before = analysed(pattern)
    rows = [[None if np.isnan(row) else row + 15 for row in line] for line in before.findings.lamina.anterior.tolist()]
    lamina = [{"bscan": bscan, "ascan": 0, "rows": line} for bscan, line in enumerate(rows)]
    assert change(before, "lamina_depth_um", lamina=lamina) == pytest.approx(15 * DEPTH_UM, abs=0.5)


def test_an_erased_lamina_is_no_longer_visible(analysed):
    erased = stretches(range(40, 50), 170, [None] * 60)
    share = 10 * BSCAN_UM * 60 * ASCAN_UM / (np.pi * RADIUS_UM**2)
    assert change(analysed(), "lamina_visible_fraction", lamina=erased) == pytest.approx(-share, rel=0.02)


@pytest.mark.parametrize(("radius_um", "centre"), [(14, (48, 200)), (35, (48, 200)), (35, (3, 20))])
def test_an_added_pore_has_its_own_size_and_counts_even_outside_the_disc(analysed, radius_um, centre):
    fine = np.hypot(*np.meshgrid((np.arange(400) - centre[1]) * 9, (np.arange(97 * 5) - 5 * centre[0] - 2) * 5))
    plane = np.where(fine <= radius_um, 60, 170).reshape(97, 5, 400).mean(axis=1).astype(np.uint8)
    before = analysed(pixels=np.broadcast_to(plane[:, None], (97, 500, 400)))
    click = [centre[0], LAMINA_ROW + 10, centre[1] + 0.6]
    added = after(before, added=[click, click])
    assert added.measures.values["pathway_count"] == 1
    assert added.findings.pores.diameter_um.item() == pytest.approx(2 * radius_um, rel=0.2)


def test_a_correction_in_a_bscan_that_a_saccade_repeated_is_reported(analysed):
    before = analysed(saccades=(Saccade(2, 6, steps=1),))
    assert "corrections in B-scan 4 are not measured" in after(before, ilm=stretches([4, 9], 0, [140] * 9)).notes[-1]
