"""Both studies from the command line, on small drawn scans."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch
import yaml
from monai import bundle
from PIL import Image

import onh
from onh.cli import main
from onh.experiments import ilm_study, pore_study
from onh.experiments.experiment import Experiment
from onh.experiments.folds import chosen_pair
from onh.experiments.methods import read_changes
from onh_core.inference.model_folder import BundleFolder
from onh_core.labels.reviewed import COLUMNS
from onh_core.records.fingerprint import fingerprint
from onh_core.study import find_scans
from onh_core.training import progress

PORE_METHODS = ("--methods", "chan_vese", "w_net", "context", "context_60", "ours")
BRIEF = {"epochs": 1, "batch_size": 2, "workers": 0}
PORE_CHANGES = {
    "paper": BRIEF | {"steps_per_epoch": 1, "network_def::widths": [8, 16], "network_def::view::size": 64},
    "context": {"steps_per_epoch": 25, "learning_rate": 0.01, "loss::include_background": False},
    "context_60": {"steps_per_epoch": 1},
    "ours": BRIEF | {"steps_per_epoch": 1},
}
SMALL_ILM = {"network_def::size": 64, "imagenet": False, "learning_rate": 0.05, "epochs": 2, "steps_per_epoch": 40}
ILM_CHANGES = {
    "paper": BRIEF | SMALL_ILM | {"network_def::widths": [16, 16, 32, 32]},
    "unet": {"network_def::widths": [8, 8, 8, 16, 16]},
    "ours": BRIEF,
}


def experiment(paper, root, out, *options):
    arguments = ["experiment", paper, root / "data", "--out", out, "--changes", root / "changes.yaml", *options]
    return main([str(argument) for argument in [*arguments, "--device", "cpu"]])


def table(path):
    return {next(iter(row.values())): row for row in csv.DictReader(path.read_text().splitlines())}


def subjects_seen(model, dataset):
    seen = BundleFolder(model).metadata["training_scans"]
    return {entry.subject for entry in find_scans(dataset) if fingerprint(entry.read()) in seen}


def dataset_in(root, changes):
    (root / "changes.yaml").write_text(yaml.safe_dump(changes))
    (root / "data").mkdir()
    return root / "data"


@pytest.fixture(scope="module")
def pores(tmp_path_factory):
    """A finished study of five stacks, each of 3 planes with 12 clicked pores."""
    data = dataset_in(root := tmp_path_factory.mktemp("pores"), PORE_CHANGES)
    rng, lines = np.random.default_rng(0), ["file,axes,bscan_um,ascan_um"]
    for subject in "abcde":
        centres = np.mgrid[10:50:16, 10:70:16].reshape(2, -1).T + rng.integers(-3, 4, (12, 2))
        distance = np.linalg.norm(np.mgrid[:54, :70].transpose(1, 2, 0)[:, :, None] - centres, axis=3).min(axis=2)
        np.save(
            data / f"{subject}.npy", (200 - 130 * (distance < 2.5) + rng.normal(0, 3, (3, 54, 70))).astype(np.uint8)
        )
        points = [f"{row},{plane},{column},{n + 1}" for n, (row, column) in enumerate(centres) for plane in range(3)]
        (data / f"{subject}.points.csv").write_text("\n".join(["bscan,depth,ascan,pathway", *points]))
        (data / f"{subject}.reviewed.csv").write_text(",".join(COLUMNS) + "\n0,1,0,53,1,69\n")
        lines.append(f'{subject}.npy,"depth,bscan,ascan",7,7')
    (data / "manifest.csv").write_text("\n".join(lines))
    assert experiment("pores", root, root / "out", "--test-folds", 1, *PORE_METHODS) == 0
    return root


@pytest.fixture
def retinas(tmp_path):
    """Four subjects' B-scans, bright below a wave."""
    data, rng = dataset_in(tmp_path, ILM_CHANGES), np.random.default_rng(0)
    for index, subject in enumerate("abcd"):
        ilm = np.round(40 + 15 * np.sin(np.arange(128) / 20 + 2 * index))
        grey = 30 + 150 * (np.arange(96)[:, None] >= ilm) + rng.normal(0, 5, (96, 128))
        Image.fromarray(grey.astype(np.uint8)).save(data / f"{subject}_od.png")
        np.savetxt(
            data / f"{subject}_od.surfaces.csv", list(enumerate(ilm)), "%g", ",", header="ascan,ilm", comments=""
        )
    return tmp_path


