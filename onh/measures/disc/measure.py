"""From a scan's surfaces to the disc's measures, each given or withheld."""

from dataclasses import dataclass, replace

import numpy as np

from onh.measures.disc import reasons
from onh.measures.disc.alignment import axial_shifts_um
from onh.measures.disc.bmo import Bmo, fit_bmo
from onh.measures.disc.cup import DEFAULT_CUP_OFFSET_UM, Cup, find_cup
from onh.measures.disc.finding import find_disc
from onh.measures.disc.ilm_map import IlmMap
from onh.measures.disc.rim import Rim, find_rim
from onh.measures.disc.sectors import Sectors, why_no_sectors
from onh.measures.disc.steadying import Steadying
from onh.measures.disc.sweep import Sweep
from onh.measures.record import DISC_MEASURES, SECTORS, Measures, keys_of
from onh_core.records.fundus import fundus_positions_um
from onh_core.records.scan import AXES, Scan
from onh_core.records.surfaces import Surfaces

_SECTOR_KEYS = tuple(sector.mrw_key for sector in SECTORS)
_RING_KEYS = ("bmo_area_mm2", "bmo_tilt_deg", "bmo_ovality", "bmo_mrw_um", "bmo_mra_mm2")
_CUP_SHARE_KEYS = ("rim_area_mm2", "cup_disc_area_ratio", "cup_disc_vertical_ratio")
_CUP_FLOOR_KEYS = ("cup_depth_um", "cup_volume_mm3")
_CUP_KEYS = (*_CUP_SHARE_KEYS, *_CUP_FLOOR_KEYS, "cup_area_mm2")


@dataclass(frozen=True, eq=False)
class Disc:
    """The disc of one scan. The geometry is None where it could not be measured.

    Points are (x, y) as in `positions_um`, and z = row * depth_um - shifts_um[bscan].

    Attributes:
        mask: bool (bscan, ascan), inside the fitted BMO; the B-scans' own openings where none could be fitted;
            all False where a volume shows no disc.
        outliers: the B-scans that were left out, as blank or unlike their neighbours.
        shifts_um: (bscan,), the eye's motion in depth.
        steadying: how the eye's sideways motion was undone. The arrays above lie on the scan's own B-scans.
        notes: what was assumed, as sentences to show to the user.
    """

    measures: Measures
    mask: np.ndarray
    outliers: tuple[int, ...]
    shifts_um: np.ndarray
    steadying: Steadying
    bmo: Bmo | None = None
    rim: Rim | None = None
    cup: Cup | None = None
    sectors: Sectors | None = None
    notes: tuple[str, ...] = ()

    def positions_um(self, scan: Scan) -> np.ndarray:
        """As `fundus_positions_um`, with the eye's sideways motion undone."""
        return self.steadying.positions_um(fundus_positions_um(scan))

    def ilm_map(self, scan: Scan, surfaces: Surfaces) -> IlmMap | None:
        """The ILM in the disc's coordinates. None unless a raster or star of known spacing shows a retina."""
        if scan.pattern not in ("raster", "radial") or _unknown_spacing_options(scan):
            return None
        ilm_um = surfaces.ilm * np.float64(scan.spacing.depth_um) - self.shifts_um[:, None]
        ilm_um[list(self.outliers)] = np.nan
        if np.isfinite(ilm_um).any(axis=1).sum() < 2:
            return None
        sweep = Sweep(fundus_positions_um(scan), scan.pattern == "radial")
        return IlmMap(
            sweep, *map(self.steadying.to_still, (ilm_um, surfaces.is_drawn("ilm"), surfaces.is_erased("ilm")))
        )


def measure_disc(
    scan: Scan,
    surfaces: Surfaces,
    cup_offset_um: float = DEFAULT_CUP_OFFSET_UM,
    fovea_angle_deg: float | None = None,
) -> Disc:
    """Measure the disc, with the cup plane `cup_offset_um` in front of the BMO plane.

    `fovea_angle_deg` turns the sectors to the fovea-BMO axis. It is negative where the fovea is inferior to the disc.
    """
    steadying = Steadying.of(scan, surfaces)
    if not scan.saccades:
        return _measure_still(scan, surfaces, steadying, cup_offset_um, fovea_angle_deg)
    disc = _measure_still(scan, surfaces.map(steadying.to_still), steadying, cup_offset_um, fovea_angle_deg)
    usable = steadying.to_scanned(~np.isin(np.arange(len(disc.mask)), disc.outliers))
    unfitted = steadying.torn | (steadying.rows[:, None] < 0) & disc.mask.any()
    return replace(
        disc,
        mask=np.where(unfitted, surfaces.disc.astype(bool), steadying.to_scanned(disc.mask)),
        outliers=tuple(np.flatnonzero(~usable).tolist()),
        shifts_um=np.nan_to_num(steadying.to_scanned(disc.shifts_um)),
        bmo=disc.bmo and replace(disc.bmo, point_bscans=steadying.scanned_bscans(disc.bmo.point_bscans)),
    )


