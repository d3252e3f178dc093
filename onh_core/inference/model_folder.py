"""A model is a bundle folder: configs, metadata and weights."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import nn

from onh_core import __version__
from onh_core.errors import InputError
from onh_core.inference.migration import migrated
from onh_core.output import whole_file

# MONAI Label leaves its own copy of a config, with the paths of its studies.
_FOREIGN_CONFIG = "monailabel_train.json"


@dataclass(frozen=True)
class BundleFolder:
    root: Path

    @classmethod
    def open(cls, name: str, folder: str | Path | None = None) -> "BundleFolder":
        """The shipped bundle called `name`, or a folder that must hold a model of that kind."""
        bundle = cls(Path(folder) if folder else Path(str(resources.files(name))))
        needed = (bundle.config("metadata.json"), bundle.config("inference.json"), bundle.weights)
        if missing := [str(path.relative_to(bundle.root)) for path in needed if not path.is_file()]:
            raise InputError(
                f"{bundle.root}: not a model folder, as it lacks {', '.join(missing)}. "
                "Give the folder that a training run wrote under runs/."
            )
        if (found := bundle.metadata.get("name")) != name:
            raise InputError(f"{bundle.root}: holds a model of {found}, expected one of {name}. Give another folder.")
        return bundle

    def config(self, name: str) -> Path:
        return self.root / "configs" / name

    @property
    def weights(self) -> Path:
        return self.root / "models" / "model.pt"

    @property
    def torchscript(self) -> Path:
        return self.root / "models" / "model.ts"

    @property
    def checkpoint(self) -> Path:
        """What a training run resumes from. Only a run's folder has one."""
        return self.root / "models" / "checkpoint.pt"

    @property
    def card(self) -> Path:
        return self.root / "docs" / "README.md"

    @property
    def is_shipped(self) -> bool:
        return (self.root.resolve().parent / "onh_core" / "__init__.py").is_file()

    @property
    def metadata(self) -> dict[str, Any]:
        return self._as_written("metadata.json")

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.weights.read_bytes()).hexdigest()

    def update(self, name: str, changes: dict[str, Any]) -> None:
        """Set top-level keys of a config."""
        self.write(name, self.read(name) | changes)

    def read(self, name: str) -> dict[str, Any]:
        """A config in today's terms, whichever version wrote it."""
        return self.metadata if name == "metadata.json" else migrated(self._as_written(name), self.metadata["name"])

    def _as_written(self, name: str) -> dict[str, Any]:
        path = self.config(name)
        try:
            config = (json.loads if name.endswith(".json") else yaml.safe_load)(path.read_bytes())
        except (ValueError, yaml.YAMLError) as error:
            raise InputError(f"{path}: cannot be read ({error}). Copy the model's folder again.") from error
        if not isinstance(config, dict):
            raise InputError(f"{path}: holds no settings; expected a config. Copy the model's folder again.")
        return config

    def outdated_configs(self) -> list[str]:
        """Those that MONAI, which reads the files themselves, can no longer run."""
        names = sorted(path.name for suffix in ("json", "yaml") for path in self.root.glob(f"configs/*.{suffix}"))
        return [name for name in names if name != _FOREIGN_CONFIG and self.read(name) != self._as_written(name)]

    def check_is_current(self) -> None:
        """Raise an `InputError` if a config needs `onh upgrade` before MONAI can run it."""
        if self.outdated_configs():
            raise InputError(f"{self.root}: was written by an earlier version. Run: onh upgrade {self.root}")

    def mark_upgraded(self) -> None:
        """Say in the card and the metadata that the folder needs this version, whose code its new configs name."""
        if self.card.is_file():
            old, new = (f"needs onh-bundles {one} " for one in (self.metadata.get("onh_bundles_version"), __version__))
            with whole_file(self.card) as draft:
                draft.write_bytes(self.card.read_bytes().replace(old.encode(), new.encode()))
        self.update("metadata.json", {"onh_bundles_version": __version__})

    def write(self, name: str, config: dict[str, Any]) -> None:
        text = json.dumps(config, indent=2) if name.endswith(".json") else yaml.safe_dump(config, sort_keys=False)
        with whole_file(self.config(name)) as draft:
            draft.write_text(text, "utf-8")

    def copy_to(self, root: Path, model: bool = True) -> "BundleFolder":
        """Copy the configs, up to date, and the licences, and with `model` the weights and their card. No Python."""
        configs = [path for suffix in ("json", "yaml", "conf") for path in self.root.glob(f"configs/*.{suffix}")]
        for path in (
            *configs,
            self.root / "LICENSE",
            self.root / "docs" / "data_license.txt",
            *((self.card, self.weights) if model else ()),
        ):
            if path.is_file() and path.name != _FOREIGN_CONFIG:
                _copy(path, root / path.relative_to(self.root))
        copy, outdated = BundleFolder(root), self.outdated_configs()
        for name in outdated:
            copy.write(name, self.read(name))
        if outdated:
            copy.mark_upgraded()
        return copy

    def describe_network(self, network: Any) -> None:
        """Write a network's `channels` into the metadata.

        MONAI Label takes the mask's labels from `channel_def`, so the names of the logits are under `logit_def`.
        """
        formats, (inputs, outputs) = self.metadata["network_data_format"], network.channels
        planes = [f"plane {index + 1} of {inputs}" for index in range(inputs)]
        given, names = formats["inputs"]["image"], network.logit_names
        given |= {"num_channels": inputs, "channel_def": dict(enumerate(planes if inputs > 1 else ["image"]))}
        logits = {index: names[index * len(names) // outputs] for index in range(outputs)}
        formats["outputs"]["pred"] |= {"num_channels": outputs, "value_range": [], "logit_def": logits}
        self.update("metadata.json", {"network_data_format": formats})

    def take_model(self, run: "BundleFolder") -> None:
        """Replace the weights, and all that describes them, by a run's."""
        # MONAI Deploy would prefer it to the new weights.
        self.torchscript.unlink(missing_ok=True)
        for path in (*map(run.config, ("metadata.json", "inference.json", "evaluate.yaml")), run.card, run.weights):
            _copy(path, self.root / path.relative_to(run.root))


def _copy(source: Path, target: Path) -> None:
    """Without the permissions, since an installed package may be read-only."""
    with whole_file(target) as draft:
        shutil.copyfile(source, draft)


def load_weights(network: nn.Module, bundle_root: str | Path | None, part: str = "") -> nn.Module:
    """Load the folder's weights strictly, or only those of the submodule `part`. With no folder, load nothing."""
    if bundle_root is None:
        return network
    path = BundleFolder(Path(bundle_root)).weights
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such weights. Give the folder of a run that finished an epoch.") from error
    except Exception as error:  # unpickling arbitrary bytes can raise anything
        raise InputError(f"{path}: damaged, or not a file of weights. Copy the model's folder again.") from error
    prefix = f"{part}." if part else ""
    try:
        network.get_submodule(part).load_state_dict(
            {key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)}
        )
    except RuntimeError as error:
        raise InputError(
            f"{path}: these weights do not fit the config's network. Use the config that lies beside them, "
            "or train a new network with --from_scratch True."
        ) from error
    return network
