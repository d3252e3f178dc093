"""The block of a scan that holds the lamina, as the stack of en-face planes that a U-Net sees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from lc_pore_bundle.preprocessing.enhancement import enhance, normalise
from onh_core.records.greys import even_greys
from onh_core.records.pores import Box, Lamina
from onh_core.records.scan import Scan


@dataclass(frozen=True)
class View:
    """Planes are resampled to square pixels of `pixel_um`, or else to `size` x `size`, and averaged to `plane_um`.

    An axis whose spacing is unknown, here or in the scan, keeps the scan's samples. With `picture_um`, the
    gamma of en-face images is taken out, and a single one gets pixels of that size. The network's probabilities
    for a single image are averaged over the magnifications in `picture_scales`.
    """

    pixel_um: float | None = 7.0
    plane_um: float | None = 8.0
    size: int | None = None
    enhanced: bool = False
    picture_um: float | None = None
    picture_scales: Sequence[float] = (1,)

    def shape(self, box: Box, scan: Scan) -> tuple[int, int, int]:
        """(planes, rows, columns) of the box in this view."""
        spacing = scan.spacing
        bscans, depths, ascans = (part.stop - part.start for part in box)

        def count(samples: int, own_um: float | None, wanted_um: float | None) -> int:
            return max(round(samples * own_um / wanted_um), 1) if own_um and wanted_um else samples

        pixel_um = (scan.en_face and depths == 1 and self.picture_um) or self.pixel_um
        square = pixel_um if spacing.bscan_um and spacing.ascan_um else None
        return (
            min(count(depths, spacing.depth_um, self.plane_um), depths),
            self.size or count(bscans, spacing.bscan_um, square),
            self.size or count(ascans, spacing.ascan_um, square),
        )

    def planes(self, scan: Scan, box: Box, device: torch.device | str = "cpu") -> torch.Tensor:
        """Float32 (planes, rows, columns): enhanced and in -1..0, or else with mean 0 and deviation 1."""
        shape = self.shape(box, scan)
        if self.enhanced:
            # Beams come out at 0, where half precision is fine enough for faint pores and padding adds no edge.
            return resample(enhanced_planes(scan, box) - 1, shape)
        greys = native_planes(scan.pixels, box)
        greys = even_greys(greys) if scan.en_face and self.picture_um else greys
        planes = resample(torch.from_numpy(np.array(greys, order="C")).to(device).float(), shape)
        return planes.sub_(planes.mean()).div_(planes.std(correction=0) + 1e-3)


def native_planes(volume: np.ndarray, box: Box) -> np.ndarray:
    """The box as (depth, bscan, ascan)."""
    return volume[box].transpose(1, 0, 2)


def enhanced_planes(scan: Scan, box: Box) -> np.ndarray:
    return enhance(normalise(native_planes(scan.pixels, box)))


def resample(planes: np.ndarray | torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    """(planes, rows, columns) to a new float32 stack of `shape` over the same extent, averaging where it shrinks."""
    stack = torch.from_numpy(np.array(planes, np.float32, order="C")) if isinstance(planes, np.ndarray) else planes
    if len(stack) != shape[0]:
        # Resampling the identity gives the weight of each old plane in each new one.
        weights = _resize(torch.eye(len(stack), device=stack.device)[None], (shape[0], len(stack)))[0]
        stack = torch.tensordot(weights, stack, 1)
    return _resize(stack, shape[1:])


def _resize(stack: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    if stack.shape[1:] == tuple(shape):
        return stack
    shrinks = shape[0] < stack.shape[1] or shape[1] < stack.shape[2]
    return functional.interpolate(stack[:, None], tuple(shape), mode="bilinear", antialias=shrinks)[:, 0]


def with_context(planes: torch.Tensor, middle: torch.Tensor, count: int) -> torch.Tensor:
    """(len(middle), count, rows, columns): each middle plane among its neighbours."""
    return planes[neighbours(middle, count, len(planes))]


def neighbours(middle: torch.Tensor, count: int, planes: int) -> torch.Tensor:
    """(len(middle), count): the numbers of the planes around each middle one. The end planes are repeated.

    An even count has one more plane after the middle one than before it.
    """
    return (middle[:, None] + torch.arange(count) - (count - 1) // 2).clamp(0, planes - 1)


def to_view(voxels: np.ndarray, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """(n, 3) scan voxels (bscan, depth, ascan) as (plane, row, column) in a stack of `shape` that covers the box."""
    start, scale = _placement(box, shape)
    return (voxels[:, [1, 0, 2]] - start + 0.5) * scale - 0.5


def to_scan(places: np.ndarray, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """The inverse of `to_view`."""
    start, scale = _placement(box, shape)
    return ((places + 0.5) / scale - 0.5 + start)[:, [1, 0, 2]]


def lamina_pixels(lamina: Lamina, box: Box, shape: tuple[int, ...], top_rows: float, floor_rows: float) -> np.ndarray:
    """Which pixels of a stack of `shape` lie in the lamina, with its top and its floor moved down by so many rows."""
    middles = to_scan(np.outer(np.arange(max(shape)), (1, 1, 1)), box, shape)
    bscans, ascans = (np.round(middles[: shape[axis], own]).astype(int) for axis, own in ((1, 0), (2, 2)))
    depths = middles[: shape[0], 1, None, None].astype(np.float32)
    top, floor = (sheet[np.ix_(bscans, ascans)] for sheet in (lamina.anterior, lamina.floor))
    return (depths >= top + top_rows) & (depths < floor + floor_rows)


def _placement(box: Box, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    start, stop = np.array([(box[axis].start, box[axis].stop) for axis in (1, 0, 2)]).T
    return start, np.array(shape) / (stop - start)
