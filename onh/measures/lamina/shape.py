"""The shape of the lamina's anterior surface, and the tissue in front of it."""

import numpy as np

from onh.measures.disc import Bmo, Disc, reasons
from onh.measures.disc.ilm_map import IlmMap
from onh.measures.disc.sectors import why_no_sectors
from onh.measures.lamina.surface import LaminaMap
from onh.measures.record import Measure, Measures, keys_of
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces

_AXES = ("horizontal", "vertical")
CENTRE_UM = 100.0
# The centre may be hidden, as by the vessels' trunk, if the fit still places it this well (95%).
_WIDEST_CENTRE_UM = 50.0
# A curvature needs visible lamina over this length of its axis, and this area in all.
_LEAST_SPAN_UM, _LEAST_CELLS = 600.0, 60
# The widest half-interval of use: usual curvatures are 0.1 to 0.5 per mm.
_WIDEST_CURVATURE_PER_MM = 0.2
_STEP_UM, _THICKEST_UM = 10.0, 1500.0
_LEAST_TRACED = 0.85

SHAPE_MEASURES = (
    Measure(
        "prelaminar_thickness_um",
        "Prelaminar thickness",
        "µm",
        "The distance from the lamina's anterior surface to the ILM along the BMO plane's normal, averaged over the "
        "visible lamina.",
    ),
    Measure(
        "lamina_central_depth_um",
        "Central lamina depth",
        "µm",
        "The mean depth of the lamina's anterior surface below the BMO plane, within 100 µm of the BMO's centre.",
    ),
    *(
        Measure(
            f"lamina_curvature_{axis}_per_mm",
            f"Lamina curvature, {axis}",
            "/mm",
            f"The second derivative of height, along the picture's {axis} axis, of a quadratic fitted to the visible "
            "anterior surface. It is one over the radius of a bowl, and negative on a ridge.",
        )
        for axis in _AXES
    ),
)
CURVATURE_MEASURES = SHAPE_MEASURES[2:]
CURVATURE_KEYS = keys_of(CURVATURE_MEASURES)

NO_LAMINA = "no lamina cribrosa is visible"
HIDDEN_CENTRE = "too little lamina is visible near the BMO's centre"
TOO_NARROW = f"too little lamina is visible along this axis to give its curvature within {_WIDEST_CURVATURE_PER_MM} /mm"


def measure_shape(scan: Scan, surfaces: Surfaces, disc: Disc, surface: LaminaMap | None) -> Measures:
    """Every key of `SHAPE_MEASURES`."""
    if disc.bmo is None or surface is None or (ilm := disc.ilm_map(scan, surfaces)) is None:
        reason = NO_LAMINA if disc.bmo else disc.measures.withheld["bmo_area_mm2"]
        return Measures().withhold(keys_of(SHAPE_MEASURES), reason)
    offsets_um = surface.xy_um - disc.bmo.outline.centre_um
    centre = surface.mean(np.linalg.norm(offsets_um, axis=-1) <= CENTRE_UM)
    depths_um = surface.sheet.heights_um[surface.seen]
    thickness_um = prelaminar_um(surface.xy_um[surface.seen], depths_um, disc.bmo, ilm)
    measures = Measures.of("prelaminar_thickness_um", thickness_um, reasons.ILM_GAP)
    measures |= Measures.of(
        "lamina_central_depth_um", centre.value if centre.half_width <= _WIDEST_CENTRE_UM else np.nan, HIDDEN_CENTRE
    )

    curvatures = curvatures_per_mm(offsets_um[surface.seen], depths_um, disc.bmo.plane.normal)
    half_widths = _estimate_curvature_half_widths(surface, offsets_um, curvatures, disc.bmo.plane.normal)
    for key, curvature, half_width in zip(CURVATURE_KEYS, curvatures.tolist(), half_widths.tolist(), strict=True):
        if half_width <= _WIDEST_CURVATURE_PER_MM:
            measures |= Measures({key: curvature}, {}, {key: (curvature - half_width, curvature + half_width)})
        else:
            measures = measures.withhold([key], TOO_NARROW)
    if not scan.knows_directions and (unplaced := why_no_sectors(scan)):
        return measures.withhold(CURVATURE_KEYS, unplaced)
    return measures


def curvatures_per_mm(offsets_um: np.ndarray, depths_um: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Along x and y of the BMO plane, from fundus offsets and depths below that plane. NaN where they are too few."""
    spans_um = np.ptp(np.percentile(offsets_um, (2, 98), axis=0), axis=0)
    too_few = (spans_um < _LEAST_SPAN_UM) | (len(offsets_um) < _LEAST_CELLS)
    return np.where(too_few, np.nan, _compute_curvature_weights(offsets_um, depths_um, normal) @ depths_um)


def _compute_curvature_weights(offsets_um: np.ndarray, depths_um: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """(2, n): the weights of n depths in the curvatures of their least-squares quadratic."""
    z_um = (depths_um - offsets_um @ normal[:2]) / normal[2]
    axes = np.eye(3)[:2] - normal[:2, None] * normal
    x, y = axes / np.linalg.norm(axes, axis=1, keepdims=True) @ np.column_stack([offsets_um, z_um]).T / 1000
    return -2 * np.linalg.pinv(np.column_stack([x * x, y * y, x * y, x, y, np.ones_like(x)]))[:2] / 1000


def _estimate_curvature_half_widths(
    surface: LaminaMap, offsets_um: np.ndarray, curvatures: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    """The 95% half-widths: how far the curvature of the whole central lamina may lie from that of its visible part.

    They are NaN where `curvatures` are.
    """
    region, weights = surface.central | surface.seen, np.zeros((2, *surface.seen.shape))
    depths_um = surface.sheet.heights_um[region]
    weights[:, region] = _compute_curvature_weights(offsets_um[region], depths_um, normal)
    errors = np.array([surface.sheet.compute_sum_error(one) for one in weights])
    return np.abs(weights[:, region] @ depths_um - curvatures) + 1.96 * errors


def prelaminar_um(xy_um: np.ndarray, depths_um: np.ndarray, bmo: Bmo, ilm: IlmMap) -> float:
    """Climbs from each visible cell until it is in the vitreous. NaN if too many leave through an untraced ILM."""
    normal = bmo.plane.normal
    starts_um = np.pad(xy_um, [(0, 0), (0, 1)])
    starts_um[:, 2] = (depths_um - bmo.plane.depth_um(starts_um)) / normal[2]
    paths_um = starts_um[:, None] - np.arange(0, _THICKEST_UM, _STEP_UM)[:, None] * normal
    under_um = paths_um[..., 2] - ilm.points_um(paths_um[..., :2])[..., 2]
    cells, out = np.arange(len(xy_um)), (under_um <= 0).argmax(axis=1)
    before_um, after_um = under_um[cells, np.maximum(out - 1, 0)], under_um[cells, out]
    steps = np.where(out > 0, out + after_um / np.maximum(before_um - after_um, 1e-9), 0)
    traced = (after_um <= 0) & ilm.seen(paths_um[cells, out, :2])
    return float(steps[traced].mean() * _STEP_UM) if traced.mean() >= _LEAST_TRACED else np.nan
