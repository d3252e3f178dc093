"""MONAI transforms that draw training samples from loaded planes: `image` (planes, rows, columns) and `label`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from lc_pore_bundle.preprocessing.view import neighbours, with_context
from onh_core.kernels import compile_kernel
from onh_core.training.dataset import RandomTransform

Item = Mapping[str, Any]

# Planes are kept as float16, which numba cannot read, so it looks their bits up here.
_HALF_FLOATS = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
_ANYWHERE = 0.25  # the share of patches that need not be near a point


class RandPlaned(RandomTransform):
    """As in the paper: one whole plane that has points, with its neighbours."""

    def __init__(self, planes: int) -> None:
        self.planes = planes

    def __call__(self, scan: Item) -> Item:
        clicked = scan["anchors"][:, 0].round().long().clamp(0, len(scan["planes"]) - 1).unique()
        middle = clicked[self.rng.integers(len(clicked))][None] if len(clicked) else torch.zeros(1, dtype=torch.long)
        image = with_context(scan["planes"], middle, self.planes)[0]
        return {"image": image.float(), "label": scan["targets"][middle].float()}


class RandPatchd(RandomTransform):
    """A square of `size`, mostly near a point, zoomed by up to `zoom`. With `turn`, it may be mirrored and turned.

    People click the large pores, so a clicked scan is also shrunk, by up to `shrink_clicked`, to teach the small ones.
    The label has the `outputs` middle planes. `picture` says that the image is one plane, repeated.
    `plane_range` is the first and last of the image's planes that are not repeats of the stack's ends.
    """

    def __init__(
        self, planes: int, size: int, zoom: float, shrink_clicked: float = 1.0, turn: bool = True, outputs: int = 1
    ) -> None:
        self.outputs = outputs
        self.planes, self.size, self.zoom, self.shrink_clicked, self.turn = planes, size, zoom, shrink_clicked, turn

    def __call__(self, scan: Item) -> Item:
        rng, shape, anchors = self.rng, np.array(scan["planes"].shape), scan["anchors"].numpy()
        if len(anchors) and rng.random() >= _ANYWHERE:
            centre = anchors[rng.integers(len(anchors))] + rng.uniform(-0.35, 0.35, 3) * (0, self.size, self.size)
        else:
            centre = rng.random(3) * (shape - 1)
        centre = np.clip(centre, 0, shape - 1)
        middle, picture = torch.tensor([round(centre[0])]), bool(scan["pictures"])

        # Most patches keep the B-scans' direction, since streaks and coarse sampling run along it.
        turn = rng.uniform(-np.pi, np.pi) * (picture or rng.random() < 0.3) * self.turn
        step = (
            self.zoom ** rng.triangular(-1, 0, 1) * np.exp(rng.normal(0, 0.08, 2)) * rng.choice([-1, 1], 2) ** self.turn
        )
        step *= self.shrink_clicked ** (rng.random() * bool(scan["clicked"]))
        cos, sin = np.cos(turn), np.sin(turn)
        steps = np.array([[cos, -sin], [sin, cos]]) * step
        planes, targets = (scan[key].numpy().view(np.uint16) for key in ("planes", "targets"))
        around, labelled = (
            neighbours(middle, 1 if picture else count, len(planes))[0].numpy() for count in (self.planes, self.outputs)
        )
        image, label = _cut(planes, around, targets, labelled, centre[1:], steps, self.size, _HALF_FLOATS)
        return {
            "image": torch.from_numpy(image).expand(self.planes, -1, -1),
            "label": torch.from_numpy(label).expand(self.outputs, -1, -1),
            "picture": picture,
            "contrast": float(scan["contrast"]),
            "plane_range": (int((around == around[0]).sum()) - 1, int(np.argmax(around))),
        }


@compile_kernel(fastmath=True)
def _cut(
    planes: np.ndarray,
    around: np.ndarray,
    targets: np.ndarray,
    labelled: np.ndarray,
    centre: np.ndarray,
    steps: np.ndarray,
    size: int,
    floats: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Bilinear samples of some planes and of the labelled targets, mirrored at the edges. Inputs index `floats`."""
    image, label = np.empty((len(around), size, size), np.float32), np.empty((len(labelled), size, size), np.float32)
    pixels, weights = np.empty((size, size, 4), np.uint32), np.empty((size, size, 4), np.float32)
    rows, columns = targets.shape[1:]
    for i in range(size):
        for j in range(size):
            down, across = i - (size - 1) / 2, j - (size - 1) / 2
            row = _mirrored(centre[0] + steps[0, 0] * down + steps[0, 1] * across, rows)
            column = _mirrored(centre[1] + steps[1, 0] * down + steps[1, 1] * across, columns)
            for corner in range(4):
                down_by, right_by = corner // 2, corner % 2
                weight = (1 - abs(row - int(row) - down_by)) * (1 - abs(column - int(column) - right_by))
                y, x = min(int(row) + down_by, rows - 1), min(int(column) + right_by, columns - 1)
                pixels[i, j, corner], weights[i, j, corner] = y * columns + x, weight
    for index, number in enumerate(labelled):
        plane = targets[number].ravel()
        for i in range(size):
            for j in range(size):
                share, known, marker = 0.0, 0.0, 0.0
                for corner in range(4):
                    target = floats[plane[pixels[i, j, corner]]]
                    if target >= 0:
                        share += weights[i, j, corner] * target
                        known += weights[i, j, corner]
                    else:
                        marker = target
                label[index, i, j] = share / known if known >= 0.5 else marker
    for index, number in enumerate(around):
        plane = planes[number].ravel()
        for i in range(size):
            for j in range(size):
                total = np.float32(0)
                for corner in range(4):
                    total += weights[i, j, corner] * floats[plane[pixels[i, j, corner]]]
                image[index, i, j] = total
    return image, label


@compile_kernel(inline="always")
def _mirrored(place: float, count: int) -> float:
    last = count - 1
    return place if 0 <= place <= last else max(last - abs(place % max(2 * last, 1) - last), 0.0)