def test_the_pore_study_writes_its_four_tables(pores):
    counts, fewer, partial, whole = (table(pores / "out" / f"table_{number}.csv") for number in (1, 2, 3, 4))
    assert [counts["Clicks"][name] for name in ("Min", "Max", "Mean", "SD")] == ["12", "12", "12.0", "0.0"]
    assert "Context-aware, 60% of pathways" in fewer.keys() - partial.keys()
    for method in ("Chan-Vese", "Context-aware attention U-Net"):
        assert float(whole[method]["TP"]) + float(whole[method]["FN"]) == 12
        assert float(whole[method]["F1"]) > 0.9
    assert "Tested on 1 real scans" in (pores / "out/tables.md").read_text()
    assert Image.open(pores / "out/picture.jpg").width > 900
    assert {len(path.read_text().splitlines()) for path in pores.glob("out/prepared/*/*.csv")} == {1 + 7 * 3}


@pytest.mark.parametrize("method", ["context", "ours"])
def test_no_model_saw_its_validation_or_test_subjects(pores, method):
    (fold,) = json.loads((pores / "out/settings.json").read_text())["split"]
    for number, inner in enumerate(fold["inner"], 1):
        seen = subjects_seen(pores / f"out/{method}/fold1/inner{number}/model", pores / "data")
        assert seen == set("abcde") - {*inner["validation"], *fold["test"]}
    assert [path.stem for path in pores.glob(f"out/{method}/test/*")] == fold["test"]


def test_the_ensemble_is_the_chosen_pair_and_a_model_for_onh_analyze(pores):
    fold = pores / "out/context/fold1"
    points = {n: json.loads((fold / f"inner{n}/validation.json").read_text()) for n in (1, 2, 3, 4)}
    pair = chosen_pair({n: (point["recall"], point["precision"]) for n, point in points.items()})
    weights = torch.load(fold / "ensemble/models/model.pt")
    for index, number in enumerate(pair):
        member = torch.load(fold / f"inner{number}/model/models/model.pt")
        assert torch.equal(weights[f"unet.members.{index}.head.weight"], member["unet.head.weight"])
    (result,) = pores.glob("out/context/test/*.npz")
    scan = next(entry for entry in find_scans(pores / "data") if entry.name == result.stem).read()
    analysis = onh.Analyzer("pores", "cpu", pore_model=fold / "ensemble")(scan)
    assert np.array_equal(analysis.findings.pores.voxels, np.load(result)["found"])


def test_a_study_repeats_only_what_is_missing_and_refuses_other_settings(pores, tmp_path, capsys):
    out = shutil.copytree(pores / "out", tmp_path / "out")
    for lost in ("context/test", "context/fold1/inner3", "context/fold1/ensemble"):
        shutil.rmtree(out / lost)
    assert experiment("pores", pores, out, "--test-folds", 1, *PORE_METHODS) == 0
    assert capsys.readouterr().out.count("Training ") == 1
    assert (out / "tables.md").read_text() == (pores / "out/tables.md").read_text()

    assert experiment("pores", pores, out, "--test-folds", 1, "--minutes", 1) == 1
    assert "another minutes" in capsys.readouterr().err
    wider = ("--changes", tmp_path / "wider.yaml")
    wider[1].write_text("paper: {batch_size: 3}")
    assert experiment("pores", pores, out, "--test-folds", 1, *wider, "--methods", "context") == 1
    assert "context: was begun with another recipe" in capsys.readouterr().err


