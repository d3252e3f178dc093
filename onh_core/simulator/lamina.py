"""The lamina cribrosa's pores, drawn on a fine grid that follows its anterior surface."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, spatial

from onh_core.kernels import compile_kernel
from onh_core.simulator.draw import Draw
from onh_core.simulator.mesh import Mesh, build_mesh

GRID_UM = 4.0
LEVEL_UM = 12.0


@dataclass(frozen=True)
class PoreStyle:
    """What the pores of one eye have in common."""

    diameter_um: float
    diameter_spread: float  # standard deviation of its logarithm
    elongation: float
    beam_um: float  # the least tissue between two pores
    crowding: float  # 1 packs pores a beam apart; more is sparser
    fan_turn: float  # long axes lie at this angle to the radius
    fan_scatter: float
    wander: float  # sideways slope of a pathway
    splay: float  # outward slope at the edge of the disc
    raggedness_um: float
    defect_um: float  # radius of a focal defect, or 0
    present: float = 1.0  # share of the pathways that exist
    mesh: Mesh | None = None  # if given, the pores are its cells, and not scattered ellipses


def draw_pore_style(draw: Draw) -> PoreStyle:
    slits = draw.chance(0.3)
    return PoreStyle(
        diameter_um=draw.reserved(27, 62),
        diameter_spread=draw.uniform(0.12, 0.38),
        elongation=draw.uniform(2, 4.5) if slits else draw.uniform(1, 1.9),
        beam_um=draw.uniform(12, 30),
        crowding=draw.reserved(0.85, 2.4),
        fan_turn=float(draw.rng.choice([0, 0, np.pi / 2, draw.uniform(0, np.pi)])),
        fan_scatter=draw.uniform(0.1, 0.5) if slits else draw.uniform(0.3, 2),
        wander=draw.log(0.06, 0.55),
        splay=draw.uniform(-0.05, 0.3),
        raggedness_um=draw.uniform(0.5, 4),
        defect_um=draw.uniform(60, 130) if draw.chance(0.12) else 0.0,
    )


@dataclass(frozen=True, eq=False)
class Lamina:
    """Grids of (level below the anterior surface, y, x), centred on the opening."""

    pathway: np.ndarray  # int16 id, 0 in the beams
    darkness: np.ndarray  # float32, 0 in the beams and up to 1 in a pore, blurred as the device sees it


def build_lamina(
    draw: Draw, style: PoreStyle, radius_um: float, thickness_um: float, blur_um: float, growth: float = 1.0
) -> Lamina:
    """`growth` widens every pore by that factor, at the cost of the beams, and moves none."""
    rng = draw.rng
    levels, size = int(thickness_um / LEVEL_UM) + 2, 2 * int(radius_um / GRID_UM) + 1
    if style.mesh and style.present:
        beam_share = style.mesh.beam_share - (growth - 1) * (1 - style.mesh.beam_share)
        mesh = replace(style.mesh, cap=style.mesh.cap * growth, beam_share=beam_share)
        pathway, darkness = _mesh_pores(rng, style, mesh, levels, size)
        warp = np.zeros((2, 1, 1))
    else:
        pathway, darkness, warp = _scattered_pores(rng, style, radius_um, levels, size, growth)
    if style.defect_um:
        axis = (np.arange(size) - size // 2) * GRID_UM
        x_um, y_um = rng.uniform(-0.55, 0.55, 2) * radius_um
        defect = np.hypot(axis[None] - x_um + 4 * warp[0], axis[:, None] - y_um + 4 * warp[1]) < style.defect_um
        pathway[:, defect], darkness[:, defect] = 0, 1
    return Lamina(pathway, ndimage.gaussian_filter(darkness, (0, blur_um / GRID_UM, blur_um / GRID_UM), truncate=2.5))


def _mesh_pores(
    rng: np.random.Generator, style: PoreStyle, mesh: Mesh, levels: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    drift_um = np.full(levels, 0.6 * style.wander * LEVEL_UM)
    cells, inside_um, darkness = build_mesh(rng, mesh, size, GRID_UM, style.raggedness_um, drift_um)
    return ((cells + 1) * (inside_um > 0)).astype(np.int16), darkness


def _scattered_pores(
    rng: np.random.Generator, style: PoreStyle, radius_um: float, levels: int, size: int, growth: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The grids of `Lamina`, and the (2, y, x) displacement in micrometres that makes outlines ragged."""
    starts = _scatter_centres(rng, radius_um, style.crowding * (0.85 * style.diameter_um + style.beam_um))
    starts = starts[rng.random(len(starts)) < style.present]
    count = len(starts)

    def along_depth(length_um: float, *shape: int) -> np.ndarray:
        """Smooth unit noise for each pathway and level."""
        sigma = length_um / LEVEL_UM
        white = rng.normal(size=(count, levels + 24, *shape))
        return ndimage.gaussian_filter1d(white, sigma, axis=1)[:, 12:-12] * np.sqrt(2 * np.sqrt(np.pi) * sigma)

    slope = style.wander * along_depth(28, 2) + style.splay * starts[:, None] / radius_um + rng.normal(0, 0.07, 2)
    centres = starts[:, None] + LEVEL_UM * np.cumsum(slope, axis=1)
    diameters = np.clip(style.diameter_um * np.exp(rng.normal(0, style.diameter_spread, count)), 15, 80)
    radii = growth * diameters[:, None] / 2 * np.exp(0.11 * along_depth(30))
    _branch_and_fade(rng, centres, radii)
    stretch = np.sqrt(1 + (style.elongation - 1) * rng.uniform(0.4, 1.4, count))[:, None]
    turn = np.arctan2(starts[:, 1], starts[:, 0]) + style.fan_turn + rng.normal(0, style.fan_scatter, count)
    shapes = np.stack([radii * stretch, radii / stretch, turn[:, None] + 0.15 * along_depth(50)], axis=-1)
    strength = np.clip(rng.uniform(0.8, 1.05, (count, 1)) + 0.08 * along_depth(30), 0.6, 1)

    warp = ndimage.gaussian_filter(rng.normal(size=(2, size, size)), (0, 4, 4))
    warp *= style.raggedness_um / warp.std()
    return *_rasterise(centres, shapes, strength, warp, style.beam_um - (growth - 1) * style.diameter_um), warp


