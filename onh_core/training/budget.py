"""Training for a given time, in place of a given number of steps."""

import time
from collections.abc import Callable

import torch
from ignite.engine import Engine, Events
from torch.optim.lr_scheduler import LambdaLR

from onh_core.errors import InputError
from onh_core.training import ranks
from onh_core.training.schedules import set_step


def _cpu_seconds() -> float:
    return time.process_time() / torch.get_num_threads()


class TimeBudget:
    """A trainer's handler that ends the run once its steps have taken `minutes`.

    Only drawing batches and learning from them counts: not loading, validating or saving, nor the first step, which
    compiles. The time spent is part of a checkpoint.

    Args:
        scheduler: a `LambdaLR` is kept at the share of its `steps` that the time spent is of the budget. Any other
            scheduler follows the loss, and is left alone.
        clock: seconds. On a CPU the default is CPU time for each of PyTorch's threads, which other programs' load
            does not change.
    """

    def __init__(self, minutes: float, scheduler: object, steps: int, clock: Callable[[], float] | None = None) -> None:
        if not isinstance(minutes, int | float) or not minutes > 0:
            raise InputError(f"--minutes is {minutes}; expected a number above 0.")
        self.seconds, self.scheduler, self.steps, self.clock = 60 * minutes, scheduler, steps, clock

    def attach(self, trainer: Engine) -> None:
        on_cpu = torch.device(getattr(trainer.state, "device", "cpu")).type == "cpu"
        clock = self.clock or (_cpu_seconds if on_cpu else time.perf_counter)
        trainer.state_dict_user_keys.append("spent_seconds")
        vars(trainer.state)["spent_seconds"] = 0.0
        self.compiled, self.started = False, clock()
        trainer.add_event_handler(Events.GET_BATCH_STARTED, lambda: setattr(self, "started", clock()))
        trainer.add_event_handler(Events.ITERATION_COMPLETED, lambda: self._spend(trainer, clock() - self.started))

    def _spend(self, trainer: Engine, seconds: float) -> None:
        state = vars(trainer.state)
        # Every rank must stop at the same step.
        state["spent_seconds"] += max(ranks.from_all(seconds)) * self.compiled
        self.compiled = True
        share = state["spent_seconds"] / self.seconds
        if isinstance(self.scheduler, LambdaLR):
            set_step(self.scheduler, round(min(share, 1) * self.steps))
        if share >= 1:
            # Ending the epoch, and not the run, lets the weights be saved and validated as after any other.
            trainer.state.max_epochs = trainer.state.epoch
            trainer.terminate_epoch()
