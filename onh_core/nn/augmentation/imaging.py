"""What a device and its export do to a B-scan."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from onh_core.nn.augmentation.bscan import BM, ILM, LabelledBScan
from onh_core.nn.augmentation.drawing import dimmed, hump, row_numbers, tissue_grey
from onh_core.nn.augmentation.noise import smooth_field, smooth_noise
from onh_core.nn.columns import ABSENT


def fading(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Inner retina that the beam meets obliquely, and that is left barely brighter than the vitreous."""
    ilm, bm = bscan.outline(ILM).astype(np.float32), bscan.outline(BM).astype(np.float32)
    inner = np.clip(1.6 * (bm - row_numbers(bscan) - 12) / np.maximum(bm - ilm, 20), 0, 1)
    return dimmed(bscan, rng, inner * (rng.uniform(0.4, 0.92) * hump(rng, len(ilm), 0.3, 1.4) ** 0.25))


def fold(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Retina that leaves the top of the frame and comes back mirrored."""
    height, width = bscan.image.shape
    columns, ilm = np.arange(width), bscan.outline(ILM)
    rising = np.maximum(np.linspace(-1, 1, width) * rng.choice([-1, 1]) + rng.uniform(0, 0.8), 0) ** 1.6
    top = max(ilm.min() - rng.uniform(30, 120), 0) * np.ones(width)
    edge = int(rising.argmax())
    top += rising / rising[edge] * (ilm[edge] - top[edge] + rng.uniform(20, 260))
    upright = bscan.warped(rng, height, columns, top, 1)
    # Dispersion is corrected for the upright image only, so its mirror is smeared in depth.
    mirrored = ndimage.uniform_filter1d(bscan.warped(rng, height, columns, top, -1).image, int(rng.integers(1, 22)), 0)
    floor = float(np.median(bscan.vitreous(rng, (8, 32))))
    mirrored = bscan.vitreous(rng, mirrored.shape) + (mirrored - floor) * np.float32(rng.uniform(0.4, 1))
    crossed = (top - ilm - row_numbers(bscan)) > 0
    return upright.with_image(np.where(crossed, np.maximum(upright.image, mirrored), upright.image))


def shadows(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Stretches dimmed by the pupil's edge or by opacities."""
    extent = np.minimum(2 * hump(rng, bscan.image.shape[1], 0.05, 0.9), 1)
    return dimmed(bscan, rng, rng.uniform(0.3, 0.75) * extent)


def blur(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Poor focus, heavy averaging, or an export that was enlarged."""
    return bscan.with_image(ndimage.gaussian_filter(bscan.image, (rng.uniform(0, 1.2), rng.uniform(0, 2)), truncate=2))


def speckle(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """The grain and noise floor of a single frame."""
    shape, grey = bscan.image.shape, tissue_grey(bscan)
    grain = smooth_field(rng, shape, (rng.uniform(1, 2), rng.uniform(1, 2)))
    image = bscan.image + grain * (rng.uniform(0.03, 0.2) * bscan.image + rng.uniform(0, 0.08) * grey)
    if rng.random() < 0.6:
        noise = rng.uniform(0, 0.3) + rng.uniform(0.04, 0.16) * smooth_field(rng, shape, (1, 1))
        image = np.maximum(image, noise * grey)
    return bscan.with_image(image)


def grain(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Coarse noise over the whole frame, as is left when neighbouring samples are averaged."""
    field = smooth_field(rng, bscan.image.shape, (rng.uniform(3, 9), rng.uniform(2.5, 8)))
    return bscan.with_image(bscan.image + np.float32(rng.uniform(0.02, 0.13)) * field)


def single_frame(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """One frame of weak signal: fully developed speckle over a noise floor, on a logarithmic display."""
    shape, noise = bscan.image.shape, bscan.vitreous(rng, (8, 32))
    floor = float(np.median(noise))
    contrast = max(tissue_grey(bscan) - floor, 0.15)
    if noise.std() > 0.17 * contrast:
        return bscan  # It is such a frame already, and more noise would leave no retina to learn from.
    level = np.clip((bscan.image - floor) / contrast, 0, 1.6)
    # In natural logarithms of intensity over the noise's: what the nerve fibres had, and what they are left with.
    had, left = rng.uniform(3.5, 6.5), rng.uniform(1.3, 4.2)
    uneven = (rng.uniform(0, 0.5) * smooth_noise(rng, shape[1], 150)).astype(np.float32)
    signal = np.log1p(np.expm1(level * had) * np.exp(uneven + (left - had)))
    size = (np.exp(rng.uniform(0, 0.9)), np.exp(rng.uniform(0, 1.1)))
    parts = 2 * int(rng.choice([1, 1, 2]))
    power = np.mean([smooth_field(rng, shape, size) ** 2 for _ in range(parts)], axis=0)
    black, white = rng.uniform(-2, 0.6), left + rng.uniform(1, 4)
    return bscan.with_image((signal + np.log(power + 0.01) - black) / (white - black))


def tone(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Another display curve."""
    floor, grey = float(np.median(bscan.vitreous(rng, (8, 32)))), tissue_grey(bscan)
    black = rng.uniform(-0.15, floor + 0.12 * max(grey - floor, 0))
    level = np.maximum(bscan.image - black, 0) / max(grey - black, 0.15)
    return bscan.with_image(level ** np.float32(np.exp(rng.normal(0, 0.3))) * rng.uniform(0.3, 1))


def band(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """A translucent vertical band, with which a device's screen marks the disc."""
    width, opacity = bscan.image.shape[1], rng.uniform(0.1, 0.35)
    inside = np.abs(np.arange(width) - rng.normal(0.5, 0.15) * width) < rng.uniform(0.15, 0.45) * width
    return bscan.with_image(bscan.image + inside * opacity * (rng.uniform(0.2, 0.7) - bscan.image))


def wedges(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """White or black borders, which a device adds when it aligns frames."""
    height, width = bscan.image.shape
    rows, across = row_numbers(bscan), np.linspace(-1, 1, width, dtype=np.float32)
    top = rng.uniform(-0.06, 0.12) * height + rng.uniform(-0.14, 0.14) * height * across
    bottom = height - rng.uniform(-0.06, 0.15) * height + rng.uniform(-0.14, 0.14) * height * across
    covered = (rows < top) | (rows > bottom)
    for side in (-1, 1):
        if rng.random() < 0.35:
            covered |= side * across > 1 - rng.uniform(0, 0.12) + rng.uniform(-0.1, 0.1) * (rows / height - 0.5)
    at = np.clip(np.nan_to_num(bscan.surfaces), 0, height - 1).astype(int)
    hidden = covered[at, np.arange(width)] & (bscan.surfaces >= 0)
    grey = np.float32(rng.random() < 0.55)
    return LabelledBScan(np.where(covered, grey, bscan.image), np.where(hidden, np.float32(ABSENT), bscan.surfaces))


def marks(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Burnt-in text, scale bars, icons and marker lines."""
    height, width = bscan.image.shape
    picture = Image.fromarray((bscan.image * 255 + 0.5).astype(np.uint8))
    pen = ImageDraw.Draw(picture)
    for _ in range(rng.integers(1, 5)):
        x, grey = int(rng.uniform(-0.03, 0.95) * width), min(int(rng.integers(120, 520)), 255)
        y = int(rng.choice([rng.uniform(0, 0.12), rng.uniform(0.8, 0.97), rng.random()]) * height)
        size, kind = int(rng.integers(14, 60)), rng.integers(5)
        if kind == 0:
            text = "".join(rng.choice(list("0123456789 umODSTNIQART:/."), rng.integers(2, 22)))
            pen.text((x, y), text, grey, ImageFont.load_default(int(rng.integers(9, 24))))
        elif kind == 1:
            pen.line([(x, y - size), (x, y), (x + size, y)], grey, int(rng.integers(1, 5)))
        elif kind == 2:
            y = int(rng.choice([0, height - size]))
            pen.rectangle((x, y, x + size, y + size), int(rng.integers(200)), grey, 2)
            pen.line([(x, y + size // 2), (x + size, y + size // 2)], grey, 2)
        elif kind == 3:
            pen.ellipse((x, y, x + size, y + size), None, grey, 2)
        else:
            pen.line([(x, 0), (x, height)] if rng.random() < 0.5 else [(0, y), (width, y)], grey, 1)
    return bscan.with_image(np.asarray(picture, np.float32) / 255)


def jpeg(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    stream = io.BytesIO()
    Image.fromarray((bscan.image * 255 + 0.5).astype(np.uint8)).save(stream, "JPEG", quality=int(rng.integers(25, 90)))
    return bscan.with_image(np.asarray(Image.open(stream), np.float32) / 255)
