"""Training progress under the keys that 3D Slicer polls. Training runs in its own process, so it is kept in a file."""

import json
import math
import os
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil
from ignite.engine import Engine, Events

from onh_core.output import whole_file


class ProgressFile:
    """The progress of one trainer's latest run.

    Args:
        path: the JSON file, which the training process writes and the server reads.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stats: dict[str, Any] = {}

    def read_stats(self) -> dict[str, Any]:
        """Return `epoch` (completed, with a fraction), `total_epochs` and `start_ts`.

        After validation there are also `metrics`, and for pores their recall as `best_metric`. A finished run has
        `total_time`. One that was stopped or failed counts as no run.
        """
        stats = json.loads(self.path.read_bytes()) if self.path.is_file() else {}
        process_id = stats.pop("process_id", None)
        if "total_time" in stats or (process_id and psutil.pid_exists(process_id)):
            return stats
        # Slicer takes a missing `epoch` for 1 of 1.
        return {"epoch": 0, "total_epochs": 1, "start_ts": 0}

    def start_run(self, total_epochs: int) -> None:
        """Replace the previous run's progress, before the scans are loaded."""
        self._stats = {}
        self._update_stats(epoch=0, total_epochs=total_epochs, start_ts=time.time(), process_id=os.getpid())

    def attach(self, trainer: Engine, evaluator: Engine) -> None:
        """Record each of the trainer's steps, and each of the evaluator's scores."""
        trainer.add_event_handler(Events.ITERATION_COMPLETED, self._record_step)
        evaluator.add_event_handler(Events.COMPLETED, self._record_metrics)

    def finish_run(self) -> None:
        """Mark the run as finished."""
        self._update_stats(total_time=str(timedelta(seconds=round(time.time() - self._stats["start_ts"]))))

    def _record_step(self, trainer: Engine) -> None:
        self._update_stats(epoch=round(trainer.state.iteration / (trainer.state.epoch_length or 1), 2))

    def _record_metrics(self, evaluator: Engine) -> None:
        scores = evaluator.state.metrics.items()
        metrics = {name: value for name, value in scores if isinstance(value, int | float) and math.isfinite(value)}
        # Slicer shows `best_metric` as a percentage, which an error in pixels is not. A run keeps its last weights.
        self._update_stats(metrics=metrics, **({"best_metric": metrics["recall"]} if "recall" in metrics else {}))

    def _update_stats(self, **changes: Any) -> None:
        self._stats |= changes
        with whole_file(self.path) as temporary_path:
            temporary_path.write_text(json.dumps(self._stats), "utf-8")
