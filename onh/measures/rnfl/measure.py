"""From a scan's surfaces to the nerve fibre layer's curve around the disc, and its means."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from onh.measures.disc import Disc, Sectors, reasons
from onh.measures.disc.sectors import why_no_sectors
from onh.measures.disc.sweep import Sweep
from onh.measures.record import SECTORS, Measures, keys_of
from onh.measures.rnfl.catalogue import RNFL_MEASURES, rnfl_key
from onh.measures.rnfl.thickness import thickness_over, thickness_um
from onh_core.records.fundus import circle_diameter_um, fundus_positions_um
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces

CIRCLE_UM = 3500.0
_SAMPLES = 720
# A mean is over the traced part. It is given if that is this share of its angles, with no gap longer than a vessel.
_LEAST_SHARE, _LONGEST_GAP_DEG = 0.85, 6.0

NO_MODEL = "The model does not trace the RNFL. Use the shipped model, or one trained from it."
NO_CIRCLE = "Straight B-scans do not go around the disc. Use a volume, or give --pattern circle for a circle scan."
STACKED = "The scan holds several circles, which may differ in size. Analyse each as a scan of its own."
TOO_SMALL = "The scan does not reach the 3.5 mm circle here. Scan a larger area, or add a circle scan."
UNTRACED = "The RNFL was not traced along part of the circle. Check the B-scans, or scan again."


@dataclass(frozen=True, eq=False)
class Rnfl:
    """The RNFL of one scan. The curve is None where the scan has no circle around the disc.

    Attributes:
        directions: (n, 2) unit vectors on the fundus picture, from the circle's centre to each point of the curve.
        thickness_um: (n,), NaN where the layer was not traced.
        diameter_um: None for a circle scan whose size is unknown.
        sectors: about the origin, so they apply to `directions`. None if they cannot be placed.
    """

    measures: Measures
    directions: np.ndarray | None = None
    thickness_um: np.ndarray | None = None
    diameter_um: float | None = None
    sectors: Sectors | None = None


def measure_rnfl(scan: Scan, surfaces: Surfaces, disc: Disc, fovea_angle_deg: float | None = None) -> Rnfl:
    """On a circle scan, or on the 3.5 mm circle about the BMO's centre in a raster or star."""
    if reason := _why_no_curve(scan, surfaces, disc):
        return Rnfl(Measures().withhold(keys_of(RNFL_MEASURES), reason))
    if disc.bmo is None:
        # Directions need no scale.
        (xy_um,) = fundus_positions_um(replace(scan, spacing=replace(scan.spacing, ascan_um=1.0)))
        offsets = xy_um - xy_um.mean(axis=0)
        directions, diameter_um = offsets / np.linalg.norm(offsets, axis=1, keepdims=True), circle_diameter_um(scan)
        curve_um, reached = thickness_um(scan, surfaces)[0], np.ones(len(offsets), bool)
    else:
        angles = (np.arange(_SAMPLES) + 0.5) * 2 * np.pi / _SAMPLES
        directions, diameter_um = np.column_stack([np.cos(angles), np.sin(angles)]), CIRCLE_UM
        xy_um = disc.bmo.outline.centre_um + CIRCLE_UM / 2 * directions
        curve_um = thickness_over(scan, surfaces, disc, xy_um)
        reached = Sweep(fundus_positions_um(scan), scan.pattern == "radial").covers(xy_um)

    shown = disc.steadying.to_still(np.ones(disc.mask.shape, bool))
    gaps = np.where(reached, UNTRACED, TOO_SMALL).astype(object)
    if not shown.all():
        places = Sweep(fundus_positions_um(scan), radial=False).locate(xy_um)
        gaps[reached & ~ndimage.map_coordinates(shown, places, order=0, mode="nearest")] = reasons.MOTION

    measures, sectors = _mean("rnfl_um", curve_um, gaps, np.ones_like(reached)), None
    if unplaced := why_no_sectors(scan):
        measures = measures.withhold([*map(rnfl_key, SECTORS)], unplaced)
    elif scan.eye:
        sectors = Sectors(np.zeros(2), scan.eye, fovea_angle_deg)
        for index, sector in enumerate(SECTORS):
            measures |= _mean(rnfl_key(sector), curve_um, gaps, sectors(directions) == index)
    return Rnfl(measures, directions, curve_um, diameter_um, sectors)


def _why_no_curve(scan: Scan, surfaces: Surfaces, disc: Disc) -> str | None:
    if np.isnan(surfaces.ilm).all():
        return reasons.NO_RETINA
    if "rnfl" not in surfaces.rows:
        return NO_MODEL
    if scan.pattern == "circle":
        if len(scan.pixels) > 1:
            return STACKED
        return None if scan.spacing.depth_um else reasons.NO_SPACING.format(options="--depth-um")
    if scan.pattern == "line" or len(scan.pixels) == 1:
        return NO_CIRCLE
    return None if disc.bmo else disc.measures.withheld["bmo_area_mm2"]


def _mean(key: str, curve_um: np.ndarray, gaps: np.ndarray, part: np.ndarray) -> Measures:
    """`gaps` has, for each point of the curve, the reason that it would be missing for."""
    missing = np.isnan(curve_um)
    too_long = int(_LONGEST_GAP_DEG / 360 * len(missing)) + 1
    in_long_gap = ndimage.minimum_filter1d(missing & part, too_long, mode="wrap")
    if part.any() and 1 - missing[part].mean() >= _LEAST_SHARE and not in_long_gap.any():
        return Measures({key: float(curve_um[part & ~missing].mean())})
    return Measures().withhold([key], next((why for why in (TOO_SMALL, reasons.MOTION) if why in gaps[part]), UNTRACED))
