"""A model folder, loaded and ready to run on scans."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from monai.bundle import ConfigParser

from onh_core.inference.devices import Precision, fused, runs_on
from onh_core.inference.model_folder import BundleFolder
from onh_core.records.scan import Scan


@dataclass(frozen=True, eq=False)
class Model[Record]:
    """A bundle's `predict`, with the network and the thresholds of one folder. Each bundle's `load_model` makes one."""

    bundle: BundleFolder
    network: Any
    thresholds: Any
    predict: Callable[[Scan, Any, Any], Record]

    def __call__(self, scan: Scan) -> Record:
        return self.predict(scan, self.network, self.thresholds)

    @property
    def runs_on(self) -> dict[str, str]:
        return runs_on(self.network)


def read_model(bundle: BundleFolder, device: str | None, precision: Precision = None) -> tuple[Any, dict[str, Any]]:
    """The folder's network, fused and on the device, and its `thresholds`."""
    parser = ConfigParser(bundle.read("inference.json"))
    parser.update({"bundle_root": str(bundle.root)} | ({"device": device} if device else {}))
    network = fused(parser.get_parsed_content("trained_network"), getattr(torch, precision) if precision else None)
    return network, dict(parser.get_parsed_content("thresholds"))
