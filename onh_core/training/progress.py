"""What a run shows in the terminal."""

import numpy as np
import torch
from ignite.engine import Engine, Events
from ignite.handlers import ProgressBar
from tqdm import tqdm

from onh_core.training import ranks


class ProgressHandler:
    """A bar and a line for each epoch. It keeps the mean loss as the metric `epoch_loss`."""

    def attach(self, engine: Engine) -> None:
        self.losses: list[torch.Tensor] = []
        ProgressBar(disable=ranks.rank() > 0 or None).attach(engine)  # None hides it in a log file
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._keep)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._report)

    def _keep(self, engine: Engine) -> None:
        # As a tensor, since reading its value would wait for the GPU.
        self.losses.append(engine.state.output["loss"].detach())  # type: ignore[index, call-overload]

    def _report(self, engine: Engine) -> None:
        state = engine.state
        # A schedule that follows the loss must see the same one on every rank.
        loss = state.metrics["epoch_loss"] = float(np.mean(ranks.from_all(torch.stack(self.losses).tolist())))
        # Under a time budget, nobody knows how many epochs there will be.
        say(f"Epoch {state.epoch}/{'?' if hasattr(state, 'spent_seconds') else state.max_epochs}: loss {loss:.4f}")
        self.losses.clear()


class ScoresHandler:
    """Prints an evaluator's scores."""

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.COMPLETED, self._report)

    def _report(self, engine: Engine) -> None:
        scores = {name: value for name, value in engine.state.metrics.items() if isinstance(value, int | float)}
        say("Scores: " + ", ".join(f"{name} {value:.4g}" for name, value in scores.items()))


def say(text: str) -> None:
    """Print once, however many ranks there are."""
    if ranks.rank() == 0:
        tqdm.write(text)


def loss_of(output: object) -> float:
    """The loss in a trainer's output for one step."""
    return float(output["loss"].detach())  # type: ignore[index]
