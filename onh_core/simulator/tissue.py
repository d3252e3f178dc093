"""Light's way down each A-scan: what every tissue sends back, and what it lets through."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from onh_core.kernels import compile_kernel
from onh_core.simulator.anatomy import Columns
from onh_core.simulator.draw import Draw
from onh_core.simulator.lamina import GRID_UM, LEVEL_UM

_TEXTURE_SIZE = 64


class Tissue(NamedTuple):
    """Reflectivities, with the RPE's at about 1, and round-trip attenuations per micrometre."""

    vitreous: float
    rnfl: float
    plexiform: float
    nuclear: float
    ellipsoid: float
    rpe: float
    bare_bm: float
    choroid: float
    lumen: float
    sclera: float
    border: float
    prelaminar: float
    beam: float
    pore_ratio: float
    blood: float
    wall_dimming: float
    mottling: float
    streaking: float
    lumen_um: float
    lumen_level: float
    lamina_onset_um: float
    lamina_end_um: float
    retina_loss: float
    rpe_loss: float
    choroid_loss: float
    neural_loss: float
    lamina_loss: float
    blood_loss: float
    trunk_radius_um: float = 0.0  # of the central artery and of the vein, which rise through the lamina
    trunk_lean: float = 0.0  # how far they move toward the nose per micrometre that they rise
    sheath: float = 0.0  # the connective tissue around them, and the walls of the vessels in the disc
    glia: float = 0.0  # bright patches in front of the lamina
    clefts: float = 0.0  # how dark, in 0..1, the clefts between those are


def draw_tissue(draw: Draw) -> Tissue:
    plexiform, beam = draw.log(0.07, 0.25), draw.log(0.7, 2.4)
    return Tissue(
        vitreous=draw.log(1e-5, 1.5e-3),
        rnfl=draw.log(0.3, 1.1),
        plexiform=plexiform,
        nuclear=plexiform * draw.uniform(0.18, 0.5),
        ellipsoid=draw.log(0.35, 1.4),
        rpe=draw.log(0.8, 1.7),
        bare_bm=draw.log(0.45, 1.3),
        choroid=draw.log(0.25, 0.8),
        lumen=draw.uniform(0.08, 0.5),
        sclera=draw.log(0.25, 1.1),
        border=draw.log(0.2, 1.1),
        prelaminar=min(draw.log(0.12, 0.7), 0.55 * beam),
        beam=beam,
        pore_ratio=draw.reserved(0.14, 0.5),
        blood=draw.log(0.15, 0.7),
        wall_dimming=draw.uniform(0, 0.85),
        mottling=draw.uniform(0.08, 0.4),
        streaking=draw.uniform(0.03, 0.4),
        lumen_um=draw.uniform(11, 30),
        lumen_level=draw.uniform(-0.2, 0.8),
        lamina_onset_um=draw.log(6, 40),
        lamina_end_um=draw.log(25, 400),
        retina_loss=draw.uniform(0.0005, 0.002),
        rpe_loss=draw.uniform(0.01, 0.045),
        choroid_loss=draw.uniform(0.004, 0.011),
        neural_loss=draw.uniform(0.0025, 0.0075),
        lamina_loss=draw.reserved(0.005, 0.02),
        blood_loss=draw.log(0.012, 0.04),
    )


def draw_texture(draw: Draw) -> np.ndarray:
    """A periodic cube of smooth unit noise, which every tissue samples at its own scale."""
    noise = ndimage.gaussian_filter(draw.rng.normal(size=(_TEXTURE_SIZE,) * 3), 1.2, mode="wrap")
    return (noise / noise.std()).astype(np.float32)


@compile_kernel(fastmath=True, inline="always")
def _texture_line(texture: np.ndarray, u: float, v: float) -> np.ndarray:
    # The cube is turned against the scan's axes so that its period does not show.
    u, v = 0.8 * u + 0.6 * v + 6400, 0.8 * v - 0.6 * u + 6400
    i, j, p, q = int(u), int(v), np.float32(u % 1), np.float32(v % 1)
    i0, i1, j0, j1 = i % _TEXTURE_SIZE, (i + 1) % _TEXTURE_SIZE, j % _TEXTURE_SIZE, (j + 1) % _TEXTURE_SIZE
    near = texture[i0, j0] + q * (texture[i0, j1] - texture[i0, j0])
    return near + p * (texture[i1, j0] + q * (texture[i1, j1] - texture[i1, j0]) - near)


@compile_kernel(fastmath=True, inline="always")
def _along(line: np.ndarray, position: float) -> float:
    position += 6400
    index = int(position)
    here = line[index % _TEXTURE_SIZE]
    return here + (position - index) * (line[(index + 1) % _TEXTURE_SIZE] - here)


