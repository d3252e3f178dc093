"""Random adaptive-optics images of a lamina: not physical, only varied, as in SynthSeg (Billot et al. 2023)."""

import numpy as np
from PIL import Image
from scipy import ndimage, special

from onh_core.records.greys import even_greys
from onh_core.simulator.draw import Draw
from onh_core.simulator.en_face import (
    IMAGE_SIZE,
    PIXEL_UM,
    SimulatedPicture,
    draw_blots,
    draw_cells,
    draw_field,
    draw_lamina_mask,
    draw_vessels,
)
from onh_core.simulator.mesh import draw_mesh

# As a grader would, a picture marks its clear pores: those of this many pixels, with this share of the lamina's light,
# and this share of its best pores' contrast. One that comes near to that is neither a hit nor a miss.
_CLEAR_PIXELS, _CLEAR_LIGHT, _CLEAR_CONTRAST = 5, 0.5, 0.38
_DOUBTFUL = 0.85


def simulate_picture(seed: int) -> SimulatedPicture:
    draw = Draw(seed, 5, "train")
    rng = draw.rng
    mesh = draw_mesh(draw, narrowest_um=33)
    ids, inside_um, darkness = draw_blots(draw) if draw.chance(0.2) else draw_cells(draw, mesh)
    pole = np.array(mesh.pole_um[::-1]) / PIXEL_UM + IMAGE_SIZE // 2
    vessels, on_vessels = draw_vessels(draw, pole)
    shown = draw_lamina_mask(draw) * (1 - vessels)
    # Patches of bright, grainy tissue hide some pores, and others are only faint.
    open_share = special.expit(3 * (draw_field(rng, draw.uniform(12, 30)) + draw.uniform(0.8, 3)))
    depth = np.clip(draw.uniform(0.6, 1.15) + 0.15 * draw_field(rng, 12), 0.3, 0.98) * open_share * draw.chance(0.95)

    beams = np.exp(
        draw.uniform(0.08, 0.35) * draw_field(rng, draw.uniform(3, 8)) + draw.uniform(0, 0.4) * draw_field(rng, 35)
    )
    grain = np.exp(draw.log(0.06, 0.4) * draw_field(rng, draw.uniform(1, 2.8)))
    lamina = beams * grain * (1 - depth * darkness)
    defocus = special.expit(2 * draw_field(rng, 50) + draw.uniform(-3, 1) + 4 * (0.7 - shown))
    sharp = ndimage.gaussian_filter(lamina, draw.uniform(0.3, 0.9))
    lamina = sharp + defocus * (ndimage.gaussian_filter(lamina, draw.uniform(0.9, 1.7)) - sharp)
    around = _surroundings(draw, pole) * draw.log(0.25, 1.1) * lamina.mean()
    light = shown * lamina + (1 - shown) * around * on_vessels

    if draw.chance(0.04):  # nothing but noise
        noise = rng.random((IMAGE_SIZE, IMAGE_SIZE)) if draw.chance(0.4) else draw_field(rng, draw.log(0.7, 2.2))
        light, shown = np.exp(draw.log(0.1, 1) * noise), 0 * shown
    pixels, framed = _display(draw, light)
    lit = shown * np.minimum(depth / 0.5, 1) * framed
    grade = _grades(pixels, ids, inside_um, lit)[ids]
    share = np.clip(0.4 + inside_um / PIXEL_UM, 0, 1) * framed
    clear = grade >= 1
    doubtful = ~clear & (grade >= _DOUBTFUL) & (share > 0)
    return SimulatedPicture(pixels, ids * (clear & (share > 0.5)), share * clear, doubtful)


