"""Exported bundles, and what a training run records and publishes."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
import torch
from monai import bundle

from onh.cli import main
from onh.hosts.export import bare_network, export_bundle, open_bundle
from onh_core.errors import input_error_in
from onh_core.formats import write_nifti
from onh_core.inference.history import TrainingData, read_history, simulated_only
from onh_core.inference.model_folder import BundleFolder
from onh_core.records.fingerprint import fingerprint

BUNDLES = ["ilm_bundle", "lc_pore_bundle"]
BRIEF = {"epochs": 1, "steps_per_epoch": 2, "batch_size": 2, "simulated_share": 0, "device": "cpu", "workers": 0}
UNSCORED = {"val_interval": 99, "train::handlers::2::exec_at_start": False}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(model, out, **settings):
    bundle.run(
        "training", config_file=str(model.config("train.yaml")), output_dir=str(out), **BRIEF | UNSCORED | settings
    )
    return BundleFolder(next(out.iterdir()))


def train_as_label_does(model, items):
    """With the overrides of MONAI Label's BundleTrainTask. tests/hosts has the real one."""
    loader = {"_target_": "CheckpointLoader", "load_path": str(model.weights), "load_dict": {"model": "$@network"}}
    handlers = model.read("train.yaml")["train"]["handlers"]
    handlers[2]["exec_at_start"] = False
    overrides = {"train#handlers": [loader, *handlers], "train#trainer#max_epochs": 2, "bundle_root": str(model.root)}
    overrides |= {"train#dataset#data": items[:2], "validate#dataset#data": items[2:]}
    bundle.run("", config_file=str(model.config("train.yaml")), val_interval=99, **BRIEF | overrides)


