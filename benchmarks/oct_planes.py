"""The pore model on single en-face OCT planes and on stacks of them: python -m benchmarks.oct_planes

All are simulated. The baseline is a difference of Gaussians, tuned on the same planes and given the true lamina.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from benchmarks.disturbances import add_grain, draw_grain, match_real_grain
from benchmarks.pore_accuracy import eyes, pooled, tally_row
from benchmarks.reporting import FIRST_SEED, run_parts
from lc_pore_bundle.preprocessing.lamina import box_around
from lc_pore_bundle.training.metrics import Reference, tally_pores
from onh_core.records.pores import Lamina
from onh_core.records.scan import Scan, Spacing
from onh_core.simulator.pores import true_pores

PIXEL_UM, PLANE_SIZE = 5.5, 180
# A planted pore counts from this contrast over the grain's deviation, and is neither hit nor miss below it.
MIN_CONTRAST_TO_GRAIN = 1.8


@dataclass(frozen=True, eq=False)
class Plane:
    scan: Scan
    reference: Reference
    lamina_mask: np.ndarray


def build_reference(centres, radius_um, counts):
    empty = np.zeros((0, 3))
    return Reference(centres, radius_um, counts, empty, empty, empty)


def draw_filtered_noise(rng, half_width_um):
    """Noise of unit deviation whose autocorrelation falls to a half at `half_width_um`, as (rows, columns)."""
    frequencies = np.meshgrid(*[np.fft.fftfreq(PLANE_SIZE, PIXEL_UM)] * 2, indexing="ij")
    exponent = sum((np.pi * width * axis) ** 2 for width, axis in zip(half_width_um, frequencies, strict=True))
    white = np.fft.fft2(rng.standard_normal((PLANE_SIZE, PLANE_SIZE)))
    noise = np.fft.ifft2(white * np.exp(-exponent / (2 * np.log(2)))).real
    return noise / noise.std()


def generate_plane(seed):
    """A plane with the statistics of a real one. It shares no code with the generator that training uses."""
    rng = np.random.default_rng(seed)
    y_um, x_um = (np.indices((PLANE_SIZE, PLANE_SIZE)) - PLANE_SIZE / 2) * PIXEL_UM
    radius = np.hypot(y_um / rng.uniform(400, 480), x_um / rng.uniform(370, 450))
    angle = np.arctan2(y_um, x_um)
    oval = 1 / (1 + np.exp((radius - 1) / 0.035))
    arc = np.exp(-(((radius - 1.17) / 0.04) ** 2)) * np.cos(angle - rng.uniform(0, 2 * np.pi)).clip(0)
    course_um = rng.uniform(100, 280) + 60 * np.sin(y_um / rng.uniform(200, 400) + rng.uniform(0, 6))
    vessel = np.exp(-(((x_um - course_um) / rng.uniform(25, 50)) ** 4))
    lamina_mask = (radius < 0.95) & (vessel < 0.2)
    grain = rng.uniform(16, 24)

    image = (50 + 127 * oval + 110 * arc) * (1 - 0.55 * vessel) + 8 * oval * draw_filtered_noise(rng, (150, 150))
    centres, diameters_um, contrasts = [], [], []
    for centre in rng.permutation(np.argwhere(lamina_mask))[: rng.integers(90, 150)]:
        diameter_um = np.clip(rng.lognormal(np.log(33), 0.25), 14, 57)
        is_crowded = any(np.hypot(*(centre - other)) * PIXEL_UM < diameter_um + 20 for other in centres)
        # Most pores lie on the side away from the vessel.
        if is_crowded or x_um[tuple(centre)] > rng.normal(130, 160):
            continue
        contrast = grain * (rng.uniform(1.2, 1.8) if rng.random() < 0.3 else rng.uniform(1.8, 3.6))
        offset = (x_um - x_um[tuple(centre)] + 1j * (y_um - y_um[tuple(centre)])) * np.exp(1j * rng.uniform(0, np.pi))
        stretch = rng.uniform(1, 1.7) ** 0.5
        distance = np.hypot(offset.real / stretch, offset.imag * stretch) / (diameter_um / 2)
        # A pore's edge is as soft as the grain. The factor makes `contrast` the mean inside the outline.
        image -= 1.39 * contrast * 0.5 ** np.minimum(distance, 4) ** 2
        centres.append(centre), diameters_um.append(diameter_um), contrasts.append(contrast)
    half_widths_um = ((rng.uniform(16, 22),) * 2, (8, 8), (45, 45), (rng.uniform(8, 14), rng.uniform(60, 140)))
    weights = rng.uniform((0.5, 0.2, 0, 0.3), (1, 0.6, 0.5, 0.8))
    noise = np.tensordot(weights / np.linalg.norm(weights), [draw_filtered_noise(rng, w) for w in half_widths_um], 1)
    pixels = (image + grain * noise * (0.5 + 0.5 * oval)).clip(0, 255).round().astype(np.uint8)
    counts = np.array(contrasts) >= MIN_CONTRAST_TO_GRAIN * grain
    reference = build_reference(np.insert(centres, 1, 0, axis=1), np.array(diameters_um) / 2, counts)
    return Plane(Scan(pixels[:, None], Spacing(PIXEL_UM, None, PIXEL_UM), en_face=True), reference, lamina_mask)


def cut_stack(eye, scan, rows):
    """The `rows` of `scan` around the lamina as en-face images, scored against every visible pore."""
    bscans, _, ascans = box_around(Lamina(eye.lamina, eye.lamina_floor).corners(), scan)
    truth = true_pores(eye)
    inside = (truth.voxels[:, 1] >= rows.start) & (truth.voxels[:, 1] < rows.stop)
    centres = truth.voxels[inside] - (bscans.start, rows.start, ascans.start)
    reference = build_reference(centres, np.sqrt(truth.area_um2[inside] / np.pi), truth.visible[inside])
    lamina_mask = (eye.lamina <= rows.start) & (rows.start < eye.lamina_floor)
    stack = Scan(scan.pixels[bscans, rows, ascans].copy(), scan.spacing, en_face=True)
    return Plane(stack, reference, lamina_mask[bscans, ascans])


def iterate_noisy_eyes(some_eyes):
    """Each eye, its scan with the real grain, and the row with the most visible pores."""
    for index, eye in enumerate(some_eyes):
        truth = true_pores(eye)
        best_row = int(np.bincount(truth.voxels[truth.visible, 1].astype(int), minlength=1).argmax())
        grain = draw_grain(eye.scan, np.random.default_rng(index))
        yield eye, add_grain(eye.scan, grain, match_real_grain(eye)), best_row


def detect_blobs(plane, sigma_um, ratio, threshold):
    """The (n, 3) peaks of a difference of Gaussians in the true lamina, above `threshold` of its deviation there."""
    image, spacing = plane.scan.pixels[:, 0].astype(float), plane.scan.spacing
    sigma = sigma_um / np.array([spacing.bscan_um, spacing.ascan_um])
    response = ndimage.gaussian_filter(image, ratio * sigma) - ndimage.gaussian_filter(image, sigma)
    is_peak = response == ndimage.maximum_filter(response, 2 * np.round(sigma).astype(int).clip(1) + 1)
    is_peak &= plane.lamina_mask & (response > threshold * response[plane.lamina_mask].std())
    return np.insert(np.argwhere(is_peak), 1, 0, axis=1)


def tally_planes(planes, detect):
    return [tally_pores(detect(plane), plane.reference, plane.scan.spacing) for plane in planes]


def compare_with_baseline(analyzer, name, planes):
    tally_row(name, tally_planes(planes, lambda plane: analyzer.pores(plane.scan).pores.voxels))
    trials = {
        settings: tally_planes(planes, lambda plane, settings=settings: detect_blobs(plane, *settings))
        for settings in itertools.product((6, 8, 11, 14, 18), (1.6, 2, 3), np.arange(0.6, 3, 0.2).round(1).tolist())
    }
    best = max(trials, key=lambda settings: pooled(trials[settings]).f1)
    tally_row(f"difference of Gaussians (sigma in um, ratio, threshold: {best})", trials[best])


def generated(analyzer):
    compare_with_baseline(analyzer, "20 generated planes", [generate_plane(FIRST_SEED + index) for index in range(20)])


def cut(analyzer):
    """Single planes and stacks from the test family's volumes with the real grain."""
    planes, stacks = [], []
    for eye, scan, best_row in iterate_noisy_eyes(eyes(12)):
        planes += [cut_stack(eye, scan, slice(index, index + 1)) for index in (best_row - 6, best_row + 2)]
        stacks.append(cut_stack(eye, scan, slice(best_row - 20, best_row + 20)))
    compare_with_baseline(analyzer, "24 planes cut from noisy volumes", planes)
    for name, depth_um in (("known", stacks[0].scan.spacing.depth_um), ("unknown", None)):

        def detect(plane, depth_um=depth_um):
            scan = replace(plane.scan, spacing=replace(plane.scan.spacing, depth_um=depth_um))
            return analyzer.pores(scan).pores.voxels

        tally_row(f"12 stacks of 40 planes, at a {name} distance", tally_planes(stacks, detect))


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (generated, cut)}, only="pores")
