"""Model folders of version 0.1.0. Where a renaming fails here, add it to `onh_core/inference/migration.py`."""

import ast
import inspect
import pydoc
import zipfile

import numpy as np
import pytest
import torch
import yaml
from monai import bundle

import onh
from onh.cli import main
from onh.hosts.export import BUNDLES, open_bundle
from onh_core.inference.migration import migrated

OURS = ("onh.", "onh_core.", "ilm_bundle.", "lc_pore_bundle.")


def walk(value):
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from walk(item)


def check_names(config, imports):
    """Every class, function and argument of ours that a config names is there."""
    modules = {line.split()[-1]: pydoc.locate(line.split()[1]) for line in imports}
    assert all(modules.values()), modules
    for value in walk(config):
        if isinstance(value, dict) and value.get("_target_", "").startswith(OURS):
            target = pydoc.locate(value["_target_"])
            assert target, value["_target_"]
            inspect.signature(target).bind(**{key: None for key in value if not key.startswith("_")})
        elif isinstance(value, str) and value.startswith("$") and not value.startswith("$import"):
            for node in ast.walk(ast.parse(value[1:].replace("@", "_").replace("::", "_"))):
                if isinstance(node, ast.Attribute) and (module := modules.get(getattr(node.value, "id", None))):
                    assert hasattr(module, node.attr), value


@pytest.mark.parametrize("name", BUNDLES)
def test_all_that_an_old_config_or_recipe_names_is_still_there(first_release, name):
    run = open_bundle(first_release / "runs" / name)
    imports = run.read("train.yaml")["imports"]
    configs = [run.read(config) for config in run.outdated_configs()]
    configs += [migrated(yaml.safe_load(path.read_bytes()), name) for path in first_release.glob("overlays/*.yaml")]
    assert len(configs) > 12
    for config in configs:
        check_names(config, config.get("imports", imports))
        assert migrated(config, name) == config


@pytest.mark.parametrize("name", BUNDLES)
def test_the_shipped_configs_need_no_migration(name):
    assert open_bundle(name).outdated_configs() == []


def test_old_runs_find_what_they_found_and_are_left_unchanged(first_release):
    before = {path: path.read_bytes() for path in first_release.glob("runs/*/*/*")}
    scan, runs = onh.read(first_release / "scans/a_od.nii.gz"), first_release / "runs"
    analyzer = onh.Analyzer(ilm_model=runs / "ilm_bundle", pore_model=runs / "lc_pore_bundle")
    with np.load(first_release / "found_by_runs.npz") as then:
        assert np.nanmedian(np.abs(analyzer.ilm(scan).ilm - then["ilm"])) < 0.1
        pores = analyzer.pores(scan).volume(scan.pixels.shape) > 0
        assert 2 * (pores & then["pores"]).sum() > 0.8 * (pores.sum() + then["pores"].sum())
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize("name", BUNDLES)
@pytest.mark.parametrize("command", ["bundle", "upgrade"])
def test_an_old_run_runs_in_the_runner_once_exported_or_upgraded(first_release, name, command, tmp_path):
    run = first_release / "runs" / name
    weights = (run / "models/model.pt").read_bytes()
    (run / "models/model.ts").write_text("stale")
    assert main([command, str(run), *(["--out", str(tmp_path)] if command == "bundle" else [])]) == 0
    new = open_bundle(tmp_path / name if command == "bundle" else run)
    assert (new.outdated_configs(), new.weights.read_bytes()) == ([], weights)
    assert b"onh_core.inference" in zipfile.ZipFile(new.torchscript).read("model/extra/inference.json")
    assert new.metadata["onh_bundles_version"] == onh.__version__
    assert f"needs onh-bundles {onh.__version__} or later" in new.card.read_text()
    scans, out = str(first_release / "scans"), tmp_path / "out"
    bundle.run("inference", config_file=str(new.config("inference.json")), dataset_dir=scans, output_dir=str(out))
    assert list(out.glob("a_od/*.nii.gz"))


def test_an_upgraded_run_keeps_its_earlier_configs_and_resumes(first_release, capsys):
    run = open_bundle(first_release / "runs/ilm_bundle")
    earlier = run.config("train.yaml").read_bytes()
    assert main(["upgrade", str(run.root), str(run.root)]) == 0
    assert "is up to date" in capsys.readouterr().out.splitlines()[1]
    assert run.config("before_upgrade/train.yaml").read_bytes() == earlier
    # Its second epoch, cut short.
    run.update("train.yaml", {"batch_size": 1, "steps_per_epoch": 2})
    checkpoint = torch.load(run.checkpoint)
    checkpoint["trainer"] |= {"epoch_length": 2, "iteration": 2}
    torch.save(checkpoint, run.checkpoint)
    bundle.run("training", config_file=str(run.config("train.yaml")), resume=True, epochs=2)
    assert "Epoch 2/2" in capsys.readouterr().out
    assert run.read("train.yaml")["epochs"] == 2
