"""The shape of one optic nerve head, as surfaces over the fundus.

Coordinates are micrometres from the centre of Bruch's membrane opening (BMO) of a right eye:
x nasal, y inferior, z away from the vitreous. Angle 0 is nasal.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from onh_core.simulator.draw import Draw, sum_harmonics, sum_waves

FOVEA_UM = (-4500.0, 500.0)


class Columns(NamedTuple):
    """The tissue under each of a set of fundus points. Surfaces are z in micrometres."""

    ilm: np.ndarray
    bm: np.ndarray  # carried on across the opening
    lamina: np.ndarray
    outside_um: np.ndarray  # distance outward from the BMO, negative inside
    rpe_um: np.ndarray  # thicknesses, from here to choroid_um
    outer_um: np.ndarray
    inner_um: np.ndarray
    choroid_um: np.ndarray
    wall_slope: np.ndarray  # how far the canal's wall moves outward per micrometre of depth
    vessel_depth: np.ndarray
    vessel_half_um: np.ndarray  # half the height of the vessel that this column crosses, or 0
    trunk_x_um: np.ndarray  # where this column lies from the central vessels' trunk
    trunk_y_um: np.ndarray


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The parameters of one eye. Arrays are random fields from `Draw.waves` and `Draw.harmonics`."""

    bmo_radius_um: float
    bmo_ovality: float
    bmo_turn: float
    bmo_outline: np.ndarray
    tilt: tuple[float, float]
    curvature_per_um: float
    bowing_um: float
    undulation: np.ndarray
    retina_um: float
    rnfl_um: float
    rnfl_outline: np.ndarray
    taper_um: float
    roughness: np.ndarray
    cup_ratio: float
    cup_centre: tuple[float, float]
    cup_wall_um: float
    cup_outline: np.ndarray
    cup_wall_outline: np.ndarray
    cup_lumps: np.ndarray
    prelaminar_um: float
    atrophy_um: float
    atrophy_angle: float
    choroid_um: float
    wall_slope: float
    wall_obliquity: float
    lamina_depth_um: float
    lamina_bowl: float
    lamina_thickness_um: float
    lamina_relief: np.ndarray
    vessels: np.ndarray  # rows of (angle, radius_um, bend, wiggle, phase, depth_um, start_um)
    trunk_um: tuple[float, float]
    trunk_mound_um: float = 0.0  # how far the trunk stands out of the cup

    def opening_radius_um(self, angle: np.ndarray) -> np.ndarray:
        """The BMO's distance from the origin."""
        oval = 1 + self.bmo_ovality * np.cos(2 * (angle - self.bmo_turn))
        return self.bmo_radius_um * (oval + sum_harmonics(self.bmo_outline, angle))

    def columns(self, x_um: np.ndarray, y_um: np.ndarray) -> Columns:
        radius, angle = np.hypot(x_um, y_um), np.arctan2(y_um, x_um)
        opening = self.opening_radius_um(angle)
        outside = radius - opening
        # Functions of angle fade out toward the centre, where they would be discontinuous.
        peripheral = smoothstep(radius / opening)
        bm = (
            self.tilt[0] * x_um
            + self.tilt[1] * y_um
            - self.curvature_per_um * radius**2
            + self.bowing_um * (np.exp(-((radius / (2 * self.bmo_radius_um)) ** 2)) - np.exp(-0.25))
            + sum_waves(self.undulation, x_um, y_um)
        )

        facing = np.cos(angle - self.atrophy_angle)
        past_rpe_end = outside - self.atrophy_um * (0.15 + 0.85 * (0.5 + 0.5 * facing) ** 1.5)
        from_fovea = np.hypot(x_um - FOVEA_UM[0], y_um - FOVEA_UM[1])
        macula = 1 + 0.6 * np.exp(-((from_fovea / 1700) ** 2)) - 1.55 * np.exp(-((from_fovea / 480) ** 2))
        rpe = 0.11 * self.retina_um * np.clip(past_rpe_end / 12, 0, 1)
        outer = 0.44 * self.retina_um * np.sqrt(np.clip((past_rpe_end - 10) / self.taper_um, 0, 1))
        inner = 0.45 * self.retina_um * macula * np.sqrt(np.clip((outside - 20) / (1.5 * self.taper_um), 0, 1))

        bundles = 1 + peripheral * (-0.3 * np.cos(2 * angle) + sum_harmonics(self.rnfl_outline, angle))
        rnfl = self.rnfl_um * np.maximum(bundles, 0.25) * 1700 / np.hypot(np.maximum(radius, 0.8 * opening), 500)
        rnfl *= smoothstep(from_fovea / 2500)
        settled = 0.5 + 0.5 * expit(past_rpe_end / 140)
        ilm = bm - rnfl - self.retina_um * settled * (0.55 + 0.45 * macula)

        lamina = bm + self.lamina_depth_um * (1 - self.lamina_bowl * (np.minimum(radius / opening, 1.3) ** 2 - 0.2))
        lamina += sum_waves(self.lamina_relief, x_um, y_um)
        cup = self._cup_share(x_um, y_um)
        ilm += cup * np.maximum(lamina - self.prelaminar_um - ilm, 40)
        trunk_x, trunk_y = x_um - self.trunk_um[0], y_um - self.trunk_um[1]
        ilm -= self.trunk_mound_um * cup * np.exp(-((np.hypot(trunk_x - 60, trunk_y) / 150) ** 4))
        ilm += sum_waves(self.roughness, x_um, y_um)
        ilm += expit(-outside / 60 - 2) * sum_waves(self.cup_lumps, x_um, y_um)
        ilm = np.minimum(ilm, np.minimum(lamina - 8, bm - 45 + 4 * np.maximum(-outside, 0)))

        vessel_half, cover, bulge = self._vessels(x_um, y_um)
        vessel_depth = ilm + cover
        ilm = ilm - bulge
        squeeze = np.minimum(1, np.maximum(bm - ilm - 6, 0) / np.maximum(rpe + outer + inner, 1))
        return Columns(
            ilm=ilm,
            bm=bm,
            lamina=lamina,
            outside_um=outside,
            rpe_um=rpe,
            outer_um=outer * squeeze,
            inner_um=inner * squeeze,
            choroid_um=self.choroid_um * (0.2 + 0.8 * smoothstep((past_rpe_end + 250) / 800)),
            wall_slope=self.wall_slope - self.wall_obliquity * facing * np.where(facing > 0, 1, 0.4) * peripheral,
            vessel_depth=vessel_depth,
            vessel_half_um=vessel_half,
            trunk_x_um=trunk_x,
            trunk_y_um=trunk_y,
        )

    def _cup_share(self, x_um: np.ndarray, y_um: np.ndarray) -> np.ndarray:
        """0 on the retina, 1 on the floor of a full cup."""
        dx, dy = x_um - self.cup_centre[0] * self.bmo_radius_um, y_um - self.cup_centre[1] * self.bmo_radius_um
        radius, angle = np.hypot(dx, dy), np.arctan2(dy, dx)
        nominal = self.cup_ratio * self.bmo_radius_um
        peripheral = smoothstep(radius / nominal)
        outline = self.opening_radius_um(angle) / self.bmo_radius_um - 1 + sum_harmonics(self.cup_outline, angle)
        wall = self.cup_wall_um * np.exp(
            peripheral * (sum_harmonics(self.cup_wall_outline, angle) - 0.35 * np.cos(angle))
        )
        edge = nominal * (1 + peripheral * outline)
        return expit((edge - radius) / wall) - expit((-edge - radius) / wall)

    def _vessels(self, x_um: np.ndarray, y_um: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Half height, depth of the axis below the ILM, and the ILM's bulge over it."""
        dx, dy = x_um - self.trunk_um[0], y_um - self.trunk_um[1]
        radius, angle = np.hypot(dx, dy), np.arctan2(dy, dx)
        half, cover, bulge = np.zeros((3, *radius.shape))
        for heading, calibre, bend, wiggle, phase, depth, start in self.vessels:
            course = (
                heading + bend * np.tanh(radius / 2500) + wiggle * np.sin(radius / 260 + phase) / (1 + radius / 900)
            )
            off_axis = radius * np.abs((angle - course + np.pi) % (2 * np.pi) - np.pi)
            size = calibre * smoothstep((radius - start + 150) / 200) / (1 + radius / 9000) + 1e-3
            chord = np.sqrt(np.maximum(size**2 - off_axis**2, 0))
            cover = np.where(chord > half, depth + 0.5 * size, cover)
            half = np.maximum(half, chord)
            bulge = np.maximum(bulge, np.maximum(0.6 * size - depth, 0) * np.exp(-((off_axis / (1.4 * size)) ** 2)))
        return half, cover, bulge


def smoothstep(value: np.ndarray) -> np.ndarray:
    value = np.clip(value, 0, 1)
    return value * value * (3 - 2 * value)


def draw_anatomy(draw: Draw) -> Anatomy:
    """A random eye. About half are glaucomatous, and about half have peripapillary atrophy."""
    damage = draw.uniform(0.1, 1) if draw.chance(0.5) else 0.0
    area_mm2 = float(np.exp(draw.normal(np.log(1.75), 0.24, 0.0, np.log(3.4))))
    radius_um = 1000 * float(np.sqrt(area_mm2 / np.pi))
    lamina_depth_um = draw.normal(430 + 130 * damage, 90 + 60 * damage, 150, 900)
    cup_ratio = min(draw.uniform(0.15, 0.66) + 0.34 * damage, 0.86)
    shallow = draw.chance(0.25 - 0.22 * damage)
    lumpy = draw.chance(0.4)
    vessels = [
        (
            heading + draw.normal(0, 0.22),
            draw.uniform(32, 68) if major else draw.uniform(10, 34),
            float(np.sign(heading)) * draw.uniform(0, 0.8 if major else 0.3),
            draw.uniform(0, 0.25),
            draw.uniform(0, 2 * np.pi),
            draw.uniform(5, 60),
            0.0 if major else draw.uniform(0, 900),
        )
        for major, headings in ((True, (-1.7, -1.3, -0.7, 0.7, 1.3, 1.7)), (False, (-2.6, -2, -0.3, 0.2, 1, 2.1, 2.8)))
        for heading in headings
        if draw.chance(0.85)
    ]
    return Anatomy(
        bmo_radius_um=radius_um,
        bmo_ovality=draw.uniform(0, 0.09),
        bmo_turn=draw.normal(np.pi / 2, 0.5),
        bmo_outline=draw.harmonics(0.015),
        tilt=(draw.normal(0, 0.07), draw.normal(0, 0.04)),
        curvature_per_um=draw.normal(8e-6, 1.2e-5),
        bowing_um=draw.normal(70, 90),
        undulation=draw.waves(4000, draw.uniform(2, 14)),
        retina_um=draw.uniform(185, 255),
        rnfl_um=draw.uniform(85, 125) * (1 - 0.62 * damage),
        rnfl_outline=draw.harmonics(0.15 + 0.15 * damage),
        taper_um=draw.uniform(60, 260),
        roughness=draw.waves(500, draw.uniform(0.3, 3)),
        cup_ratio=cup_ratio,
        cup_centre=((1 - cup_ratio) * draw.normal(-0.15, 0.12), (1 - cup_ratio) * draw.normal(0, 0.1)),
        cup_wall_um=draw.log(35, 140),
        cup_outline=draw.harmonics(0.08),
        cup_wall_outline=draw.harmonics(0.4),
        cup_lumps=draw.waves(draw.uniform(350, 800), draw.uniform(10, 28) if lumpy else draw.uniform(2, 10)),
        prelaminar_um=lamina_depth_um * draw.uniform(0.5, 1.1) if shallow else draw.log(15, 200),
        atrophy_um=draw.uniform(60, 400) if draw.chance(0.5) else 0.0,
        atrophy_angle=draw.normal(np.pi, 0.7),
        choroid_um=draw.log(70, 300),
        wall_slope=draw.uniform(0, 0.6),
        wall_obliquity=draw.uniform(0.6, 2.2) if draw.chance(0.3) else draw.uniform(0, 0.6),
        lamina_depth_um=lamina_depth_um,
        lamina_bowl=draw.uniform(-0.05, 0.35),
        lamina_thickness_um=draw.uniform(100, 350),
        lamina_relief=draw.waves(1300, draw.uniform(4, 22)),
        vessels=np.array(vessels).reshape(-1, 7),
        trunk_um=(radius_um * draw.uniform(0.1, 0.5), radius_um * draw.normal(0, 0.08)),
    )
