"""Both bundles through MONAI's bundle runner, from a folder that is not the checkout."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import torch
from fire.parser import DefaultParseValue
from monai import bundle

from onh import Analyzer
from onh_core.errors import input_error_in
from onh_core.formats import write_nifti
from onh_core.records.scan import Scan

BUNDLES = ["ilm_bundle", "lc_pore_bundle"]
MASKS = {"ilm_bundle": "tissue.nii.gz", "lc_pore_bundle": "pores.nii.gz"}
BRIEF = {"epochs": 1, "steps_per_epoch": 2, "batch_size": 2, "simulated_share": 0, "device": "cpu", "workers": 0}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(checkout, capsys):
    """Runs an action of a bundle, given by name or as a folder, and returns what it printed."""

    def run(action, folder, **overrides):
        config = {"training": "train.yaml", "evaluating": "evaluate.yaml", "inference": "inference.json"}[action]
        overrides.setdefault("config_file", str(checkout / folder / "configs" / config))
        bundle.run(action, **overrides)
        return capsys.readouterr().out

    return run


def scores(printed):
    return {
        name: float(value)
        for name, value in re.findall(r"(\w+) ([\d.e-]+|nan)", printed.split("Scores:")[-1].splitlines()[0])
    }


def losses(printed):
    return [float(loss) for loss in re.findall(r"loss (\S+)", printed)]


def mask(folder, name):
    return np.asarray(nibabel.load(folder / "a_od" / MASKS[name]).dataobj) > 0


def refusal(run, *arguments, **overrides):
    with pytest.raises(Exception, check=input_error_in) as caught:
        run(*arguments, **overrides)
    return str(input_error_in(caught.value))


@pytest.mark.parametrize("name", BUNDLES)
def test_inference_equals_onh_analyze(run, name, study, tmp_path, analysis):
    run("inference", name, dataset_dir=str(study / "a_od.nii.gz"), output_dir="out", device="cpu")
    shape = analysis.scan.pixels.shape
    tissue = np.arange(shape[1])[:, None] >= np.round(analysis.surfaces.ilm)[:, None]
    expected = tissue if name == "ilm_bundle" else analysis.findings.volume(shape) > 0
    assert (expected != mask(tmp_path / "out", name).T).sum() <= 0.001 * expected.sum()


@pytest.mark.parametrize(
    ("name", "settings", "learned"),
    [
        (
            "ilm_bundle",
            {"steps_per_epoch": 150, "batch_size": 3},
            lambda s: s["ilm_error_px"] < 3 and s["untraced_share"] < 0.1,
        ),
        (
            "lc_pore_bundle",
            {"steps_per_epoch": 120, "batch_size": 8},
            lambda s: s["recall"] > 0.6 and s["pathways_per_scan"] < 600,
        ),
    ],
    ids=BUNDLES,
)
def test_a_network_learns_and_its_folder_gives_its_own_result(run, name, settings, learned, study, tmp_path, checkout):
    shipped = (checkout / name / "models/model.pt").read_bytes()
    printed = run("training", name, dataset_dir=str(study), from_scratch=True, **BRIEF | settings)
    assert learned(scores(printed))
    assert (checkout / name / "models/model.pt").read_bytes() == shipped

    (written,) = (tmp_path / "runs").iterdir()
    assert not list(written.rglob("*.py"))
    assert list(written.glob("logs/events.out.tfevents*"))
    folder = written.rename(tmp_path / "moved")
    held_out = re.search(r"Validating on the subjects (\w)", printed)[1]
    assert scores(run("evaluating", folder, dataset_dir=str(study / f"{held_out}_od.nii.gz"), device="cpu")) == scores(
        printed
    )

    run("inference", folder, dataset_dir=str(study / "a_od.nii.gz"), output_dir="own")
    run("inference", name, dataset_dir=str(study / "a_od.nii.gz"), output_dir="shipped")
    assert (mask(tmp_path / "own", name) != mask(tmp_path / "shipped", name)).sum() > 1000
    model = "ilm_model" if name == "ilm_bundle" else "pore_model"
    assert "1 scans of 1 subjects" in Analyzer(**{model: folder}).settings[f"{model}_trained_on"]


@pytest.mark.parametrize(
    ("name", "recipe", "settings"),
    [
        (
            "ilm_bundle",
            "cace_net",
            {
                "network_def::widths": [16, 16, 32, 32],
                "network_def::size": 96,
                "imagenet": False,
                "learning_rate": 0.02,
            },
        ),
        ("lc_pore_bundle", "context_attention_unet", {"network_def::widths": [8, 16], "learning_rate": 0.01}),
    ],
    ids=BUNDLES,
)
def test_a_papers_recipe_trains_into_a_bundle_that_runs(run, name, recipe, settings, study, checkout, tmp_path):
    settings = BRIEF | settings | {"epochs": 2, "steps_per_epoch": 20, "dataset_dir": str(study)}
    first, last = losses(run("training", name, args_file=str(checkout / "configs" / f"{recipe}.yaml"), **settings))
    assert last < 0.95 * first
    (folder,) = (tmp_path / "runs").iterdir()
    run("inference", folder, dataset_dir=str(study / "a_od.nii.gz"), output_dir="out")
    assert mask(tmp_path / "out", name).shape == (300, 380, 126)
    verify_and_export(folder, tmp_path)


def verify_and_export(folder, tmp_path):
    files = {"meta_file": str(folder / "configs/metadata.json"), "config_file": str(folder / "configs/inference.json")}
    bundle.verify_net_in_out("network_def", any=40, **files)
    weights = folder / "models/model.pt"
    bundle.ckpt_export("network_def", filepath=str(tmp_path / "model.ts"), ckpt_file=str(weights), **files)
    exported = torch.jit.load(tmp_path / "model.ts").state_dict()
    assert all(torch.equal(value, exported[key]) for key, value in torch.load(weights, weights_only=True).items())


@pytest.mark.parametrize("name", BUNDLES)
def test_shipped_bundles_verify_and_export(name, checkout, tmp_path):
    verify_and_export(checkout / name, tmp_path)


def test_the_locator_trains_and_leaves_the_unet_alone(run, study, checkout, tmp_path):
    configs = [str(checkout / "lc_pore_bundle/configs" / name) for name in ("train.yaml", "train_locator.yaml")]
    assert scores(run("training", "", config_file=configs, dataset_dir=str(study), **BRIEF))["lamina_dice"] > 0.6
    before, after = (
        torch.load(next(root.glob("*/models/model.pt") if root != checkout else root.glob("lc*/models/model.pt")))
        for root in (checkout, tmp_path / "runs")
    )
    assert {key.split(".")[0] for key in before if not torch.equal(before[key], after[key])} == {"locator"}


def test_a_resumed_run_ends_as_an_unbroken_one(run, tmp_path):
    settings = BRIEF | {"simulated_eyes": 1, "lr_scheduler::lr_lambda": "$schedules.poly(10)"}
    run("training", "ilm_bundle", **settings | {"epochs": 2, "output_dir": "unbroken"})
    run("training", "ilm_bundle", **settings | {"output_dir": "broken"})
    (unbroken,), (broken,) = (tmp_path / "unbroken").iterdir(), (tmp_path / "broken").iterdir()
    assert "other settings for seed" in refusal(run, "training", "ilm_bundle", **settings, resume=str(broken), seed=5)
    assert len(losses(run("training", broken, resume=True, epochs=2))) == 1
    first, second = (torch.load(folder / "models/model.pt") for folder in (unbroken, broken))
    assert all(torch.equal(first[key], second[key]) for key in first)


@pytest.mark.parametrize("name", BUNDLES)
def test_bad_datasets_and_options_are_named(run, name, study, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "empty: no scans found" in refusal(run, "training", name, dataset_dir="empty")
    assert "absent: no such file" in refusal(run, "inference", name, dataset_dir="absent")
    assert "Did you mean --epochs?" in refusal(run, "training", name, epohcs=3)
    assert "shares the subjects a, b" in refusal(
        run, "training", name, dataset_dir=str(study), validation_dir=str(study)
    )
    shutil.copy(study / "a_od.nii.gz", tmp_path / "empty")
    assert "none of its 1 scans has" in refusal(run, "training", name, dataset_dir="empty")
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("option", "typed", "advice"),
    [
        ("from_scratch", "false", "--from_scratch False"),
        ("train::trainer::amp", "FALSE", "--train::trainer::amp False"),
        ("device", "cuda:0", "Use --device cpu"),
        ("device", "gpu", "expected cpu or cuda"),
    ],
)
def test_an_option_that_would_be_misread_is_refused(run, option, typed, advice, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    settings = BRIEF | {"simulated_eyes": 1, option: DefaultParseValue(typed)}
    assert advice in refusal(run, "training", "ilm_bundle", **settings)


def test_a_point_outside_its_volume_ends_the_command_with_one_message(study, checkout, tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(study / "a_od.nii.gz", tmp_path / "data")
    (tmp_path / "data/a_od.points.csv").write_text("bscan,depth,ascan\n5,6,7\n500,6,7\n")
    config = checkout / "lc_pore_bundle/configs/train.yaml"
    command = [
        sys.executable,
        "-m",
        "monai.bundle",
        "run",
        "training",
        "--config_file",
        config,
        "--dataset_dir",
        "data",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr + done.stdout
    assert re.search(r"error: .*a_od.points.csv.*line 3", done.stderr)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("name", BUNDLES)
def test_tiny_volumes_of_odd_sizes_train(run, name, eye, tmp_path):
    (tmp_path / "data").mkdir()
    for bscans in (1, 7, 25):
        top = int(eye.ilm[:bscans, :97].min()) - 10
        scan = Scan(eye.scan.pixels[:bscans, top : top + 61, :97], eye.scan.spacing)
        stem = tmp_path / "data" / f"s{bscans}_od"
        write_nifti(f"{stem}.nii", scan.pixels, scan)
        np.savez(f"{stem}.surfaces.npz", ilm=np.minimum(eye.ilm[:bscans, :97] - top, 60))
        Path(f"{stem}.points.csv").write_text("bscan,depth,ascan\n0,40,50\n")
    (loss,) = losses(run("training", name, dataset_dir="data", **BRIEF))
    assert 0 < loss < 100
