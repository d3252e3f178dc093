"""The base of both bundles' metrics."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from ignite.engine import Engine
from ignite.metrics import Metric

from onh_core.inference.adapters import plain
from onh_core.training import ranks


class Scores(Metric):
    """Several scores from one pass. Subclasses gather numbers in `self.values` and return the scores from `compute`.

    Under torchrun, the ranks' numbers are pooled. The name under which a config lists the metric must be one of those
    scores.
    """

    required_output_keys = None

    def reset(self) -> None:
        self.values: dict[str, list[float]] = defaultdict(list)

    def update(self, output: Any) -> None:
        for scan in output:
            self.add(scan["pred"], plain(scan["label"]), scan["image"])

    def add(self, pred: torch.Tensor, label: torch.Tensor, image: torch.Tensor) -> None:
        raise NotImplementedError

    def mean(self, name: str) -> float:
        return float(np.mean(self.values[name])) if self.values[name] else np.nan

    def completed(self, engine: Engine, name: str) -> None:
        shares = ranks.from_all({key: np.array(values) for key, values in self.values.items()})
        self.reset()
        for share in shares:
            for key, values in share.items():
                self.values[key].extend(values.tolist())
        engine.state.metrics.update(self.compute())
