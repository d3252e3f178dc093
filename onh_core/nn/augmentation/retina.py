"""Other retinas, and diseased ones, made from a labelled B-scan."""

import numpy as np
from scipy import ndimage

from onh_core.nn.augmentation.bscan import BM, ILM, RNFL, LabelledBScan
from onh_core.nn.augmentation.drawing import dimmed, draw_line, hump, read_rows, row_numbers, tissue_grey
from onh_core.nn.augmentation.noise import smooth_field, smooth_noise

_GROSSEST_ROWS = 200


def fibre_layer(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """A nerve fibre layer that is thinner and dimmer in places, as in glaucoma, or thicker, as in a bundle."""
    known = (bscan.surfaces[[ILM, RNFL]] >= 0).all(axis=0)
    if not known.any():
        return bscan
    ilm, edge, width = bscan.outline(ILM), bscan.outline(RNFL), bscan.image.shape[1]
    fade = ndimage.uniform_filter1d(ndimage.minimum_filter1d(known.astype(float), 31), 31).clip(0, 1)
    growth = np.clip(rng.normal(0, 0.5) + 0.6 * smooth_noise(rng, width, rng.uniform(30, 150)), -2, 1.1) * fade
    # The rows at both edges keep their size, so that the edges stay as sharp as they were.
    core = np.maximum(ndimage.gaussian_filter1d(edge - ilm, 3) - 3, 0.01)
    lift = np.minimum(core * np.expm1(growth), np.clip(ilm - 2, 0, 35)).astype(np.float32)
    rows, floor = row_numbers(bscan), (edge - 2).astype(np.float32)
    share = np.clip((floor - rows) / (core + lift).astype(np.float32), 0, 1)
    image = read_rows(bscan.image, rows + share * lift)
    inside = np.clip(np.minimum(rows + 1 - (ilm - lift), edge - rows), 0, 1).astype(np.float32)
    image *= 1 + inside * (rng.uniform(0, 0.12) * np.minimum(growth, 0)).astype(np.float32)
    surfaces = bscan.surfaces.copy()
    surfaces[ILM] -= lift * known
    return LabelledBScan(image, surfaces)


def vessels(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Vessels in the nerve fibre layer, whose shadows can hide Bruch's membrane. A circle scan crosses a dozen."""
    ilm, edge, width = bscan.outline(ILM), bscan.outline(RNFL), bscan.image.shape[1]
    image, rows, grey = bscan.image.copy(), row_numbers(bscan), tissue_grey(bscan)
    floor = float(np.median(bscan.vitreous(rng, (8, 32))))
    for centre in rng.integers(width, size=rng.integers(1, 9)):
        if not bscan.surfaces[BM, centre] >= 0:
            continue
        half_height = float(np.clip(rng.uniform(0.3, 0.65) * (edge[centre] - ilm[centre]), 3, 16))
        half_width = half_height * float(np.exp(rng.uniform(-1.1, 0.3))) + 1
        near = slice(max(centre - int(half_width) - 1, 0), min(centre + int(half_width) + 2, width))
        across = (np.arange(near.start, near.stop) - centre) / half_width
        down = (rows - ilm[near] - half_height - rng.uniform(1, 6)) / half_height
        inside = np.clip(3 * (1 - np.hypot(across, down)), 0, 1)
        blood = grey * rng.uniform(0.65, 1) * (1 + rng.uniform(-0.1, 0.3) * (np.abs(down) - 0.5 - across**2))
        image[:, near] += inside * (blood * rng.normal(1, 0.07, inside.shape) - image[:, near])
        shade = np.clip(2 * (1 - across**2), 0, 1) * np.clip(down / rng.uniform(0.6, 1.6), 0, 1) * rng.uniform(0.3, 0.9)
        image[:, near] -= shade * np.maximum(image[:, near] - floor, 0)
    return bscan.with_image(image)


def membrane(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """An epiretinal membrane: a bright line on the surface, with dark pockets where the retina wrinkles under it."""
    ilm, width = bscan.outline(ILM), bscan.image.shape[1]
    extent = np.minimum(4 * hump(rng, width, 0.3, 1.5), 1) * (bscan.surfaces[BM] >= 0)
    pocket = extent * rng.uniform(2, 7) * np.maximum(smooth_noise(rng, width, rng.uniform(4, 14)), 0)
    depth = row_numbers(bscan) - ilm.astype(np.float32) - 2
    hollow = np.clip(np.minimum(depth, pocket.astype(np.float32) - depth), 0, 0.85)
    image = bscan.image + hollow * (bscan.vitreous(rng, bscan.image.shape) - bscan.image)
    draw_line(image, rng, ilm + 0.8, rng.uniform(0.7, 1.2), min(1.35 * tissue_grey(bscan), 1), extent)
    return bscan.with_image(image)


def oedema(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Swollen retina, with cysts in it or fluid under it."""
    room = np.clip((bscan.outline(ILM).astype(np.float32) - 10) / 90, 0, 1)
    return _swollen(bscan, rng, rng.uniform(15, 80) * hump(rng, len(room), 0.2, 0.9) * room)


def gross_oedema(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """A retina several times its usual thickness, under which Bruch's membrane is dim or has left the frame."""
    height, width = bscan.image.shape
    columns, ilm, has_bm = np.arange(width), bscan.outline(ILM), bscan.surfaces[BM] >= 0
    extent = hump(rng, width, 0.5, 2) * ndimage.uniform_filter1d(ndimage.minimum_filter1d(1.0 * has_bm, 81), 81)
    lift = rng.uniform(50, _GROSSEST_ROWS) * extent.clip(0, 1)
    sunk = np.maximum(rng.uniform(0.2, 0.9) * lift, ndimage.gaussian_filter1d(lift - ilm + 15, 10).clip(0, lift))
    swollen = _swollen(bscan.warped(rng, height + _GROSSEST_ROWS, columns, -sunk, 1), rng, lift.astype(np.float32))
    depth = np.clip((row_numbers(swollen) - swollen.outline(ILM) - 25) / (lift + 20), 0, 1)
    swollen = dimmed(swollen, rng, (rng.uniform(0, 0.8) * extent.clip(0, 1) * depth).astype(np.float32))
    return swollen.warped(rng, height, columns, np.zeros(width), 1)


def exudates(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """Hard exudates or blood in the retina. Their shadows break Bruch's membrane, as a disc does."""
    edge, bm, width = bscan.outline(RNFL), bscan.outline(BM), bscan.image.shape[1]
    rows, across = row_numbers(bscan), np.arange(width, dtype=np.float32)
    cloud, loss = smooth_field(rng, bscan.image.shape, (rng.uniform(3, 7),) * 2), np.zeros_like(bscan.image)
    image, grey = bscan.image.copy(), min(rng.uniform(0.9, 1.5) * tissue_grey(bscan), 1)
    for centre in rng.normal(rng.integers(width), 50, rng.integers(1, 5)).clip(0, width - 1).astype(int):
        half_width, room = np.exp(rng.uniform(1.2, 3.5)), (bm[centre] - edge[centre]) / 2
        near = slice(max(centre - int(1.5 * half_width), 0), centre + int(1.5 * half_width) + 1)
        if room < 10 or not (bscan.surfaces[BM, near] >= 0).all():
            continue
        half_height = min(half_width * rng.uniform(0.3, 1.2), 0.7 * room)
        middle = edge[near] + 6 + half_height + rng.random() * np.maximum(bm - edge - 10 - 2 * half_height, 0)[near]
        down, aside = (rows - middle) / half_height, (across[near] - centre) / half_width
        inside = np.clip(3 * (1 - np.hypot(down, aside) + 0.25 * cloud[:, near]), 0, 1)
        image[:, near] += inside * np.maximum(grey * (1 + 0.06 * cloud[:, near]) - image[:, near], 0)
        shade = rng.uniform(0.5, 0.99) * np.clip(4 * (1 - np.abs(aside)), 0, 1) * np.clip((down + 0.3) / 1.5, 0, 1)
        loss[:, near] = np.maximum(loss[:, near], shade)
    return dimmed(bscan.with_image(image), rng, loss)


def _swollen(bscan: LabelledBScan, rng: np.random.Generator, lift: np.ndarray) -> LabelledBScan:
    """With the ILM raised by `lift` rows in each column, wherever the retina is thick enough to hold fluid."""
    ilm, bm = bscan.outline(ILM).astype(np.float32), bscan.outline(BM).astype(np.float32)
    rows, thickness = row_numbers(bscan), np.maximum(bm - ilm - 10, 10)
    lift = lift * ndimage.gaussian_filter1d(np.clip((bm - ilm - 25) / 15, 0, 1), 12)
    detached = rng.random() < 0.35
    base = ilm + thickness
    span = lift + (1e-3 if detached else 0.7 * thickness)
    swelling = np.clip((base - rows) / span, 0, 1)
    image = read_rows(bscan.image, rows + swelling * lift)
    room = np.minimum(swelling, 1 - swelling)
    if detached:
        fluid = np.clip(room * lift, 0, 0.9)
    else:
        cysts = smooth_field(rng, image.shape, (rng.uniform(12, 40), rng.uniform(6, 22)))
        fluid = np.clip(4 * (cysts + np.minimum(8 * room, 2) * np.minimum(lift / 25, 1) - 1.9), 0, 0.9) * (room > 0)
    surfaces = bscan.surfaces.copy()
    surfaces[ILM] -= lift * (surfaces[ILM] >= 0)
    carried = np.clip((base - bscan.outline(RNFL)) / (span - lift), 0, 1)
    surfaces[RNFL] -= lift * carried * (surfaces[RNFL] >= 0)
    return LabelledBScan(image + fluid * (bscan.vitreous(rng, image.shape) - image), surfaces)


def schisis(bscan: LabelledBScan, rng: np.random.Generator) -> LabelledBScan:
    """The ILM pulled off the nerve fibres. Unlike a vitreous face it is ragged, and strands tie it to the retina."""
    ilm, width = bscan.outline(ILM).astype(np.float32), bscan.image.shape[1]
    extent = np.sqrt(hump(rng, width, 0.15, 0.9)) * np.clip((ilm - 10) / 80, 0, 1)
    lift = (extent * np.exp(rng.uniform(1.7, 4)) * np.maximum(1 + 0.15 * smooth_noise(rng, width, 25), 0)).astype(
        np.float32
    )
    grip = np.minimum(lift / 4, 1)

    def ragged(size: float) -> np.ndarray:
        return (grip * size * np.abs(smooth_noise(rng, width, rng.uniform(2, 6)))).astype(np.float32)

    rows, columns = row_numbers(bscan), np.arange(width)
    below_top = rows - (ilm - lift) + 1
    fibres = bscan.image[np.clip(ilm + 2 + below_top % 6, 0, len(rows) - 1).astype(int), columns]
    sheet = np.clip(np.minimum(below_top, 2.2 + ragged(rng.uniform(0.5, 4)) - below_top), 0, 1) * grip
    sheet *= np.clip(1 - ragged(rng.uniform(0, 0.6)), 0.15, 1)
    in_gap = (below_top > 1) & (rows < ilm + 1)
    strands = np.clip(smooth_field(rng, fibres.shape, (25, rng.uniform(2, 5))) - rng.uniform(0.2, 1.6), 0, 1) * in_gap
    strands *= np.clip(1 - (np.minimum(below_top, ilm - rows) / rng.uniform(5, 30)) ** 2, 0, 1)
    tufts = np.clip(rows - ilm + ragged(rng.uniform(1, 5)), 0, 1) * in_gap
    share = np.maximum(sheet * rng.uniform(0.4, 1), np.maximum(strands * rng.uniform(0.3, 0.9), 0.8 * tufts))
    surfaces = bscan.surfaces.copy()
    surfaces[ILM] -= lift * (surfaces[ILM] >= 0)
    return LabelledBScan((bscan.image + share * (fibres - bscan.image)).astype(np.float32), surfaces)
