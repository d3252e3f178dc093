"""Saccades in the simulator's own surfaces, and then through both models."""

from dataclasses import replace

import numpy as np
import pytest

from onh.analysis import measure
from onh.measures.disc.reasons import MOTION
from onh.report.flags import flags_of
from onh_core.records.motion import Saccade
from onh_core.records.surfaces import Surfaces
from onh_core.simulator import Protocol

KEYS = ("bmo_area_mm2", "bmo_mrw_um", "cup_volume_mm3", "bmo_mrw_nasal_inferior_um", "rnfl_temporal_inferior_um")
STILL = np.arange(110)


def with_pixels(eye, pixels):
    return replace(eye.scan, pixels=pixels, positions_um=None, bscan_order="superior-first")


@pytest.fixture(scope="module")
def measured(clear_eye):
    """The analysis of a wide raster with these B-scans, moved by some A-scans from the one at `at` on."""
    eye = clear_eye(0, Protocol((110, 160, 120), 45.0, 11.0, 40.0))
    surfaces = Surfaces({"ilm": eye.ilm, "bm": eye.bm, "rnfl": eye.rnfl}, np.ones_like(eye.ilm), eye.disc, eye.rpe)

    def measured(bscans, saccade=None, ascans=0):
        def moved(values):
            at = saccade.before + 1 if saccade else 0
            return np.concatenate([values[bscans[:at]], np.roll(values[bscans[at:]], ascans, axis=-1)])

        scan = replace(with_pixels(eye, moved(eye.scan.pixels)), saccades=(saccade,) if saccade else ())
        return measure(scan, surfaces.map(moved), None, {"cup_offset_um": 200, "fovea_angle_deg": None})

    return measured


@pytest.mark.parametrize("at", [25, 48, 62, 85])
@pytest.mark.parametrize(("ascans", "repeated"), [(7, 0), (0, 6), (-5, 4)])
def test_corrected_measures_are_those_of_the_still_eye(measured, at, ascans, repeated):
    bscans = np.concatenate([STILL[:at], STILL[at - repeated :]])[:110]
    moved, still = measured(bscans, Saccade(at - 1, at + repeated, 1, 40.0 * ascans), ascans), measured(STILL)
    assert [moved.measures.values[key] for key in KEYS] == pytest.approx(
        [still.measures.values[key] for key in KEYS], rel=0.005
    )
    assert moved.disc.outliers == tuple(range(at, at + repeated))
    assert set(moved.disc.bmo.point_bscans) <= set(np.flatnonzero(moved.surfaces.disc.any(axis=1)))
    assert sorted(bscans[moved.disc.bmo.point_bscans]) == sorted(still.disc.bmo.point_bscans)
    kept = np.delete(STILL, moved.disc.outliers)
    assert (moved.disc.mask != moved.surfaces.disc)[kept].sum() < 0.02 * moved.disc.mask.sum()
    assert moved.disc.bmo.outline.contains(moved.disc.positions_um(moved.scan))[kept].tolist() == (
        moved.disc.mask[kept].tolist()
    )


def test_a_skip_withholds_what_it_crosses_and_nothing_else(measured):
    through, below = (measured(np.delete(STILL, np.s_[at : at + 6]), Saccade(at - 1, at)) for at in (50, 82))
    assert {through.measures.withheld[key] for key in KEYS} == {MOTION}
    assert {below.measures.withheld[key] for key in ("rnfl_um", "rnfl_temporal_inferior_um")} == {MOTION}
    for key in ("bmo_area_mm2", "bmo_mrw_um", "rnfl_temporal_superior_um"):
        assert below.measures.values[key] == pytest.approx(measured(STILL).measures.values[key], rel=0.005)


def test_a_repeat_through_the_lamina_keeps_the_disc_and_withholds_the_pores(analyzer, analysis, eye):
    moved = analyzer(with_pixels(eye, np.concatenate([eye.scan.pixels[:70], eye.scan.pixels[54:]])))
    assert "eye motion" in flags_of(moved) and "eye motion" not in flags_of(analysis)
    for key in ("bmo_area_mm2", "bmo_mrw_um", "lamina_depth_um"):
        assert moved.measures.values[key] == pytest.approx(analysis.measures.values[key], rel=0.02)
    assert all("eye motion" in moved.measures.withheld[key] for key in ("pathway_count", "porosity"))
