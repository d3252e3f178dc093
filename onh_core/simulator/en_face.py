"""What simulated en-face images of every modality share: their record, and random shapes on their grid."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage, special

from onh_core.records.scan import Scan, Spacing
from onh_core.simulator.draw import Draw
from onh_core.simulator.mesh import Mesh, build_mesh

PIXEL_UM = 6.0
IMAGE_SIZE = 144


@dataclass(frozen=True, eq=False)
class SimulatedPicture:
    """Each (rows, columns), at `PIXEL_UM`."""

    pixels: np.ndarray  # uint8
    pores: np.ndarray  # an id in each clear pore, else 0
    share: np.ndarray  # how much of the pixel a clear pore covers
    doubtful: np.ndarray  # in a pore that is too faint or small to count

    @property
    def scan(self) -> Scan:
        return Scan(self.pixels[:, None], Spacing(PIXEL_UM, None, PIXEL_UM), en_face=True)


def draw_field(rng: np.random.Generator, length: float, across: float | None = None) -> np.ndarray:
    """Unit noise that changes over `length` pixels along the rows, and over `across` from row to row."""
    knots = rng.standard_normal((int(IMAGE_SIZE / (across or length)) + 2, int(IMAGE_SIZE / length) + 2), np.float32)
    return 1.2 * np.asarray(Image.fromarray(knots).resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BICUBIC))


def draw_lamina_mask(draw: Draw) -> np.ndarray:
    """1 where lamina shows, fading to 0 outside a lumpy oval."""
    centre, radii = draw.rng.normal(IMAGE_SIZE / 2, 18, (2, 1, 1)), draw.rng.uniform(38, 100, (2, 1, 1))
    radius = np.hypot(*((np.indices((IMAGE_SIZE, IMAGE_SIZE)) - centre) / radii)) + 0.1 * draw_field(draw.rng, 30)
    softness = draw.log(0.02, 0.2) * np.exp(0.5 * draw_field(draw.rng, 70))
    return special.expit((1 - radius) / softness)


def draw_cells(draw: Draw, mesh: Mesh) -> tuple[np.ndarray, ...]:
    """One level of `build_mesh`, at times with a few blots of other sizes laid over it."""
    level = [grid[0] for grid in build_mesh(draw.rng, mesh, IMAGE_SIZE, PIXEL_UM, draw.uniform(1, 7), np.zeros(1))]
    if draw.chance(0.4):
        ids, inside_um, darkness = draw_blots(draw, sparse=True)
        near = inside_um > -PIXEL_UM
        level = [np.where(near, *pair) for pair in zip((ids + level[0].max(), inside_um, darkness), level, strict=True)]
    return tuple(level)


def draw_blots(draw: Draw, sparse: bool = False) -> tuple[np.ndarray, ...]:
    """Like `draw_cells`, for pores of no regular shape: the hollows of a smooth random field."""
    length = draw.uniform(7, 13) if sparse else draw.uniform(3.3, 7)
    field = draw_field(draw.rng, length * draw.log(1, 2), length) + draw.uniform(0.1, 0.45) * draw_field(draw.rng, 2.5)
    field = ndimage.rotate(field, draw.uniform(0, 180), reshape=False, order=1, mode="mirror")
    level = draw.uniform(1.6, 2.2) if sparse else draw.uniform(0.5, 1.2)
    pore = field > level
    outside, nearest = ndimage.distance_transform_edt(~pore, return_indices=True)
    inside_um = PIXEL_UM * np.where(pore, ndimage.distance_transform_edt(pore) - 0.4, 0.4 - outside)
    return ndimage.label(pore)[0][tuple(nearest)], inside_um, special.expit((field - level) * draw.uniform(3, 7))


def draw_vessels(draw: Draw, pole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far vessels cover each pixel, and the brightness that they give it: dark, with bright cores or walls."""
    rng = draw.rng
    cover, grey = Image.new("F", (IMAGE_SIZE, IMAGE_SIZE)), Image.new("F", (IMAGE_SIZE, IMAGE_SIZE), 1)
    toward = pole - IMAGE_SIZE / 2
    trunk = IMAGE_SIZE / 2 + toward / np.hypot(*toward) * draw.uniform(5, 60)
    for _ in range(rng.integers(7)):
        heading = np.arctan2(*toward) + draw.normal(0, 1.1) + np.cumsum(rng.normal(draw.normal(0, 0.07), 0.06, 24))
        path = trunk + rng.normal(0, 9, 2) + 5 * np.cumsum(np.column_stack([np.sin(heading), np.cos(heading)]), axis=0)
        width, blood = draw.log(5, 30), draw.uniform(0.3, 1)
        strokes = [
            (cover, path, width + 2, 1.0),
            (grey, path, width + 3, draw.log(0.6, 1.8)),
            (grey, path, width, blood),
        ]
        core = path[rng.integers(8) : rng.integers(8, 24)] + rng.normal(0, 0.12 * width, 2)
        strokes += [(grey, core, width * draw.uniform(0.1, 0.35), blood * draw.log(1, 4))]
        for picture, points, stroke, value in strokes:
            pen = ImageDraw.Draw(picture)
            pen.line([(x, y) for y, x in points], value, max(round(stroke), 1), joint="curve")
            for y, x in points[:1]:
                pen.circle((x, y), stroke / 2, value)
    blur = draw.uniform(0.9, 2.5)
    return ndimage.gaussian_filter(np.asarray(cover), blur + 0.5), ndimage.gaussian_filter(np.asarray(grey), blur)
