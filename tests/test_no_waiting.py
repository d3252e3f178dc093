"""The CPU must not wait for a GPU, or send it what it does not need.

PyTorch's `meta` device stands in for one: its tensors have no values, so whatever would fetch one fails.
"""

import pytest
import torch
from ignite.engine import Events
from monai.bundle import ConfigParser
from monai.engines import SupervisedTrainer

from onh.hosts.export import BUNDLES, open_bundle
from onh_core.training.progress import ProgressHandler


@pytest.mark.parametrize(
    ("name", "overlay"),
    [
        ("ilm_bundle", None),
        ("ilm_bundle", "configs/cace_net.yaml"),
        ("lc_pore_bundle", None),
        ("lc_pore_bundle", "configs/context_attention_unet.yaml"),
    ],
)
def test_a_training_step_reads_no_value_back(name, overlay, checkout):
    parser = ConfigParser()
    parser.read_config([open_bundle(name).config("train.yaml"), *([checkout / overlay] if overlay else [])])
    parser["network"] = "@network_def"
    with torch.device("meta"):
        network = parser.get_parsed_content("network")
    optimizer, loss, inferer = map(parser.get_parsed_content, ("optimizer", "loss", "train::inferer"))
    inputs, outputs = network.channels
    label = torch.zeros(2, outputs, 64) if name == "ilm_bundle" else torch.zeros(2, outputs // 2, 64, 64)
    batches = [{"image": torch.zeros(2, inputs, 64, 64), "label": label}] * 2
    options = {"inferer": inferer, "train_handlers": [ProgressHandler()], "decollate": False}
    trainer = SupervisedTrainer("meta", 1, batches, network, optimizer, loss, **options)
    trainer.add_event_handler(Events.ITERATION_COMPLETED, trainer.terminate)
    trainer.run()
    assert trainer.state.output["loss"].is_meta
    assert optimizer.state


@pytest.mark.parametrize("name", BUNDLES)
@pytest.mark.parametrize("config", ["train.yaml", "evaluate.yaml", "inference.json"])
def test_an_evaluator_leaves_the_volume_on_the_cpu(name, config):
    parser = ConfigParser(open_bundle(name).read(config))
    prepare = parser.get_parsed_content(f"{'validate::' * ('validate' in parser)}evaluator::prepare_batch")
    batch = {"image": torch.zeros(1), "label": torch.zeros(1)}
    assert all(part.is_cpu for part in prepare(batch, torch.device("meta"), False))
