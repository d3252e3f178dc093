"""How a scan's B-scans are shown to a network: at what size and brightness, which way round, and which rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ilm_bundle.bands import guess_bands, hold_retina
from ilm_bundle.brightness import Brightness
from ilm_bundle.networks.tracer import Tracer
from onh_core.nn.resampling import resize_bscans
from onh_core.records.scan import Scan

# The numbers that one batch may hold at a time: on a CPU few enough to stay in cache, and on a GPU 3 GB in float32.
_CPU_VALUES, _GPU_VALUES = 12_000_000, 750_000_000
# Up to so many B-scans are seen whole and in several views. In more, the measures average over B-scans instead.
_FEW_BSCANS = 8
# A raster is narrowed to this share of its columns, but not to fewer than these.
_RASTER_SHARE, _RASTER_COLUMNS = 7 / 12, 448
_WRAPPED_COLUMNS = 32


class View(NamedTuple):
    """A B-scan as it is or mirrored, with its grey levels to the power `gamma`, in a share of its rows."""

    mirrored: bool = False
    gamma: float = 1.0
    row_share: float = 1.0


ONE_VIEW, BOTH_WAYS = (View(),), (View(), View(mirrored=True))
_THREE_SIZES = (*BOTH_WAYS, View(row_share=1.3), View(mirrored=True, row_share=0.77))
# These show faint inner layers, and make a swollen retina as thick as a usual one. They are less exact on other
# B-scans, so they are used only where they raise the mean confidence by this much.
_SECOND_LOOK, _LEAST_GAIN = (View(mirrored=True, gamma=0.8), View(gamma=0.8, row_share=0.6)), 0.03


def batch_size(tracer: Tracer, rows: int, columns: int, device: torch.device) -> int:
    """How many B-scans of this size the network is given at once."""
    values = _CPU_VALUES if device.type == "cpu" else _GPU_VALUES
    return max(values // (rows * columns * tracer.values_per_pixel), 1)


@dataclass(frozen=True, eq=False)
class _Frames:
    """A scan's B-scans, and how each is prepared. `shape` is a whole frame's size for the network."""

    pixels: np.ndarray
    shape: tuple[int, int]
    mirrored: np.ndarray
    stretches: np.ndarray
    wrapped: int = 0

    def cut(self, indices: np.ndarray, bands: np.ndarray, rows: int, device: torch.device) -> torch.Tensor:
        """(n, 1, rows, columns) in 0..1, from bands of one height. They go to the device as bytes."""
        cut = np.stack([self.pixels[b, slice(*bands[b]), :: -1 if self.mirrored[b] else 1] for b in indices])
        bscans = resize_bscans(torch.from_numpy(cut)[:, None].to(device), (rows, self.shape[1]))
        if (self.stretches[indices, 0] > 1).any():
            gains, offsets = torch.from_numpy(self.stretches[indices]).to(device).T[..., None, None, None]
            bscans.mul_(gains).add_(offsets).clamp_(0, 1)
        return functional.pad(bscans, [self.wrapped, self.wrapped, 0, 0], mode="circular") if self.wrapped else bscans


@dataclass(frozen=True)
class Viewer:
    """Runs `network` and reads its logits as `tracer` does. Readings are stacked, as (3, n, surfaces, columns)."""

    network: nn.Module
    tracer: Tracer
    threshold: float

    def read_scan(self, scan: Scan) -> torch.Tensor:
        """The readings of all B-scans, in the scan's own rows and the network's columns."""
        pixels, (count, height, width) = scan.pixels, scan.pixels.shape
        rows, columns = self.tracer.working_shape(height, width)
        whole = np.tile([0, height], (count, 1))
        if not self.tracer.takes_any_view:
            unstretched = np.tile(np.array([1, 0], np.float32), (count, 1))
            return self._read_bands(_Frames(pixels, (rows, columns), np.zeros(count, bool), unstretched), whole)
        if scan.pattern == "raster" and count > _FEW_BSCANS:
            columns = min(columns, max(round(columns * _RASTER_SHARE), _RASTER_COLUMNS))
        row_size, wrapped = round(height / rows), min(_WRAPPED_COLUMNS, columns) * (scan.pattern == "circle")
        brightness = Brightness.of(pixels, row_size)
        frames = _Frames(pixels, (rows, columns), _heavier_on_right(pixels), brightness.stretches(), wrapped)
        if count <= _FEW_BSCANS:
            readings = self._read_bands(frames, whole, _THREE_SIZES)
            to_beat = _mean_confidence(readings) + _LEAST_GAIN
            second = self._read_bands(frames, whole * (to_beat.numpy() < 1)[:, None], _SECOND_LOOK)
            return torch.where((_mean_confidence(second) > to_beat)[:, None, None], second, readings)
        bands = guess_bands(brightness, height, row_size)
        readings = self._read_bands(frames, bands)
        missed = ~hold_retina(bands, np.where(readings[1] >= self.threshold, readings[0], np.nan), height, row_size)
        readings[:, missed] = self._read_bands(frames, whole * missed[:, None])[:, missed]
        return readings

    def read(self, bscans: torch.Tensor, views: Sequence[View] = ONE_VIEW) -> torch.Tensor:
        """Of (n, 1, rows, columns) in 0..1, from the mean logits of the views."""
        logits = [self._logits(bscans, view) for view in views]
        mean = logits[0] if len(logits) == 1 else torch.stack([one.float() for one in logits]).mean(0)
        return torch.stack(self.tracer.trace(mean, self.threshold))

    def _logits(self, bscans: torch.Tensor, view: View) -> torch.Tensor:
        """As the network gives them for the view, brought back to the B-scans' own rows and columns."""
        rows, columns = bscans.shape[2:]
        shown = math.ceil(rows * view.row_share)
        if shown != rows:
            bscans = functional.interpolate(bscans, (shown, columns), mode="bilinear", antialias=True)
        bscans = (bscans if view.gamma == 1 else bscans**view.gamma).to(next(self.network.parameters()).dtype)
        logits = self.network(bscans.flip(3)).flip(3) if view.mirrored else self.network(bscans)
        if shown == rows:
            return logits
        # A row of logits stands for a pixel's upper edge, and its odds are spread over the rows that it becomes.
        at = (torch.arange(rows, device=logits.device) * shown / rows).clamp_max(shown - 1)
        above, below = (logits[:, :, index.long()].float() for index in (at.floor(), at.ceil()))
        return above.lerp_(below, at.frac()[:, None]).add_(math.log(shown / rows))

    def _read_bands(self, frames: _Frames, bands: np.ndarray, views: Sequence[View] = ONE_VIEW) -> torch.Tensor:
        """Bands of one height share batches. A B-scan whose band is empty is not read."""
        device, columns = next(self.network.parameters()).device, frames.shape[1]
        heights = bands[:, 1] - bands[:, 0]
        readings = torch.zeros(3, len(bands), len(self.tracer.surfaces), columns)
        for height in np.unique(heights[heights > 0]).tolist():
            alike, rows = np.flatnonzero(heights == height), round(height * frames.shape[0] / frames.pixels.shape[1])
            size = batch_size(self.tracer, rows * len(views), columns, device)
            for batch in np.split(alike, range(size, len(alike), size)):
                found = self.read(frames.cut(batch, bands, rows, device), views)
                found = found[..., frames.wrapped : frames.wrapped + columns].float().cpu()
                found[0] = found[0] * (height / rows) + torch.from_numpy(bands[batch, :1, None])
                readings[:, batch] = found
        readings[:, frames.mirrored] = readings[:, frames.mirrored].flip(3)
        return readings


def _mean_confidence(readings: torch.Tensor) -> torch.Tensor:
    """(n,), of the first two surfaces: the ILM and Bruch's membrane."""
    return readings[2, :, :2].mean((1, 2))


def _heavier_on_right(pixels: np.ndarray) -> np.ndarray:
    """(n,) bool. Mirroring these shows a B-scan and its mirror image alike, so left and right eyes measure alike."""
    columns = pixels.shape[2]
    return pixels[:, ::4].sum(axis=1, dtype=np.int32) @ np.arange(1 - columns, columns, 2) > 0
