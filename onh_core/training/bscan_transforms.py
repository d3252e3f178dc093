"""MONAI transforms that make training batches of labelled B-scans, which travel under the key `bscan`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.transforms import Transform

from onh_core.inference.adapters import read_item, to_tensor
from onh_core.labels.checks import surfaces_for_training
from onh_core.labels.layers import read_layer_edge
from onh_core.nn.augmentation.artefacts import ARTEFACTS
from onh_core.nn.augmentation.bscan import ILM, SURFACES, LabelledBScan, labelled_targets, simulated_targets
from onh_core.nn.augmentation.noise import smooth_noise
from onh_core.nn.augmentation.non_retina import draw_non_retina
from onh_core.nn.columns import ABSENT
from onh_core.nn.resampling import resample_columns, resize_bscans, usual_shape
from onh_core.records.scan import Scan
from onh_core.simulator.training_scans import simulate_training_scan
from onh_core.training.dataset import RandomTransform

Item = Mapping[str, Any]


def load_labelled_scan(item: Item, rnfl_label: int | None = None, varied: bool = False) -> tuple[Scan, np.ndarray]:
    """A scan and its (SURFACES, bscan, ascan) targets, from `image` and `label` files or a simulator `seed`.

    `rnfl_label` is the nerve fibre layer's value in the scan's layer mask, which serves if the labels have no `rnfl`.
    `varied` adds circles, single frames and very thin nerve fibre layers to the simulated scans.
    """
    if "seed" in item:
        eye = simulate_training_scan(item["seed"], varied)
        return eye.scan, simulated_targets(eye)
    scan = read_item(item["image"])
    if "label" not in item:
        return scan, np.full((len(SURFACES), *scan.pixels.shape[::2]), np.nan, np.float32)
    labels = surfaces_for_training(item["label"], scan)
    if rnfl_label is not None and labels.rnfl is None:
        labels = replace(labels, rnfl=read_layer_edge(Path(item["label"]), scan, rnfl_label, labels.disc))
    return scan, labelled_targets(labels)


class LoadLabelledScand(Transform):
    """For scoring: the canonical `image`, and as `label` the named surfaces, (surfaces, bscan, ascan)."""

    def __init__(self, surfaces: Sequence[str], rnfl_label: int | None = None) -> None:
        self.channels, self.rnfl_label = [SURFACES.index(name) for name in surfaces], rnfl_label

    def __call__(self, item: Item) -> dict[str, torch.Tensor]:
        scan, targets = load_labelled_scan(item, self.rnfl_label)
        return {"image": to_tensor(scan, canonical=True), "label": torch.from_numpy(targets[self.channels])}


class LoadBScansd(Transform):
    """For training: a scan's labelled B-scans, as uint8 `pixels` and `surfaces` at the network's working size."""

    def __init__(
        self,
        working_shape: Callable[[int, int], tuple[int, int]] = usual_shape,
        rnfl_label: int | None = None,
        varied: bool = False,
    ) -> None:
        self.working_shape, self.rnfl_label, self.varied = working_shape, rnfl_label, varied

    @property
    def cache_key(self) -> str:
        """The settings that a simulated item depends on."""
        shapes = [self.working_shape(496, ascan_count) for ascan_count in (200, 768)]
        return repr((type(self).__qualname__, shapes, self.varied))

    def read(self, item: Item) -> tuple[Scan, np.ndarray]:
        return load_labelled_scan(item, self.rnfl_label, self.varied)

    def __call__(self, item: Item) -> dict[str, torch.Tensor]:
        scan, targets = self.read(item)
        labelled = (targets >= 0).any(axis=(0, 2)) | item.keys().isdisjoint({"label", "seed"})
        rows, columns = self.working_shape(*scan.pixels.shape[1:])
        pixels = resize_bscans(torch.from_numpy(scan.pixels[labelled])[:, None], (rows, columns))[:, 0]
        surfaces = resample_columns(targets[:, labelled].swapaxes(0, 1), columns)
        surfaces = np.where(surfaces < 0, ABSENT, surfaces * rows / scan.pixels.shape[1]).astype(np.float32)
        return {"pixels": (pixels * 255).round().to(torch.uint8), "surfaces": torch.from_numpy(surfaces)}


class RandBScand(RandomTransform):
    """Take one of the scan's B-scans."""

    def __call__(self, scan: Item) -> Item:
        index = self.rng.integers(len(scan["pixels"]))
        image = scan["pixels"][index].numpy().astype(np.float32) / 255
        return {"bscan": LabelledBScan(image, scan["surfaces"][index].numpy())}


