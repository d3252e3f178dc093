"""The disc's measures in one B-scan. They depend on where it crosses the disc, so they have keys of their own."""

import numpy as np

from onh.measures.disc import reasons
from onh.measures.disc.cup import FRAME_MARGIN_UM
from onh.measures.disc.ilm_map import SHORT_GAP_UM
from onh.measures.disc.openings import bscan_ends
from onh.measures.record import Measure, Measures, keys_of
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces

_SIDES = ("left", "right")
_LEAST_LAMINA_UM = 100.0

BSCAN_MEASURES = (
    Measure("bscan_bmo_width_um", "BMO width in the B-scan", "µm", "The distance between the two BMO points."),
    *(
        Measure(
            f"bscan_rim_width_{side}_um",
            f"Rim width in the B-scan, {side}",
            "µm",
            f"The shortest distance within the B-scan to the ILM from the BMO point on the {side} of the picture.",
        )
        for side in _SIDES
    ),
    Measure(
        "bscan_cup_depth_um",
        "Cup depth in the B-scan",
        "µm",
        "The ILM's greatest depth below the line between the BMO points, negative if it stays in front of that line.",
    ),
    Measure(
        "bscan_lamina_depth_um",
        "Lamina depth in the B-scan",
        "µm",
        "The mean depth of the lamina's visible anterior surface below that line.",
    ),
)

NOT_SINGLE = "These measures are only for a scan that is a single straight B-scan."
NO_OPENING = "The B-scan shows no opening in Bruch's membrane. Use one through the disc."
ONE_END = "The disc runs off the B-scan, or one end of Bruch's membrane was not found. Use a B-scan across all of it."
NO_LAMINA = "Too little lamina cribrosa is visible in the B-scan."
NOT_SOUGHT = "The lamina was not sought. Leave out --only."


def is_single_bscan(scan: Scan) -> bool:
    return len(scan.pixels) == 1 and scan.pattern != "circle" and not scan.en_face


def measure_single_bscan(scan: Scan, surfaces: Surfaces, lamina: np.ndarray | None) -> Measures:
    """`lamina` is the (1, ascan) rows of its anterior surface, if that was sought."""
    keys, ascan_um, depth_um = keys_of(BSCAN_MEASURES), scan.spacing.ascan_um, scan.spacing.depth_um
    if not is_single_bscan(scan):
        return Measures().withhold(keys, NOT_SINGLE)
    if not surfaces.disc.any():
        return Measures().withhold(keys, reasons.NO_RETINA if np.isnan(surfaces.ilm).all() else NO_OPENING)
    if not (ascan_um and depth_um):
        unknown = [f"--{axis}-um" for axis, step in (("depth", depth_um), ("ascan", ascan_um)) if not step]
        return Measures().withhold(keys, reasons.NO_SPACING.format(options=" and ".join(unknown)))

    def points_um(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([np.arange(rows.shape[1]) * ascan_um, rows[0] * depth_um])

    ends_um, ilm_um = (
        bscan_ends(surfaces.disc, surfaces.bm, ascan_um)[0] * (ascan_um, depth_um),
        points_um(surfaces.ilm),
    )
    measures = Measures()
    for side, end_um in zip(_SIDES, ends_um, strict=True):
        if not np.isnan(end_um).any():
            measures |= Measures.of(f"bscan_rim_width_{side}_um", _rim_width_um(end_um, ilm_um), reasons.ILM_GAP)
    if np.isnan(ends_um).any():
        return measures.withhold([key for key in keys if key not in measures.values], ONE_END)

    width_um = float(np.linalg.norm(ends_um[1] - ends_um[0]))
    x, z = (ends_um[1] - ends_um[0]) / width_um
    down, inside = np.array([-z, x]), surfaces.disc[0].astype(bool)
    cup_um = ilm_um[inside]
    untraced_um, bottom_um = np.isnan(cup_um[:, 1]).sum() * ascan_um, (scan.pixels.shape[1] - 1) * depth_um
    floor_seen = (
        untraced_um <= min(SHORT_GAP_UM, width_um / 2) and np.nanmax(cup_um[:, 1]) < bottom_um - FRAME_MARGIN_UM
    )
    measures |= Measures({"bscan_bmo_width_um": width_um})
    measures |= Measures.of(
        "bscan_cup_depth_um", np.nanmax((cup_um - ends_um[0]) @ down) if floor_seen else np.nan, reasons.NO_FLOOR
    )
    if lamina is None:
        return measures.withhold(["bscan_lamina_depth_um"], NOT_SOUGHT)
    depths_um = (points_um(lamina)[inside & ~np.isnan(lamina[0])] - ends_um[0]) @ down
    enough = len(depths_um) * ascan_um >= _LEAST_LAMINA_UM
    return measures | Measures.of("bscan_lamina_depth_um", depths_um.mean() if enough else np.nan, NO_LAMINA)


def _rim_width_um(end_um: np.ndarray, ilm_um: np.ndarray) -> float:
    """To the (n, 2) polyline. NaN if it is nearest where it breaks off, since it may come nearer unseen."""
    starts, steps = ilm_um[:-1], np.diff(ilm_um, axis=0)
    along = (np.sum((end_um - starts) * steps, axis=1) / np.sum(steps**2, axis=1)).clip(0, 1)
    distances_um = np.pad(np.linalg.norm(starts + along[:, None] * steps - end_um, axis=1), 1, constant_values=np.nan)
    nearest = int(np.nan_to_num(distances_um, nan=np.inf).argmin())
    return float(distances_um[nearest]) if np.isfinite(distances_um[[nearest - 1, nearest + 1]]).all() else np.nan
