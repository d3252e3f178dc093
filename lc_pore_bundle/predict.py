"""From a scan to its lamina and pores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from lc_pore_bundle.networks.pore_net import PoreNetwork
from lc_pore_bundle.postprocessing.detection import ABOVE_UM, BELOW_UM, OUTSIDE, Evidence
from lc_pore_bundle.postprocessing.findings import Thresholds, postprocess
from lc_pore_bundle.preprocessing.alignment import align
from lc_pore_bundle.preprocessing.lamina import box_around, locate_lamina, why_no_pores
from lc_pore_bundle.preprocessing.view import lamina_pixels, resample, with_context
from onh_core.inference.devices import Precision, evaluating, unwrapped
from onh_core.inference.model import Model, read_model
from onh_core.inference.model_folder import BundleFolder
from onh_core.records.pores import Findings
from onh_core.records.scan import Scan

# The U-Net sees this many pixels around the lamina, and more up to a whole step of its coarsest level.
_MARGIN, _STRIDE = 8, 8


def load_model(
    folder: str | Path | None = None, device: str | None = None, precision: Precision = None
) -> Model[Findings]:
    """The shipped model, or the one in a folder."""
    bundle = BundleFolder.open("lc_pore_bundle", folder)
    network, thresholds = read_model(bundle, device, precision)
    return Model(bundle, network, Thresholds(**thresholds), predict)


def predict(
    scan: Scan, network: nn.Module, thresholds: Thresholds, architecture: PoreNetwork | None = None
) -> Findings:
    """Find the lamina, and the pores in it. `network` runs as it is, on its own device and in its own precision.

    TorchScript has lost its Python methods, so it needs an `architecture`: a network of its kind, with any weights.
    """
    return postprocess(find_evidence(scan, network, architecture), scan, thresholds)


def find_evidence(scan: Scan, network: nn.Module, architecture: PoreNetwork | None = None) -> Evidence:
    """The half of `predict` that runs the networks, for those who need the probabilities too."""
    own = unwrapped(network)
    architecture = architecture or own
    alignment = align(scan)
    with evaluating(network):
        lamina = locate_lamina(alignment.scan, own.locator)
        if why_no_pores(scan) or not len(corners := lamina.corners()):
            box, planes, logits = (slice(0, 1),) * 3, None, torch.full((1, 1, 1), -np.inf)
        else:
            box = box_around(corners, scan)
            planes = architecture.view.planes(alignment.scan, box, own.threshold.device)
            above, below = (slack_um / (scan.spacing.depth_um or np.inf) + 1 for slack_um in (ABOVE_UM, BELOW_UM))
            # The paper's methods work on whole planes.
            wanted = None if architecture.local_maxima else lamina_pixels(lamina, box, planes.shape, -above, below)
            if scan.en_face and len(planes) == 1 and len(scales := architecture.view.picture_scales) > 1:
                logits = compute_multiscale_logits(network, planes, architecture.channels, scales)
            else:
                logits = plane_logits(network, planes, architecture.channels, wanted)
            logits = architecture.restrict(logits, lamina, box)
            logits = resample(logits, (box[1].stop - box[1].start, *logits.shape[1:]))
    return Evidence(
        lamina.shifted(alignment.shifts),
        box,
        logits.cpu().numpy(),
        float(own.threshold),
        architecture.local_maxima,
        alignment.shifts,
        alignment.bridged,
        None if planes is None else planes.cpu().numpy(),
    )


def plane_logits(
    network: nn.Module, planes: torch.Tensor, channels: tuple[int, int], wanted: np.ndarray | None = None
) -> torch.Tensor:
    """The log-odds of a pore in each pixel of (planes, rows, columns). `channels` are the network's, in and out.

    With `wanted`, a boolean array like `planes`, the network runs only around its pixels.
    """
    planes, outputs = planes.to(next(network.parameters())), channels[1] // 2
    logits = torch.full(planes.shape, OUTSIDE, device=planes.device)
    for first in range(0, len(planes), outputs):
        scored = slice(first, first + outputs)
        if wanted is not None and not wanted[scored].any():
            continue
        rows, columns = (slice(None), slice(None)) if wanted is None else _window(wanted[scored])
        seen = with_context(planes[:, rows, columns], torch.tensor([first + (outputs - 1) // 2]), channels[0])
        background, pore = network(seen)[0].chunk(2)
        logits[scored, rows, columns] = (pore - background)[: len(planes) - first]
    return logits


def compute_multiscale_logits(
    network: nn.Module, planes: torch.Tensor, channels: tuple[int, int], scales: Sequence[float]
) -> torch.Tensor:
    """Return the log-odds of the mean probability over magnifications of `planes`, which bring out small pores."""
    probabilities = []
    for scale in scales:
        shape = (len(planes), *(max(round(size * scale), 1) for size in planes.shape[1:]))
        probabilities.append(resample(plane_logits(network, resample(planes, shape), channels).sigmoid(), planes.shape))
    return torch.stack(probabilities).mean(0).logit(1e-6)


def _window(pixels: np.ndarray) -> tuple[slice, slice]:
    rows, columns = (
        slice(max(int(marked[0]) - _MARGIN, 0) // _STRIDE * _STRIDE, ((marked[-1] + _MARGIN) // _STRIDE + 1) * _STRIDE)
        for marked in (np.flatnonzero(pixels.any(axis=(0, 2))), np.flatnonzero(pixels.any(axis=(0, 1))))
    )
    return rows, columns
