from dataclasses import replace

import numpy as np
import pytest
from visits import analysed, analysis_of, scanned

from onh import InputError, compare
from onh.analysis import measure


@pytest.mark.parametrize(
    ("first", "second"), [("first", "stranger"), ("first", "stranger_star"), ("star", "stranger_star")]
)
def test_two_eyes(first, second):
    with pytest.raises(InputError, match="two different eyes"):
        compare(analysed(first), analysed(second))


def test_a_right_and_a_left_eye():
    second = analysed("same")
    with pytest.raises(InputError, match="a right eye and a left eye"):
        compare(analysed("first"), replace(second, scan=replace(second.scan, eye="os")))


@pytest.mark.parametrize(
    ("key", "values", "message"),
    [
        ("pore_model_sha256", ("a1", "b2"), "different models.*--pore-model"),
        ("cup_offset_um", (200, 150), "200 and 150"),
    ],
)
def test_other_models_or_settings(key, values, message):
    pair = (analysed(name) for name in ("first", "same"))
    with pytest.raises(InputError, match=message):
        compare(*(replace(one, settings=one.settings | {key: value}) for one, value in zip(pair, values, strict=True)))


def test_too_little_overlap():
    def part(name, bscans):
        eye = scanned(name)
        cut = {key: getattr(eye, key)[bscans] for key in ("ilm", "bm", "rnfl", "disc", "rpe", "lamina", "lamina_floor")}
        scan = replace(eye.scan, pixels=eye.scan.pixels[bscans], positions_um=eye.scan.positions_um[bscans])
        return analysis_of(replace(eye, scan=scan, pathways=eye.pathways[bscans], **cut))

    with pytest.raises(InputError, match="overlap too little"):
        compare(part("first", np.s_[:76]), part("same", np.s_[24:]))


def test_a_scan_without_a_disc():
    second = analysed("same")
    with pytest.raises(InputError, match="has no BMO"):
        compare(analysed("first"), measure(second.scan, None, second.findings, second.settings))


def test_results_without_pores_give_the_rest():
    second = analysed("same")
    changes = compare(analysed("first"), measure(second.scan, second.surfaces, None, second.settings)).changes
    assert changes["bmo_mrw_um"].change == pytest.approx(0, abs=1.5)
    assert "--only" in changes["lamina_depth_um"] and "--only" in changes["porosity"]
