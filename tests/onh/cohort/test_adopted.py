"""The adopted models of the cohort that version 0.2.0 stored, and of one that adopts them now."""

import csv
import shutil

import pytest

from onh.cli import main
from onh.cohort.adopted import read_adopted_models
from onh.server.adoption import adopt
from onh.server.models import Models
from onh.server.training import Training, Trial
from onh_core.inference.model_folder import BundleFolder
from onh_core.study.results import Store


def read_checksums(results):
    with (results / "cohort.csv").open(encoding="utf-8-sig") as stream:
        return [row["ilm_model_sha256"] for row in csv.DictReader(stream)]


def analyze(root, *options):
    assert main(["analyze", str(root / "served_study"), "--out", str(root / "served"), *options]) == 0
    return read_checksums(root / "served")


def test_adopted_model_survives_a_move_until_another_is_requested(second_release):
    root = second_release.rename(second_release.with_name("moved"))
    results, shipped = root / "served", [BundleFolder.open("ilm_bundle").checksum] * 2
    adopted = read_checksums(results)
    assert adopted != shipped
    assert analyze(root, "--only", "pores") == ["", ""]
    assert analyze(root) == adopted and Training(results).state()["adopted"]

    assert analyze(root, "--only", "ilm", "--ilm-model", "shipped") == shipped
    assert analyze(root, "--only", "ilm") == shipped
    assert list(read_adopted_models(results)) == ["pore"] and not Training(results).state()["adopted"]

    trial = Trial(results)
    adopt(Store(results), Models(results, ()), trial.locate_models(trial.read("trained")), lambda *_: None)
    assert analyze(root, "--only", "ilm") == adopted

    shutil.rmtree(read_adopted_models(results)["ilm"])
    assert main(["analyze", str(root / "served_study"), "--out", str(results)]) == 1


def test_adopting_without_the_scans_changes_no_result(second_release):
    results, trial = second_release / "served", Trial(second_release / "served")
    before = (results / "cohort.csv").read_bytes()
    (second_release / "served_study").rename(second_release / "elsewhere")
    with pytest.raises(ValueError, match="If the study has moved"):
        adopt(Store(results), Models(results, ()), trial.locate_models(trial.read("trained")), lambda *_: None)
    assert (results / "cohort.csv").read_bytes() == before
