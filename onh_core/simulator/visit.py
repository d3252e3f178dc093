"""Another visit of an eye: how it lies under the beam, how well it is lit, and how it has changed."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from scipy.special import expit

from onh_core.simulator.anatomy import Anatomy, Columns, smoothstep
from onh_core.simulator.draw import Draw, sum_waves

# Surfaces are tabulated this finely to find where an oblique beam meets them.
_TABLE_UM = 20.0
# The rim thins up to the first distance outside the opening, and the nerve fibre layer from the second on.
_RIM_UM, _RNFL_UM = 300.0, 650.0


@dataclass(frozen=True)
class Deformation:
    """A change in the eye since its first visit. Bruch's membrane and its opening stay as they were.

    Attributes:
        pore_area_percent: about how much each pore has grown, in its place. Crowded pores grow unevenly.
        rim_thinner_um: the ILM over the disc has receded by this much along its own normal.
        stretch_percent: the lamina's pores and beams have spread evenly from the opening's centre.
    """

    pore_area_percent: float = 0.0
    lamina_deeper_um: float = 0.0
    rim_thinner_um: float = 0.0
    rnfl_thinner_um: float = 0.0
    stretch_percent: float = 0.0


@dataclass(frozen=True)
class Visit:
    """The defaults are an eye's first visit. Directions are those of a right eye: x nasal, y inferior, z inward.

    Attributes:
        number: each has its own speckle, jitter and place in the frame.
        turn_deg: of the scanner about x, y and z. The first two tilt the beam against the tissue.
        scale: the true lateral spacing over the stated one.
        signal: the light that returns, against the first visit's. The noise stays as it was.
        averaging: the frames that are averaged, against the first visit's. Fewer leave more speckle.
        shade: the strength, from 0 to 1, of uneven light and of a floater's shadow near the disc.
    """

    number: int = 1
    shift_um: tuple[float, float] = (0.0, 0.0)
    turn_deg: tuple[float, float, float] = (0.0, 0.0, 0.0)
    scale: float = 1.0
    signal: float = 1.0
    averaging: float = 1.0
    shade: float = 0.0
    deformation: Deformation = Deformation()

    @property
    def axes(self) -> np.ndarray:
        """Columns: the scanner's x, y and beam, in the eye's coordinates."""
        return Rotation.from_euler("xyz", self.turn_deg, degrees=True).as_matrix()

    @property
    def lean(self) -> np.ndarray:
        """How far the beam moves in x and y per micrometre of the eye's z."""
        return self.axes[:2, 2] / self.axes[2, 2]

    def in_eye_um(self, xy_um: np.ndarray, depth_um: np.ndarray | float = 0.0) -> np.ndarray:
        """(..., 3): the points of the eye at the scanner's (..., 2) stated positions, and so far along its beam."""
        axes = self.axes
        return self.scale * xy_um @ axes[:, :2].T + np.multiply.outer(depth_um, axes[:, 2]) + (*self.shift_um, 0)

    def lighting(self, xy_um: np.ndarray, draw: Draw) -> np.ndarray:
        """The share of the usual signal at each A-scan."""
        if not self.shade:
            return np.full(xy_um.shape[:-1], self.signal, np.float32)
        uneven = sum_waves(draw.waves(3000, 0.5), xy_um[..., 0], xy_um[..., 1])
        from_floater_um = np.linalg.norm(xy_um - draw.rng.uniform(-700, 700, 2), axis=-1)
        floater = expit((draw.uniform(120, 260) - from_floater_um) / 40)
        return (self.signal * np.exp(self.shade * (uneven - 2 * floater))).astype(np.float32)


def draw_visit(seed: int, number: int = 2, shift_um: float = 150.0, turn_deg: float = 3.0) -> Visit:
    """A later visit of an unchanged eye, shifted and turned about each axis by at most these amounts."""
    draw = Draw(seed, 100 + number, "train")
    shift = shift_um * np.sqrt(draw.uniform(0, 1)) * np.exp(1j * draw.uniform(0, 2 * np.pi))
    x, y, z = draw.rng.uniform(-turn_deg, turn_deg, 3).tolist()
    return Visit(
        number, (float(shift.real), float(shift.imag)), (x, y, z), draw.uniform(0.99, 1.01), draw.log(0.8, 1.25)
    )


