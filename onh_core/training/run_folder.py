"""The folder that a training run writes: a complete bundle, with the configs that fit its weights."""

import itertools
import json
import time
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Engine, Events
from monai.engines import Trainer

from onh_core import __version__
from onh_core.errors import InputError
from onh_core.inference.devices import described, training_dtype
from onh_core.inference.history import ONLY_NETWORK, TrainingData, as_metadata, read_history
from onh_core.inference.model_folder import BundleFolder
from onh_core.inference.runner import running_config
from onh_core.training import ranks
from onh_core.training.checkpoint import resume_from, save_each_epoch
from onh_core.training.progress import say

_FREE_ON_RESUME = {"resume", "epochs", "bundle_root", "output_dir", "device", "workers", "_meta_"}
_PATHS = ("dataset_dir", "validation_dir", "unlabelled_dir")


class RunFolder:
    """A trainer's handler. It writes the folder when training starts, and weights and a checkpoint every epoch.

    The metadata gets `networks`, `trained_on`, and as `training_scans` the scans' fingerprints. All include what the
    weights had learned from before. `trained_with` is this run's device and precision.

    Args:
        bundle_root: the bundle that the run starts from.
        output_dir: where the run gets a new folder.
        resume: a run's folder to carry on in, or True for `bundle_root`.
        state: what a checkpoint holds besides the trainer; `state["model"]` is the network.
        trained_on: what this run's data is, in words.
        from_scratch: the weights, or a part of them, owe nothing to those of `bundle_root`.
        publish: for MONAI Label. The finished model replaces that of `bundle_root`, whose `runs` folder takes both
            the run and a copy of the earlier model.
    """

    def __init__(
        self,
        bundle_root: str,
        output_dir: str,
        resume: bool | str,
        state: dict[str, Any],
        trained_on: str,
        from_scratch: bool,
        publish: bool = False,
    ) -> None:
        self.source, self.state, self.resumed = BundleFolder(Path(bundle_root)), state, bool(resume)
        self.trained_on, self.from_scratch, self.publish = trained_on, from_scratch, publish
        self.config = _portable(running_config())
        if publish and (self.source.is_shipped or self.source.checkpoint.exists()):
            raise InputError(
                f"{bundle_root}: training here would replace the weights of a shipped bundle or of a finished run. "
                "Give MONAI Label the copy that `onh bundle` writes."
            )
        if resume:
            self.run = BundleFolder(Path(bundle_root if resume is True else str(resume)))
            self._check_resumable()
        else:
            parent = self.source.root / "runs" if publish else Path(str(output_dir))
            path = parent if ranks.rank() else _new_folder(parent, self.source.metadata["name"])
            self.run = BundleFolder(ranks.from_all(path)[0])
        self.log_dir = str(self.run.root / "logs" / (f"rank{ranks.rank()}" if ranks.rank() else ""))

    def attach(self, trainer: Trainer) -> None:
        run, device = self.run, trainer.state.device
        if self.resumed:
            resume_from(run.checkpoint, trainer, self.state)
        if ranks.rank() == 0:
            if not self.resumed:
                self._write_bundle()
            elif run.read("train.yaml")["epochs"] != self.config["epochs"]:
                run.update("train.yaml", {"epochs": self.config["epochs"]})
            dataset: Any = trainer.data_loader.dataset  # type: ignore[union-attr]
            self._write_networks(dataset.training_data)
            self._write_history(dataset.fingerprints)
            dtype = torch.float16 if trainer.amp else training_dtype(device)
            run.update("metadata.json", {"trained_with": described(device, dtype)})
            trainer.add_event_handler(Events.COMPLETED, self._finish)
            save_each_epoch(trainer, self.state, run)
        trainer.add_event_handler(Events.STARTED, lambda: say(f"Training in {run.root}"))

    def _finish(self, _: Engine) -> None:
        say(f"The model is in {self.run.root}")
        if self.publish:
            backup = self.source.copy_to(self.run.root.with_name(f"before_{self.run.root.name}"))
            self.source.take_model(self.run)
            say(f"It has replaced the model of {self.source.root}, which is kept in {backup.root}")

    def _check_resumable(self) -> None:
        run = self.run
        if not run.checkpoint.is_file():
            raise InputError(f"{run.root}: no models/checkpoint.pt to resume. Give --resume a folder under runs/.")
        saved = run.read("train.yaml")
        keys = (saved.keys() | self.config.keys()) - _FREE_ON_RESUME
        if changed := sorted(key for key in keys if saved.get(key) != self.config.get(key)):
            raise InputError(
                f"{run.root}: was started with other settings for {', '.join(changed)}. "
                f"Resume it with --config_file {run.config('train.yaml')} --resume True."
            )

    def _write_bundle(self) -> None:
        run = self.source.copy_to(self.run.root, model=False)
        own_root = {"bundle_root": "$runner.bundle_root()"}
        for name in ("inference.json", "evaluate.yaml"):
            run.update(name, {key: self.config[key] for key in ("network_def", "thresholds")} | own_root)
        run.write("train.yaml", self.config | own_root)
        run.update("metadata.json", {"onh_bundles_version": __version__})
        run.describe_network(self.state["model"])

    def _write_networks(self, data: TrainingData) -> None:
        """Add this run's data to each network that the optimiser changes."""
        model, history = self.state["model"], read_history(self.run if self.resumed else self.source)
        changed = {id(weight) for group in self.state["optimizer"].param_groups for weight in group["params"]}
        for name, runs in history.items():
            network = model if name == ONLY_NETWORK else model.get_submodule(name)
            if changed.intersection(map(id, network.parameters())):
                earlier = runs[:-1] if self.resumed else [] if self.from_scratch else runs
                history[name] = [*earlier, data]
        self.run.update("metadata.json", as_metadata(history))

    def _write_history(self, fingerprints: set[str]) -> None:
        run, now = self.run, self.trained_on
        earlier, seen = run.metadata.get("trained_on"), set(run.metadata.get("training_scans", ()))
        if self.resumed:
            # The dataset's folder may have gained scans since.
            last = run.metadata.get("last_trained_on")
            trained_on = earlier if now == last and fingerprints <= seen else f"{earlier}; then {now}"
        elif not self.from_scratch:
            trained_on = f"{earlier}; then {now}" if earlier else now
        elif kept := self._kept_parts():
            trained_on = f"{now} ({' and '.join(kept)}: {earlier})" if earlier else now
        else:
            trained_on, seen = now, set()
        history = {"trained_on": trained_on, "last_trained_on": now, "training_scans": sorted(seen | fingerprints)}
        run.update("metadata.json", history)
        run.card.parent.mkdir(exist_ok=True)
        run.card.write_text(
            f"# {run.root.name}\n\nA model for {run.metadata['name']}, for research use. It needs onh-bundles "
            f"{__version__} or later.\n\nTrained on: {trained_on}.\n\n"
            "In the run's folder, `configs/train.yaml` holds its settings, and `logs/` its TensorBoard logs.\n",
            "utf-8",
        )

    def _kept_parts(self) -> list[str]:
        """The parts of a new network that start with the weights of `bundle_root`, such as the lamina's locator."""
        if not self.source.weights.is_file():
            return []
        old = torch.load(self.source.weights, map_location="cpu", weights_only=True)
        parts = {name: dict(part.named_parameters(name)) for name, part in self.state["model"].named_children()}
        return [
            name
            for name, weights in parts.items()
            if weights and all(key in old and torch.equal(old[key], value.cpu()) for key, value in weights.items())
        ]


def _portable(config: dict[str, Any]) -> dict[str, Any]:
    """The config as plain data, with dataset paths that hold from any working directory."""
    config = json.loads(json.dumps(config, default=str))
    del config["_meta_"]
    config["run_folder"].pop("publish", None)
    for key in _PATHS:
        if isinstance(value := config.get(key), list):
            config[key] = [_absolute(path) for path in value]
        elif value is not None:
            config[key] = _absolute(value)
    return config


def _absolute(path: object) -> str:
    return str(Path(str(path)).expanduser().resolve())


def _new_folder(parent: Path, name: str) -> Path:
    stem = f"{name}_{time.strftime('%Y%m%d_%H%M%S')}"
    for path in itertools.chain([parent / stem], (parent / f"{stem}_{n}" for n in itertools.count(2))):
        try:
            path.mkdir(parents=True)
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"{parent}: cannot be written ({error.strerror}). Give another --output_dir.") from error
    return path
