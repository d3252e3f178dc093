"""Pictures with no retina in them, so that a network learns to say so."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from onh_core.nn.augmentation.noise import smooth_field, smooth_noise


def draw_non_retina(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Float32 in 0..1: a flat field, noise, clouds, shapes like a photograph's or a CT slice's, or print."""
    height, width = shape
    picture = Image.new("L", (width, height), max(int(rng.integers(-256, 256)), 0))
    pen = ImageDraw.Draw(picture)
    for _ in range(int(rng.choice([0, 3, 12, 60, 200]))):
        x, y = rng.uniform(0, width), rng.uniform(0, height)
        dx, dy = np.exp(rng.uniform(1, 5.8, 2))
        grey, kind = int(rng.integers(256)), rng.integers(4)
        if kind == 0:
            pen.ellipse((x - dx, y - dy, x + dx, y + dy), grey, int(rng.integers(256)), int(rng.integers(12)))
        elif kind == 1:
            pen.rectangle((x - dx, y - dy, x + dx, y + dy), grey)
        elif kind == 2:
            pen.polygon([(x + rng.normal(0, dx), y + rng.normal(0, dy)) for _ in range(4)], grey)
        else:
            pen.line([(x - dx, y), (x + dx, y + rng.normal(0, dy))], grey, int(rng.integers(1, 9)))
    if rng.random() < 0.4:
        _draw_rows(rng, pen, shape)
    image = np.asarray(picture.filter(ImageFilter.BoxBlur(rng.uniform(0, 2))), np.float32) / 255
    for _ in range(rng.integers(5)):
        size = float(np.exp(rng.uniform(0, 4.5)))
        cloud = smooth_field(rng, shape, (size, size * float(np.exp(rng.uniform(0, 1.5)))))
        image = image + float(np.exp(rng.uniform(-4, -1.2))) * cloud
    return np.clip(image, 0, 1)


def _draw_rows(rng: np.random.Generator, pen: ImageDraw.ImageDraw, shape: tuple[int, int]) -> None:
    """Lines of text, stripes or horizons, which run across a picture as a retina does."""
    height, width = shape
    kind, pitch, grey = rng.integers(3), int(rng.integers(10, 70)), int(rng.integers(256))
    across = np.arange(0, width + 8, 8)
    bend = rng.normal(0, 0.2) * across + rng.uniform(0, 15) * smooth_noise(rng, len(across), rng.uniform(3, 30))
    if kind == 0:
        font = ImageFont.load_default(int(0.8 * pitch))
        for y in range(int(rng.integers(height // 2)), height, pitch):
            pen.text((0, y), "".join(rng.choice(list("etaoinshrdlu  m"), 3 * width // pitch)), grey, font)
    elif kind == 1:
        for y in range(-height, 2 * height, pitch):
            pen.line(np.c_[across, y + bend].ravel().tolist(), grey, int(rng.integers(1, pitch // 2)))
    else:
        for y in np.sort(rng.uniform(0, height, rng.integers(1, 3))):
            pen.polygon([0, height, *np.c_[across, y + bend].ravel().tolist(), width, height], int(rng.integers(256)))
