"""Whether the openings of a volume's B-scans make an optic disc, and where it lies."""

from dataclasses import dataclass, replace

import numpy as np

from onh.measures.disc import reasons
from onh.measures.disc.alignment import usable_bscans
from onh.measures.disc.bmo import Outline, fit_outline
from onh.measures.disc.openings import Ends, opening_ends
from onh.measures.disc.star_order import is_in_order
from onh.measures.disc.sweep import Sweep
from onh_core.records.fundus import fundus_positions_um
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces, main_opening

# B-scans through the opening that it takes to fit an outline, and to measure it.
_LEAST_TO_FIT = 4
_LEAST_TO_MEASURE = {"raster": 10, "radial": 6}
# Wider than the range of human discs, since the lateral scale may be nominal.
_AREA_RANGE_UM2 = (0.4e6, 10e6)
_GREATEST_SCATTER = 0.12  # of the radius
# Less of the outline than this share in view fixes neither its centre nor its plane.
_LEAST_KNOWN = 0.6
# An opening at the scan's edge is taken for part of a disc if it covers this much.
_LEAST_PART_UM2 = 0.15e6
_CENTRE_TOLERANCE_UM = 60.0
# Stand-ins for an unknown spacing: a disc's usual width, the widest field, and a frame's usual depth.
_DISC_UM, _FIELD_UM, _FRAME_UM = 1500.0, 12_000.0, 2000.0


@dataclass(frozen=True, eq=False)
class Fit:
    sweep: Sweep
    ends: Ends
    outline: Outline


@dataclass(frozen=True, eq=False)
class DiscRegion:
    """The (bscan, ascan) disc, the B-scans that can be used, and a fit to measure or the reason why there is none."""

    mask: np.ndarray
    usable: np.ndarray
    result: Fit | str


def may_outline_disc(scan: Scan) -> bool:
    """Whether scans of this kind have enough B-scans through a usual disc."""
    least = _LEAST_TO_MEASURE.get(scan.pattern, np.inf)
    step_um = scan.spacing.bscan_um if scan.pattern == "raster" else None
    return len(scan.pixels) >= least and least * (step_um or 0) <= _DISC_UM


def find_disc(scan: Scan, surfaces: Surfaces) -> DiscRegion:
    given, none = surfaces.disc.astype(bool), np.zeros(surfaces.disc.shape, bool)
    usable = np.isfinite(surfaces.ilm).any(axis=1)
    if not usable.any():
        return DiscRegion(none, usable, reasons.NO_RETINA)
    if scan.pattern not in _LEAST_TO_MEASURE or len(given) == 1:
        return DiscRegion(given, usable, reasons.NOT_A_VOLUME)
    if not np.isfinite(surfaces.bm).any():
        return DiscRegion(given, usable, reasons.NO_MEMBRANE)
    if len(given) < _LEAST_TO_MEASURE[scan.pattern]:
        return DiscRegion(given, usable, reasons.TOO_FEW_BSCANS)

    radial = scan.pattern == "radial"
    sweep = Sweep(_positions_um(scan, main_opening(given, usable, radial)), radial)
    if radial and np.abs(sweep.positions_um.mean(axis=1) - sweep.centre_um).max() > _CENTRE_TOLERANCE_UM:
        return DiscRegion(given, usable, reasons.NO_COMMON_CENTRE)
    depth_um = scan.spacing.depth_um or _FRAME_UM / scan.pixels.shape[1]
    if radial and scan.positions_um is None and not is_in_order(surfaces.ilm * depth_um):
        return DiscRegion(given, usable, reasons.OUT_OF_ORDER)
    usable = usable_bscans(sweep, surfaces.ilm * depth_um, surfaces.bm * depth_um)
    # A B-scan that a person corrected may well differ from its neighbours.
    for drawn in surfaces.drawn.values():
        usable[drawn.any(axis=1)] = True
    placed = np.count_nonzero(surfaces.is_drawn("bm"), axis=1) > 0
    opening = np.where(placed[:, None], given, main_opening(given, usable, radial))
    ends = opening_ends(sweep, opening, surfaces.bm, placed)

    if len(set(ends.bscan)) >= _LEAST_TO_FIT:
        outline = fit_outline(ends)
        mask = outline.contains(sweep.positions_um)
        agreeing = np.isin(np.arange(len(mask)), ends.bscan[outline.kept])
        if _is_disc(outline, mask[usable], agreeing[usable]):
            in_view = sweep.covers(outline.xy_um)
            if (outline.supported & in_view).mean() < _LEAST_KNOWN:
                return DiscRegion(opening, usable, reasons.OUTLINE_GAP if in_view.all() else reasons.CUT)
            enough = agreeing.sum() >= _LEAST_TO_MEASURE[scan.pattern]
            return DiscRegion(mask, usable, Fit(sweep, ends, outline) if enough else reasons.TOO_FEW_BSCANS)
    if not radial and _is_part_of_disc(sweep, opening[usable]):
        return DiscRegion(opening, usable, reasons.CUT)
    if not radial and opening.any() and _LEAST_TO_FIT * sweep.row_gap_um[0] > _DISC_UM:
        return DiscRegion(opening, usable, reasons.TOO_FEW_BSCANS)
    return DiscRegion(none, usable, reasons.NO_DISC)


def _positions_um(scan: Scan, opening: np.ndarray) -> np.ndarray:
    """Fundus positions, with any unknown spacing set so that the opening is as large as a usual disc."""
    widths = opening.sum(axis=1)
    across = np.percentile(widths[widths > 0], 75) if widths.any() else 1
    bscan_um, ascan_um = np.minimum(
        _DISC_UM / np.array([max(np.count_nonzero(widths), 1), across]), _FIELD_UM / np.array(opening.shape)
    )
    known = scan.spacing
    spacing = replace(known, bscan_um=known.bscan_um or bscan_um, ascan_um=known.ascan_um or ascan_um)
    return fundus_positions_um(replace(scan, spacing=spacing))


def _is_disc(outline: Outline, mask: np.ndarray, agreeing: np.ndarray) -> bool:
    """The outline has a disc's size, its points lie close to it, and most B-scans that cross it show it."""
    crossing = mask.any(axis=1)
    return bool(
        _AREA_RANGE_UM2[0] <= outline.fundus_area_um2 <= _AREA_RANGE_UM2[1]
        and outline.scatter_um <= _GREATEST_SCATTER * outline.radius_um.mean()
        and agreeing[crossing].sum() > crossing.sum() / 2
    )


def _is_part_of_disc(sweep: Sweep, opening: np.ndarray) -> bool:
    """A raster's opening reaches its edge, and is too large and in too many B-scans to be a slip of the network."""
    if opening.any(axis=1).sum() < _LEAST_TO_FIT:
        return False
    at_edge = opening[[0, -1]].any() or opening[:, [0, -1]].any()
    return bool(at_edge and opening.sum() * sweep.ascan_um * sweep.row_gap_um[0] >= _LEAST_PART_UM2)
