from dataclasses import replace

import numpy as np
import pytest

from onh.measures.disc import measure_disc
from onh.measures.lamina import shape
from onh.measures.lamina.surface import fit_lamina
from onh_core.records.pores import Lamina

DEPTH_UM, CURVATURES_PER_MM = 420, np.array([0.5, -0.2])


def measured(phantom, pattern, visible):
    """A saddle behind a flat ILM, both turned with the phantom. `visible` takes the places in its own plane."""
    flat = replace(phantom, apex_um=-phantom.retina_um)
    scan, surfaces = flat.scanned(pattern)
    offsets, beam = flat.offsets_um(scan), flat.axes[:, 2]
    on_plane, below_um = np.dstack([offsets, offsets @ flat.tilt]) @ flat.axes[:2].T, np.zeros(surfaces.ilm.shape)
    for _ in range(8):
        own = on_plane + below_um[..., None] * beam[:2]
        below_um = (DEPTH_UM - own**2 @ CURVATURES_PER_MM / 2000) / beam[2]
    rows = np.where(visible(own), (offsets @ flat.tilt + below_um + 900) / 4, np.nan)
    disc = measure_disc(scan, surfaces)
    return shape.measure_shape(scan, surfaces, disc, fit_lamina(scan, Lamina(rows, rows + 20), disc))


def test_a_tilted_saddle(phantom, pattern):
    values = measured(phantom, pattern, lambda own: np.hypot(*own.T).T < 600).values
    mean_depth_um = DEPTH_UM - CURVATURES_PER_MM.sum() / 2000 * 600**2 / 4
    assert values["prelaminar_thickness_um"] == pytest.approx(mean_depth_um + phantom.retina_um, abs=3)
    assert values["lamina_central_depth_um"] == pytest.approx(DEPTH_UM, abs=3)
    curvatures = [values[f"lamina_curvature_{axis}_per_mm"] for axis in ("horizontal", "vertical")]
    assert curvatures == pytest.approx(CURVATURES_PER_MM, abs=0.04)


def test_a_strip_at_the_side_shows_neither_the_centre_nor_the_curvature_across_it(phantom):
    withheld = measured(phantom, "raster", lambda own: own[..., 0] < -480).withheld
    assert withheld["lamina_central_depth_um"] == shape.HIDDEN_CENTRE
    assert withheld["lamina_curvature_horizontal_per_mm"] == shape.TOO_NARROW


def test_curvature_intervals_hold_the_truth_and_widen_as_the_lamina_is_hidden(phantom):
    whole, most = (measured(phantom, "raster", lambda own, edge=edge: own[..., 0] < edge) for edge in (900, 250))
    for key, curvature in zip(shape.CURVATURE_KEYS, CURVATURES_PER_MM, strict=True):
        assert most.intervals[key][0] < curvature < most.intervals[key][1]
        assert np.ptp(most.intervals[key]) > np.ptp(whole.intervals[key])


def test_horizontal_curvature_is_withheld_when_the_nasal_half_is_hidden(phantom):
    measures = measured(phantom, "raster", lambda own: own[..., 0] < -60)
    assert measures.withheld["lamina_curvature_horizontal_per_mm"] == shape.TOO_NARROW