def test_an_interrupted_ilm_run_carries_on_and_learns(retinas, monkeypatch):
    def interrupt_in_epoch_2(text):
        if text.startswith("Epoch 2"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(progress, "say", interrupt_in_epoch_2)
        assert experiment("ilm", retinas, retinas / "out", "--methods", "unet") == 130
    assert experiment("ilm", retinas, retinas / "out", "--methods", "unet") == 0
    assert "Epoch 1/" not in (retinas / "out/unet/training.log").read_text()
    row = table(retinas / "out/table_1.csv")["U-Net"]
    assert row["Steps"] == "80"
    assert float(row["Error, px low"]) <= float(row["Error, px"]) <= float(row["Error, px high"]) < 1.5
    trained = subjects_seen(retinas / "out/unet/model", retinas / "data")
    assert sorted([*trained, *(path.name[0] for path in retinas.glob("out/unet/test/*"))]) == list("abcd")


def test_every_ilm_method_runs_under_a_budget(retinas):
    assert experiment("ilm", retinas, retinas / "out", "--minutes", 0.0001) == 0
    assert list(table(retinas / "out/table_1.csv")) == [method.title for method in ilm_study.METHODS]
    assert len(table(retinas / "out/claims.csv")) == 4
    assert not list(retinas.glob("out/**/checkpoint.pt"))


def test_ilm_settings_are_chosen_without_the_test_subjects_and_a_test_set_can_be_added(retinas, capsys, monkeypatch):
    search = {"unet": {"learning_rate": [0.0, 0.05]}}
    (retinas / "changes.yaml").write_text(yaml.safe_dump(ILM_CHANGES | {"search": search}))
    for subject in "cd":
        (retinas / subject).mkdir()
        for path in retinas.glob(f"data/{subject}_*"):
            path.rename(retinas / subject / path.name)
    scored, score = [], ilm_study._scored
    monkeypatch.setattr(ilm_study, "_scored", lambda *given: scored.append(given[1]) or score(*given))
    out, options = retinas / "out", ("--methods", "unet", "--test", retinas / "c")
    assert experiment("ilm", retinas, out, *options) == 0
    assert [[item["subject"] for item in items] for items in scored] in ([[one], [one], ["c"]] for one in "ab")
    assert [table(out / "search.csv")["U-Net"][key] for key in ("Trials", "Settings")] == ["2", "learning_rate 0.05"]
    assert subjects_seen(out / "unet/model", retinas / "data") == {"a", "b"}

    capsys.readouterr()
    assert experiment("ilm", retinas, out, *options, "--test", retinas / "d") == 0
    assert "Training " not in capsys.readouterr().out
    first, second = (float(table(out / name)["U-Net"]["Error, px"]) for name in ("table_1.csv", "table_1_test2.csv"))
    assert first != second and max(first, second) < 2
    assert experiment("ilm", retinas, out, *options, "--trial-minutes", 1) == 1
    assert "another search" in capsys.readouterr().err


def test_outlined_pictures_are_scored_each_eye_in_turn(tmp_path, capsys):
    search = {"chan_vese": {"network_def::length_weight": [2, 1000]}, "context": {"batch_size": [1]}}
    data = dataset_in(tmp_path, {"paper": PORE_CHANGES["paper"], "search": search})
    (outlines := tmp_path / "outlines").mkdir()
    for shift, subject in enumerate("abc"):
        centres = np.mgrid[10:50:16, 10:70:16].reshape(2, -1).T + shift
        distances = np.linalg.norm(np.mgrid[:54, :70].transpose(1, 2, 0)[:, :, None] - centres, axis=3)
        ids = (distances.argmin(axis=2) + 1) * (distances.min(axis=2) < 2.5)
        Image.fromarray(np.uint8(200 - 130 * (ids > 0))).save(data / f"{subject}_1.png")
        Image.fromarray(np.uint8(5 * ids)).save(outlines / f"{subject}_1.png")
        np.savetxt(data / f"{subject}_1.points.csv", centres[::4], "%d", ",", header="bscan,ascan", comments="")
    lines = [f"{subject}_1.png,bscan ascan,7,7" for subject in "abc"]
    (data / "manifest.csv").write_text("\n".join(["file,axes,bscan_um,ascan_um", *lines]))
    options = ("--outlines", outlines, "--test-folds", 3, "--models", 1, "--methods", "chan_vese", "unet")
    out = tmp_path / "out"
    assert experiment("pores", tmp_path, out, *options) == 0
    whole = table(out / "table_4.csv")
    assert [float(whole["Chan-Vese"][key]) for key in ("TP", "FP", "FN")] == [12, 0, 0]
    assert float(whole["U-Net"]["TP"]) + float(whole["U-Net"]["FN"]) == pytest.approx(12)
    assert sorted(path.stem for path in out.glob("unet/test/*")) == ["a_1", "b_1", "c_1"]
    assert (out / "search.csv").read_text().count("length_weight 2") == 3
    # The baseline takes what was chosen for the paper's own network.
    assert BundleFolder(out / "unet/fold1/inner1/model").read("train.yaml")["batch_size"] == 1

    (outlines / "b_1.png").unlink()
    assert experiment("pores", tmp_path, out, *options) == 1
    assert "has no outlines of b_1" in capsys.readouterr().err


@pytest.mark.parametrize(("paper", "name"), [(ilm_study, "ilm"), (pore_study, "pores"), (pore_study, "laminae")])
def test_the_shipped_searches_name_settings_that_exist(checkout, tmp_path, paper, name):
    fixed, search = read_changes(checkout / f"configs/search/{name}.yaml", paper.METHODS)
    for method in (method for method in paper.METHODS if method.name in search):
        parser = bundle.ConfigParser(Experiment(paper.BUNDLE, tmp_path, fixed).config(method))
        assert {key for key in search[method.name] if key not in parser} <= {"loss::include_background"}


def test_numbers_are_read_however_yaml_takes_them(tmp_path):
    path = tmp_path / "changes.yaml"
    path.write_text('unet: {learning_rate: 1e-3, batch_size: "4"}\nsearch: {ours: {learning_rate: [3e-4, 0.1]}}')
    fixed, search = read_changes(path, ilm_study.METHODS)
    assert fixed["unet"] == {"learning_rate": 0.001, "batch_size": 4}
    assert search == {"ours": {"learning_rate": [0.0003, 0.1]}}


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        (["--methods", "vnet"], "{}", "no method is called vnet"),
        ([], "cace: {epochs: 1}", "no method is called cace"),
        ([], "paper: 3", "expected methods' names"),
        ([], "paper: {", "cannot be read as YAML"),
        ([], "paper: {epohcs: 1}", "Did you mean --epochs?"),
        ([], "search: {ce_net: {epochs: [1]}}", "cannot search ce_net"),
        ([], "search: {unet: {epochs: 1}}", "cannot search unet"),
        (["--test", "data"], "{}", "shares the subjects"),
        (["--out", "data"], "{}", "neither empty nor a study's folder"),
    ],
)
def test_bad_input_is_named(retinas, options, changes, message, capsys, monkeypatch):
    monkeypatch.chdir(retinas)
    (retinas / "changes.yaml").write_text(changes)
    assert experiment("ilm", retinas, "out", *options) == 1
    assert message in capsys.readouterr().err


