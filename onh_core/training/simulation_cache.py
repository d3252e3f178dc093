"""Simulated training items, made on all cores and cached on disk by their settings."""

import hashlib
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from onh_core.output import whole_file
from onh_core.training.loader import get_worker_context

Item = Mapping[str, Any]

# A worker process costs more to start than fewer items than this cost to simulate.
_MIN_ITEMS_PER_WORKER = 4
# The items of another version of the code are deleted once no run has used them for this long.
_MAX_UNUSED_S = 30 * 24 * 3600


def load_simulated_items(items: Sequence[Item], load: Callable[[Item], Any]) -> list[Any]:
    """Return `load(item)` for each item, from the cache where it is there.

    Args:
        items: descriptions of simulated data, such as `{"seed": 3}`.
        load: a transform that returns a dictionary of tensors. Its attribute `cache_key` states every setting that
            changes its result. If that is None or absent, items are made in this process and not cached.
    """
    if not items or (cache_key := getattr(load, "cache_key", None)) is None:
        return [load(item) for item in tqdm(items, "Simulating", disable=not items or None)]
    directory = get_cache_directory() / _hash_source(load)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        os.utime(directory)
    except OSError:  # a read-only home, as in a container
        with tempfile.TemporaryDirectory() as temporary_directory:
            return _load_through(Path(temporary_directory), items, load, cache_key, mmap=False)
    for other in directory.parent.iterdir():
        if time.time() - other.stat().st_mtime > _MAX_UNUSED_S:
            shutil.rmtree(other, ignore_errors=True)
    return _load_through(directory, items, load, cache_key, mmap=True)


def get_cache_directory() -> Path:
    """Return the directory of the cache. It may be deleted between runs."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onh-bundles" / "simulated"


def _load_through(directory: Path, items: Sequence[Item], load: Callable, cache_key: str, mmap: bool) -> list[Any]:
    paths = [directory / f"{hashlib.sha256(repr((cache_key, item)).encode()).hexdigest()[:32]}.pt" for item in items]
    if missing := [(item, path) for item, path in zip(items, paths, strict=True) if not path.exists()]:
        worker_count = min(_count_cores(), len(missing) // _MIN_ITEMS_PER_WORKER)
        worker_count *= worker_count > 1 and not multiprocessing.current_process().daemon
        # With its own generator, the loader leaves the global one alike whether or not the cache was filled.
        writer: DataLoader = DataLoader(
            _CacheWriter(missing, load),
            batch_size=None,
            num_workers=worker_count,
            multiprocessing_context=get_worker_context(worker_count),
            generator=torch.Generator(),
            prefetch_factor=16 if worker_count else None,
        )
        for _ in tqdm(writer, "Simulating", disable=None):
            pass
    return [torch.load(path, weights_only=True, mmap=mmap) for path in paths]


class _CacheWriter(Dataset):
    def __init__(self, tasks: Sequence[tuple[Item, Path]], load: Callable) -> None:
        self.tasks, self.load = tasks, load

    def __len__(self) -> int:
        return len(self.tasks)

    def __getitem__(self, index: int) -> int:
        item, path = self.tasks[index]
        # Another rank or run may have written it meanwhile.
        if not path.exists():
            loaded = self.load(item)
            with whole_file(path) as temporary_path, temporary_path.open("wb") as stream:
                torch.save(loaded, stream)
        return index


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _hash_source(load: Callable) -> str:
    """Hash the source of `onh_core` and of the package of `load`, so that changed code never meets stale items."""
    digest = hashlib.sha256()
    for package in sorted({"onh_core", type(load).__module__.partition(".")[0]}):
        for root in getattr(sys.modules.get(package), "__path__", ()):
            for path in sorted(Path(root).rglob("*.py")):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
