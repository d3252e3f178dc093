"""The simulated volumes, en-face stacks and single images that the pore U-Net learns from."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lc_pore_bundle.preprocessing.lamina import box_around
from onh_core.records.pores import Box, Lamina
from onh_core.simulator import Protocol, SimulatedEye, simulate_eye
from onh_core.simulator.en_face import SimulatedPicture
from onh_core.simulator.oct_plane import cut_oct_planes, simulate_oct_plane
from onh_core.simulator.picture import simulate_picture
from onh_core.simulator.variety import varied_changes

_MAX_ASCAN_COUNT = 40_000
_IMAGES_PER_SET = 32
_STACK_PROBABILITY = 0.18
# Sets of images take their kinds from this cycle.
_IMAGE_KINDS = ("adaptive_optics", "oct") * 3 + ("adaptive_optics", "cut", "oct")
_FIRST_CUT_SEED = 500_000


def simulate_training_eye(seed: int, changes: Mapping[str, Any] | None = None) -> tuple[SimulatedEye, Box]:
    """Scan just the lamina at the sampling of some device, and return the eye and the box around its lamina.

    An eye whose lamina is hidden is lit more brightly.
    """
    rng = np.random.default_rng(seed)
    bscan_um, ascan_um = (float(np.exp(rng.triangular(*np.log(span)))) for span in ((3, 15, 19), (3, 6, 17)))
    depth_um = rng.uniform(2.6, 5)
    field_um = min(2000, np.sqrt(_MAX_ASCAN_COUNT * bscan_um * ascan_um))
    shape = (int(field_um / bscan_um), int(1600 / depth_um), int(field_um / ascan_um))
    protocol = Protocol(shape, bscan_um, depth_um, ascan_um, centre_um=(-100, 0))
    changes = varied_changes(seed) | dict(changes or {})
    eye = simulate_eye(seed, protocol, changes=changes)
    if np.count_nonzero(~np.isnan(eye.lamina)) * bscan_um * ascan_um < 1e5:
        bright = {"noise": 0.002, "prelaminar_um": 30, "cup_ratio": 0.6, "lamina_depth_um": 400}
        eye = simulate_eye(seed, protocol, changes=changes | bright)
    return eye, box_around(Lamina(eye.lamina, eye.lamina_floor).corners(), eye.scan)


def simulate_volume_or_stack(seed: int) -> tuple[SimulatedEye, Box]:
    """Return `simulate_training_eye(seed)`, at times as a stack of en-face images.

    No locator crops such a stack, so its box also holds the tissue around the lamina. Its planes are often of unknown
    spacing, so a false one is stated here.
    """
    eye, box = simulate_training_eye(seed)
    rng = np.random.default_rng([seed, 1])
    if rng.random() >= _STACK_PROBABILITY:
        return eye, box
    spacing = eye.scan.spacing
    depth_um = (spacing.depth_um or 0) * rng.choice([0.65, 1, 1, 2])
    scan = replace(eye.scan, en_face=True, spacing=replace(spacing, depth_um=float(depth_um)))
    top = max(box[1].start - int(rng.uniform(0, 80)), 0)
    return replace(eye, scan=scan), (
        slice(0, len(scan.pixels)),
        slice(top, box[1].stop),
        slice(0, scan.pixels.shape[2]),
    )


def simulate_image_set(index: int) -> Iterable[SimulatedPicture]:
    """Return the single en-face images of set `index`: of adaptive optics, of OCT, or cut from a noisy volume."""
    kind, seeds = _IMAGE_KINDS[index % len(_IMAGE_KINDS)], range(index * _IMAGES_PER_SET, (index + 1) * _IMAGES_PER_SET)
    if kind != "cut":
        return map(simulate_oct_plane if kind == "oct" else simulate_picture, seeds)
    rng = np.random.default_rng([index, 2])
    grain = {
        "grain": rng.uniform(0, 20),
        "pore_ratio": rng.uniform(0.02, 0.3),
        "grain_um": (rng.uniform(10, 24), 10),
        "present": 1,
    }
    return cut_oct_planes(simulate_training_eye(_FIRST_CUT_SEED + index, grain)[0], _IMAGES_PER_SET, rng)
