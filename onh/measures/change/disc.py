"""The change of the BMO, the rim and the cup."""

import math
from dataclasses import replace

import numpy as np

from onh.measures.change import limits
from onh.measures.change.limits import NORMAL, Scatter
from onh.measures.change.outlines import OUTLINE_POINTS, measure_outline_mismatch
from onh.measures.change.overlay import Overlay
from onh.measures.change.record import Change, Changes, change_or, set_coverage
from onh.measures.disc import Cup
from onh.measures.disc.cup import find_cup
from onh.measures.disc.rim import find_rim
from onh.measures.record import SECTORS

# A mean around a ring is given if both scans show this share of its angles.
LEAST_SHARE = 0.5
NOT_SHARED = "the two scans share too little of this part"
_NOT_WHOLE = "one of the scans does not show the whole BMO"
_CUP_CUT = "one of the scans does not show the whole cup"
_CUP_FLOOR_KEYS = ("cup_depth_um", "cup_volume_mm3")
# The cup's outline and its floor are the ILM within this distance of the cup plane and of the deepest point.
_NEAR_UM = 50.0


def compare_disc(overlay: Overlay, cup_offset_um: float) -> Changes:
    changes = _opening(overlay) | _rim(overlay) | set_coverage(_cup(overlay, cup_offset_um), overlay.shared_fraction)
    cup, area_mm2 = changes["cup_area_mm2"], overlay.bmo.area_mm2
    rim = cup if isinstance(cup, str) else replace(cup, first=area_mm2 - cup.first, second=area_mm2 - cup.second)
    changes["rim_area_mm2"] = rim
    if not overlay.bmo.known.all():
        changes |= dict.fromkeys(("rim_area_mm2", "cup_disc_area_ratio", "cup_disc_vertical_ratio"), _NOT_WHOLE)
    if not overlay.first.disc.sectors:
        changes["cup_disc_vertical_ratio"] = overlay.why_no_sectors or ""
    return changes


def around_ring(
    overlay: Overlay, xy_um: np.ndarray, first: np.ndarray, second: np.ndarray, floor: float, least: float = LEAST_SHARE
) -> list[Change | str]:
    """The means of two curves over the angles that both have: around all of the ring, and then in each sector."""
    shared, sectors = np.isfinite(first + second), overlay.sectors_of(xy_um)
    scatter = Scatter.of(second - first, xy_um, limits.arcs(len(xy_um)))

    def mean(part: np.ndarray, floor: float, least: float) -> Change | str:
        if shared[part].mean() < least:
            return NOT_SHARED
        limit = np.hypot(scatter.limit_of_mean(part), floor)
        return change_or(
            first[part & shared].mean(), second[part & shared].mean(), limit, NOT_SHARED, shared[part].mean()
        )

    by_sector = [
        overlay.why_no_sectors or mean(sectors == index, limits.SECTOR_FACTOR * floor, LEAST_SHARE)
        for index in range(len(SECTORS))
    ]
    return [mean(np.ones_like(shared), floor, least), *by_sector]


def _opening(overlay: Overlay) -> Changes:
    first, second = overlay.first.bmo, overlay.second_bmo
    if not overlay.bmo.known.all():
        return dict.fromkeys(("bmo_area_mm2", "bmo_ovality"), _NOT_WHOLE)
    radius_um = float(first.outline.radius_um.mean())
    scatter_um = np.hypot(first.outline.scatter_um, overlay.second.bmo.outline.scatter_um)
    floor_um = limits.BMO_RADIUS_UM.at(overlay.signal_gap, overlay.bscan_gap_um(radius_um))
    share = np.hypot(NORMAL * scatter_um / np.sqrt(OUTLINE_POINTS), floor_um) / radius_um
    area_mm2 = 2 * first.area_mm2 * np.hypot(share, NORMAL * overlay.registration.scale_error)
    return {
        "bmo_area_mm2": Change(first.area_mm2, second.area_mm2, float(area_mm2)),
        "bmo_ovality": Change(first.ovality, second.ovality, float(2 * first.ovality * share)),
    }


