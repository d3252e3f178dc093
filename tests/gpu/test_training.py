"""Each recipe at its full width: a few steps, as many resumed, and the model that they give on both devices."""

import re

import numpy as np
import pytest
import torch
from monai import bundle

from onh.hosts.export import bare_network, open_folder
from onh_core.inference.devices import fused

RECIPES = {
    "surfaces": ["ilm_bundle/configs/train.yaml"],
    "pores": ["lc_pore_bundle/configs/train.yaml"],
    "locator": ["lc_pore_bundle/configs/train.yaml", "lc_pore_bundle/configs/train_locator.yaml"],
    "ilm_paper": ["ilm_bundle/configs/train.yaml", "configs/cace_net.yaml"],
    "pore_paper": ["lc_pore_bundle/configs/train.yaml", "configs/context_attention_unet.yaml"],
}


def settings_for(recipe, device):
    settings = {"device": device, "epochs": 2, "steps_per_epoch": 10, "simulated_share": 0}
    if device == "cpu":
        # The networks keep their size. One of the papers' would take half a minute to validate.
        settings |= {"steps_per_epoch": 1, "batch_size": 1, "workers": 1}
        settings |= {"val_interval": 9 if "paper" in recipe else 4, "train::handlers::2::exec_at_start": False}
    return settings | ({"imagenet": False} if recipe == "ilm_paper" else {})


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_trains_resumes_and_runs_alike_on_the_cpu(recipe, device, checkout, study, tmp_path, capsys):
    configs, settings = [str(checkout / name) for name in RECIPES[recipe]], settings_for(recipe, device)
    bundle.run("training", config_file=configs, dataset_dir=str(study), output_dir=str(tmp_path), **settings)
    run = open_folder(next(tmp_path.iterdir()))
    before = bare_network(run).state_dict()
    bundle.run("training", config_file=str(run.config("train.yaml")), resume=True, epochs=4)

    losses = [float(loss) for loss in re.findall(r"Epoch \d/\d: loss (\S+)", capsys.readouterr().out)]
    assert len(losses) == 4
    assert np.isfinite(losses).all()
    assert run.metadata["trained_with"]["device"].startswith(device)
    checkpoint = torch.load(run.checkpoint, map_location="cpu", weights_only=True)
    assert checkpoint["trainer"]["iteration"] == 4 * settings["steps_per_epoch"]
    assert ("scaler" in checkpoint) == (run.metadata["trained_with"]["precision"] == "float16")

    network = bare_network(run)
    assert any(not torch.equal(weight, before[name]) for name, weight in network.named_parameters())
    images = torch.rand(2, network.channels[0], 128, 128, generator=torch.Generator().manual_seed(0))
    expected = fused(network, torch.float32)(images)
    fast = fused(network.to(device))
    logits = fast(images.to(next(fast.parameters()))).float().cpu()
    assert (logits - expected).abs().mean() < 0.03 * expected.abs().mean()