@pytest.mark.parametrize("name", BUNDLES)
def test_an_archive_downloads_and_loads_and_its_torchscript_is_the_same_network(name, tmp_path):
    assert main(["bundle", name, "--out", "out", "--zip"]) == 0
    assert [path.name for path in (tmp_path / "out").iterdir()] == [f"{name}.zip"]
    bundle.download(name=name, url=(tmp_path / "out" / f"{name}.zip").as_uri(), bundle_dir="got", progress=False)
    assert not list((tmp_path / "got").rglob("*.py"))
    assert BundleFolder(tmp_path / "got" / name).checksum == open_bundle(name).checksum

    network = bundle.load(name, bundle_dir="got", workflow_type="inference", device="cpu").eval()
    scripted = torch.jit.load(tmp_path / "got" / name / "models/model.ts")
    for size in ((70, 45), (96, 130)):
        image = torch.rand(2, network.channels[0], *size)
        torch.testing.assert_close(scripted(image), network(image), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", BUNDLES)
def test_the_configs_have_the_properties_that_monai_asks_for(name, study):
    model, scan = open_bundle(name), str(study / "a_od.nii.gz")
    for kind, config, settings in (("train", "train.yaml", BRIEF), ("infer", "inference.json", {})):
        settings = settings | {"dataset_dir": str(study) if kind == "train" else scan}
        workflow = bundle.create_workflow(config_file=str(model.config(config)), workflow_type=kind, **settings)
        assert workflow.check_properties() == []


@pytest.mark.parametrize("name", BUNDLES)
def test_the_metadata_has_the_fields_of_the_bundle_specification(name):
    metadata = open_bundle(name).metadata
    versions = {f"{of}_version" for of in ("monai", "pytorch", "numpy", "required_packages")}
    assert metadata.keys() >= {"schema", "task", "description", "authors", "copyright", "supported_apps"} | versions
    assert metadata["version"] in metadata["changelog"]
    fields = {"type", "format", "num_channels", "spatial_shape", "dtype", "value_range", "is_patch_data", "channel_def"}
    assert all(tensor.keys() >= fields for side in metadata["network_data_format"].values() for tensor in side.values())


@pytest.mark.parametrize("name", BUNDLES)
def test_the_metadata_describes_the_network_and_lists_every_package(name, tmp_path, checkout):
    """After a change of network, `BundleFolder.describe_network` writes the channels."""
    shipped = open_bundle(name)
    (copy := shipped.copy_to(tmp_path)).describe_network(bare_network(shipped))
    assert copy.metadata == shipped.metadata
    assert "Terms" in (tmp_path / "docs/data_license.txt").read_text()
    needed = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = {"monai", "numpy", "torch", *shipped.metadata["required_packages_version"]}
    assert {re.match(r"[\w-]+", package)[0] for package in needed} == listed


@pytest.mark.parametrize("name", BUNDLES)
def test_an_export_holds_no_path_of_this_computer(name, tmp_path, checkout):
    exported = BundleFolder(export_bundle(open_bundle(name), tmp_path))
    with zipfile.ZipFile(exported.torchscript) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert not [path for path in (checkout, tmp_path, sys.prefix) if str(path).encode() in content]


def test_torchscript_has_the_locator(tmp_path):
    shipped, bscans = open_bundle("lc_pore_bundle"), torch.rand(2, 1, 70, 45)
    scripted = torch.jit.load(BundleFolder(export_bundle(shipped, tmp_path)).torchscript)
    expected = bare_network(shipped).eval().locator(bscans)
    torch.testing.assert_close(scripted.locate(bscans), expected, atol=1e-3, rtol=1e-3)


def test_the_documented_ckpt_export_takes_the_weights_of_a_gpu(tmp_path, monkeypatch, checkout):
    model = open_bundle("ilm_bundle").copy_to(tmp_path / "model")
    weights = torch.load(model.weights, map_location="cpu")
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(weights, model.weights)
    line = re.search(r"python (-m monai.bundle ckpt_export[^`]+)", (checkout / "docs/bundles.md").read_text())[1]
    subprocess.run([sys.executable, *line.split()], cwd=model.root, check=True)
    assert all(
        torch.equal(value, weights[key]) for key, value in torch.jit.load(model.torchscript).state_dict().items()
    )


def test_an_export_replaces_nothing_and_leaves_nothing_when_it_fails(tmp_path, capsys):
    (tmp_path / "out/ilm_bundle").mkdir(parents=True)
    assert main(["bundle", "ilm_bundle", "--out", "out"]) == 1
    assert main(["bundle", "ilm_bundel", "--out", "out"]) == 1
    open_bundle("lc_pore_bundle").copy_to(tmp_path / "cut").weights.write_bytes(b"cut short")
    assert main(["bundle", "cut", "--out", "out"]) == 1
    exists, unknown, damaged = capsys.readouterr().err.splitlines()
    assert "will not be replaced" in exists
    assert "not a bundle" in unknown
    assert "cut/models/model.pt: damaged" in damaged
    assert [path.name for path in (tmp_path / "out").rglob("*")] == ["ilm_bundle"]


def test_a_folder_that_has_a_bundles_name_is_never_taken_for_the_shipped_one(tmp_path, capsys):
    open_bundle("ilm_bundle").copy_to(tmp_path / "ilm_bundle")
    assert main(["bundle", "ilm_bundle", "--out", "out"]) == 1
    assert "Give ./ilm_bundle" in capsys.readouterr().err
    assert open_bundle("./ilm_bundle").root.resolve() == tmp_path / "ilm_bundle"


def test_runs_record_their_scans_and_export_without_their_paths(study, tmp_path, eye):
    data = tmp_path / "patient_smith"
    data.mkdir()
    for path in study.glob("a_od.*"):
        shutil.copy(path, data)
    scored = {"validation_dir": str(study / "b_od.nii.gz")}
    first = train(open_bundle("ilm_bundle"), tmp_path / "first", dataset_dir=str(data), from_scratch=True, **scored)
    assert first.metadata["trained_on"] == "1 scans of 1 subjects"
    assert first.metadata["training_scans"] == [fingerprint(eye.scan)]

    bundle.run("training", config_file=str(first.config("train.yaml")), resume=True, epochs=2)
    assert first.metadata["trained_on"] == "1 scans of 1 subjects"

    with zipfile.ZipFile(export_bundle(first, tmp_path / "out", archive=True)) as archive:
        assert not [name for name in archive.namelist() if "logs" in name or "checkpoint" in name]
        content = b"".join(map(archive.read, archive.namelist()))
        archive.extractall(tmp_path / "out")
    assert b"patient_smith" not in content
    assert str(tmp_path.parent).encode() not in content

    swapped = {"dataset_dir": scored["validation_dir"], "validation_dir": str(data)}
    second = train(open_bundle(tmp_path / "out/ilm_bundle"), tmp_path / "second", **swapped)
    assert second.metadata["trained_on"] == "1 scans of 1 subjects; then 1 scans of 1 subjects"
    assert set(second.metadata["training_scans"]) > set(first.metadata["training_scans"])


def test_a_new_unet_keeps_the_history_of_its_locator(study, tmp_path):
    source = open_bundle("lc_pore_bundle").copy_to(tmp_path / "source")
    source.update("metadata.json", {"trained_on": "7 scans of 3 subjects", "training_scans": ["abc"]})
    run = train(source, tmp_path / "runs", dataset_dir=str(study), from_scratch=True)
    assert run.metadata["trained_on"] == "1 scans of 1 subjects (locator: 7 scans of 3 subjects)"
    assert "abc" in run.metadata["training_scans"]


@pytest.mark.parametrize(("real", "unproven"), [(False, ["locator", "unet"]), (True, ["locator"])])
def test_only_real_scans_count_as_real_and_only_for_the_network_that_learned(
    study, eye, tmp_path, capsys, real, unproven
):
    for suffix in ("nii.gz", "points.csv"):
        shutil.copy(study / f"a_od.{suffix}", tmp_path)
    if real:
        write_nifti(tmp_path / "a_od.nii.gz", eye.scan.pixels, eye.scan)
    shipped = open_bundle("lc_pore_bundle")
    scans = {"dataset_dir": str(tmp_path / "a_od.nii.gz"), "validation_dir": str(study / "b_od.nii.gz")}
    scans["train::handlers::2::exec_at_start"] = True
    history = read_history(train(shipped, tmp_path / "runs", **scans))
    assert simulated_only(history) == unproven
    assert history["locator"] == read_history(shipped)["locator"]
    assert history["unet"][-1] == TrainingData(real_scans=real, simulated_scans=not real)
    assert "the one it started from on the held-out scans: recall went from" in capsys.readouterr().out


def test_a_hosts_list_is_split_by_subject_and_published_with_a_backup(study, tmp_path):
    names = {"a_od": "a_od", "b_od": "b_od", "a_os": "a_od"}
    for name, source in names.items():
        shutil.copy(study / f"{source}.nii.gz", tmp_path / f"{name}.nii.gz")
    items = [
        {"image": str(tmp_path / f"{name}.nii.gz"), "label": str(study / f"{source}.surfaces.npz")}
        for name, source in names.items()
    ]
    shipped = open_bundle("ilm_bundle")
    model = BundleFolder(export_bundle(shipped, tmp_path / "app"))
    train_as_label_does(model, items)

    backup, run = (BundleFolder(path) for path in sorted((model.root / "runs").iterdir()))
    assert shipped.checksum == backup.checksum != model.checksum == run.checksum
    assert not model.torchscript.exists()
    assert model.metadata["trained_on"].endswith(("2 scans of 1 subjects", "1 scans of 1 subjects"))
    assert run.read("train.yaml")["epochs"] == 2
    assert "a_od" not in json.dumps(run.read("train.yaml"))

    for protected in (shipped, run):
        with pytest.raises(Exception, check=input_error_in) as caught:
            train_as_label_does(protected, items)
        assert "would replace the weights" in str(input_error_in(caught.value))
