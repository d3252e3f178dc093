"""Pores as the cells of a mesh: slits and ragged polygons behind thin beams, as most real laminae have."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from onh_core.kernels import compile_kernel
from onh_core.simulator.draw import Draw


@dataclass(frozen=True)
class Mesh:
    """Cells lie in rows, which run straight, fan out from a pole, or circle it."""

    width_um: float  # from one row to the next
    stretch: float  # a cell's length over its width
    beam_share: float  # a beam's width over `width_um`
    disorder: float  # 0 keeps the cells in their rows, with long beams between; 1 scatters them
    cap: float  # pores end this far from their centres, in cells; under 0.5 they are separate ellipses
    faint_cross_beams: float  # how far, in 0..1, the beams across a row fade into the pores
    pole_um: tuple[float, float]
    circling: bool
    unevenness: float  # how much the cells' size and direction change from place to place
    closed: float  # share of the cells that hold no pore


def draw_mesh(draw: Draw, narrowest_um: float = 45.0) -> Mesh:
    pole_um, heading = draw.log(500, 4000), draw.uniform(0, 2 * np.pi)
    return Mesh(
        width_um=draw.log(narrowest_um, 2 * narrowest_um),
        stretch=draw.log(1.0, 2.8),
        beam_share=draw.uniform(0.24, 0.58),
        disorder=draw.uniform(0.15, 1),
        cap=draw.uniform(0.3, 0.75),
        faint_cross_beams=draw.uniform(0, 0.7),
        pole_um=(pole_um * np.cos(heading), pole_um * np.sin(heading)),
        circling=draw.chance(0.2),
        unevenness=draw.uniform(0.1, 0.3),
        closed=draw.uniform(0, 0.2),
    )


def build_mesh(
    rng: np.random.Generator, mesh: Mesh, size: int, pixel_um: float, raggedness_um: float, drift_um: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Squares of `size` pixels at successive depths, as (levels, y, x): cell ids, depth inside the pore, and darkness.

    The depth inside the pore is the distance to its edge in micrometres, negative in a beam. Each cell's centre takes
    a smooth random walk, with a step of about `drift_um[level]`.
    """
    along, across, metric = _cell_coordinates(rng, mesh, size, pixel_um, raggedness_um)
    grid = (int(across.max()) + 3, int(along.max()) + 4)
    jitter = rng.uniform(-0.5, 0.5, (*grid, 2)) * (0.75, 0.15 + 0.65 * mesh.disorder)
    jitter[..., 0] += rng.uniform(-0.25, 0.25, (grid[0], 1)) + 0.5 * (np.arange(grid[0])[:, None] % 2 - 0.5)
    steps = ndimage.gaussian_filter1d(rng.standard_normal((len(drift_um), *grid, 2)), 2.3, axis=0) * 2.85
    walk = np.cumsum(steps * drift_um[:, None, None, None], axis=0) / (mesh.width_um * np.array([mesh.stretch, 1]))
    offsets = jitter + 0.35 * np.tanh(walk / 0.35)
    caps = mesh.cap * np.exp(rng.normal(0, 0.25, grid)) * (rng.random(grid) >= mesh.closed)
    cells = np.stack([caps, rng.normal(0, 0.09, grid), rng.random(grid), rng.uniform(0.75, 1.1, grid).clip(0, 1)], -1)
    beam_um = mesh.beam_share * mesh.width_um
    return _rasterise(along, across, metric, offsets, cells, beam_um, mesh.faint_cross_beams, pixel_um)


