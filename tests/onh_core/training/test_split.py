import json

import numpy as np
import pytest
from format_writers.samples import tilted_sheet
from monai.bundle import ConfigWorkflow

from onh_core.formats import read_scan
from onh_core.inference.runner import inference_items
from onh_core.records.fingerprint import fingerprint
from onh_core.training.split import split_dataset


@pytest.fixture
def split(tmp_path):
    """Splits five subjects, in a bundle whose weights have seen some of them."""
    sheet = tilted_sheet()
    for index, name in enumerate(["in/a_1", "in/a_2", "in/b", "in/c", "in/d", "in/e", "more/f", "more/g"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / f"{name}.npy", sheet.pixels + index)
        np.savez(tmp_path / f"{name}.surfaces.npz", ilm=sheet.device_ilm)
    (configs := tmp_path / "bundle" / "configs").mkdir(parents=True)

    def split(seen, from_scratch=False, **settings):
        marks = [fingerprint(read_scan(tmp_path / f"{name}.npy")) for name in seen]
        (configs / "metadata.json").write_text(json.dumps({"training_scans": marks}))
        scans = {"_target_": "onh_core.training.split.split_dataset", "labels": "surfaces", **settings}
        config = {"scans": scans | {"dataset_dir": str(tmp_path / "in")}, "from_scratch": from_scratch}
        (configs / "train.json").write_text(json.dumps(config | {"bundle_root": str(configs.parent), "run": "@scans"}))
        workflow = ConfigWorkflow(str(configs / "train.json"), logging_file=False)
        workflow.initialize()
        (made,) = workflow.run()
        return [{item.get("subject") for item in side} for side in (made.train, made.validation)]

    return split


@pytest.mark.parametrize("seed", range(3))
def test_no_subject_that_the_starting_weights_saw_is_held_out(split, seed):
    assert split(["in/a_2", "in/b", "in/c", "in/e"], seed=seed) == [set("abce"), {"d"}]


def test_with_everyone_seen_only_a_run_from_scratch_holds_any_out(split, capsys):
    everyone = ["in/a_1", "in/b", "in/c", "in/d", "in/e"]
    assert split(everyone) == [set("abcde"), {None}]
    assert "trained on the subjects a, b, c, d, e" in capsys.readouterr().out
    assert len(split(everyone, from_scratch=True)[0]) == 4


def test_a_folder_for_validation_loses_them_too(split, tmp_path):
    assert split(["more/f"], validation_dir=str(tmp_path / "more")) == [set("abcde"), {"g"}]


@pytest.mark.usefixtures("split")
def test_a_held_out_subject_is_not_learned_from_as_an_unlabelled_scan(tmp_path):
    made = split_dataset("surfaces", tmp_path / "in", tmp_path / "more")
    kept = made.without_held_out(inference_items([tmp_path / "in", tmp_path / "more"]))
    assert {item["image"].subject for item in kept} == set("abcde")
