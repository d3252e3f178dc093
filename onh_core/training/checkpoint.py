"""The weights and the checkpoint that a run saves after each epoch, and resuming from them."""

from pathlib import Path
from typing import Any

import torch
from ignite.engine import Events
from monai.engines import Trainer
from monai.handlers import CheckpointLoader
from torch.optim.lr_scheduler import LambdaLR

from onh_core.errors import InputError
from onh_core.inference.model_folder import BundleFolder
from onh_core.output import whole_file
from onh_core.training.schedules import set_step


def save_each_epoch(trainer: Trainer, state: dict[str, Any], run: BundleFolder) -> None:
    """`state["model"]` is the network. The savers of MONAI and Ignite delete the last file before they write one."""

    def save() -> None:
        parts = state | {"trainer": trainer} | ({"scaler": trainer.scaler} if trainer.scaler else {})
        checkpoint = {name: part.state_dict() for name, part in parts.items()}
        for path, saved in ((run.weights, checkpoint["model"]), (run.checkpoint, checkpoint)):
            with whole_file(path) as draft, draft.open("wb") as stream:
                torch.save(saved, stream)

    trainer.add_event_handler(Events.EPOCH_COMPLETED, save)


def resume_from(path: Path, trainer: Trainer, state: dict[str, Any]) -> None:
    """Load the checkpoint when training starts. The run may now be longer, or on a device of another precision."""
    saved = torch.load(path, map_location="cpu", weights_only=True)
    scaler, done = saved.get("scaler"), saved["trainer"]["iteration"] // saved["trainer"]["epoch_length"]
    if done > (epochs := trainer.state.max_epochs or done):
        raise InputError(f"{path}: has done {done} epochs, and --epochs is {epochs}. Give the total, not those to add.")

    def adapt() -> None:
        # Only a run in float16 has a gradient scaler.
        if trainer.scaler and scaler:
            trainer.scaler.load_state_dict(scaler)
        # The saved learning rate is that of the old schedule, which ended at 0.
        if isinstance(scheduler := state.get("lr_scheduler"), LambdaLR):
            set_step(scheduler, scheduler.last_epoch)

    CheckpointLoader(str(path), state | {"trainer": trainer}, map_location="cpu").attach(trainer)  # type: ignore[arg-type]
    trainer.add_event_handler(Events.STARTED, adapt)
