"""What the artefacts are drawn with."""

import numpy as np

from onh_core.nn.augmentation.bscan import ILM, LabelledBScan


def row_numbers(bscan: LabelledBScan) -> np.ndarray:
    return np.arange(len(bscan.image), dtype=np.float32)[:, None]


def hump(rng: np.random.Generator, columns: int, shortest: float, longest: float) -> np.ndarray:
    """A smooth hump of height 1 over a random stretch, whose length is a share of the width."""
    half = rng.uniform(shortest, longest) * columns / 2
    return np.maximum(1 - ((np.arange(columns) - rng.uniform(0, columns)) / half) ** 2, 0).astype(np.float32) ** 2


def tissue_grey(bscan: LabelledBScan) -> float:
    rows = np.minimum(bscan.outline(ILM) + 3, len(bscan.image) - 1).astype(int)
    return float(np.percentile(bscan.image[rows, np.arange(len(rows))], 70))


def draw_line(
    image: np.ndarray, rng: np.random.Generator, path: np.ndarray, width: float, grey: float, strength: np.ndarray
) -> None:
    """In place: brighten a grainy line toward `grey`."""
    rows = np.round(path).astype(int) + np.arange(-5, 6)[:, None]
    columns = np.broadcast_to(np.arange(len(path)), rows.shape)
    share = np.exp(-0.5 * ((rows - path) / width) ** 2) * strength * rng.uniform(0.6, 1.2, rows.shape)
    inside = (rows >= 0) & (rows < len(image))
    at = rows[inside], columns[inside]
    image[at] += share[inside] * np.maximum(grey - image[at], 0)


def read_rows(image: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Each pixel taken from the sub-pixel row `source` of its own column."""
    source = np.clip(source, 0, len(image) - 1.001)
    upper, columns = source.astype(int), np.arange(image.shape[1])
    above = image[upper, columns]
    return above + (source - upper).astype(np.float32) * (image[upper + 1, columns] - above)


def dimmed(bscan: LabelledBScan, rng: np.random.Generator, loss: np.ndarray) -> LabelledBScan:
    """Take a share of the signal away, and keep the noise floor."""
    noise = bscan.vitreous(rng, bscan.image.shape)
    floor, kept = float(noise[:8].mean()), 1 - loss
    return bscan.with_image(floor + (bscan.image - floor) * kept + (noise - floor) * np.sqrt(1 - kept**2))
