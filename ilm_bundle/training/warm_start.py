"""Starting a network that traces the RNFL from the weights of one that does not."""

import torch

from ilm_bundle.networks.ordered_net import OrderedCaceNet
from ilm_bundle.networks.small_net import SmallCaceNet
from onh_core.errors import InputError
from onh_core.inference.model_folder import load_weights


def add_rnfl(network: OrderedCaceNet, earlier: SmallCaceNet, folder: str | None) -> OrderedCaceNet:
    """Give `network` the weights that `folder` holds for `earlier`. The RNFL's part of the head stays as it is."""
    if folder is None:
        raise InputError("There are no weights to start from. Give --start_from the folder of a model with no RNFL.")
    weights = load_weights(earlier, folder).state_dict()
    for key, new in network.unet.head.state_dict(prefix="unet.head.").items():
        weights[key] = torch.cat([weights[key], new[len(weights[key]) :]])
    network.load_state_dict(weights)
    return network
