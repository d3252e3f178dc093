"""The peripheral mask that the unsupervised baselines work in. The paper draws it by hand; here the locator does."""

import numpy as np
import torch

from lc_pore_bundle.networks.pore_net import PoreNetwork
from lc_pore_bundle.preprocessing.lamina import locate_lamina
from lc_pore_bundle.preprocessing.view import resample
from onh_core.inference.devices import fused
from onh_core.labels import Points
from onh_core.records.pores import Box, Lamina
from onh_core.records.scan import Scan


def lamina_mask(lamina: Lamina, box: Box, shape: tuple[int, ...]) -> torch.Tensor:
    """Bool (planes, rows, columns) of `shape` over the box: the visible lamina."""
    depths = np.arange(box[1].start, box[1].stop)[:, None, None]
    return resample((depths >= lamina.anterior[box[::2]]) & (depths < lamina.floor[box[::2]]), shape) >= 0.5


class MaskTargets:
    """In place of one of `targets.py`: 1 in the visible lamina, whatever the points."""

    def __init__(self, network: PoreNetwork) -> None:
        self.network = network

    def __call__(self, scan: Scan, box: Box, points: Points, planes: torch.Tensor) -> torch.Tensor:
        return lamina_mask(locate_lamina(scan, fused(self.network).locator), box, planes.shape).float()
