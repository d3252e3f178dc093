"""The models that a client sees. The app hands each a request whose `image` is a `Scan`."""

from typing import Any

import numpy as np
from monailabel.interfaces.tasks.infer_v2 import InferTask, InferType

from onh.hosts.label.datastore import StudyStore
from onh.hosts.label.model import Model
from onh.hosts.label.viewer import clicked_voxels, write_mask
from onh_core.errors import InputError

Request = dict[str, Any]
_STARTS = ["model", "nothing"]


class Segmentation(InferTask):
    def __init__(self, model: Model) -> None:
        super().__init__(InferType.SEGMENTATION, {model.segment: 1}, 3, model.bundle.metadata["description"])
        self.model = model

    def is_valid(self) -> bool:
        return True

    def __call__(self, request: Request) -> tuple[str, dict[str, Any]]:
        mask, summary = self.answer(request)
        path = write_mask(mask, request["image"], request.get("result_extension"))
        return str(path), summary | {"label_names": self.labels}

    def answer(self, request: Request) -> tuple[np.ndarray, dict[str, Any]]:
        result = self.model(request["image"])
        return result.mask(), result.summary


class Clicks(Segmentation):
    """Each request brings all clicks so far."""

    def __init__(self, model: Model, store: StudyStore) -> None:
        super().__init__(model)
        self.type, self.store = InferType.DEEPGROW, store
        self.description = "A foreground click adds a pore's pathway, and a background click removes one."

    def config(self) -> dict[str, Any]:
        return {"start_from": _STARTS}

    def answer(self, request: Request) -> tuple[np.ndarray, dict[str, Any]]:
        scan, segment, start = request["image"], self.model.segment, request.get("start_from", _STARTS[0])
        if (label := request.get("label", segment)) != segment:
            raise InputError(f"The clicks are for {label}, which the pores would replace. Select the label {segment}.")
        if start not in _STARTS:
            raise InputError(f"start_from is {start}; expected {' or '.join(_STARTS)}.")
        added, removed = (clicked_voxels(request.get(key), scan) for key in ("foreground", "background"))
        corrector = self.model(scan).corrector
        assert corrector is not None
        self.store.not_pores[scan.name] = removed
        return corrector.mask(added, removed, start == "model"), {}
