"""Maps of the change over the first scan's fundus picture. Lengths are micrometres from the BMO's centre."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from onh.measures.change.measure import Difference
from onh.measures.change.pathway_table import MATCHED, pathway_table
from onh.measures.change.rnfl import thicknesses_um
from onh.measures.disc.ilm_map import grid_over
from onh.measures.rnfl.measure import CIRCLE_UM
from onh.report.encoding import jpeg_url

# From less to more, through white. Blue and red stay apart for most colour-blind readers.
COLOURS = ((33, 80, 160), (130, 175, 215), (247, 247, 247), (240, 160, 125), (170, 25, 40))
_UNSEEN = (190, 195, 202)
# One scale for every eye, so that a small change looks small.
_ILM_UM, _RNFL_UM, _LAMINA_UM = 60, 25, 60
AREA_PERCENT, ARROW_GAIN = 40, 5
_RNFL_SAMPLES = 140


@dataclass(frozen=True)
class ChangeMap:
    """`box_um` is the picture's left, top, width and height. Its colours run from -`range_um` to `range_um`."""

    title: str
    image: str
    box_um: tuple[float, ...]
    range_um: float
    ends: tuple[str, str]
    circle_um: float | None = None


def change_maps(difference: Difference) -> list[ChangeMap]:
    overlay, lamina = difference.overlay, difference.lamina
    centre_um, (first, second) = overlay.bmo.outline.centre_um, overlay.ilms

    def drawn(values: np.ndarray, xy_um: np.ndarray, range_um: float) -> tuple[str, tuple[float, ...], float]:
        step_um = xy_um[1, 1] - xy_um[0, 0]
        box_um = (*(xy_um[0, 0] - step_um / 2 - centre_um), *(xy_um[-1, -1] - xy_um[0, 0] + step_um))
        picture = Image.fromarray(_coloured(values / range_um))
        # JPEG would smear the colour of single cells.
        larger = picture.resize(
            [side * max(360 // picture.width, 1) for side in picture.size], Image.Resampling.NEAREST
        )
        return jpeg_url(larger, 90), tuple(round(float(one)) for one in box_um), range_um

    risen_um = np.where(first.shown, overlay.depth_um(first.z_um) - overlay.depth_um(second.z_um), np.nan)
    maps = [ChangeMap("ILM height", *drawn(risen_um, overlay.grid_um, _ILM_UM), ("lower", "higher"))]
    xy_um = grid_over(centre_um[None], CIRCLE_UM / 2 + 250, _RNFL_SAMPLES)
    before_um, after_um = thicknesses_um(overlay, xy_um)
    if np.isfinite(grown_um := after_um - before_um).any():
        maps.append(
            ChangeMap("RNFL thickness", *drawn(grown_um, xy_um, _RNFL_UM), ("thinner", "thicker"), CIRCLE_UM / 2)
        )
    if lamina and lamina.shared.any():
        maps.append(
            ChangeMap("Lamina depth", *drawn(lamina.moved_um, lamina.xy_um, _LAMINA_UM), ("shallower", "deeper"))
        )
    return maps


def pore_marks(difference: Difference) -> list[dict]:
    """For each pathway: its line of `pathway_table`, and how to draw it."""
    table = pathway_table(difference)
    if not table:
        return []
    table["percent"] = 100 * table["change_area_um2"] / table["first_area_um2"]
    table["radius_um"] = np.nan_to_num(np.sqrt(table["first_area_um2"] / np.pi), nan=12)
    table["colour"] = _coloured(table["percent"] / AREA_PERCENT)
    table["matched"], table["sized"] = table["status"] == MATCHED, np.isfinite(table["percent"])
    return [dict(zip(table, line, strict=True)) for line in zip(*(one.tolist() for one in table.values()), strict=True)]


def _coloured(values: np.ndarray) -> np.ndarray:
    """RGB for values from -1 to 1."""
    levels = np.linspace(-1, 1, len(COLOURS))
    colours = np.stack([np.interp(values, levels, channel) for channel in np.transpose(COLOURS)], axis=-1)
    colours[np.isnan(values)] = _UNSEEN
    return colours.astype(np.uint8)
