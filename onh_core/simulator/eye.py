"""One simulated scan, with everything that is known about it."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from onh_core.records.scan import Eye, Scan
from onh_core.simulator.anatomy import Anatomy, Columns, draw_anatomy
from onh_core.simulator.device import Detector, draw_device
from onh_core.simulator.draw import Draw, Family
from onh_core.simulator.lamina import GRID_UM, build_lamina, draw_pore_style
from onh_core.simulator.protocol import SPECTRALIS_RASTER, Protocol
from onh_core.simulator.tissue import draw_texture, draw_tissue, trace_light
from onh_core.simulator.visit import Visit, columns_met

# The lamina is visible where a beam returns at least this many times the noise's standard deviation...
VISIBLE_OVER_NOISE = 8.0
# ...and at least this share of what the scan's best-lit beams return.
VISIBLE_SHARE = 0.12
_FIRST_VISIT = Visit()


@dataclass(frozen=True, eq=False)
class SimulatedEye:
    """Surfaces are float32 (bscan, ascan) rows, each the first row below its boundary, NaN where there is none.

    Attributes:
        rnfl: the lower edge of the nerve fibre layer, outside the opening.
        disc: inside Bruch's membrane opening, where `bm` is NaN.
        rpe: where Bruch's membrane bears pigment epithelium.
        lamina: the anterior surface, where the lamina is visible. It is so down to `lamina_floor`.
        pathways: int16, like the scan: a pathway's id in each of its voxels, visible or not.
        anatomy: the eye's shape at any fundus point, always as a right eye and free of the scan's jitter.
        pore_areas_um2: by pathway id, its mean cross-section through the whole lamina.
        xy_um, top_um: where the scanner aimed each A-scan, as in a right eye, and the depth of each B-scan's row 0.
    """

    scan: Scan
    ilm: np.ndarray
    rnfl: np.ndarray
    bm: np.ndarray
    disc: np.ndarray
    rpe: np.ndarray
    lamina: np.ndarray
    lamina_floor: np.ndarray
    pathways: np.ndarray
    anatomy: Anatomy
    pore_areas_um2: np.ndarray
    visit: Visit
    xy_um: np.ndarray
    top_um: np.ndarray

    def in_eye_um(self, bscan: np.ndarray, row: np.ndarray, ascan: np.ndarray) -> np.ndarray:
        """(n, 3): where voxels lie in the eye's own coordinates, but for the sideways jitter. Rows may be fractions."""
        depth_um = self.top_um[bscan] + row * (self.scan.spacing.depth_um or np.nan)
        return self.visit.in_eye_um(self.xy_um[bscan, ascan], depth_um)


