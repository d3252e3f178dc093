import pytest
import torch
from ignite.engine import Events
from monai.engines import SupervisedTrainer
from torch.optim.lr_scheduler import LambdaLR

from onh_core.errors import InputError
from onh_core.inference.model_folder import BundleFolder
from onh_core.training.checkpoint import resume_from, save_each_epoch
from onh_core.training.schedules import poly


def train(run, epochs, scaled, rates=None):
    """Carries on any earlier run. A scaler starts at 4, and doubles every third step; an epoch has two."""
    model = torch.nn.Linear(1, 1)
    state = {"model": model, "optimizer": torch.optim.SGD(model.parameters(), 0.1)}
    batches = [{"image": torch.ones(1, 1), "label": torch.ones(1, 1)}] * 2
    trainer = SupervisedTrainer("cpu", epochs, batches, model, state["optimizer"], torch.nn.MSELoss(), decollate=False)
    if rates is not None:
        state["lr_scheduler"] = LambdaLR(state["optimizer"], poly(2 * epochs, 1))
        trainer.add_event_handler(
            Events.ITERATION_STARTED, lambda: rates.append(state["optimizer"].param_groups[0]["lr"])
        )
        trainer.add_event_handler(Events.ITERATION_COMPLETED, lambda: state["lr_scheduler"].step())

    @trainer.on(Events.STARTED)
    def as_on_a_gpu():
        if scaled:
            trainer.amp, trainer.scaler = True, torch.amp.GradScaler("cpu", 4.0, growth_interval=3)

    if run.checkpoint.exists():
        resume_from(run.checkpoint, trainer, state)
    save_each_epoch(trainer, state, run)
    trainer.run()
    return torch.load(run.checkpoint, weights_only=True)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize(("before", "after", "scale"), [(True, True, 16), (False, True, 4), (True, False, None)])
def test_a_scaler_carries_on_and_a_checkpoint_resumes_with_or_without_one(tmp_path, before, after, scale):
    run = BundleFolder(tmp_path)
    train(run, 2, before)
    checkpoint = train(run, 3, after)
    assert checkpoint["trainer"]["iteration"] == 6
    assert checkpoint.get("scaler", {}).get("scale") == scale


def test_a_lengthened_run_follows_its_new_schedule_from_its_first_step(tmp_path):
    run, rates = BundleFolder(tmp_path), []
    train(run, 1, False, rates)
    train(run, 2, False, rates)
    assert rates == pytest.approx([0.1, 0.05, 0.05, 0.025])


def test_fewer_epochs_than_are_done_are_refused(tmp_path):
    train(run := BundleFolder(tmp_path), 3, False)
    with pytest.raises(InputError, match="has done 3 epochs, and --epochs is 2"):
        train(run, 2, False)


def test_a_save_that_is_cut_short_leaves_the_last_epoch(tmp_path, monkeypatch):
    run = BundleFolder(tmp_path)
    train(run, 1, False)
    before = {path: path.read_bytes() for path in (run.weights, run.checkpoint)}

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(torch, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(run, 2, False)
    assert {path: path.read_bytes() for path in run.weights.parent.iterdir()} == before
