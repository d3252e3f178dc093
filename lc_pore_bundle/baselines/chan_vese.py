"""Chan and Vese's active contours without edges, a baseline of the pore paper."""

import numpy as np
import torch
from scipy import ndimage
from torch import nn

from lc_pore_bundle.baselines.lamina_mask import lamina_mask
from lc_pore_bundle.networks.pore_net import PoreNetwork
from lc_pore_bundle.postprocessing.detection import OUTSIDE
from onh_core.records.pores import Box, Lamina

_MOST_ITERATIONS = 50


class ChanVese(PoreNetwork):
    """Takes the place of a trained network. Only its locator has weights."""

    def __init__(self, length_weight: float, view: dict) -> None:
        super().__init__(planes=1, view=view, local_maxima=True)
        self.unet, self.length_weight = nn.Identity(), length_weight  # type: ignore[assignment]

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        """The score of a pore over the background is the darkness."""
        return torch.cat([planes, torch.zeros_like(planes)], 1).float()

    def restrict(self, logits: torch.Tensor, lamina: Lamina, box: Box) -> torch.Tensor:
        masks = lamina_mask(lamina, box, logits.shape).numpy()
        planes = zip(-logits.cpu().numpy(), masks, strict=True)
        dark = np.stack([dark_phase(plane, mask, self.length_weight) for plane, mask in planes])
        # Blurring puts a local maximum at each region's middle.
        return torch.from_numpy(np.where(dark, 5 * ndimage.gaussian_filter(np.float32(dark), (0, 2, 2)), OUTSIDE))


def dark_phase(image: np.ndarray, mask: np.ndarray, length_weight: float) -> np.ndarray:
    """The darker of the two regions of `mask` that minimise the Chan-Vese energy, with grey in standard deviations.

    scikit-image's level sets take no mask, so this alternates the regions' means with a thresholding step in which
    a Gaussian stands for the contour's length (threshold dynamics).
    """
    dark = np.zeros_like(mask)
    if not mask.any() or not image[mask].std():
        return dark
    (window,) = ndimage.find_objects(mask.view(np.uint8))
    mask = mask[window]
    grey = (image[window] - image[window][mask].mean()) / image[window][mask].std()
    inside = mask & (grey < 0)
    for _ in range(_MOST_ITERATIONS):
        if not inside.any() or not (outside := mask & ~inside).any():
            return dark
        fit = (grey - grey[outside].mean()) ** 2 - (grey - grey[inside].mean()) ** 2
        company = ndimage.gaussian_filter(inside.astype(np.float32) - outside, 1)
        inside, before = mask & (fit + length_weight * company > 0), inside
        if (inside == before).all():
            break
    dark[window] = inside
    return dark
