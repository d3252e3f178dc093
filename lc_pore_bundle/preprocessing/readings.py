"""Running the lamina's locator over B-scans.

Readings are (3, B-scans, columns): the rows of the anterior surface and of the floor, and how sure the first is.
"""

import numpy as np
import torch
from torch import nn

from onh_core.nn.columns import Reading, read_columns
from onh_core.nn.resampling import resize_bscans

_BATCH_PIXELS = {"cpu": 200_000, "cuda": 16_000_000}
# A raster is first read in every so many B-scans, and then in full only around where lamina is at least this likely.
_SCOUT_STEP, _HINT = 6, 0.3
# That window has this many columns on each side, and is as wide as the locator's training samples or wider.
_MARGIN, _NARROWEST = 24, 176
# Moving a window by whole steps of the locator's coarsest level hardly changes what it reads there.
_STRIDE = 16


def read_single_bscans(pixels: np.ndarray, shape: tuple[int, int], locator: nn.Module) -> np.ndarray:
    """With no neighbours to bear it out, a B-scan is also read mirrored, and the surface must be sure of its row."""
    reading = _read(list(pixels[:, None]), shape, locator, mirrored=True)
    return _readings(reading.row, reading.confidence)


def read_raster(pixels: np.ndarray, count: int, shape: tuple[int, int], locator: nn.Module) -> np.ndarray:
    """The readings of `count` means of neighbouring B-scans."""
    edges = np.round(np.arange(count + 1) * len(pixels) / count).astype(int)
    groups, readings = np.split(pixels, edges[1:-1]), np.zeros((3, count, shape[1]), np.float32)
    step = min(_SCOUT_STEP, count // _SCOUT_STEP + 1)
    scouts, columns = np.nonzero(_read(groups[step // 2 :: step], shape, locator).presence[:, 0].cpu().numpy() > _HINT)
    if len(scouts):
        near = slice(max(step * int(scouts.min() - 1) + step // 2 + 1, 0), step * int(scouts.max() + 1) + step // 2)
        left, right = _window(int(columns.min()), int(columns.max()) + 1, shape[1])
        ascans = slice(*(round(edge * pixels.shape[2] / shape[1]) for edge in (left, right)))
        reading = _read([group[:, :, ascans] for group in groups[near]], (shape[0], right - left), locator)
        readings[:, near, left:right] = _readings(reading.row, reading.presence)
    return readings


def _window(first: int, stop: int, columns: int) -> tuple[int, int]:
    width = -(-max(stop - first + 2 * _MARGIN, _NARROWEST) // _STRIDE) * _STRIDE
    left = max(round(min(first + stop - width, 2 * (columns - width) + _STRIDE) / 2 / _STRIDE), 0) * _STRIDE
    return left, min(left + width, columns)


def _read(groups: list[np.ndarray], shape: tuple[int, int], locator: nn.Module, mirrored: bool = False) -> Reading:
    weight, readings = next(locator.parameters()), []
    batch = max(_BATCH_PIXELS.get(weight.device.type, 1_000_000) // (shape[0] * shape[1]), 1)
    for start in range(0, len(groups), batch):
        means = np.stack([_mean(group, shape[0]) for group in groups[start : start + batch]])
        bscans = resize_bscans(torch.from_numpy(means)[:, None].to(weight.device), shape).to(weight.dtype)
        logits = locator(bscans)
        readings.append(read_columns((logits + locator(bscans.flip(3)).flip(3)) / 2 if mirrored else logits))
    return Reading(*map(torch.cat, zip(*readings, strict=True)))


def _mean(bscans: np.ndarray, least_rows: int) -> np.ndarray:
    """The mean B-scan. Rows are averaged too where they divide evenly, which is quicker here than in resizing."""
    rows = bscans.shape[1]
    step = max(step for step in range(1, max(rows // least_rows, 1) + 1) if rows % step == 0)
    total = np.zeros((rows // step, bscans.shape[2]), np.min_scalar_type(255 * step * len(bscans)))
    for bscan in bscans:
        for row in range(step):
            total += bscan[row::step]
    return total * np.float32(1 / step / len(bscans))


def _readings(rows: torch.Tensor, probability: torch.Tensor) -> np.ndarray:
    return torch.cat([rows, probability[:, :1]], 1).cpu().numpy().swapaxes(0, 1)