def columns_met(anatomy: Anatomy, visit: Visit, xy_um: np.ndarray) -> tuple[Columns, np.ndarray]:
    """The tissue along the beam at the scanner's (..., 2) positions, and where on the fundus it meets the membrane.

    The surfaces are distances along the beam.
    """
    starts_um, lean, change = visit.in_eye_um(xy_um), visit.lean, visit.deformation
    if not lean.any() and change == Deformation():
        return anatomy.columns(starts_um[..., 0], starts_um[..., 1]), starts_um[..., :2].copy()
    table, along = _Table(anatomy, starts_um[..., :2]), 1 / visit.axes[2, 2]
    rim_loss = change.rim_thinner_um * np.sqrt(1 + np.square(np.gradient(table.columns.ilm, _TABLE_UM)).sum(axis=0))
    outward = smoothstep((table.columns.outside_um - _RIM_UM) / (_RNFL_UM - _RIM_UM))
    loss_um = rim_loss + outward * (change.rnfl_thinner_um - rim_loss)

    def met(z_um: np.ndarray) -> np.ndarray:
        xy_um = starts_um[..., :2]
        for _ in range(5):
            xy_um = starts_um[..., :2] + (table.at(z_um, xy_um) - starts_um[..., 2])[..., None] * lean
        return xy_um

    def along_beam(z_um: np.ndarray) -> np.ndarray:
        return (z_um - starts_um[..., 2]) * along

    lamina_um = table.columns.lamina + change.lamina_deeper_um
    at_bm, at_ilm, at_lamina = met(table.columns.bm), met(table.columns.ilm + loss_um), met(lamina_um)
    at_vessels = at_ilm + 50 * lean
    base, top, vessels = (anatomy.columns(xy[..., 0], xy[..., 1]) for xy in (at_bm, at_ilm, at_vessels))
    slope = np.stack([table.at(one, at_bm) for one in np.gradient(table.columns.bm, _TABLE_UM)[::-1]], axis=-1)
    longer = along / (1 - slope @ lean)
    lamina = along_beam(table.at(lamina_um, at_lamina))
    columns = base._replace(
        ilm=np.minimum(along_beam(top.ilm + table.at(loss_um, at_ilm)), lamina - 4),
        bm=along_beam(base.bm),
        lamina=lamina,
        rpe_um=base.rpe_um * longer,
        outer_um=base.outer_um * longer,
        inner_um=base.inner_um * longer,
        wall_slope=base.wall_slope - at_bm @ lean / (np.linalg.norm(at_bm, axis=-1) + 1),
        vessel_depth=along_beam(vessels.vessel_depth + table.at(loss_um, at_vessels)),
        vessel_half_um=vessels.vessel_half_um,
        trunk_x_um=at_lamina[..., 0] - anatomy.trunk_um[0],
        trunk_y_um=at_lamina[..., 1] - anatomy.trunk_um[1],
    )
    return columns, at_bm


class _Table:
    """An eye's columns on a grid that covers some fundus points, with a margin."""

    def __init__(self, anatomy: Anatomy, xy_um: np.ndarray) -> None:
        self._corner_um = xy_um.min(axis=(0, 1)) - 6 * _TABLE_UM
        x, y = map(np.arange, self._corner_um, xy_um.max(axis=(0, 1)) + 6 * _TABLE_UM, (_TABLE_UM, _TABLE_UM))
        self.columns = anatomy.columns(*np.meshgrid(x, y))

    def at(self, values: np.ndarray, xy_um: np.ndarray) -> np.ndarray:
        places = np.moveaxis((xy_um - self._corner_um) / _TABLE_UM, -1, 0)[::-1]
        return ndimage.map_coordinates(values, places, order=1, mode="nearest")
