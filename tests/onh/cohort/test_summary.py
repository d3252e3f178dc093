"""The cohort's tables and methods, from lines with known values."""

import csv
from pathlib import Path

import pytest

from onh.cohort.identity import build_identity
from onh.cohort.summary import write_summary
from onh_core.formats.entry import Entry
from onh_core.study.results import Receipt, Store

USUAL = {"status": "ok", "eye": "od", "flags": "", "reviewed": False, "spacing_source": "file", "cup_offset_um": 200}
USUAL |= {"ilm_confidence_mean": 0.9, "ilm_model_sha256": "a" * 64, "pore_model_sha256": "b" * 64, "version": "1"}
STAR = {"pattern": "radial", "bmo_area_mm2": 1.9, "bmo_mrw_um": 280.0, "rnfl_um": 97.0}


def circle(diameter_mm, rnfl_um):
    return {"pattern": "circle", "circle_diameter_mm": diameter_mm, "rnfl_um": rnfl_um, "rnfl_nasal_um": rnfl_um - 20}


def dated(date):
    return {"visit": None, "own": {"date": date}}


@pytest.fixture
def summary(tmp_path):
    """Summarises scans given by name, and returns a function that reads a table."""

    def summary(**scans):
        with (store := Store(tmp_path)).claimed():
            for name, facts in scans.items():
                who = [facts.get(key, default) for key, default in (("file", name), ("subject", "p1"), ("visit", "1"))]
                entry = Entry(Path(who[0]), name, *who[1:], own_columns=tuple(facts.get("own", {}).items()))
                store.identify(name, build_identity(entry, name, store, {}))
                line = USUAL | {"scan": name, "scan_fingerprint": name} | facts
                store.publish(Receipt(name, "", line), lambda _: None)
            write_summary(store)
        return lambda name: list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))

    return summary


def test_a_star_and_its_circles_are_one_line_and_are_not_mixed(summary):
    table = summary(
        star=STAR, c=circle(4.7, 70.0), b=circle(4.1, 84.0), a=circle(3.5, 100.0), left=STAR | {"eye": "os"}
    )
    right, left = table("visits.csv")
    keys = ("bmo_mrw_um", "rnfl_um", "rnfl_4.1mm_um", "rnfl_4.7mm_um", "rnfl_4.7mm_nasal_um", "disc_scan", "rnfl_scan")
    assert [right[key] for key in keys] == ["280.0", "100.0", "84.0", "70.0", "50.0", "star", "a"]
    assert [left[key] for key in keys] == ["280.0", "97.0", "", "", "", "left", "left"]
    assert set(right) <= {line["column"] for line in table("columns.csv")}


def test_a_repeat_is_chosen_and_not_averaged(summary):
    weak, good = (STAR | {"signal_quality_ratio": ratio, "bmo_mrw_um": 100.0 * ratio} for ratio in (2, 3))
    (visit,) = summary(a=weak, b=good, c={"status": "failed"})("visits.csv")
    assert [visit[key] for key in ("bmo_mrw_um", "disc_scan", "unused_scans", "failed_scans")] == [
        "300.0",
        "b",
        "a",
        "c",
    ]


def test_a_circle_is_identified_by_its_protocol_and_has_its_diameter_beside_it(summary):
    myopic = circle(3.817, 89.0) | {"circle_protocol_mm": 3.475}
    (visit,) = summary(a=myopic, b=circle(4.47, 80.0) | {"circle_protocol_mm": 4.1})("visits.csv")
    keys = ("rnfl_um", "rnfl_circle_diameter_mm", "rnfl_4.1mm_um", "rnfl_4.1mm_circle_diameter_mm")
    assert [visit[key] for key in keys] == ["89.0", "3.817", "80.0", "4.47"]


def test_a_diameter_between_two_protocols_has_its_own_columns(summary):
    (visit,) = summary(a=circle(3.82, 89.0))("visits.csv")
    assert (visit["rnfl_um"], visit["rnfl_3.8mm_um"]) == ("", "89.0")


def test_a_lone_circle_of_unknown_size_says_so_in_its_row(summary):
    (visit,) = summary(a=circle(None, 81.5))("visits.csv")
    assert (visit["rnfl_um"], visit["rnfl_circle_diameter_mm"]) == ("81.5", "unknown")


