"""MONAI transforms that load a scan with its labels, from `image` and `label` files or from a simulator `seed`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.transforms import Transform

from lc_pore_bundle.networks.pore_net import PoreNetwork
from lc_pore_bundle.predict import plane_logits
from lc_pore_bundle.preprocessing.alignment import align
from lc_pore_bundle.preprocessing.lamina import box_around, locate_lamina, why_no_pores
from lc_pore_bundle.preprocessing.view import View, resample, to_view
from lc_pore_bundle.training.metrics import Reference
from lc_pore_bundle.training.simulated_data import simulate_image_set, simulate_volume_or_stack
from lc_pore_bundle.training.targets import (
    IGNORED,
    grown_mask,
    measure_pore_contrast,
    true_targets,
    with_reviewed,
    without_found,
)
from onh_core.errors import InputError
from onh_core.inference.adapters import pack, read_item, to_tensor
from onh_core.inference.devices import fused
from onh_core.labels import Points
from onh_core.labels.checks import points_for_training
from onh_core.labels.reviewed import read_reviewed
from onh_core.records.scan import Scan
from onh_core.simulator import Protocol, simulate_eye
from onh_core.simulator.pores import click_pathways

Item = Mapping[str, Any]

_VALIDATION_PROTOCOL = Protocol((131, 496, 480), 15.0, 3.87, 5.7)
# Of pores, where the planes have a standard deviation of 1.
_USUAL_CONTRAST, _CONTRAST_RANGE = 0.7, (0.25, 2.5)


class LoadPlanesd(Transform):
    """For training: the lamina's `planes` in the network's view, their `targets`, and the `anchors` to sample around.

    Args:
        network: gives the view, and finds the lamina in a user's scan.
        targets: makes targets from points; see `targets.py`.
        simulated_clicks: label simulated eyes with a few clicks, as a person would, and not with all their pores.
        spare_found: leave out the unclicked pores that the network finds already, so that it does not unlearn them.
    """

    def __init__(
        self, network: PoreNetwork, targets: Callable, simulated_clicks: bool = False, spare_found: bool = False
    ) -> None:
        self.network, self.targets = network, targets
        self.simulated_clicks, self.spare_found = simulated_clicks, spare_found

    @property
    def cache_key(self) -> str | None:
        """The settings that a simulated item depends on, or None if it depends on the network's weights too."""
        return None if self.simulated_clicks else repr(("planes", self.network.view))

    def __call__(self, item: Item) -> dict[str, torch.Tensor]:
        if "pictures" in item:
            return _simulated_pictures(item["pictures"], self.network.view)
        clicked = "seed" not in item or self.simulated_clicks
        fast = fused(self.network) if clicked else self.network
        if "seed" in item:
            eye, box = simulate_volume_or_stack(item["seed"])
            scan, points = eye.scan, click_pathways(eye, item["seed"], 9 if self.simulated_clicks else 1000)
            reviewed = np.zeros((0, 2, 3), int)
        else:
            scan, points, reviewed = _read_labelled(item)
            # A reviewed region lies in one plane of the scan as it was shown, which aligning would break up.
            if not len(reviewed):
                alignment = align(scan)
                moved = np.outer(alignment.shifts[np.round(points.voxels[:, 0]).astype(int)], (0, 1, 0))
                voxels = np.clip(points.voxels - moved, 0, np.array(scan.pixels.shape) - 1)
                scan, points = alignment.scan, replace(points, voxels=voxels)
            # The box that inference would take, grown to hold every point.
            box = box_around(np.concatenate([points.voxels, locate_lamina(scan, fast.locator).corners()]), scan)
        planes = self.network.view.planes(scan, box)
        if clicked:
            targets = with_reviewed(self.targets(scan, box, points, planes), box, reviewed)
            if self.spare_found:
                logits = plane_logits(fast, planes, fast.channels)
                targets = without_found(targets, logits.sigmoid().cpu())
        else:
            targets = true_targets(eye, box, planes)
        anchors = torch.from_numpy(to_view(points.voxels, box, planes.shape)).float()
        return _loaded(planes, targets, anchors, clicked, pictures=scan.en_face and len(planes) == 1)


def picture_items(count: int) -> list[Item]:
    """Items for `LoadPlanesd`, each a set of simulated en-face pictures that is drawn from as often as an eye."""
    return [{"pictures": index} for index in range(count)]


def _simulated_pictures(index: int, view: View) -> dict[str, torch.Tensor]:
    planes, targets = [], []
    for picture in simulate_image_set(index):
        planes.append(
            view.planes(picture.scan, (slice(0, len(picture.share)), slice(0, 1), slice(0, len(picture.share))))
        )
        share, doubtful = (resample(field[None], planes[-1].shape) for field in (picture.share, picture.doubtful))
        targets.append(torch.where(doubtful > 0.25, IGNORED, share))
    middles = torch.tensor([(index, *np.divide(plane.shape[1:], 2)) for index, plane in enumerate(planes)])
    return _loaded(torch.cat(planes), torch.cat(targets), middles.float(), clicked=False, pictures=True)


def _loaded(
    planes: torch.Tensor, targets: torch.Tensor, anchors: torch.Tensor, clicked: bool, pictures: bool
) -> dict[str, torch.Tensor]:
    """`pictures` says that the planes are not each other's neighbours."""
    loaded = {"planes": planes.half().contiguous(), "targets": targets.half().contiguous(), "anchors": anchors}
    contrast = np.clip(np.nan_to_num(measure_pore_contrast(planes, targets), nan=_USUAL_CONTRAST), *_CONTRAST_RANGE)
    return loaded | {
        "contrast": torch.tensor(float(contrast)),
        "clicked": torch.tensor(clicked),
        "pictures": torch.tensor(pictures),
    }


class LoadScoredScand(Transform):
    """For scoring: the canonical `image`, and as `label` its packed `Reference`."""

    def __call__(self, item: Item) -> dict[str, torch.Tensor]:
        if "seed" in item:
            eye = simulate_eye(item["seed"], _VALIDATION_PROTOCOL)
            scan, reference = eye.scan, Reference.of_eye(eye)
        else:
            scan, points, reviewed = _read_labelled(item)
            box = box_around(points.voxels, scan)
            depth, bscan, ascan = np.nonzero(grown_mask(scan, box, points))
            mask = np.column_stack([bscan, depth, ascan]) + np.array([part.start for part in box])
            reference = Reference.of_clicks(points, mask, reviewed)
        return {"image": to_tensor(scan, canonical=True), "label": pack(reference)}


def _read_labelled(item: Item) -> tuple[Scan, Points, np.ndarray]:
    scan = read_item(item["image"])
    if len(scan.pixels) > 1 and (reason := why_no_pores(scan)):
        raise InputError(f"{scan.path}: cannot show pores, as {reason}. Take its point file out of the dataset.")
    points = points_for_training(item["label"], scan)
    if not len(points.voxels):
        raise InputError(f"{Path(item['label'])}: holds no points; expected at least one. Click some, or remove it.")
    return scan, points, read_reviewed(item["label"], scan)
