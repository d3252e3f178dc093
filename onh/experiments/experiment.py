"""An experiment's folder: its settings, its training runs and each method's results, all kept so that it can resume."""

import copy
import hashlib
import json
import logging
import shutil
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from monai.bundle import ConfigParser, ConfigWorkflow

from onh.experiments.methods import CONFIGS, Method
from onh_core.errors import InputError
from onh_core.inference.devices import check_device
from onh_core.inference.model_folder import BundleFolder
from onh_core.output import whole_file
from onh_core.training.split import Items

SIMULATED_FOLDER = "eyes"
_SETTINGS, _PREPARED = "settings.json", "prepared"

Result = dict[str, np.ndarray]


@dataclass(frozen=True)
class Experiment:
    """`changes` holds each method's overrides. With no `minutes`, every recipe runs its whole schedule.

    `search` holds, by method and setting, the values to choose among in trials of `trial_minutes`.
    """

    bundle: str
    out: Path
    changes: Mapping[str, Mapping[str, Any]]
    minutes: float | None = None
    seed: int = 0
    device: str | None = None
    search: Mapping[str, Mapping[str, Sequence[Any]]] = field(default_factory=dict)
    trial_minutes: float | None = None

    def __post_init__(self) -> None:
        if self.device:
            check_device(self.device)
        held = {path.name for path in self.out.glob("[!.]*")} - {SIMULATED_FOLDER}
        if self.out.is_file() or (held and _SETTINGS not in held):
            raise InputError(f"{self.out}: is neither empty nor a study's folder. Give another --out.")

    def begin(self, items: Items, split: object) -> None:
        """Record what all methods share, or check that it is what the study began with."""
        shared = {"bundle": self.bundle, "minutes": self.minutes, "seed": self.seed, "split": split}
        _keep_settings(self.out, shared | {"labels": label_checksums(items)})

    def begin_method(self, method: Method) -> None:
        weights = None if method.trains else BundleFolder.open(self.bundle).checksum
        choices = self.search.get((method.tuned_as or method).name)
        search = {"choices": choices, "minutes": self.trial_minutes} if choices else None
        _keep_settings(self.out / method.name, {"recipe": self.config(method), "weights": weights, "search": search})

    def with_settings(self, method: Method, settings: Mapping[str, Any]) -> Self:
        return replace(self, changes={**self.changes, method.name: {**self.changes[method.name], **settings}})

    def config(self, method: Method) -> dict[str, Any]:
        """The method's files and overrides, merged."""
        arguments = self._arguments(method)
        parser = ConfigParser(ConfigParser.load_config_files(arguments.pop("config_file")))
        parser.update(arguments)
        return parser.get()

    def _arguments(self, method: Method) -> dict[str, Any]:
        return copy.deepcopy(method.arguments(self.bundle) | dict(self.changes[method.name]))

    def _dataset(self, method: Method, items: Items) -> dict[str, Any]:
        """Overrides that confine a run to the subjects of `items`."""
        config, subjects = self.config(method), sorted({item["subject"] for item in items})
        # What a network sees of a scan depends on its view or its size, and not on its widths.
        network = [config["network_def"].get(key) for key in ("_target_", "view", "size")]
        loading = json.dumps([config["train"]["dataset"]["load"], network, method.pathway_share])
        return {
            "train::dataset::_target_": "onh.experiments.training_scans.SubjectsDataset",
            "train::dataset::subjects": subjects,
            "train::dataset::prepared_dir": str((self.out / _PREPARED / digest(loading.encode())).resolve()),
            "train::dataset::pathway_share": method.pathway_share,
            "run_folder::trained_on": f"{len(items)} {data_kind(items)} scans of {len(subjects)} subjects",
            # Choices are made between finished models, so nothing is validated on the way.
            "validation_fraction": 0,
            "validate::dataset::data": "$[]",
        }

    def train(self, method: Method, folder: Path, seed: int, dataset: Path, items: Items) -> BundleFolder:
        """The bundle's own training on some `items` of a dataset. A finished run is kept, a broken one carried on."""
        model, log = BundleFolder(folder / "model"), folder / "training.log"
        if model.root.is_dir():
            return model
        arguments = self._arguments(method)
        arguments |= self._dataset(method, items) | {"seed": seed, "dataset_dir": str(dataset)}
        arguments |= {"output_dir": str(folder / "running")} | ({"device": self.device} if self.device else {})
        if self.minutes:
            arguments["config_file"].append(str(CONFIGS / "time_budget.yaml"))
            arguments["minutes"] = self.minutes
        if broken := next(folder.glob("running/*/models/checkpoint.pt"), None):
            arguments["resume"] = str(broken.parents[1])
        else:
            shutil.rmtree(folder / "running", ignore_errors=True)
        print(f"Training {method.title}; see {log}", flush=True)
        steps = _run_training(arguments, log)
        run = BundleFolder(next(folder.glob("running/*")))
        run.update("metadata.json", {"training_steps": steps})
        run.root.rename(model.root)
        model.checkpoint.unlink()
        (folder / "running").rmdir()
        return model

    def result_path(self, method: Method, item: Mapping[str, Any]) -> Path:
        return self.out / method.name / item.get("test_set", "test") / f"{item['image'].name}.npz"

    def save(self, method: Method, item: Mapping[str, Any], result: Mapping[str, Any]) -> None:
        with whole_file(self.result_path(method, item)) as draft:
            np.savez_compressed(draft, **result)

    def untested(self, method: Method, items: Items) -> Items:
        return [item for item in items if not self.result_path(method, item).is_file()]

    def results(self, methods: Sequence[Method], items: Items) -> dict[Method, list[Result]]:
        """For each method that has finished, a result for each of `items`."""
        finished = [method for method in methods if not self.untested(method, items)]
        return {method: [dict(np.load(self.result_path(method, item))) for item in items] for method in finished}

    def steps(self, method: Method) -> str:
        """How many steps the method's models trained for, on average."""
        models = (self.out / method.name).glob("**/model")
        steps = [BundleFolder(model).metadata["training_steps"] for model in models]
        return f"{np.mean(steps):.0f}" if steps else ""

    def describe(self, items: Items) -> str:
        """The data and the budget, for the top of the tables."""
        subjects = len({item["subject"] for item in items})
        length = f"for {self.minutes:g} minutes" if self.minutes else "for its recipe's whole schedule"
        if self.search and self.trial_minutes:
            length += f", and each trial of settings for {self.trial_minutes:g}"
        return (
            f"Tested on {len(items)} {data_kind(items)} scans of {subjects} subjects. Each model trained {length}. "
            "In brackets: 95% bootstrap intervals over the test subjects, which leave out training's own variation."
        )