def test_the_baselines_differ_from_their_recipe_as_the_papers_say(checkout, tmp_path):
    def configs(paper, name):
        study = Experiment(paper.BUNDLE, tmp_path, read_changes(checkout / "configs/short" / name, paper.METHODS)[0])
        return {method.name: study.config(method) for method in paper.METHODS}

    ilm, pore = configs(ilm_study, "ilm.yaml"), configs(pore_study, "pores.yaml")
    assert ilm["ce_net"]["network_def"] == ilm["cace_net"]["network_def"] | {"attention": False}
    assert ilm["unet"]["optimizer"] == ilm["ce_net"]["optimizer"] == ilm["cace_net"]["optimizer"]
    assert pore["attention"]["network_def"] == pore["context"]["network_def"] | {"planes": 1}
    assert pore["unet"]["network_def"] == pore["attention"]["network_def"] | {"attention": False}
    assert pore["context_60"] == pore["context"]
    assert all(ours["from_scratch"] and not ours["simulated_share"] for ours in (ilm["ours"], pore["ours"]))


@pytest.mark.parametrize("recipe", ["cace_net", "ce_net"])
def test_a_recipe_or_an_overlay_runs_as_an_args_file(recipe, retinas, checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    settings = ILM_CHANGES["paper"] | {"epochs": 1, "steps_per_epoch": 1, "output_dir": str(retinas / "runs")}
    bundle.run("training", args_file=f"configs/{recipe}.yaml", dataset_dir=str(retinas / "data"), **settings)
    weights = torch.load(next(retinas.glob("runs/*/models/model.pt")))
    assert any("attention" in key for key in weights) == (recipe == "cace_net")


def test_chan_vese_runs_as_an_args_file(pores, checkout, tmp_path, monkeypatch):
    monkeypatch.chdir(checkout)
    folders = {"dataset_dir": str(pores / "data"), "output_dir": str(tmp_path)}
    bundle.run("inference", args_file="configs/chan_vese.yaml", device="cpu", **folders)
    assert len(table(tmp_path / "a/pathways.csv")) == 12