def simulate_eye(
    seed: int,
    protocol: Protocol = SPECTRALIS_RASTER,
    *,
    eye: Eye = "od",
    family: Family = "train",
    changes: Mapping[str, Any] | None = None,
    visit: Visit = _FIRST_VISIT,
) -> SimulatedEye:
    """Scan the eye that `seed` and `family` stand for. It is the same eye under every protocol.

    The left eye is the mirror image of the right. `changes` sets fields of `Anatomy`, `PoreStyle`, `Tissue` or
    `Device` by name, such as `{"atrophy_um": 300}`, and leaves the rest as drawn. `visit` scans the eye again.
    """
    shape_draw, pore_draw, tissue_draw, device_draw = (Draw(seed, part, family) for part in range(4))
    left = dict(changes or {})
    anatomy, style, device = draw_anatomy(shape_draw), draw_pore_style(pore_draw), draw_device(device_draw)
    anatomy, style, device = _changed(anatomy, left), _changed(style, left), _changed(device, left)
    device = replace(device, frames=device.frames * visit.averaging)
    tissue = draw_tissue(tissue_draw)._replace(**left)
    texture = draw_texture(tissue_draw)
    growth = (1 + visit.deformation.pore_area_percent / 100) ** 0.5
    stretch, blur_um = 1 + visit.deformation.stretch_percent / 100, 0.8 * device.lateral_blur_um
    lamina = build_lamina(pore_draw, style, 1.15 * anatomy.bmo_radius_um, anatomy.lamina_thickness_um, blur_um, growth)

    scan_draw = device_draw if visit.number == 1 else Draw(seed, 1000 + visit.number, family)
    rng = scan_draw.rng
    bscans, rows, ascans = protocol.shape
    positions_um = protocol.ascan_positions_um(eye)
    aimed_um = positions_um * (1 if eye == "od" else -1, 1) + protocol.centre_um
    jitter_um = rng.normal(0, device.lateral_jitter_um, (bscans, 1, 2)) * (1, 0.3)
    columns, xy_um = columns_met(anatomy, visit, aimed_um + jitter_um)
    rise_um = visit.in_eye_um(aimed_um + jitter_um, columns.bm)[..., 2] - columns.bm
    lighting, lean = visit.lighting(xy_um, scan_draw)[..., None], tuple(visit.lean.tolist())
    top_um = _frame_top_um(columns, rows * protocol.depth_um, rng) + rng.normal(0, device.axial_jitter_um, bscans)
    roll_off = np.exp(-device.roll_off_per_um * (np.arange(rows) - rows / 3) * protocol.depth_um).astype(np.float32)

    detector = Detector(device, protocol, rng)
    pixels, pathways = np.empty(protocol.shape, np.uint8), np.empty(protocol.shape, np.int16)
    lit = []
    for b in range(bscans):
        signal, ids, beam_signal = trace_light(
            Columns(*(field[b] for field in columns)),
            *(xy_um[b], top_um[b], protocol.depth_um, rows, tissue, texture, device.bscan_blur_um),
            *(anatomy.lamina_thickness_um, lamina.pathway, lamina.darkness, lean, rise_um[b], stretch),
        )
        signal *= lighting[b]
        pixels[b] = detector.record(b, signal * roll_off * float(np.exp(rng.normal(0, device.flicker))))
        pathways[b] = ids.T
        crossing = np.flatnonzero(beam_signal.any(axis=1))
        lit.append((crossing, beam_signal[crossing] * lighting[b, crossing] * roll_off))

    def to_rows(z_um: np.ndarray, present: np.ndarray | bool = True) -> np.ndarray:
        row = (z_um - top_um[:, None]) / protocol.depth_um + 0.5
        return np.where(present & (row >= 0) & (row <= rows - 1), row, np.nan).astype(np.float32)

    floor = _visible_floor(lit, (bscans, ascans), device.noise_sd)
    anterior = to_rows(columns.lamina)
    visible = (floor - anterior) * protocol.depth_um > 20
    scan = Scan(pixels, protocol.spacing, eye, protocol.pattern, protocol.ends_um(eye), name=f"sim{seed:04}_{eye}")
    return SimulatedEye(
        scan=scan,
        ilm=to_rows(columns.ilm),
        rnfl=to_rows(columns.bm - columns.rpe_um - columns.outer_um - columns.inner_um, columns.outside_um > 0),
        bm=to_rows(columns.bm, columns.outside_um > 0),
        disc=columns.outside_um <= 0,
        rpe=columns.rpe_um > 0.055 * anatomy.retina_um,
        lamina=np.where(visible, anterior, np.nan),
        lamina_floor=np.where(visible, floor, np.nan),
        pathways=pathways,
        anatomy=anatomy,
        pore_areas_um2=np.bincount(lamina.pathway.ravel()) * (stretch * GRID_UM) ** 2 / len(lamina.pathway),
        visit=visit,
        xy_um=aimed_um,
        top_um=top_um,
    )


def seeds_in_view(first: int, protocol: Protocol, family: Family = "train") -> Iterator[int]:
    """The seeds, from `first` upward, of the eyes whose whole disc fits in the scan."""
    reach_um, angles = np.abs(protocol.ascan_positions_um()).max(axis=(0, 1)), np.radians(np.arange(0, 360, 10))
    for seed in itertools.count(first):
        radius_um = draw_anatomy(Draw(seed, 0, family)).opening_radius_um(angles) + 90
        if (reach_um > np.abs(radius_um * [np.cos(angles), np.sin(angles)]).T).all():
            yield seed


def _changed(record: Any, changes: dict[str, Any]) -> Any:
    """A copy of the dataclass with those changes that are its own, which are taken out of `changes`."""
    return replace(record, **{field.name: changes.pop(field.name) for field in fields(record) if field.name in changes})


def _frame_top_um(columns: Columns, height_um: float, rng: np.random.Generator) -> float:
    """Place the tissue in the frame as an operator would: all of it if it fits, else the disc."""
    near = columns.outside_um < max(500, columns.outside_um.min() + 500)
    highest = min(columns.ilm[near].min(), np.percentile(columns.ilm, 2))
    lowest = np.where(columns.outside_um < 0, columns.lamina + 250, columns.bm + 300)[near].max()
    room = height_um - (lowest - highest)
    return float(highest - max(room * rng.uniform(0.15, 0.85), 0.04 * height_um))


def _visible_floor(lit: list[tuple[np.ndarray, np.ndarray]], shape: tuple[int, int], noise_sd: float) -> np.ndarray:
    """The first row below the visible lamina, from each B-scan's A-scans that cross it and their beams' signal."""
    floor = np.full(shape, np.nan, np.float32)
    peaks = np.concatenate([beams.max(axis=1) for _, beams in lit])
    if len(peaks):
        least = max(VISIBLE_OVER_NOISE * noise_sd, VISIBLE_SHARE * np.percentile(peaks, 98))
        for b, (crossing, beams) in enumerate(lit):
            seen = beams >= least
            floor[b, crossing] = np.where(seen.any(axis=1), seen.shape[1] - seen[:, ::-1].argmax(axis=1), np.nan)
    return floor