def _rim(overlay: Overlay) -> Changes:
    bmo = overlay.bmo
    first, second = (find_rim(bmo, ilm) for ilm in overlay.ilms)
    radius_um = float(bmo.outline.radius_um.mean())
    floor_um = limits.RIM_UM.at(overlay.signal_gap, overlay.bscan_gap_um(radius_um))
    # An error of scale moves the whole rim toward the BMO, or away from it.
    floor_um = float(np.hypot(floor_um, NORMAL * overlay.registration.scale_error * radius_um / 2))
    corrected_um = limits.RIM_PER_MOTION_ERROR * overlay.motion_error_um
    missed_um = limits.RIM_PER_OUTLINE_MISMATCH * measure_outline_mismatch(overlay).excess_um
    floor_um = math.hypot(floor_um, corrected_um, missed_um)
    widths = around_ring(overlay, bmo.outline.xy_um, first.width_um, second.width_um, floor_um)
    changes = dict(zip(("bmo_mrw_um", *(sector.mrw_key for sector in SECTORS)), widths, strict=True))
    before_mm2, after_mm2 = (rim.area_mm2 * len(rim.area_mm2) for rim in (first, second))
    floor_mm2 = 2 * np.pi * radius_um * floor_um / 1e6
    return changes | {"bmo_mra_mm2": around_ring(overlay, bmo.outline.xy_um, before_mm2, after_mm2, floor_mm2)[0]}


def _cup(overlay: Overlay, offset_um: float) -> Changes:
    """A measure's limit is how far it moves when the ILM that decides it moves by its own limit."""
    bmo, ilms = overlay.bmo, overlay.ilms
    cups = [find_cup(bmo, ilm, offset_um, np.inf) for ilm in ilms]
    first, second = map(_cup_values, cups)
    if not all(cup.in_view and cup.edge_seen for cup in cups):
        return dict.fromkeys(first, _CUP_CUT)

    depths_um = [overlay.depth_um(ilm.z_um) for ilm in ilms]
    inside = bmo.outline.contains(overlay.grid_um) & ilms[0].shown
    moved_um = np.where(inside, depths_um[1] - depths_um[0], np.nan)
    floor_um = limits.ILM_UM.at(overlay.signal_gap, overlay.bscan_gap_um(float(bmo.outline.radius_um.mean())))
    scatter = Scatter.of(moved_um, overlay.grid_um, limits.tiles(overlay.grid_um))

    def local_limit_um(near: np.ndarray) -> float:
        return float(np.hypot(NORMAL * moved_um[near].std(), floor_um)) if near.any() else floor_um

    edge = inside & (np.abs(depths_um[0] + offset_um) < _NEAR_UM)
    mean_um = float(np.hypot(scatter.limit_of_mean(edge if edge.any() else inside), floor_um))
    wider = _cup_values(find_cup(bmo, ilms[0], offset_um + mean_um, np.inf))
    scale = 2 * NORMAL * overlay.registration.scale_error
    # A cup that barely reaches its plane has no size to move, so a share of the disc is the least limit.
    least = {"cup_area_mm2": 0.004 * bmo.area_mm2, "cup_volume_mm3": 1e-4, "cup_disc_area_ratio": 0.004}
    bounds = {key: math.hypot(wider[key] - first[key], scale * first[key], one) for key, one in least.items()}
    bounds["cup_depth_um"] = local_limit_um(inside & (depths_um[0] > cups[0].depth_um - _NEAR_UM))
    # One line decides the vertical ratio, so its noise is that of single places on the cup's edge.
    vertical = abs(wider["cup_disc_vertical_ratio"] - first["cup_disc_vertical_ratio"])
    bounds["cup_disc_vertical_ratio"] = np.hypot(vertical * local_limit_um(edge) / mean_um, 0.02)
    changes: Changes = {key: change_or(first[key], second[key], bounds[key], NOT_SHARED) for key in first}
    lacking = [eye.measures.withheld.get("cup_depth_um") for eye in (overlay.first, overlay.second)]
    if any(lacking) or not all(cup.floor_seen for cup in cups):
        changes |= dict.fromkeys(_CUP_FLOOR_KEYS, next(filter(None, lacking), _CUP_CUT))
    return changes


def _cup_values(cup: Cup) -> dict[str, float]:
    return {
        "cup_area_mm2": cup.area_mm2,
        "cup_depth_um": cup.depth_um,
        "cup_volume_mm3": cup.volume_mm3,
        "cup_disc_area_ratio": cup.area_ratio,
        "cup_disc_vertical_ratio": cup.vertical_ratio,
    }
