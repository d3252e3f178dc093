import os

import pytest
from ignite.engine import Engine, Events
from monai.transforms import Compose

from onh_core.training.dataset import RandomTransform, SampleDataset
from onh_core.training.loader import PrefetchLoader


class Draw(RandomTransform):
    def __call__(self, scan):
        return scan["name"], self.rng.random(), os.getpid()


def samples_of_three_epochs(**options):
    """The model's labels arrive before the third."""
    dataset = SampleDataset([], dict, Compose([Draw()]), 4, [{"name": "simulated"}], unlabelled_share=1)
    drawn = []
    trainer = Engine(lambda _, batch: drawn.extend(batch))
    dataset.attach(trainer)
    trainer.add_event_handler(
        Events.EPOCH_STARTED(once=3), lambda: setattr(dataset, "model_labelled", [{"name": "own"}])
    )
    trainer.run(PrefetchLoader(dataset, 2, collate_fn=list, **options), 3)
    return zip(*drawn, strict=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_that_persist_draw_new_samples_and_follow_new_labels():
    names, numbers, processes = samples_of_three_epochs(num_workers=1, persistent_workers=True)
    assert len(set(processes[:8])) == 1
    assert os.getpid() not in processes
    assert len(set(numbers)) == 12
    assert names == ("simulated",) * 8 + ("own",) * 4
    assert (names, numbers) == tuple(samples_of_three_epochs())[:2]