@compile_kernel(fastmath=True, inline="always")
def _texture_at(texture: np.ndarray, u: float, v: float, w: float) -> float:
    """One sample of a `_texture_line`, for an oblique beam, which stays on no line."""
    u, v, w = 0.8 * u + 0.6 * v + 6400, 0.8 * v - 0.6 * u + 6400, w + 6400
    i, j, k, last, total = int(u), int(v), int(w), _TEXTURE_SIZE - 1, 0.0
    for di in range(2):
        for dj in range(2):
            here = texture[(i + di) & last, (j + dj) & last, k & last]
            value = here + (w - k) * (texture[(i + di) & last, (j + dj) & last, (k + 1) & last] - here)
            total += value * abs(1 - di - u + i) * abs(1 - dj - v + j)
    return total


@compile_kernel(fastmath=True, inline="always")
def _retinal_layer(height: float, rpe: float, outer: float, inner: float, tissue: Tissue) -> float:
    """Reflectivity at a height above Bruch's membrane, below the nerve fibre layer."""
    if height < rpe:
        return tissue.rpe
    if height < rpe + outer:
        share = (height - rpe) / outer
        if 0.2 < share < 0.34:
            return tissue.ellipsoid
        if share < 0.2:
            return 0.45 * tissue.rpe if share < 0.09 else 0.8 * tissue.plexiform
        return 0.8 * tissue.plexiform if 0.46 < share < 0.52 else 0.7 * tissue.nuclear
    share = (height - rpe - outer) / inner
    if share < 0.2 or 0.46 < share < 0.78:
        return tissue.plexiform
    return tissue.nuclear if share < 0.5 else 1.6 * tissue.nuclear


@compile_kernel(fastmath=True, inline="always")
def _outside_trunk_um(x_um: float, y_um: float, height_um: float, tissue: Tissue) -> float:
    """The distance from the lumen of the nearer central vessel, at a height above the lamina."""
    x_um -= tissue.trunk_lean * height_um * (1 if height_um > 0 else 0.4)
    apart_um = tissue.trunk_radius_um + 12 + 0.25 * max(height_um, 0)
    return min(np.hypot(x_um + 25, y_um - apart_um), np.hypot(x_um - 25, y_um + apart_um)) - tissue.trunk_radius_um