class RandWarpd(RandomTransform):
    """Cut a window of `shape` around the retina, with another pixel size, tilt and curvature, perhaps mirrored.

    `depth_zoom` and `width_zoom` are the greatest factors by which pixels grow or shrink. `waves` is the chance of
    the steep rise and fall that a circle scan has.
    """

    def __init__(
        self, shape: Sequence[int], depth_zoom: float, width_zoom: float, tilt: float, waves: float = 0
    ) -> None:
        self.shape, self.depth_zoom, self.width_zoom, self.tilt = shape, depth_zoom, width_zoom, tilt
        self.waves = waves

    def __call__(self, data: Item) -> Item:
        bscan, rng = data["bscan"], self.rng
        (rows, columns), width = self.shape, bscan.image.shape[1]
        step, column_step = np.array([self.depth_zoom, self.width_zoom]) ** rng.triangular(-1, 0, 1, 2)
        offsets = (np.arange(columns) - (columns - 1) / 2) * column_step
        # The disc, in the middle of most scans, is where the work is.
        centre = (width - 1) / 2 + rng.triangular(-1, 0, 1) * max(width / 2 - 0.8 * offsets[-1], 0.1 * width)
        source = centre + rng.choice([-1, 1]) * offsets + 2 * smooth_noise(rng, columns, 60)
        source = (width - 1) - np.abs(source % (2 * (width - 1)) - (width - 1))

        across = np.linspace(-1, 1, columns)
        ilm = bscan.outline(ILM)[source.astype(int)]
        top = self.tilt * columns / 2 * (rng.normal() * across + 0.6 * rng.normal() * across**2)
        top += rng.uniform(0, 5) * smooth_noise(rng, columns, rng.uniform(25, 90))
        if self.waves and rng.random() < self.waves:
            top += rng.uniform(10, 60) * np.sin(rng.uniform(1.5, 5) * across + rng.uniform(0, 2 * np.pi))
        if rng.random() < 0.4:
            top += rng.random() * np.polyval(np.polyfit(across, ilm, 2), across)
        highest, lowest = np.percentile(ilm - top, [2, 99])
        room = rows * step - (lowest - highest) - 0.25 * rows
        top += highest - room * rng.uniform(-0.03, 1.1) if room > 0 else highest - room * rng.random()
        return {"bscan": bscan.warped(rng, rows, source, top, step)}


class RandArtefactsd(RandomTransform):
    """Draw each of `ARTEFACTS` with its chance. With the chance `non_retina`, first swap in a picture of no retina."""

    def __init__(self, chances: Mapping[str, float], non_retina: float = 0.0) -> None:
        self.chances = [(ARTEFACTS[name], chances[name]) for name in sorted(chances, key=list(ARTEFACTS).index)]
        self.non_retina = non_retina

    def __call__(self, data: Item) -> Item:
        bscan, rng = data["bscan"], self.rng
        if rng.random() < self.non_retina:
            bscan = LabelledBScan(draw_non_retina(rng, bscan.image.shape), np.full_like(bscan.surfaces, ABSENT))
        for artefact, chance in self.chances:
            if rng.random() < chance:
                bscan = artefact(bscan, rng)
        return {"bscan": bscan}


class BScanToTensord(Transform):
    """`image` (1, rows, columns) and, as `label`, the named surfaces (surfaces, columns), shrunk by a whole factor."""

    def __init__(self, surfaces: Sequence[str], shrink: int = 1) -> None:
        self.channels, self.shrink = [SURFACES.index(name) for name in surfaces], shrink

    def __call__(self, data: Item) -> dict[str, torch.Tensor]:
        image, label = torch.from_numpy(data["bscan"].image).float()[None], data["bscan"].surfaces[self.channels]
        if self.shrink > 1:
            image = torch.nn.functional.avg_pool2d(image, self.shrink)
            label = resample_columns(label, image.shape[2]) / self.shrink
        return {"image": image, "label": torch.from_numpy(label).float()}