def test_circles_of_unknown_size_stand_for_none(summary):
    (visit,) = summary(a=circle(None, 100.0), b=circle(None, 84.0))("visits.csv")
    assert (visit["rnfl_um"], visit["unused_scans"]) == ("", "a; b")


@pytest.mark.parametrize(
    ("first", "second", "lines"),
    [
        (STAR, circle(3.5, 90.0) | {"visit": "2"}, 2),
        (STAR, circle(3.5, 90.0) | {"subject": "P1"}, 1),
        (STAR | {"visit": None}, circle(3.5, 90.0) | {"visit": None}, 1),
        (STAR | {"visit": None}, STAR | {"visit": None}, 2),
        (STAR | {"visit": None, "file": "x"}, STAR | {"visit": None, "file": "x"}, 2),
        (STAR | dated("2022-01-01"), circle(3.5, 90.0) | dated("2024-01-01"), 2),
        (STAR | dated("2022-01-01 09:30"), STAR | dated("2022-01-01 09:35"), 1),
        (STAR | {"eye": None}, circle(3.5, 90.0) | {"eye": None}, 2),
        (STAR | {"eye": None, "file": "x"}, circle(3.5, 90.0) | {"eye": None, "file": "x"}, 1),
    ],
)
def test_only_what_is_known_to_belong_together_is_joined(summary, first, second, lines):
    assert len(summary(a=first, b=second)("visits.csv")) == lines


def test_the_manifests_columns_pass_and_replace_none_of_ours(summary):
    own = {"IOP": -1.5, "bmo_area_mm2": "2.2", "=group": "=POAG"}
    table = summary(a=STAR | {"own": own}, b=circle(3.5, 90.0) | {"own": {"IOP": 14.0}})
    for name, pressure in (("cohort.csv", "-1.5"), ("visits.csv", "-1.5; 14.0")):
        line = table(name)[0]
        assert [line[key] for key in ("bmo_area_mm2", "manifest_bmo_area_mm2", "'=group")] == ["1.9", "2.2", "'=POAG"]
        assert line["IOP"].lstrip("'") == pressure


def test_automatic_columns_are_those_that_a_review_changed(summary):
    def automatic(table):
        return {key: [line[key] for line in table] for key in table[0] if key.startswith("automatic_")}

    assert automatic(summary(a=STAR)("cohort.csv")) == {}
    reviewed = STAR | {"reviewed": True, "automatic_bmo_area_mm2": 1.9, "automatic_bmo_mrw_um": 250.0}
    assert automatic(summary(b=reviewed)("cohort.csv")) == {"automatic_bmo_mrw_um": ["280.0", "250.0"]}


def test_methods_describe_what_was_measured_and_nothing_else(summary, tmp_path):
    summary(a=circle(3.5, 100.0), b=circle(4.1, 84.0))
    methods = (tmp_path / "methods.txt").read_text()
    assert "around each circle scan (3.5, 4.1 mm across). Garway-Heath sectors followed the image's axes." in methods
    assert not any(word in methods for word in ("BMO", "cup", "ore", "lamina", "saccade"))
    summary(c=STAR | {"flags": "eye motion"})
    methods = (tmp_path / "methods.txt").read_text()
    assert all(words in methods for words in ("minimum rim width", "in rasters and radial scans, around", "saccade"))
    assert "cup" not in methods


def test_methods_of_en_face_pictures_claim_no_lamina_and_no_depth(summary, tmp_path):
    summary(a={"pattern": "raster", "ilm_confidence_mean": None, "pathway_count": 40})
    methods = (tmp_path / "methods.txt").read_text()
    assert "Pores were segmented in en-face planes by a U-Net (weights SHA-256 bbbbbbbbbbbb). Measures" in methods
    assert not any(word in methods for word in ("ILM", "lamina", "depth"))


def test_methods_give_each_versions_own_lamina_depth(summary, tmp_path):
    summary(a=STAR | {"lamina_depth_um": 400.0, "version": "0.1.0"}, b=STAR | {"lamina_depth_um": 420.0})
    old, new = (tmp_path / "methods.txt").read_text().split("\n\n")
    assert "to its visible front." in old and "70%" not in old and "70%" in new