def _cell_coordinates(
    rng: np.random.Generator, mesh: Mesh, size: int, pixel_um: float, raggedness_um: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's place along and across the rows, in cells, and the (2, y, x) length and width of a cell there."""

    def warp(length_um: float) -> np.ndarray:
        knots = int(size * pixel_um / length_um) + 3
        weights = np.exp(-0.5 * (np.subtract.outer(np.linspace(1, knots - 2, size), np.arange(knots)) / 0.6) ** 2)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        return weights @ rng.standard_normal((2, knots, knots)) @ weights.T

    def in_cells(places_um: np.ndarray) -> np.ndarray:
        pole = complex(*mesh.pole_um)
        from_pole = (pole - places_um[1] - 1j * places_um[0]) / pole
        # Cells widen away from the pole, as the pores do toward the edge of a disc.
        polar_um = abs(pole) * np.stack([np.abs(from_pole), np.angle(from_pole) * np.abs(from_pole) ** 0.3])
        return polar_um[:: -1 if mesh.circling else 1] / (mesh.width_um * np.array([mesh.stretch, 1])[:, None, None])

    smooth_um = (np.indices((size, size)) - size // 2) * pixel_um + mesh.unevenness * (200 * warp(300) + 35 * warp(90))
    slopes = np.hypot(*np.gradient(in_cells(smooth_um), pixel_um, axis=(1, 2)))
    usual_um = mesh.width_um * np.array([mesh.stretch, 1])[:, None, None]
    places = in_cells(smooth_um + raggedness_um * warp(22))
    along, across = places - places.min(axis=(1, 2), keepdims=True) + 1
    return along, across, np.clip(1 / (slopes + 1e-9), 0.3 * usual_um, 2.5 * usual_um)


@compile_kernel(fastmath=True)
def _rasterise(
    along: np.ndarray,
    across: np.ndarray,
    metric: np.ndarray,
    offsets: np.ndarray,
    cells: np.ndarray,
    beam_um: float,
    faint_cross_beams: float,
    pixel_um: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A power diagram. `cells` holds each one's cap, weight, a random number for its beams, and its darkness."""
    shape = (len(offsets), *along.shape)
    ids, inside_um, darkness = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    du, dv, power = np.empty(9), np.empty(9), np.empty(9)
    for level in range(shape[0]):
        for y in range(shape[1]):
            for x in range(shape[2]):
                u, v, length_um, width_um = along[y, x], across[y, x], metric[0, y, x], metric[1, y, x]
                top, left, own = int(v) - 1, int(u) - 1, 0
                for k in range(9):
                    row, column = top + k // 3, left + k % 3
                    du[k] = column + 0.5 + offsets[level, row, column, 0] - u
                    dv[k] = row + 0.5 + offsets[level, row, column, 1] - v
                    power[k] = du[k] * du[k] + dv[k] * dv[k] - cells[row, column, 1]
                    own = k if power[k] < power[own] else own
                cell = cells[top + own // 3, left + own % 3]
                inside = (cell[0] - np.sqrt(du[own] ** 2 + dv[own] ** 2)) * width_um - 1e-3
                beam = min(max(0.5 - inside / pixel_um, 0), 1) if cell[0] else 1.0
                for k in range(9):
                    if k != own and power[k] - power[own] < 1.2:
                        a, b = (du[k] - du[own]) / length_um, (dv[k] - dv[own]) / width_um
                        norm = np.sqrt(a * a + b * b) + 1e-9
                        crossing = (a / norm) ** 2
                        luck = (cell[2] + cells[top + k // 3, left + k % 3, 2]) % 1
                        half_um = max(0.5 * beam_um * (0.6 + 0.8 * luck) * (1 - 0.25 * crossing), 3.5)
                        clear = (power[k] - power[own]) / (2 * norm) - half_um
                        strength = 1 - faint_cross_beams * (1 - luck) * (0.3 + 0.7 * crossing)
                        beam = max(beam, strength * min(max(0.5 - clear / pixel_um, 0), 1))
                        inside = min(inside, clear)
                ids[level, y, x] = (top + own // 3) * cells.shape[1] + left + own % 3
                inside_um[level, y, x], darkness[level, y, x] = inside, cell[3] * (1 - beam)
    return ids, inside_um, darkness
