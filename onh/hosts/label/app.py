"""The app: both bundles, clicks, training and active learning on a study's folder."""

from pathlib import Path
from typing import Any

from monailabel.interfaces.app import MONAILabelApp
from monailabel.tasks.activelearning.random import Random

from onh.hosts.label.datastore import StudyStore
from onh.hosts.label.inference import Clicks, Segmentation
from onh.hosts.label.model import Model
from onh.hosts.label.segments import SEGMENTS
from onh.hosts.label.training import Training
from onh.hosts.label.uncertainty import LeastCertain, Uncertainty
from onh_core import __version__
from onh_core.errors import InputError
from onh_core.inference.model_folder import BundleFolder

_MODELS = {"pores": ("lc_pore_bundle", "pore"), "ilm": ("ilm_bundle", "tissue")}


class OnhApp(MONAILabelApp):
    """The bundles lie in `<app_dir>/model`, as in the stock app."""

    def __init__(self, app_dir: str, studies: str, conf: dict[str, str]) -> None:
        self.store = StudyStore(Path(studies), Path(app_dir))
        self.store.repair_labels()
        self.models = {
            key: Model(BundleFolder.open(name, Path(app_dir) / "model" / name), segment)
            for key, (name, segment) in _MODELS.items()
        }
        self.tasks = {key: Segmentation(model) for key, model in self.models.items()}
        self.tasks["pore_clicks"] = Clicks(self.models["pores"], self.store)
        description = "The inner limiting membrane and lamina cribrosa pores in OCT. For research only."
        super().__init__(app_dir, studies, conf, "onh-bundles", description, __version__, list(SEGMENTS))

    def init_datastore(self) -> StudyStore:
        return self.store

    def init_infers(self) -> dict[str, Any]:
        return self.tasks

    def init_trainers(self) -> dict[str, Any]:
        return {
            key: Training(model, self.store.work / "progress" / f"{key}.json") for key, model in self.models.items()
        }

    def init_scoring_methods(self) -> dict[str, Any]:
        return {key: Uncertainty(model) for key, model in self.models.items()}

    def init_strategies(self) -> dict[str, Any]:
        least = {f"least_certain_{key}": LeastCertain(Uncertainty(model)) for key, model in self.models.items()}
        return least | {"random": Random()}

    def info(self) -> dict[str, Any]:
        """Return the app's description, with the latest run first in `train_stats`: Slicer shows only the first."""
        info = super().info()
        return info | {"train_stats": dict(sorted(info["train_stats"].items(), key=lambda item: -item[1]["start_ts"]))}

    def infer(self, request: dict[str, Any], datastore: Any = None) -> dict[str, Any]:
        """On the scan in memory. The base class would convert it to a file for every click."""
        if (model := request.get("model")) not in self.tasks:
            raise InputError(f"There is no model called {model}; expected one of {', '.join(self.tasks)}.")
        file, params = self.tasks[model](request | {"image": self.store.scan(request["image"])})
        label, tag = file, request.get("label_tag", "original")
        if request.get("save_label"):
            segments = [{"name": name, "idx": value} for name, value in params["label_names"].items()]
            info = {"model": model, "params": params, "label_info": segments}
            label = self.store.save_label(request["image"], file, tag, info)
        return {"label": label, "tag": tag, "file": file, "params": params}
