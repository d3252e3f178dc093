"""Training samples, drawn at random from scans that are loaded once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from ignite.engine import Engine, Events
from monai.transforms import Compose, Randomizable, Transform
from tqdm import tqdm

from onh_core.inference.adapters import read_item
from onh_core.inference.history import TrainingData
from onh_core.records.fingerprint import fingerprint
from onh_core.simulator.marking import is_simulated
from onh_core.training import ranks
from onh_core.training.simulation_cache import load_simulated_items


class RandomTransform(Transform):
    """A transform that draws from `rng`, which `SampleDataset` sets anew for each sample."""

    rng = np.random.default_rng(0)


class SampleDataset(torch.utils.data.Dataset):
    """`length` random samples an epoch on each rank.

    A subject is drawn in proportion to the square root of its number of scans.

    Args:
        data: a user's scans, as items for `load`, with an optional `subject`.
        simulated: items for simulated eyes, which give `simulated_share` of the samples if there are both kinds.
        unlabelled: items with no `label`, which give `unlabelled_share` of the samples once the model labels them.
        load: an item to a dictionary of tensors that is kept in memory.
        transform: such a dictionary to one sample.
        is_negative: whether a loaded scan lacks what the network looks for, so that `training_data` counts it apart.
    """

    def __init__(
        self,
        data: Sequence[Mapping[str, Any]],
        load: Callable,
        transform: Compose,
        length: int,
        simulated: Sequence[Mapping[str, Any]] = (),
        simulated_share: float = 0.0,
        unlabelled: Sequence[Mapping[str, Any]] = (),
        unlabelled_share: float = 0.0,
        is_negative: Callable[[Any], bool] = lambda _: False,
    ) -> None:
        self.data, self.transform, self.length = data, transform, length
        subjects = defaultdict(list)
        self.fingerprints: set[str] = set()
        kinds = Counter[str]()

        def read(item: Mapping[str, Any]) -> Any:
            scan = read_item(item["image"])
            self.fingerprints.add(fingerprint(scan))
            loaded = load({**item, "image": scan})
            real = (
                "real_unlabelled" if "label" not in item else "real_negatives" if is_negative(loaded) else "real_scans"
            )
            kinds["simulated_scans" if is_simulated(scan) else real] += 1
            return loaded

        for index, item in enumerate(tqdm(data, "Reading scans", disable=not data or None)):
            subjects[item.get("subject", index)].append(read(item))
        self.unlabelled = [read(item) for item in tqdm(unlabelled, "Reading scans", disable=not unlabelled or None)]
        self.unlabelled_share = unlabelled_share
        self._model_labelled: list[Any] = []
        self.revision = 0  # tells the loader that its workers' copies of the scans are out of date
        self.subjects = list(subjects.values())
        weights = np.sqrt([len(scans) for scans in self.subjects])
        self.chances = weights / weights.sum()
        simulated = simulated if simulated_share or not data else []
        self.eyes = load_simulated_items(simulated, load)
        self.training_data = TrainingData(**kinds + Counter(simulated_scans=len(self.eyes)))
        self.simulated_share = simulated_share if self.subjects and self.eyes else float(not self.subjects)
        self.seed = int(torch.initial_seed())
        # In shared memory, where workers that outlive an epoch see it change.
        self.epoch = torch.zeros((), dtype=torch.int64).share_memory_()
        self.first_sample = ranks.rank() * length

    def attach(self, trainer: Engine) -> None:
        """As a handler: follow the trainer's epoch, so that a resumed run draws what an unbroken one would."""
        trainer.add_event_handler(Events.EPOCH_STARTED, lambda: self.epoch.fill_(trainer.state.epoch))

    @property
    def model_labelled(self) -> list[Any]:
        """The unlabelled scans, once they have the model's labels. Set it whenever any scan's labels have changed."""
        return self._model_labelled

    @model_labelled.setter
    def model_labelled(self, scans: list[Any]) -> None:
        self._model_labelled = scans
        self.revision += 1

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Any:
        rng = np.random.default_rng([self.seed, int(self.epoch), self.first_sample + index])
        simulated = rng.random() < self.simulated_share
        scans = self.eyes if simulated else self.subjects[rng.choice(len(self.subjects), p=self.chances)]
        if self.model_labelled and rng.random() < self.unlabelled_share:
            scans = self.model_labelled
        sample = scans[rng.integers(len(scans))]
        for step in self.transform.transforms:
            if isinstance(step, RandomTransform):
                step.rng = rng
            elif isinstance(step, Randomizable):
                step.set_random_state(int(rng.integers(2**31)))
            sample = step(sample)
        return sample