@compile_kernel(fastmath=True)
def trace_light(
    columns: Columns,
    xy_um: np.ndarray,
    top_um: float,
    depth_um: float,
    rows: int,
    tissue: Tissue,
    texture: np.ndarray,
    blur_um: tuple[float, float],
    lamina_um: float,
    pathway: np.ndarray,
    darkness: np.ndarray,
    lean: tuple[float, float],
    rise_um: np.ndarray,
    stretch: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One noise-free B-scan as (ascan, depth): its signal, its pathway ids, and what a lamina beam would return.

    The A-scans cross Bruch's membrane at `xy_um`, and move by `lean` per micrometre below it. `rise_um` is the eye's z
    there less the distance along the beam. The pores' grids are spread by the factor `stretch`.
    """
    ascans, size, oblique = len(xy_um), pathway.shape[1], lean[0] != 0 or lean[1] != 0
    signal = np.full((ascans, rows), tissue.vitreous, np.float32)
    beam_signal = np.zeros((ascans, rows), np.float32)
    ids = np.zeros((ascans, rows), np.int16)
    for a in range(ascans):
        x, y = xy_um[a]
        ilm, bm, outside = columns.ilm[a], columns.bm[a], columns.outside_um[a]
        rpe, outer, inner = columns.rpe_um[a], columns.outer_um[a], columns.inner_um[a]
        fine = _texture_line(texture, x / 11, y / 11)
        coarse = _texture_line(texture, x / tissue.lumen_um + 20, y / tissue.lumen_um)
        broad = _texture_line(texture, x / 70, y / 70 + 30)
        before, after = max(a - 1, 0), min(a + 1, ascans - 1)
        run = np.hypot(xy_um[after, 0] - xy_um[before, 0], xy_um[after, 1] - xy_um[before, 1]) + 1e-6
        slope = (columns.ilm[after] - columns.ilm[before]) / run
        # Nerve fibres reflect like mirrors: dimly where they run steeply.
        fibres = tissue.rnfl * (1 - tissue.wall_dimming * slope**2 / (1 + slope**2))
        # Blur and a compressive display move an edge toward the dark, yet graders and devices mark the edge that they
        # see. Tissue is drawn from this much deeper, so that the truth lies where they would put it.
        onset = ilm + min(1.3 * np.hypot(blur_um[0], slope * blur_um[1]), 30)
        light, on_trunk = np.exp(0.08 * broad[7]), False
        for row in range(max(int((ilm - top_um) / depth_um), 0), rows):
            z = top_um + row * depth_um
            below = z - bm
            u, v, w = x + lean[0] * below, y + lean[1] * below, z + rise_um[a]
            grain = 1 + tissue.mottling * (
                _texture_at(texture, u / 11, v / 11, w / 8) if oblique else _along(fine, z / 8)
            )
            past_wall = outside - columns.wall_slope[a] * min(below, 380.0)
            if below < 0 and outside > 0 and -below < rpe + outer + inner:
                reflectivity = _retinal_layer(-below, rpe, outer, inner, tissue)
                loss = tissue.rpe_loss if -below < rpe else tissue.retina_loss
                grain = 0.5 + 0.5 * grain
            elif below >= 0 and past_wall > 0:
                reflectivity, loss = tissue.sclera, 1.1 * tissue.choroid_loss
                if past_wall < 45 * max(1, -columns.wall_slope[a]) and below > 12:
                    reflectivity = tissue.border
                elif below < columns.choroid_um[a]:
                    lumen_um = tissue.lumen_um
                    if oblique:
                        hollow = _texture_at(texture, u / lumen_um + 20, v / lumen_um, w * 1.7 / lumen_um)
                    else:
                        hollow = _along(coarse, z * 1.7 / lumen_um)
                    hollow = min(max(2.5 * (hollow - tissue.lumen_level), 0), 1)
                    hollow *= min(max(below / 20 - 0.5, 0), 1)
                    reflectivity, loss = tissue.choroid * (1 - hollow * (1 - tissue.lumen)), tissue.choroid_loss
                elif _along(coarse, z / 45) > 2:
                    reflectivity *= 0.4
            else:
                superficial = np.exp(-(z - ilm) / (90 if outside < 0 else 90 + outside))
                reflectivity = tissue.prelaminar + (fibres - tissue.prelaminar) * superficial
                inward = min(max(1 - outside / 300, 0), 1)
                loss = tissue.retina_loss + inward * (tissue.neural_loss - tissue.retina_loss)
                grain *= max(1 + inward * tissue.streaking * _along(coarse, z / 90 + 9), 0.2)
                into = z - columns.lamina[a]
                if tissue.glia:
                    patch = min(max(_along(broad, z / 110 + 17), 0), 1) * np.exp(-(z - ilm) / 130)
                    reflectivity += inward * patch * max(tissue.glia - reflectivity, 0)
                    cleft = min(max(2 * _along(coarse, z / 22 + 31) - 1.2, 0), 1) * np.exp(-(z - ilm) / 70)
                    grain *= 1 - tissue.clefts * cleft * (outside < -100 and z - onset > 8 and into < 0)
                if into > -tissue.lamina_onset_um and below > 0:
                    level = min(max(into, 0) / LEVEL_UM, len(pathway) - 1.001)
                    dark = 0.0
                    gx, gy = u / (stretch * GRID_UM) + size // 2, v / (stretch * GRID_UM) + size // 2
                    if 0 <= gx < size - 1 and 0 <= gy < size - 1:
                        k, j, i = int(level), int(gy + 0.5), int(gx + 0.5)
                        dark = darkness[k, j, i] + (level - k) * (darkness[k + 1, j, i] - darkness[k, j, i])
                        if into < lamina_um + tissue.lamina_end_um:
                            ids[a, row] = pathway[int(level + 0.5), j, i]
                    share = min(0.5 + 0.5 * into / tissue.lamina_onset_um, 1) * min(
                        max(1 + (lamina_um - into) / tissue.lamina_end_um, 0), 1
                    )
                    beam = tissue.beam * max(1 + 0.7 * tissue.mottling * _along(broad, z / 70), 0.3)
                    reflectivity += share * (beam * (1 - dark * (1 - tissue.pore_ratio)) - reflectivity)
                    loss += share * (tissue.lamina_loss * (1 - 0.1 * dark) - loss)
                    grain = 1 + (1 - 0.7 * share * (1 - tissue.mottling)) * (grain - 1)
                    if 0 <= into < lamina_um:
                        beam_signal[a, row] = light * tissue.beam
                if tissue.trunk_radius_um:
                    away = _outside_trunk_um(columns.trunk_x_um[a], columns.trunk_y_um[a], -into, tissue)
                    if away < 0.8 * tissue.trunk_radius_um:
                        ids[a, row], on_trunk = 0, on_trunk or -30 < into < 60
                        reflectivity = tissue.sheath * (0.35 if 16 < away < 28 else 1)
                        loss = 0.7 * tissue.lamina_loss
                        if away < 0:
                            reflectivity, loss = 0.6 * tissue.blood, 0.6 * tissue.blood_loss
            if outside > 0 and rpe < 10:
                reflectivity += tissue.bare_bm * max(1 - abs(below + 4) / max(7, depth_um), 0)
            from_axis = abs(z - columns.vessel_depth[a])
            if from_axis < columns.vessel_half_um[a]:
                reflectivity = tissue.blood * (0.5 + (from_axis / columns.vessel_half_um[a]) ** 2)
                loss, ids[a, row] = tissue.blood_loss, 0
            elif tissue.sheath and outside < 0 and columns.vessel_half_um[a] > max(from_axis - 14, 0):
                reflectivity = tissue.sheath
            filled = min(max((z - onset) / depth_um + 0.5, 0), 1)
            signal[a, row] += filled * reflectivity * max(grain, 0.15) * light
            light /= 1 + filled * loss * depth_um
            if light < 1e-4:
                break
        if on_trunk:
            beam_signal[a] = 0
    return signal, ids, beam_signal
