"""The scans that a study's runs train on, each read and prepared once for all of them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from onh_core.formats.entry import Entry
from onh_core.labels import Points, read_points, write_points
from onh_core.output import whole_file
from onh_core.records.scan import Scan
from onh_core.training.dataset import SampleDataset


@functools.lru_cache(maxsize=48)
def read_once(entry: Entry) -> Scan:
    return entry.read()


class SubjectsDataset(SampleDataset):
    """Samples from the scans of some `subjects` only.

    Args:
        prepared_dir: keeps what `load` made of each scan, for other runs that load alike.
        pathway_share: of each scan's clicked pathways, the share to learn from.
    """

    def __init__(
        self,
        data: Sequence[Mapping[str, Any]],
        load: Callable,
        subjects: Sequence[str],
        prepared_dir: str,
        pathway_share: float,
        **others: Any,
    ) -> None:
        def load_once(item: Mapping[str, Any]) -> dict[str, torch.Tensor]:
            if "seed" in item:
                return load(item)
            scan = item["image"]
            path = Path(prepared_dir, f"{scan.name}.pt")
            if not path.is_file():
                if pathway_share < 1:
                    fewer = Path(prepared_dir, f"{scan.name}.points.csv")
                    write_points(fewer, fewer_pathways(read_points(item["label"], scan), pathway_share))
                    item = {**item, "label": str(fewer)}
                with whole_file(path) as draft:
                    torch.save(load(item), draft)
            return torch.load(path, weights_only=True)

        own = [{**item, "image": read_once(item["image"])} for item in data if item["subject"] in subjects]
        super().__init__(own, load_once, **others)


def fewer_pathways(points: Points, share: float) -> Points:
    """A random share of the pathways, of which a smaller share is a part. A point in no pathway counts as one."""
    pathway = np.where(points.pathway > 0, points.pathway, -1 - np.arange(len(points)))
    order = np.random.default_rng(len(points)).permutation(np.unique(pathway[points.is_pore]))
    kept = np.isin(pathway, order[: max(round(share * len(order)), 1)]) | ~points.is_pore
    return Points(points.voxels[kept], points.pathway[kept], points.is_pore[kept])
