"""The processes that share a cohort under torchrun. A plain run is one rank."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from onh_core.errors import InputError

# A rank waits for the slowest, which may be days behind. The launcher ends them all if one dies.
_PATIENCE = timedelta(days=20)


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    count: int = 1

    @classmethod
    @contextmanager
    def joined(cls) -> Iterator["Ranks"]:
        if int(os.environ.get("WORLD_SIZE", "1")) < 2:
            yield cls()
            return
        # Only Python objects travel, so gloo serves GPUs too.
        distributed.init_process_group("gloo", timeout=_PATIENCE)
        try:
            yield cls(distributed.get_rank(), distributed.get_world_size())
        finally:
            distributed.destroy_process_group()

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def device(self, wanted: str | None) -> str | None:
        """A GPU of this rank's own, where there are GPUs and the CPU was not asked for."""
        if self.count == 1 or wanted == "cpu" or not torch.cuda.is_available():
            return wanted
        index = int(os.environ.get("LOCAL_RANK", self.rank)) % torch.cuda.device_count()
        torch.cuda.set_device(index)
        return f"cuda:{index}"

    def from_leader(self, value: Any) -> Any:
        """The leader's value, on every rank."""
        box = [value]
        if self.count > 1:
            with _all_alive():
                distributed.broadcast_object_list(box)
        return box[0]

    def wait(self) -> None:
        if self.count > 1:
            with _all_alive():
                distributed.barrier()


@contextmanager
def _all_alive() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise InputError("Another rank ended early. Run the same command again: what is finished is kept.") from error
