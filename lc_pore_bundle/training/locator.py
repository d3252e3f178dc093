"""The B-scans that the lamina's locator learns from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import ndimage

from onh_core.nn.augmentation.bscan import SURFACES, simulated_targets
from onh_core.nn.columns import ABSENT
from onh_core.records.scan import Scan
from onh_core.simulator import Protocol, simulate_eye
from onh_core.simulator.anatomy import FOVEA_UM
from onh_core.simulator.variety import varied_changes
from onh_core.training.bscan_transforms import LoadBScansd
from onh_core.training.dataset import RandomTransform

_LAMINA_CHANNELS = [SURFACES.index("lamina"), SURFACES.index("lamina_floor")]
_CONTRAST_ROWS, _CONTRAST_COLUMNS = 16, 21
# In standard deviations of the vitreous, and in grey levels of 0..1.
_MIN_CONTRAST_TO_NOISE, _MIN_CONTRAST = 0.7, 0.04


class LoadDiscBScansd(LoadBScansd):
    """A simulated eye gives twelve B-scans through its disc, which often has a trunk and bright tissue in the cup.

    Some eyes are single frames. Two kinds show no lamina: maculae, and discs whose deep tissue is featureless.
    """

    def read(self, item: Mapping[str, Any]) -> tuple[Scan, np.ndarray]:
        if "seed" not in item:
            return super().read(item)
        rng, changes = np.random.default_rng(item["seed"]), varied_changes(item["seed"])
        shape, depth_um, ascan_um = (12, 496, 448), rng.uniform(3.2, 4.8), rng.triangular(5.5, 6.5, 11)
        centre_um = FOVEA_UM if rng.random() < 0.03 else (rng.normal(0, 100), rng.normal(0, 100))
        bscan_um = None if rng.random() < 0.5 else rng.uniform(90, 170)
        protocol = Protocol(shape, bscan_um, depth_um, ascan_um, "raster" if bscan_um else "radial", centre_um)
        if rng.random() < 0.2:
            changes |= {"frames": float(rng.choice([1, 1, 2])), "noise": 0.005 * 12 ** rng.random()}
        elif rng.random() < 0.25:
            changes |= {"grain": rng.uniform(10, 30), "grain_um": (rng.uniform(12, 26), rng.uniform(8, 22))}
        if is_featureless := rng.random() < 0.1:
            reflectivity, loss = rng.uniform(0.15, 0.8), rng.uniform(0.002, 0.007)
            changes |= {"beam": reflectivity, "prelaminar": reflectivity, "lamina_loss": loss, "neural_loss": loss}
            changes |= {"present": 0, "defect_um": 0, "prelaminar_um": rng.uniform(250, 600)}
        eye = simulate_eye(item["seed"], protocol, changes=changes)
        targets = simulated_targets(eye)
        if is_featureless:
            targets[_LAMINA_CHANNELS] = ABSENT
        return eye.scan, targets


class MaskFaintLaminad(RandomTransform):
    """Leave the lamina unlabelled where augmentation has dimmed it to the noise, so that none is guessed there."""

    def __call__(self, data: Mapping[str, Any]) -> Mapping[str, Any]:
        bscan = data["bscan"]
        anterior = bscan.surfaces[_LAMINA_CHANNELS[0]]
        if not len(columns := np.flatnonzero(anterior >= 0)):
            return data
        rows = (anterior[columns].astype(int) + np.arange(_CONTRAST_ROWS)[:, None]).clip(0, len(bscan.image) - 1)
        grey = ndimage.uniform_filter1d(bscan.image[rows, columns].mean(axis=0), _CONTRAST_COLUMNS)
        noise = bscan.vitreous(self.rng, (8, 32))
        is_faint = grey - noise.mean() < max(_MIN_CONTRAST_TO_NOISE * noise.std(), _MIN_CONTRAST)
        surfaces = bscan.surfaces.copy()
        surfaces[np.ix_(_LAMINA_CHANNELS, columns[is_faint])] = np.nan
        return {"bscan": replace(bscan, surfaces=surfaces)}


def has_no_lamina(loaded: Mapping[str, torch.Tensor]) -> bool:
    return not (loaded["surfaces"][:, SURFACES.index("lamina")] >= 0).any()
