import pytest
import torch
from ignite.engine import Engine, Events
from torch.optim.lr_scheduler import LambdaLR

from onh_core.errors import InputError
from onh_core.training.budget import TimeBudget
from onh_core.training.schedules import poly


def budgeted(step_seconds):
    """A trainer with one minute, on a clock that its steps move, and the rate that each step had."""
    optimizer, now, rates = torch.optim.SGD([torch.zeros(1)], lr=1.0), [0.0], []

    def step(engine, batch):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        now[0] += step_seconds

    trainer = Engine(step)
    TimeBudget(1, LambdaLR(optimizer, poly(1000, 1.0)), 1000, lambda: now[0]).attach(trainer)
    return trainer, now, rates


@pytest.mark.parametrize(("seconds", "expected"), [(15, [1, 1, 0.75, 0.5, 0.25]), (30, [1, 1, 0.5])])
def test_the_schedule_follows_the_time_and_the_last_epoch_completes(seconds, expected):
    trainer, now, rates = budgeted(seconds)
    saved = []

    @trainer.on(Events.EPOCH_COMPLETED)
    def save_slowly():
        saved.append(trainer.state.iteration)
        now[0] += 1000

    trainer.run(range(2), max_epochs=100)
    assert rates == pytest.approx(expected)
    assert saved[-1] == len(expected)


def test_a_resumed_run_gets_only_what_was_left():
    first, _, _ = budgeted(10)
    first.run(range(4), max_epochs=1)
    second, _, rates = budgeted(10)
    second.load_state_dict(first.state_dict() | {"max_epochs": 100})
    second.run(range(4))
    assert rates[1:] == pytest.approx([1 / 2, 1 / 3, 1 / 6], abs=1e-3)


@pytest.mark.parametrize("minutes", [0, -1, "ten"])
def test_a_budget_must_be_a_positive_number(minutes):
    with pytest.raises(InputError, match="--minutes"):
        TimeBudget(minutes, None, 1)
