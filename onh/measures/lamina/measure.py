"""The lamina's measures for one scan, with whatever cannot be trusted withheld."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from lc_pore_bundle.preprocessing.lamina import why_no_pores
from onh.measures.disc import Disc
from onh.measures.lamina.catalogue import (
    BAND_MEASURES,
    DEPTH_BANDS_UM,
    PORE_MEASURES,
    SURFACE_MEASURES,
    in_band,
    in_sector,
)
from onh.measures.lamina.estimates import FEWEST_PATHWAYS, Estimate
from onh.measures.lamina.pores import PoreCensus
from onh.measures.lamina.shape import NO_LAMINA, measure_shape
from onh.measures.lamina.surface import fit_lamina
from onh.measures.record import SECTORS, Measures, keys_of
from onh_core.records.fundus import area_weights
from onh_core.records.pores import Findings, Lamina
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces

# The canal widens behind the opening, so lamina may show this far outside it.
_PAST_OPENING_UM = 150.0
# A sector is measured if lamina is visible under this share of it.
_LEAST_VISIBLE = 0.1
# The widest half-interval of use: for a sector's pore measures as a share of the value, and for depths.
_WIDEST_SHARE, _WIDEST_SECTOR_DEPTH_UM, _WIDEST_DEPTH_UM = 0.3, 15.0, 30.0

_TOO_FEW = f"fewer than {FEWEST_PATHWAYS} pathways are large or long enough to have this measure"
_TOO_WIDE = f"this sector shows too few pores: the 95% interval is wider than {_WIDEST_SHARE:.0%} each way"
_NO_SPACING = "the spacing is unknown; give --bscan-um, --depth-um and --ascan-um"


def confined_to_disc(scan: Scan, findings: Findings, disc: Disc) -> Findings:
    """Without the lamina and the pathways that lie away from the disc: dark spots there are choroid, not pores."""
    steps = (scan.spacing.bscan_um if scan.pattern == "raster" else None, scan.spacing.ascan_um)
    near = ndimage.maximum_filter(disc.mask, [2 * round(_PAST_OPENING_UM / step) + 1 if step else 1 for step in steps])
    pores, lamina = findings.pores, findings.lamina
    inside = near[tuple(np.round(pores.voxels[:, ::2]).astype(int).T)]
    kept = 2 * np.bincount(pores.pathway, inside, minlength=1)[1:] > np.bincount(pores.pathway, minlength=1)[1:]
    lamina = Lamina(*(np.where(near, sheet, np.float32("nan")) for sheet in (lamina.anterior, lamina.floor)))
    withheld = findings.withheld or (NO_LAMINA if np.isnan(lamina.anterior).all() else None)
    if not disc.mask.any():
        # The disc's advice, such as a radial scan, need not give pores.
        withheld = why_no_pores(scan) or disc.measures.withheld["bmo_area_mm2"]
    return replace(findings.keeping(kept), lamina=lamina, withheld=withheld)


def measure_lamina(
    scan: Scan, findings: Findings, census: PoreCensus, disc: Disc | None, surfaces: Surfaces | None = None
) -> Measures:
    """Every key of `LAMINA_MEASURES` and, given `surfaces`, of `SHAPE_MEASURES`. Without an ILM, `disc` is None."""
    no_value = _TOO_FEW if scan.spacing.bscan_um and scan.spacing.ascan_um else _NO_SPACING

    surface = fit_lamina(scan, findings.lamina, disc) if disc else None

    def pores_in(region: np.ndarray) -> Measures:
        if findings.why_unmeasured:
            return Measures().withhold(keys_of(PORE_MEASURES), findings.why_unmeasured)
        visible = _visible_share(scan, findings.lamina, disc, region) if disc else 0
        measures = _known(census.summary(region, visible), no_value)
        if scan.en_face:
            reason = "en-face images do not show where the lamina ends, so its area is unknown"
            measures = measures.withhold(["pore_density_per_mm2", "porosity"], reason)
        return measures

    def surface_in(region: np.ndarray, cells: np.ndarray | bool, widest_um: float) -> Measures:
        if disc is None or disc.bmo is None:
            reason = disc.measures.withheld["bmo_area_mm2"] if disc else _no_disc(scan)
            return Measures().withhold(keys_of(SURFACE_MEASURES), reason)
        visible = Measures({"lamina_visible_fraction": _visible_share(scan, findings.lamina, disc, region)})
        if surface is None:
            return visible.withhold(["lamina_depth_um"], NO_LAMINA)
        depth = surface.mean(surface.central & cells)
        if not depth.half_width <= widest_um:
            reason = f"too little lamina is visible to place its surface within {widest_um:.0f} um"
            return visible.withhold(["lamina_depth_um"], reason)
        return visible | _known({"lamina_depth_um": depth}, NO_LAMINA)

    everywhere = np.ones(findings.lamina.anterior.shape, bool)
    measures = surface_in(everywhere, True, _WIDEST_DEPTH_UM) | pores_in(everywhere)

    if disc and (reason := disc.measures.withheld.get("bmo_area_mm2")):
        measures = measures.withhold(["lamina_visible_fraction"], reason)

    if disc and surfaces:
        measures |= measure_shape(scan, surfaces, disc, surface)

    below_um = findings.below_surface_um(scan)
    for band in DEPTH_BANDS_UM:
        values = census.size_and_shape((below_um >= band[0]) & (below_um < band[1]))
        measures |= _known({in_band(key, band): value for key, value in values.items()}, no_value)
    if reason := "en-face images do not show the lamina's surface" if scan.en_face else findings.why_unmeasured:
        measures |= Measures().withhold(keys_of(BAND_MEASURES), reason)

    stems = keys_of((*SURFACE_MEASURES, *PORE_MEASURES))
    sector_of = disc.sectors(disc.positions_um(scan)) if disc and disc.sectors else None
    cell_sector = disc.sectors(surface.xy_um) if disc and disc.sectors and surface else -1
    for index, sector in enumerate(SECTORS):
        if sector_of is None or (disc and sector.mrw_key in disc.measures.withheld):
            reason = disc.measures.withheld[sector.mrw_key] if disc else _no_disc(scan)
            part = (pores_in(everywhere) if findings.why_unmeasured else Measures()).withhold(stems, reason)
        else:
            pores = pores_in(sector_of == index)
            part = surface_in(sector_of == index, cell_sector == index, _WIDEST_SECTOR_DEPTH_UM) | pores
            if (part.values["lamina_visible_fraction"] or 0) < _LEAST_VISIBLE:
                hidden = [stem for stem in stems if stem != "lamina_visible_fraction"]
                part = part.withhold(hidden, f"lamina is visible under less than {_LEAST_VISIBLE:.0%} of this sector")
            part = part.withhold(_too_wide(pores), _TOO_WIDE)
        measures |= Measures(
            *({in_sector(key, sector): one for key, one in own.items()} for own in vars(part).values())
        )
    return measures


def _too_wide(pores: Measures) -> list[str]:
    """A count is of what was seen, and so stands however small it is."""
    return [
        key
        for key, (low, high) in pores.intervals.items()
        if key != "pathway_count" and (high - low) / 2 >= _WIDEST_SHARE * (pores.values[key] or 0)
    ]


def _visible_share(scan: Scan, lamina: Lamina, disc: Disc, region: np.ndarray) -> float:
    inside = region & disc.mask
    inside[list(disc.outliers)] = False
    area = area_weights(scan)[inside]
    return float(area[~np.isnan(lamina.anterior[inside])].sum() / (area.sum() or 1))


def _no_disc(scan: Scan) -> str:
    return "en-face images show no disc" if scan.en_face else "the disc was not sought; leave out --only"


def _known(estimates: dict[str, Estimate], reason: str) -> Measures:
    """NaN values are withheld for `reason`."""
    known = {key: one for key, one in estimates.items() if not np.isnan(one.value)}
    intervals = {key: (float(one.low), float(one.high)) for key, one in known.items()}
    measures = Measures({key: one.value for key, one in known.items()}, {}, intervals)
    return measures.withhold([key for key in estimates if key not in known], reason)
