from types import SimpleNamespace

import numpy as np
import torch
from ignite.engine import Engine

from ilm_bundle.networks.ordered_net import OrderedCaceNet
from ilm_bundle.networks.small_net import SmallCaceNet
from ilm_bundle.training import self_training
from ilm_bundle.training.warm_start import add_rnfl
from onh_core.nn.augmentation.bscan import BM, ILM, RNFL, SURFACES
from onh_core.nn.columns import ABSENT


def sure_reading():
    reading = np.ones((3, 4, 300), np.float32)
    reading[0] = np.array([50, 120, 120, 70])[:, None]
    return reading


def test_only_sure_and_continuous_stretches_become_labels():
    reading = sure_reading()
    reading[0, 0, 40:45] = 10  # a jump
    reading[2, 3, 100:150] = 0.2  # an unsure RNFL
    reading[1, [1, 3], 220:280] = 0  # the disc
    ilm, bm, rnfl = self_training.sure_targets(reading)[[ILM, BM, RNFL]][:, [42, 125, 180, 250]]
    np.testing.assert_array_equal(ilm, [np.nan, 50, 50, 50])
    np.testing.assert_array_equal(bm, [120, 120, 120, ABSENT])
    np.testing.assert_array_equal(rnfl, [np.nan, np.nan, 70, ABSENT])


def test_a_shadow_on_bruchs_membrane_is_not_labelled_as_a_disc():
    reading = sure_reading()
    reading[1, 1, 220:280] = 0
    assert np.isnan(self_training.sure_targets(reading)[BM, 220:280]).all()


def test_the_model_labels_after_its_interval_and_never_over_given_labels(monkeypatch):
    monkeypatch.setattr(self_training.Viewer, "read", lambda *_, **__: torch.from_numpy(sure_reading())[:, None])
    bare, labelled = (
        {"pixels": torch.zeros(1, 8, 300), "surfaces": torch.full((1, len(SURFACES), 300), torch.nan)} for _ in range(2)
    )
    labelled["surfaces"][0, ILM, :100] = 47
    dataset, pools = SimpleNamespace(unlabelled=[bare], subjects=[[labelled]], model_labelled=[]), []
    trainer = Engine(lambda *_: pools.append(len(dataset.model_labelled)))
    self_training.SelfTraining(dataset, OrderedCaceNet((16, 16)), interval=2).attach(trainer)
    trainer.run([0], max_epochs=3)
    assert pools == [0, 0, 1]
    assert (bare["surfaces"][0, ILM] == 50).all()
    np.testing.assert_array_equal(labelled["surfaces"][0, [ILM, RNFL]][:, [0, 200]], [[47, np.nan], [70, 70]])


def test_a_warm_start_keeps_the_three_earlier_maps(tmp_path):
    earlier, bscan = SmallCaceNet((16, 16)).eval(), torch.rand(1, 1, 32, 48)
    (tmp_path / "models").mkdir()
    torch.save(earlier.state_dict(), tmp_path / "models" / "model.pt")
    grown = add_rnfl(OrderedCaceNet((16, 16)), SmallCaceNet((16, 16)), tmp_path).eval()
    torch.testing.assert_close(grown(bscan)[:, :3], earlier(bscan))
