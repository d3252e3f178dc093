"""The ILM's height and the RNFL's thickness over the fundus, with the outlines of disc and cup."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from onh.analysis import Analysis
from onh.measures.disc.ilm_map import grid_over
from onh.measures.rnfl import thickness_over
from onh.report.charts import svg_points
from onh.report.directions import map_sides
from onh.report.encoding import jpeg_url
from onh_core.records.fundus import fundus_positions_um

_SAMPLES = 220
# From deep to high, rising steadily in lightness, so that it survives a grey print.
COLOURS = ((20, 24, 72), (40, 84, 150), (62, 150, 168), (168, 206, 160), (252, 240, 196))
_UNSEEN = (14, 17, 22)
# One scale for every eye, so that a thin layer looks thin.
_RNFL_RANGE_UM = (0.0, 250.0)


@dataclass(frozen=True)
class FundusMap:
    """Lengths and outlines are in micrometres from the picture's corner. `outlines` are by colour and legend."""

    title: str
    image: str
    size_um: tuple[float, float]
    range_um: tuple[float, float]
    outlines: list[tuple[str, str, list[str]]]
    bscans: list[list[list[float]]]
    sides: list[str]  # as `map_sides` gives them


def fundus_maps(analysis: Analysis) -> tuple[FundusMap | None, FundusMap | None]:
    """Of the ILM and of the RNFL. None unless the scan is a raster or star of known spacing that shows them."""
    scan, surfaces, disc, rnfl = analysis.scan, analysis.surfaces, analysis.disc, analysis.rnfl
    if not (surfaces and disc and (ilm := disc.ilm_map(scan, surfaces))):
        return None, None
    positions_um = fundus_positions_um(scan)
    grid_um = grid_over(positions_um.reshape(-1, 2), 0, _SAMPLES)
    points_um, seen, corner_um = ilm.points_um(grid_um), ilm.seen(grid_um), grid_um[0, 0]
    if not seen.any():
        return None, None

    def drawn(*curves_um: np.ndarray) -> list[str]:
        return [svg_points(curve_um[::2] - corner_um) for curve_um in curves_um]

    height_um = -disc.bmo.plane.depth_um(points_um) if disc.bmo else np.median(points_um[seen, 2]) - points_um[..., 2]
    low, high = np.percentile(height_um[seen], (0.1, 99.9))
    opening = [("ilm", "disc", [svg_points(disc.bmo.outline.xy_um - corner_um)])] if disc.bmo else []
    heights = FundusMap(
        f"ILM height above {'the BMO plane' if disc.bmo else 'its median'}",
        _picture(np.where(seen, height_um, np.nan), low, high),
        tuple((grid_um[-1, -1] - corner_um).round().tolist()),
        (low, high),
        opening + ([("pore", "cup", drawn(*disc.cup.outlines_um))] if disc.cup else []),
        (positions_um[:, [0, -1]] - corner_um).round().tolist(),
        map_sides(scan),
    )
    if "rnfl" not in surfaces.rows or np.isnan(thickness_um := thickness_over(scan, surfaces, disc, grid_um)).all():
        return heights, None
    circle = []
    if disc.bmo and rnfl and rnfl.directions is not None and rnfl.diameter_um:
        circle = [("pore", "3.5 mm", drawn(disc.bmo.outline.centre_um + rnfl.diameter_um / 2 * rnfl.directions[::2]))]
    image = _picture(thickness_um, *_RNFL_RANGE_UM)
    return heights, replace(
        heights, title="RNFL thickness map", image=image, range_um=_RNFL_RANGE_UM, outlines=opening + circle
    )


def _picture(values: np.ndarray, low: float, high: float) -> str:
    levels = np.linspace(low, max(high, low + 1), len(COLOURS))
    picture = np.stack([np.interp(values, levels, channel) for channel in np.transpose(COLOURS)], axis=-1)
    picture[np.isnan(values)] = _UNSEEN
    return jpeg_url(Image.fromarray(picture.astype(np.uint8)), 92)