def truth_file(item: Mapping[str, Any]) -> Path | None:
    """What the simulator wrote beside a scan."""
    path = item["image"].path
    truth = path.with_name(f"{path.name.split('.')[0]}.truth.npz")
    return truth if truth.is_file() else None


def data_kind(items: Items) -> str:
    return " and ".join(sorted({"simulated" if truth_file(item) else "real" for item in items}))


def label_checksums(items: Items) -> dict[str, str]:
    kinds = ("label", "outlines")
    return {item["image"].name: "".join(_checksum(Path(item[key])) for key in kinds if key in item) for item in items}


def kept(path: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What is stored at a path, computed and stored first if nothing is."""
    if not path.is_file():
        text = json.dumps(compute())
        with whole_file(path) as draft:
            draft.write_text(text, "utf-8")
    return json.loads(path.read_bytes())


def _run_training(arguments: dict[str, Any], log: Path) -> int:
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        log.open("a", 1, "utf-8") as stream,
        redirect_stdout(stream),
        redirect_stderr(stream),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "`dataloader` is empty")
        # MONAI's loggers hold on to the terminal, and would repeat an error that is raised anyway.
        logging.disable()
        try:
            workflow = ConfigWorkflow(logging_file=False, **arguments)
            workflow.initialize()
            workflow.run()
        finally:
            logging.disable(logging.NOTSET)
    return workflow.parser.get_parsed_content("train::trainer").state.iteration


def _checksum(path: Path) -> str:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return digest(b"".join(file.read_bytes() for file in files if file.is_file()))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _keep_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    """Results of different settings must never meet in one table. Settings that led to no result may change."""
    path, text = folder / _SETTINGS, json.dumps(settings, indent=1, default=vars)
    if path.is_file() and any(any(folder.rglob(pattern)) for pattern in ("*.pt", "validation.json", "test/*.npz")):
        earlier, now = json.loads(path.read_bytes()), json.loads(text)
        if changed := [key for key in now if earlier.get(key) != now[key]]:
            raise InputError(
                f"{folder}: was begun with another {' and '.join(changed)} (see {path.name} there). "
                "Repeat the first command, remove that folder, or give another --out."
            )
    with whole_file(path) as draft:
        draft.write_text(text, "utf-8")
