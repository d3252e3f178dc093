"""The disc measures of a simulated eye, by brute force from its anatomy. It shares no code with `onh.measures.disc`."""

import numpy as np

from onh_core.simulator import SimulatedEye
from onh_core.simulator.anatomy import Anatomy

_GRID_UM = 5.0
# Each sector's first angle and width in degrees, from temporal through superior.
_SECTORS = {
    "temporal": (-45, 90),
    "temporal_superior": (45, 40),
    "nasal_superior": (85, 40),
    "nasal": (125, 110),
    "nasal_inferior": (235, 40),
    "temporal_inferior": (275, 40),
}


def true_disc_measures(eye: SimulatedEye, cup_offset_um: float = 200) -> dict[str, float]:
    """Every disc measure, with sectors that follow the image. They are the same for the mirrored eye."""
    anatomy = eye.anatomy
    degrees = np.arange(0.5, 360)
    ring = _ring_um(anatomy, degrees)
    slope_x, slope_y, height = np.linalg.lstsq(np.c_[ring[:, :2], np.ones(len(ring))], ring[:, 2], rcond=None)[0]
    normal = np.array([-slope_x, -slope_y, 1]) / np.sqrt(1 + slope_x**2 + slope_y**2)

    reach = np.abs(ring[:, :2]).max() + 300
    x, y = np.meshgrid(*[np.arange(-reach, reach, _GRID_UM)] * 2)
    ilm = np.stack([x, y, anatomy.columns(x, y).ilm], axis=-1)
    widths = np.array([_distance_um(point, ilm) for point in ring])

    depth = (ilm - (0, 0, height)) @ normal
    foot_x, foot_y = x + cup_offset_um * normal[0], y + cup_offset_um * normal[1]
    disc = np.hypot(foot_x, foot_y) <= anatomy.opening_radius_um(np.arctan2(foot_y, foot_x))
    cup = disc & (depth > -cup_offset_um)
    cell_mm2 = _GRID_UM**2 / normal[2] / 1e6
    measures = {
        "bmo_area_mm2": disc.sum() * cell_mm2,
        "bmo_mrw_um": widths.mean(),
        **{f"bmo_mrw_{name}_um": widths[(degrees - a) % 360 < span].mean() for name, (a, span) in _SECTORS.items()},
        "rim_area_mm2": (disc & ~cup).sum() * cell_mm2,
        "cup_area_mm2": cup.sum() * cell_mm2,
        "cup_depth_um": depth[disc].max(),
        "cup_volume_mm3": (depth[cup] + cup_offset_um).sum() * cell_mm2 / 1000,
        "cup_disc_area_ratio": cup.sum() / disc.sum(),
        "cup_disc_vertical_ratio": cup.sum(axis=0).max() / disc.sum(axis=0).max(),
    }
    return {key: float(value) for key, value in measures.items()}


def true_rnfl_measures(eye: SimulatedEye) -> dict[str, float]:
    """On a circle scan's own circle, or else on that of 3.5 mm about the opening's centroid."""
    degrees = np.arange(0.25, 360, 0.5)
    centre = 0 if eye.scan.pattern == "circle" else _outline_um(eye.anatomy)[1]
    points = centre - 1750 * np.exp(1j * np.radians(degrees))
    tissue = eye.anatomy.columns(points.real, points.imag)
    thickness = tissue.bm - tissue.rpe_um - tissue.outer_um - tissue.inner_um - tissue.ilm
    means = {f"rnfl_{name}_um": thickness[(degrees - a) % 360 < span].mean() for name, (a, span) in _SECTORS.items()}
    return {"rnfl_um": thickness.mean(), **means}


def _outline_um(anatomy: Anatomy) -> tuple[np.ndarray, complex]:
    """The opening's edge and its centroid, as x + iy."""
    angle = np.linspace(0, 2 * np.pi, 3600, endpoint=False)
    edge = anatomy.opening_radius_um(angle) * np.exp(1j * angle)
    return edge, np.average(2 / 3 * edge, weights=np.abs(edge) ** 2)


def _ring_um(anatomy: Anatomy, degrees: np.ndarray) -> np.ndarray:
    """(n, 3) points of the opening, at angles about its centroid from temporal (-x) through superior (-y)."""
    edge, centroid = _outline_um(anatomy)
    points = np.interp(degrees, np.angle(centroid - edge, deg=True), edge, period=360)
    return np.c_[points.real, points.imag, anatomy.columns(points.real, points.imag).bm]


def _distance_um(point: np.ndarray, ilm: np.ndarray) -> float:
    """No part of the (y, x, 3) surface can be nearer than the part straight above, which bounds the search."""
    column, row = np.round((point[:2] - ilm[0, 0, :2]) / _GRID_UM).astype(int)
    cells = int(np.linalg.norm(ilm[row, column] - point) / _GRID_UM) + 1
    offsets = ilm[max(row - cells, 0) : row + cells + 1, max(column - cells, 0) : column + cells + 1] - point
    return float(np.sqrt(np.einsum("yxk,yxk->yx", offsets, offsets).min()))
