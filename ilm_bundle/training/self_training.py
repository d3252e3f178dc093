"""Self-training: the network labels clean scans, and then learns those labels on warped and corrupted copies."""

import numpy as np
import torch
from ignite.engine import Engine, Events
from scipy import ndimage

from ilm_bundle.networks.ordered_net import OrderedCaceNet
from ilm_bundle.views import BOTH_WAYS, Viewer
from onh_core.errors import InputError
from onh_core.inference.devices import fused
from onh_core.nn.augmentation.bscan import SURFACES
from onh_core.nn.columns import ABSENT
from onh_core.training.dataset import SampleDataset

_SURE = 0.9  # probability that a surface is there, or that it is not
_LEAST_CONFIDENCE = 0.6  # that it is within two rows, as the median of `_STRETCH` columns
_STRETCH = 41
_LARGEST_STEP = 6  # rows between neighbouring columns, away from the disc


class SelfTraining:
    """A trainer's handler that labels the dataset's unlabelled scans anew every `interval` epochs.

    In labelled scans it fills in only the surfaces that their labels lack altogether. It does nothing if there are no
    unlabelled scans.
    """

    def __init__(self, dataset: SampleDataset, network: OrderedCaceNet, interval: int) -> None:
        self.dataset, self.network, self.interval = dataset, network, interval

    def attach(self, trainer: Engine) -> None:
        if self.dataset.unlabelled:
            if not isinstance(self.network, OrderedCaceNet):
                raise InputError("Only the shipped kind of network can label scans. Leave out --unlabelled_dir.")
            scans = [*self.dataset.unlabelled, *(scan for scans in self.dataset.subjects for scan in scans)]
            self.given = [(scan, scan["surfaces"]) for scan in scans]
            trainer.add_event_handler(Events.EPOCH_STARTED, self._label)

    @torch.no_grad()
    def _label(self, trainer: Engine) -> None:
        done = trainer.state.epoch - 1
        if done < self.interval or (done % self.interval and self.dataset.model_labelled):
            return
        tracer = fused(self.network)
        viewer, device = Viewer(tracer, tracer, float(tracer.threshold)), tracer.threshold.device
        for scan, given in self.given:
            lacking = ~(given >= 0).any(2, keepdim=True)
            if lacking[:, [SURFACES.index(name) for name in ("ilm", "bm", "rnfl")]].any():
                bscans = (pixels[None, None].to(device) / 255 for pixels in scan["pixels"])
                found = np.stack([sure_targets(viewer.read(one, BOTH_WAYS)[:, 0].cpu().numpy()) for one in bscans])
                scan["surfaces"] = torch.where(lacking & given.isnan(), torch.from_numpy(found), given)
        self.dataset.model_labelled = self.dataset.unlabelled


def sure_targets(reading: np.ndarray) -> np.ndarray:
    """(SURFACES, columns) targets, NaN where the network is in doubt, from one B-scan's (3, 4, columns) `Reading`."""
    (ilm, bm, _, rnfl), presence, (confidence, *_, rnfl_confidence) = reading
    ilm_presence, bm_presence, rpe_presence, rnfl_presence = presence

    def throughout(holds: np.ndarray, columns: int) -> np.ndarray:
        return ndimage.minimum_filter1d(holds, columns)

    def smooth(rows: np.ndarray) -> np.ndarray:
        return throughout(np.abs(np.diff(rows, prepend=rows[0])) <= _LARGEST_STEP, _STRETCH)

    def confident(probability: np.ndarray) -> np.ndarray:
        return ndimage.median_filter(probability, _STRETCH) >= _LEAST_CONFIDENCE

    has_bm, no_bm = throughout(bm_presence >= _SURE, 9), throughout(bm_presence <= 1 - _SURE, 9)
    has_ilm = (ilm_presence >= _SURE) & confident(confidence) & (smooth(ilm) | no_bm)
    has_bm &= smooth(bm)
    # Where the nerve fibre layer runs on, Bruch's membrane is only hidden.
    opening = np.where(no_bm & has_ilm & throughout(rnfl_presence <= 1 - _SURE, 9), ABSENT, np.nan)
    targets = {
        "ilm": np.where(has_ilm, ilm, np.nan),
        "bm": np.where(has_bm, bm, opening),
        "rpe": np.where(has_bm & (rpe_presence >= _SURE), bm, opening),
        "rnfl": np.where(has_bm & has_ilm & confident(rnfl_confidence) & smooth(rnfl), rnfl, opening),
    }
    return np.stack([targets.get(name, np.full_like(ilm, np.nan)) for name in SURFACES]).astype(np.float32)
