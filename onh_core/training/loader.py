"""Preparing batches while the network learns."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch.utils.data import DataLoader

from onh_core.training.memory import keep_freed_memory

_AHEAD = 3


def get_worker_context(worker_count: int) -> str | None:
    """Return a loader's `multiprocessing_context`.

    Python 3.14 no longer forks by default. Its workers would each get a copy of every scan, and a file descriptor for
    each tensor.
    """
    return "fork" if worker_count and sys.platform == "linux" else None


class PrefetchLoader(DataLoader):
    """Keeps a few batches ready, on a thread, which unlike a worker process needs no copy of the scans.

    With `num_workers`, those do so instead. Persistent ones start again when the dataset's `revision` changes.
    MONAI's `ThreadDataLoader` would hide a sample's error, and end the epoch early.
    """

    _revision = 0

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        keep_freed_memory()
        self.multiprocessing_context = self.multiprocessing_context or get_worker_context(self.num_workers)
        if (revision := getattr(self.dataset, "revision", 0)) != self._revision:
            self._revision, self._iterator = revision, None
        batches = super().__iter__()
        # With no processor to spare, the thread would stall PyTorch's own for longer than it saves.
        if self.num_workers or torch.get_num_threads() >= (os.cpu_count() or 1):
            yield from batches
            return
        with ThreadPoolExecutor(1) as thread:
            pending = deque(thread.submit(next, batches, None) for _ in range(_AHEAD))
            while (batch := pending.popleft().result()) is not None:
                pending.append(thread.submit(next, batches, None))
                yield batch