def _measure_still(
    scan: Scan, surfaces: Surfaces, steadying: Steadying, cup_offset_um: float, fovea_angle_deg: float | None
) -> Disc:
    finding = find_disc(scan, surfaces)
    fit = reasons.MOTION if steadying.torn else finding.result
    depth_um, unknown = scan.spacing.depth_um, _unknown_spacing_options(scan)
    outliers = tuple(np.flatnonzero(~finding.usable).tolist())
    if isinstance(fit, str) or depth_um is None or unknown:
        reason = fit if isinstance(fit, str) else reasons.NO_SPACING.format(options=" and ".join(unknown))
        nothing = Measures().withhold(keys_of(DISC_MEASURES), reason)
        return Disc(nothing, finding.mask, outliers, np.zeros(len(finding.mask)), steadying)

    ilm_um, bm_um = (rows.astype(float) * depth_um for rows in (surfaces.ilm, surfaces.bm))
    drawn = surfaces.is_drawn("ilm")
    # The cup changes too quickly from one B-scan to the next to tell of motion, and a redrawn line is none.
    shifts_um = axial_shifts_um(fit.sweep, ilm_um, bm_um, finding.mask | drawn, finding.usable)
    bmo = fit_bmo(fit.sweep, fit.outline, fit.ends, fit.ends.row * depth_um - shifts_um[fit.ends.bscan])
    aligned_um = np.where(finding.usable[:, None], ilm_um - shifts_um[:, None], np.nan)
    ilm = IlmMap(fit.sweep, aligned_um, drawn, surfaces.is_erased("ilm"))
    rim = find_rim(bmo, ilm)
    cup = find_cup(bmo, ilm, cup_offset_um, (scan.pixels.shape[1] - 1) * depth_um)

    unplaced = why_no_sectors(scan)
    sectors = Sectors(bmo.outline.centre_um, scan.eye, fovea_angle_deg) if scan.eye and not unplaced else None
    measures = _measures(bmo, rim, cup, sectors, bool(fit.sweep.covers(bmo.outline.xy_um).all()), unplaced)
    if unplaced and not scan.knows_directions:
        measures = measures.withhold(["cup_disc_vertical_ratio"], unplaced)
    drawable = cup if cup.in_view and cup.edge_seen else None
    notes = (f"Sectors follow the {sectors.follow}.",) if sectors else ()
    return Disc(measures, finding.mask, outliers, shifts_um, steadying, bmo, rim, drawable, sectors, notes)


def _unknown_spacing_options(scan: Scan) -> list[str]:
    needed = [axis for axis in AXES if axis != "bscan" or scan.pattern == "raster"]
    return [f"--{axis}-um" for axis in needed if getattr(scan.spacing, f"{axis}_um") is None]


def _measures(bmo: Bmo, rim: Rim, cup: Cup, sectors: Sectors | None, in_view: bool, unplaced: str | None) -> Measures:
    values: dict[str, float | None] = dict.fromkeys(keys_of(DISC_MEASURES))
    values.update(
        bmo_area_mm2=bmo.area_mm2,
        bmo_tilt_deg=bmo.tilt_deg,
        bmo_ovality=bmo.ovality,
        bmo_mra_mm2=rim.total_area_mm2(),
        bmo_mrw_um=rim.mean_um(),
        rim_area_mm2=bmo.area_mm2 - cup.area_mm2,
        cup_area_mm2=cup.area_mm2,
        cup_depth_um=cup.depth_um,
        cup_volume_mm3=cup.volume_mm3,
        cup_disc_area_ratio=cup.area_ratio,
        cup_disc_vertical_ratio=cup.vertical_ratio,
    )
    ring_reason = reasons.OUTLINE_GAP if in_view else reasons.CUT
    parts = dict.fromkeys(("bmo_mrw_um", "bmo_mra_mm2"), np.ones_like(bmo.known))
    if sectors:
        parts |= {key: sectors(bmo.outline.xy_um) == index for index, key in enumerate(_SECTOR_KEYS)}
        values |= {key: rim.mean_um(parts[key]) for key in _SECTOR_KEYS}
    gaps = {key: reasons.ILM_GAP if bmo.known[part].all() else ring_reason for key, part in parts.items()}
    gaps |= dict.fromkeys(_SECTOR_KEYS, unplaced) if unplaced else {}
    measures = Measures(values, {key: gaps[key] for key, value in values.items() if value is None})
    for holds, keys, reason in (
        (bmo.known.all(), (*_RING_KEYS, *_CUP_SHARE_KEYS), ring_reason),
        (cup.in_view, _CUP_KEYS, reasons.CUT),
        (cup.edge_seen, _CUP_KEYS, reasons.ILM_GAP),
        (cup.floor_seen, _CUP_FLOOR_KEYS, reasons.NO_FLOOR),
    ):
        if not holds:
            measures = measures.withhold(keys, reason)
    return measures
