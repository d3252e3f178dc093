"""Several models as one, by their mean probability, as the pore paper tests."""

import copy
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from monai.bundle import ConfigParser
from torch import nn

from lc_pore_bundle.networks.pore_net import PoreNetwork
from onh_core.errors import InputError
from onh_core.inference.history import as_metadata, read_history
from onh_core.inference.model_folder import BundleFolder, load_weights
from onh_core.output import whole_file


def averaged(network: PoreNetwork, count: int) -> PoreNetwork:
    """The network, with `count` U-Nets in place of its one."""
    network.unet = _MeanProbability([copy.deepcopy(network.unet) for _ in range(count)])  # type: ignore[assignment]
    return network


class _MeanProbability(nn.Module):
    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        # The channels are the background of each plane that is scored, and then its pores.
        logs = torch.stack([member(planes).float().unflatten(1, (2, -1)).log_softmax(1) for member in self.members])
        return logs.logsumexp(0).flatten(1, 2) - math.log(logs.shape[0])


def write_ensemble(members: Sequence[BundleFolder], root: Path, threshold: float | None = None) -> BundleFolder:
    """A model folder that averages runs of one recipe, with the first one's locator and, by default, its threshold."""
    first, *others = (member.read("inference.json")["network_def"] for member in members)
    if any(other != first for other in others):
        raise InputError(f"{', '.join(str(m.root) for m in members)}: their networks differ; expected one recipe.")
    networks: list[Any] = [load_weights(build(first), member.root) for member in members]
    networks[0].unet = _MeanProbability([network.unet for network in networks])
    if threshold is not None:
        networks[0].threshold.fill_(threshold)
    definition = {"_target_": f"{__name__}.averaged", "network": first, "count": len(members)}
    trained_on = "; ".join(dict.fromkeys(member.metadata["trained_on"] for member in members))
    scans = sorted({scan for member in members for scan in member.metadata.get("training_scans", ())})
    history = {"trained_on": f"the mean of {len(members)} models, each from {trained_on}", "training_scans": scans}
    runs = [run for member in members for run in read_history(member)["unet"]]
    history |= as_metadata(read_history(members[0]) | {"unet": runs})
    return write_model(members[0], root, definition, networks[0], history)


def build(definition: dict[str, Any]) -> PoreNetwork:
    return ConfigParser({"network_def": copy.deepcopy(definition)}).get_parsed_content("network_def")


def write_model(
    source: BundleFolder, root: Path, definition: dict[str, Any], network: PoreNetwork, metadata: dict[str, Any]
) -> BundleFolder:
    """A folder like `source` for a network that no training run made, and that none can continue."""
    model = source.copy_to(root, model=False)
    for config in root.glob("configs/*train*.yaml"):
        config.unlink()
    for name in ("inference.json", "evaluate.yaml"):
        model.update(name, {"network_def": definition})
    model.update("metadata.json", metadata)
    model.describe_network(network)
    with whole_file(model.weights) as draft:
        torch.save(network.state_dict(), draft)
    return model