def _grades(pixels: np.ndarray, ids: np.ndarray, inside_um: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """For each cell, the least of its pore's size, light and contrast, each over what a clear pore needs."""

    def means(values: np.ndarray, where: np.ndarray) -> np.ndarray:
        return np.bincount(ids.ravel(), (values * where).ravel()) / np.bincount(ids.ravel(), where.ravel()).clip(1)

    grey, pore = even_greys(pixels), inside_um > 0
    grade = np.minimum(np.bincount(ids.ravel(), pore.ravel()) / _CLEAR_PIXELS, means(lit, pore) / _CLEAR_LIGHT)
    contrast = means(grey, ~pore & (inside_um > -2.5 * PIXEL_UM)) - means(grey, pore)
    best = np.percentile(contrast[grade >= 1], 90) if (grade >= 1).any() else 1.0
    return np.minimum(grade, contrast / max(_CLEAR_CONTRAST * best, 0.04))


def _surroundings(draw: Draw, pole: np.ndarray) -> np.ndarray:
    """The rim: nerve fibres that run away from the pole, arcs along the cup's edge, clouds and glints."""
    rng, (y, x) = draw.rng, np.indices((IMAGE_SIZE, IMAGE_SIZE))

    def streaks(centre: np.ndarray, radial: bool) -> np.ndarray:
        places = (x - centre[1] + 4 * draw_field(rng, 45)) + 1j * (y - centre[0] + 4 * draw_field(rng, 45))
        middle = complex(IMAGE_SIZE / 2 - centre[1], IMAGE_SIZE / 2 - centre[0])
        polar = [np.angle(places / middle) * max(abs(middle), 50), np.abs(places)]
        noise = draw_field(rng, draw.uniform(18, 70), draw.uniform(2, 8))
        return ndimage.map_coordinates(noise, polar[:: 1 if radial else -1], order=1, mode="mirror")

    pattern = draw.log(0.03, 0.3) * streaks(pole, True) * special.expit(2 * draw_field(rng, 50))
    pattern += (
        draw.log(0.02, 0.3) * streaks(rng.normal(IMAGE_SIZE / 2, 15, 2), False) * special.expit(2 * draw_field(rng, 50))
    )
    pattern += draw.log(0.03, 0.3) * draw_field(rng, draw.uniform(15, 50)) + draw.log(0.01, 0.08) * draw_field(rng, 5)
    glints = np.maximum(draw_field(rng, draw.uniform(6, 14), draw.uniform(6, 14)) - draw.uniform(1.6, 3.2), 0)
    return np.exp(pattern + draw.log(0.01, 0.12) * draw_field(rng, 1.5)) + draw.uniform(1, 4) * glints


def _display(draw: Draw, light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Grey levels as some camera and its software would give them, and where they are inside the montage's frame."""
    rng = draw.rng
    grey = (light / light.mean()) ** draw.log(0.3, 1.3)
    contrast = float((grey - ndimage.uniform_filter(grey, 9)).std())
    grey = grey + draw.log(0.03, 0.45) * contrast * draw_field(rng, draw.uniform(1, 1.4))
    if draw.chance(0.2):
        grey += draw.uniform(0, 0.5) * contrast * draw_field(rng, draw.log(20, 150), draw.uniform(1, 2.5))
    if draw.chance(0.65):
        grey -= min(draw.uniform(0.6, 1.4), 1) * ndimage.gaussian_filter(grey, draw.log(2.5, 12), truncate=2.5)
    black, white = np.percentile(grey, [draw.log(0.05, 14), 100 - draw.log(0.05, 16)])
    grey = np.clip((grey - black) / (white - black), 0, 1) ** draw.log(0.6, 1.7)
    picture = Image.fromarray((grey * 255 + 0.5).astype(np.uint8))
    if draw.chance(0.3):
        coarse = round(IMAGE_SIZE / draw.uniform(1.1, 1.7))
        picture = picture.resize((coarse, coarse), Image.Resampling.BILINEAR)
        picture = picture.resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BILINEAR)
    framed = np.ones((IMAGE_SIZE, IMAGE_SIZE), bool)
    for _ in range(rng.integers(1, 6) * draw.chance(0.35)):
        np.rot90(framed, int(rng.integers(4)))[: rng.integers(3, 22), : rng.integers(10, IMAGE_SIZE)] = False
    return np.asarray(picture) * framed, framed
