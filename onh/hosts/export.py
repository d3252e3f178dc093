"""A bundle to configure or to hand to a host: configs, weights and TorchScript, with no Python."""

import io
import json
import shutil
import tempfile
import warnings
import zipfile
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import torch
from monai.bundle import ConfigParser
from monai.data import save_net_with_metadata
from monai.networks import convert_to_torchscript
from torch import nn

from onh_core.errors import InputError
from onh_core.inference.devices import fused
from onh_core.inference.model_folder import BundleFolder, load_weights
from onh_core.output import whole_file, writing_to

BUNDLES = ("ilm_bundle", "lc_pore_bundle")
# What a run's train.yaml says of that run and its computer, and not of the recipe.
_OF_ONE_RUN = ("dataset_dir", "validation_dir", "output_dir", "resume", "from_scratch", "workers")


def open_bundle(name_or_folder: str | Path) -> BundleFolder:
    """A shipped bundle by its name, or a model's folder of either kind."""
    given = BundleFolder(Path(name_or_folder))
    if name_or_folder in BUNDLES:
        if given.weights.is_file() and not given.is_shipped:
            raise InputError(
                f"{name_or_folder}: names both a shipped bundle and a folder here. Give ./{name_or_folder} for the "
                "folder, or run this elsewhere for the shipped one."
            )
        return BundleFolder.open(str(name_or_folder))
    return open_folder(name_or_folder)


def open_folder(folder: str | Path) -> BundleFolder:
    given = BundleFolder(Path(folder))
    if not given.config("metadata.json").is_file() or given.metadata.get("name") not in BUNDLES:
        raise InputError(
            f"{folder}: not a bundle; expected {', '.join(BUNDLES)} or a folder that a training run wrote."
        )
    return BundleFolder.open(given.metadata["name"], given.root)


def upgrade_bundle(bundle: BundleFolder) -> Path | None:
    """Rewrite outdated configs and TorchScript in place. Returns the folder that keeps the earlier configs, if any."""
    if not (configs := {name: bundle.read(name) for name in bundle.outdated_configs()}):
        return None
    kept = bundle.root / "configs" / "before_upgrade"
    # TorchScript holds a copy of the metadata and the config. The configs go last, so a broken upgrade can be rerun.
    bundle.mark_upgraded()
    if bundle.torchscript.exists():
        _write_torchscript(bundle, bundle)
    for name, config in configs.items():
        with whole_file(kept / name) as draft:
            shutil.copyfile(bundle.config(name), draft)
        bundle.write(name, config)
    return kept


def export_bundle(source: BundleFolder, out: Path, archive: bool = False) -> Path:
    """Write `out/<name>`, or `out/<name>.zip` with that one folder in it, whole or not at all."""
    name = source.metadata["name"]
    target = out / (f"{name}.zip" if archive else name)
    if target.exists() or target.is_symlink():
        raise InputError(f"{target}: exists already, and will not be replaced. Remove it, or give another --out.")
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out) as drafts:
            bundle = source.copy_to(Path(drafts) / name)
            _forget_the_run(bundle)
            _write_torchscript(bundle, source)
            if archive:
                shutil.make_archive(str(bundle.root), "zip", drafts, name)
            (Path(drafts) / target.name).rename(target)
    return target


def _forget_the_run(bundle: BundleFolder) -> None:
    """Paths may name a person or a study. A config that has none keeps its comments."""
    shipped = BundleFolder.open(bundle.metadata["name"])
    for name in ("train.yaml", "evaluate.yaml", "inference.json"):
        if bundle.config(name).is_file():
            config, defaults = bundle.read(name), shipped.read(name)
            # The device of the overlay for several GPUs is an expression, and stays.
            keys = (*_OF_ONE_RUN, "bundle_root", *(() if str(config.get("device")).startswith("$") else ("device",)))
            if (clean := _without_paths(config | {key: defaults[key] for key in keys if key in defaults})) != config:
                bundle.write(name, clean)


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(item) for item in value]
    is_path = isinstance(value, str) and (PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute())
    return None if is_path else value


def bare_network(bundle: BundleFolder) -> nn.Module:
    """The folder's network as it was trained, on the CPU."""
    return load_weights(ConfigParser(bundle.read("inference.json")).get_parsed_content("network_def"), bundle.root)


def _write_torchscript(bundle: BundleFolder, source: BundleFolder) -> None:
    """As `ckpt_export` writes it, but fused, and with the weights loaded strictly and with `weights_only`."""
    network = fused(bare_network(source), torch.float32)
    with warnings.catch_warnings(), whole_file(bundle.torchscript) as draft:
        # PyTorch has deprecated TorchScript, which is what MONAI Deploy loads.
        warnings.filterwarnings("ignore", "`torch.jit")
        scripted = io.BytesIO()
        config = {"inference.json": json.dumps(bundle.read("inference.json"), indent=2).encode()}
        save_net_with_metadata(convert_to_torchscript(network), scripted, False, False, bundle.metadata, config)
        with zipfile.ZipFile(scripted) as whole, zipfile.ZipFile(draft, "w") as archive:
            # These only serve tracebacks, and name each source file by its path on this computer.
            for name in (name for name in whole.namelist() if not name.endswith(".debug_pkl")):
                # MONAI Deploy finds the config only if the archive's one folder has the file's name.
                archive.writestr(f"{bundle.torchscript.stem}/{name.partition('/')[2]}", whole.read(name))
