"""Training on several processes under torchrun, each with its own device. A plain run is one rank."""

import math
import os

import torch
from ignite.engine import Events
from monai.engines import SupervisedTrainer
from torch import distributed
from torch.nn.parallel import DistributedDataParallel


def own_device() -> torch.device:
    return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")


def join(device: str | torch.device) -> None:
    """Does nothing outside torchrun, so that the config saved by a run also serves one process."""
    if "WORLD_SIZE" in os.environ and not distributed.is_initialized():
        if on_gpu := torch.device(device).type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group("nccl" if on_gpu and distributed.is_nccl_available() else "gloo")


def leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def from_all[Value](value: Value) -> list[Value]:
    """Each rank's value, in the order of the ranks. Every rank must call this."""
    if not distributed.is_initialized():
        return [value]
    values = [value] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values


def own_share[Value](items: list[Value]) -> list[Value]:
    """This rank's part of the items.

    An evaluator needs at least one. Too few are all repeated equally often, which changes no mean or ratio.
    """
    count = distributed.get_world_size() if distributed.is_initialized() else 1
    return (items * math.ceil(count / len(items)))[rank() :: count]


def in_parallel(trainer: SupervisedTrainer) -> SupervisedTrainer:
    """The trainer, with its gradients averaged over the ranks."""
    if distributed.is_initialized():
        # The pore network trains one of its two parts at a time. A static graph finds the other in the first step,
        # where `find_unused_parameters` would wait for the GPU in every one.
        trainer.network = DistributedDataParallel(trainer.network, static_graph=True)
        trainer.add_event_handler(Events.ITERATION_COMPLETED, _share_buffers)
    return trainer


def _share_buffers(trainer: SupervisedTrainer) -> None:
    """After an epoch's last step, so that all ranks validate with the batch statistics that rank 0 saves."""
    if trainer.state.iteration % trainer.state.epoch_length == 0 or trainer.should_terminate_single_epoch:
        for buffer in trainer.network.buffers():
            distributed.broadcast(buffer, 0)
