"""Things in the vitreous that are not the ILM."""

import numpy as np
from scipy import ndimage

from onh_core.nn.augmentation.bscan import ILM, LabelledBScan
from onh_core.nn.augmentation.drawing import draw_line, hump, row_numbers, tissue_grey
from onh_core.nn.augmentation.noise import smooth_field, smooth_noise


def vitreous_face(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """A partly detached posterior hyaloid, often with hazy cortex above it."""
    ilm, width = bscan.outline(ILM), bscan.image.shape[1]
    draped = ndimage.gaussian_filter1d(ndimage.minimum_filter1d(ilm, int(rng.integers(3, 120))), rng.uniform(3, 25))
    gap = np.exp(rng.uniform(1.5, 4.6)) * np.maximum(rng.uniform(0.2, 1.2) + 0.6 * smooth_noise(rng, width, 220), 0)
    path = np.minimum(draped - gap, ilm - 1)
    strength = np.clip(rng.uniform(0.25, 0.9) + 0.2 * smooth_noise(rng, width, 50), 0, 1)
    image, grey = bscan.image.copy(), tissue_grey(bscan)
    if rng.random() < 0.5:
        above = (path.astype(np.float32) - row_numbers(bscan)) / np.float32(np.exp(rng.uniform(1.5, 4.5)))
        haze = (above > 0) / (1 + above * above) * (1 + 0.35 * smooth_field(rng, image.shape, (1.5, 2.5)))
        image += np.float32(rng.uniform(0.08, 0.3)) * haze * np.maximum(grey - image, 0)
    draw_line(image, rng, path, rng.uniform(0.6, 2), grey, strength * np.clip((ilm - path) / 4, 0.3, 1))
    return bscan.with_image(image)


def hyaloid(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """A thickened hyaloid that peels off the retina at a shallow angle, as one sheet or as several."""
    ilm, width = bscan.outline(ILM).astype(np.float32), bscan.image.shape[1]
    if rng.random() < 0.35:
        gap = np.exp(rng.uniform(2, 4.2)) * hump(rng, width, 0.25, 1.3) ** rng.uniform(0.4, 1)
    else:
        away = (np.arange(width) - rng.uniform(0.1, 0.9) * width) * rng.choice([-1, 1])
        away = np.maximum(np.abs(away) - rng.uniform(0, 80) if rng.random() < 0.4 else away, 0)
        widest = np.exp(rng.uniform(2.3, 5.5))
        gap = widest * np.tanh(np.exp(rng.uniform(-2.3, 0.2)) * away * away / (away + rng.uniform(1, 50)) / widest)
    smooth = ndimage.gaussian_filter1d(ilm, rng.uniform(6, 30), mode="nearest")
    base = ilm + np.clip(gap / 8, 0, 1) * (smooth - ilm)
    rows, light = row_numbers(bscan), np.zeros_like(bscan.image)
    for share in (1, *rng.uniform(0.15, 1.3, rng.choice([0, 0, 1, 2, 3]))):
        path = np.minimum(base - share * gap * (1 + 0.05 * smooth_noise(rng, width, 70)), ilm - 1).astype(np.float32)
        above = path - rows
        # The cortex fades out above the sheet, whose lower face is sharp.
        blurs = np.exp(rng.uniform(-0.4, [2.0, 0.9])).astype(np.float32)
        distance = above / np.where(above > 0, *blurs)
        strength = np.clip(rng.uniform(0.15, 0.85) + 0.15 * smooth_noise(rng, width, 60), 0, 1) * np.clip(gap / 3, 0, 1)
        light = np.maximum(light, strength.astype(np.float32) / (1 + 0.5 * distance * distance) ** 2)
    grain = smooth_field(rng, light.shape, (rng.uniform(1, 3), rng.uniform(1, 2.5)))
    light *= (1 + rng.uniform(0.05, 0.4) * grain) * (rows < ilm)
    return bscan.with_image(bscan.image + light * np.maximum(tissue_grey(bscan) - bscan.image, 0))


def floaters(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Bright clumps and strands in the vitreous."""
    image, ilm, grey = bscan.image.copy(), bscan.outline(ILM), tissue_grey(bscan)
    width = image.shape[1]
    for _ in range(rng.integers(1, 7)):
        extent = hump(rng, width, 0.01, float(rng.choice([0.06, 0.4])))
        centre = int(extent.argmax())
        path = ilm[centre] - np.exp(rng.uniform(2, 5.3)) + rng.normal(0, 0.6) * (np.arange(width) - centre)
        for _ in range(rng.integers(1, 4)):
            path = path + 3 * smooth_noise(rng, width, rng.uniform(4, 30))
            strength = np.minimum(3 * extent, 1) * rng.uniform(0.4, 1) * (path < ilm - 6)
            draw_line(image, rng, path, rng.uniform(0.7, 2.2), grey, strength)
    return bscan.with_image(image)
