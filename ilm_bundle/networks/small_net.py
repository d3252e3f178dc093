"""A small surface network around the CACE block."""

from collections.abc import Sequence

import torch

from ilm_bundle.networks.context import POOL_SIZES, context_extractor
from ilm_bundle.networks.tracer import Tracer
from onh_core.nn.resampling import usual_shape
from onh_core.nn.surface_net import SurfaceUNet


class SmallCaceNet(Tracer):
    """By default its maps are the ILM, Bruch's membrane, and Bruch's membrane where it bears RPE."""

    def __init__(
        self, widths: Sequence[int] = (32, 64, 64, 96), surfaces: Sequence[str] = ("ilm", "bm", "rpe")
    ) -> None:
        super().__init__(surfaces)
        self.values_per_pixel = 4 * len(surfaces) + widths[0] // 4
        self.unet = SurfaceUNet(len(surfaces), widths, context_extractor(widths[-1], reduction=4), len(POOL_SIZES))

    def forward(self, bscans: torch.Tensor) -> torch.Tensor:
        return self.unet(bscans)

    def working_shape(self, rows: int, columns: int) -> tuple[int, int]:
        return usual_shape(rows, columns)
