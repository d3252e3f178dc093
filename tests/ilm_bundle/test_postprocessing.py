import numpy as np
import torch

from ilm_bundle.postprocessing import Thresholds, postprocess
from onh_core.nn.columns import Reading
from onh_core.records.surfaces import tissue_mask


def sure(**rows):
    rows = {"ilm": 50.0, "bm": 150.0, "rpe": 150.0} | rows
    return {name: Reading(*(torch.full((1, 200), value) for value in (row, 1.0, 0.9))) for name, row in rows.items()}


def surfaces_of(readings):
    return postprocess(readings, 0.5, Thresholds(retina_share=0.15, retina_confidence=0.4), 300)


def test_another_surface_is_one_more_name():
    readings = sure(rnfl=70.0)
    readings["rnfl"].presence[0, :40] = 0
    rows = surfaces_of(readings).rows
    assert list(rows) == ["ilm", "bm", "rnfl"]
    assert np.array_equal(rows["rnfl"][0], [np.nan] * 40 + [70] * 160, equal_nan=True)


def test_the_opening_is_one_run_and_the_rpe_ends_apart_from_it():
    trace = sure()
    trace["bm"].presence[0, 80:130] = trace["rpe"].presence[0, 60:135] = 0
    trace["bm"].presence[0, 100:103] = 0.9
    surfaces = surfaces_of(trace)
    assert np.flatnonzero(surfaces.disc).tolist() == list(range(80, 130))
    assert np.array_equal(np.isnan(surfaces.bm), surfaces.disc)
    assert np.flatnonzero(~surfaces.rpe).tolist() == list(range(60, 135))


def test_a_shadow_on_bruchs_membrane_is_an_opening_only_if_the_fibre_layer_ends_too():
    trace = sure(rnfl=70.0)
    trace["bm"].presence[0, 80:130] = 0
    shadowed = surfaces_of(trace)
    assert not shadowed.disc.any()
    assert (shadowed.rows["rnfl"] == 70).all()
    trace["rnfl"].presence[0, 90:120] = 0
    assert np.flatnonzero(surfaces_of(trace).disc).tolist() == list(range(80, 130))


def test_bruchs_membrane_leaving_the_frame_is_no_opening():
    trace = sure(bm=298.0)
    trace["bm"].presence[0, 80:130] = 0
    assert not surfaces_of(trace).disc.any()


def test_a_bscan_with_no_confident_stretch_has_no_retina():
    trace = sure()
    trace["ilm"].confidence[0, 10:] = 0.1
    assert np.isnan(surfaces_of(trace).ilm).all()


def test_tissue_starts_at_the_nearest_row():
    assert tissue_mask(np.array([[0.6, np.nan, 2.4]]), 4)[0].T.tolist() == [[0, 1, 1, 1], [0, 0, 0, 0], [0, 0, 1, 1]]


def test_a_cup_whose_floor_is_not_seen_is_one_opening_with_both_ends():
    trace = sure()
    trace["bm"].presence[0, 60:150] = trace["ilm"].presence[0, 75:130] = 0
    assert np.flatnonzero(surfaces_of(trace).disc).tolist() == list(range(60, 150))


def test_a_dark_stripe_across_the_retina_is_no_opening():
    trace = sure()
    trace["bm"].presence[0, 73:132] = trace["ilm"].presence[0, 75:130] = 0
    assert not surfaces_of(trace).disc.any()


def test_the_membrane_that_leaves_the_frame_beside_a_disc_gives_no_bmo_point():
    trace = sure()
    trace["bm"].row[0, :80] = torch.linspace(270, 299, 80)
    trace["bm"].presence[0, 80:130] = 0
    surfaces = surfaces_of(trace)
    assert np.isnan(surfaces.bm[0, 68:130]).all()
    assert surfaces.bm[0, 130] == 150
