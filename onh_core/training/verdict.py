"""Saying, when a run ends, whether its model is better than the one that it started from."""

import math
from collections.abc import Mapping

from ignite.engine import Engine, Events
from monai.engines import Evaluator

from onh_core.training.progress import say

# A score that moves by less than this share of itself has not changed.
_SAME = 0.01


class VerdictHandler:
    """A trainer's handler. It compares the validator's scores before the first step with those after the last."""

    def __init__(self, validator: Evaluator) -> None:
        self.validator = validator
        self.scores: dict[int, dict[str, float]] = {}

    def attach(self, trainer: Engine) -> None:
        def keep() -> None:
            self.scores[trainer.state.iteration] = dict(self.validator.state.metrics)

        self.validator.add_event_handler(Events.COMPLETED, keep)
        trainer.add_event_handler(Events.COMPLETED, self._report)

    def _report(self, trainer: Engine) -> None:
        if 0 not in self.scores:
            say("This run did not begin by scoring an earlier model, so there is none to compare it with.")
            return
        if trainer.state.iteration not in self.scores:
            self.validator.run(trainer.state.epoch)
        simulated = all("seed" in item for item in self.validator.data_loader.dataset.data)  # type: ignore[union-attr]
        key = str(self.validator.state.key_metric_name)  # type: ignore[attr-defined]
        say(verdict(self.scores[0], self.scores[trainer.state.iteration], key, simulated))


def verdict(before: Mapping[str, float], after: Mapping[str, float], key: str, simulated: bool) -> str:
    """Judged by F1 where there is one, and else by `key`, which should fall if it is an error and rise if not."""
    key = "f1" if "f1" in after else key
    gain = (after[key] - before[key]) * (-1 if "error" in key else 1)
    word = "about as good as" if abs(gain) <= _SAME * abs(before[key]) else "better than" if gain > 0 else "worse than"
    where = "simulated eyes" if simulated else "the held-out scans"
    changed = f"{key} went from {before[key]:.3g} to {after[key]:.3g}"
    if math.isnan(gain):
        return f"The new model cannot be compared with the one it started from on {where}: {changed}."
    sentences = [f"The new model is {word} the one it started from on {where}: {changed}."]
    if key == "recall":
        counts = f"{after['pores_per_scan']:.0f} pores a scan, against {before['pores_per_scan']:.0f}"
        sentences.append(f"Clicks do not show false pores, so look at some results: it marks {counts}.")
    if simulated:
        sentences.append("To learn how it does on your own scans, label a second subject, which is then held out.")
    return " ".join(sentences)