def _scatter_centres(rng: np.random.Generator, radius_um: float, apart_um: float) -> np.ndarray:
    """Random points in a disc, no two closer than `apart_um`."""
    points = rng.uniform(-radius_um, radius_um, (int(16 * (radius_um / apart_um) ** 2), 2))
    points = points[np.hypot(*points.T) < radius_um]
    free = np.ones(len(points), bool)
    for index, neighbours in enumerate(spatial.KDTree(points).query_ball_point(points, apart_um)):
        if free[index]:
            free[neighbours] = False
            free[index] = True
    return points[free]


def _branch_and_fade(rng: np.random.Generator, centres: np.ndarray, radii: np.ndarray) -> None:
    """In place: some pathways end or begin part-way, either on their own or inside their nearest neighbour."""
    count, levels = radii.shape
    if count < 2:
        return
    nearest = spatial.KDTree(centres[:, 0]).query(centres[:, 0], k=2)[1][:, 1]
    for index in np.flatnonzero(rng.random(count) < 0.14):
        past_end = rng.choice([-1, 1]) * (np.arange(levels) - rng.uniform(0.2, 0.8) * levels)
        if rng.random() < 0.5:
            pull = 0.7 * np.clip(1 + past_end / 7, 0, 1)[:, None]
            centres[index] += pull * (centres[nearest[index]] - centres[index])
        radii[index] *= np.clip(-past_end / 2, 0, 1) ** 0.5


@compile_kernel()
def _rasterise(
    centres: np.ndarray, shapes: np.ndarray, strength: np.ndarray, warp: np.ndarray, beam_um: float
) -> tuple[np.ndarray, np.ndarray]:
    """Ellipses, each cut back where it would come within a beam's width of another."""
    levels, size = centres.shape[1], warp.shape[1]
    pathway = np.zeros((levels, size, size), np.int16)
    darkness = np.zeros((levels, size, size), np.float32)
    for level in range(levels):
        nearest, second = np.full((size, size), 1e3), np.full((size, size), 1e3)
        for index in range(len(centres)):
            long_um, short_um, turn = shapes[index, level]
            if short_um < 3:
                continue
            cx, cy = centres[index, level]
            cos, sin = np.cos(turn), np.sin(turn)
            reach = int((long_um + beam_um + 8) / GRID_UM)
            row, column = int(cy / GRID_UM) + size // 2, int(cx / GRID_UM) + size // 2
            for y in range(max(row - reach, 0), min(row + reach + 1, size)):
                for x in range(max(column - reach, 0), min(column + reach + 1, size)):
                    dx = (x - size // 2) * GRID_UM + warp[0, y, x] - cx
                    dy = (y - size // 2) * GRID_UM + warp[1, y, x] - cy
                    u, v = (dx * cos + dy * sin) / long_um, (dy * cos - dx * sin) / short_um
                    past_edge_um = (np.sqrt(u * u + v * v) - 1) * short_um
                    if past_edge_um < nearest[y, x]:
                        second[y, x], nearest[y, x] = nearest[y, x], past_edge_um
                        pathway[level, y, x] = index + 1
                    elif past_edge_um < second[y, x]:
                        second[y, x] = past_edge_um
        for y in range(size):
            for x in range(size):
                if nearest[y, x] < 0 and second[y, x] - nearest[y, x] > beam_um:
                    darkness[level, y, x] = strength[pathway[level, y, x] - 1, level]
                else:
                    pathway[level, y, x] = 0
    return pathway, darkness
