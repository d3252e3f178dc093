from dataclasses import replace

import numpy as np
import pytest

from lc_pore_bundle.postprocessing.pathways import course_shapes, link_pores, measure_pathways
from onh_core.records.pores import Pores
from onh_core.records.scan import Spacing

SPACING = Spacing(15.0, 4.0, 6.0, "file")
STEPS = np.array([15.0, 4.0, 6.0])


def pores_at(voxels):
    voxels = np.array(sorted(voxels, key=lambda voxel: voxel[1]), float)
    return Pores(voxels, *np.tile([[0.9], [700], [1.2], [0]], len(voxels)), np.zeros(len(voxels), int))


def test_links_across_a_gap_and_jitter_but_drops_a_speck():
    first = [(10 + depth % 2 * 0.5, depth, 40) for depth in range(30) if not 12 <= depth < 17]
    second = [(10, depth, 50 + depth / 3) for depth in range(5, 25)]
    pores = pores_at([*first, *second, (30, 8, 90), (30, 9, 90)])
    pathway = link_pores(pores, SPACING, 100)
    assert pathway.tolist() == [{40: 1, 90: 0}.get(ascan, 2) for ascan in pores.voxels[:, 2]]

    pathways = measure_pathways(replace(pores, pathway=pathway).where(pathway > 0), SPACING)
    assert (pathways.first_depth.tolist(), pathways.pore_count.tolist()) == ([0, 5], [25, 20])
    assert pathways.tilt_deg[1] == pytest.approx(np.degrees(np.arctan(0.5)))
    assert pathways.length_um[1] == pytest.approx(19 * np.hypot(4, 2))


def test_every_pore_of_a_single_picture_is_a_pathway():
    assert link_pores(pores_at([(1, 0, 1), (1, 0, 3)]), Spacing(), 1).tolist() == [1, 2]


def test_tortuosity_of_an_arc():
    depth = np.arange(61.0)
    bulge_um = np.sqrt(200**2 - (depth * 4 - 120) ** 2)
    _, (tortuosity,), _ = course_shapes(np.column_stack([bulge_um / 15, depth, 0 * depth]), np.array([61]), STEPS)
    assert tortuosity == pytest.approx(np.arcsin(0.6) / 0.6, abs=0.005)


def test_pixel_jitter_adds_no_tortuosity():
    depth = np.arange(41.0)
    assert course_shapes(np.column_stack([0 * depth, depth, depth % 2]), np.array([41]), STEPS)[1, 0] < 1.02


def test_a_short_straight_line_keeps_its_length_and_a_single_pore_has_none():
    voxels = np.array([(3, 7, 5), (9, 2, 1), (9, 4, 2), (0, 0, 0), (4, 20, 0)], float)
    length, tortuosity, tilt = course_shapes(voxels, np.array([1, 2, 2]), STEPS)
    assert length == pytest.approx([np.nan, 10, 100], nan_ok=True)
    assert tortuosity == pytest.approx([np.nan, np.nan, 1], nan_ok=True)
    assert tilt[2] == pytest.approx(np.degrees(np.arctan(60 / 80)))


def test_an_unbroken_pathway_keeps_its_pore_from_a_nearer_fragment():
    pores = pores_at([*((10, depth, 40 + 2 * (depth >= 10)) for depth in range(20)), (10, 6, 43)])
    assert link_pores(pores, SPACING, 100).tolist() == (pores.voxels[:, 2] < 43).tolist()
