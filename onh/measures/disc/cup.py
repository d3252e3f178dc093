"""The cup: where the ILM inside the opening lies below a plane parallel to the opening's."""

from dataclasses import dataclass

import numpy as np
from skimage.measure import find_contours

from onh.measures.disc.bmo import Bmo
from onh.measures.disc.ilm_map import IlmMap, grid_over

DEFAULT_CUP_OFFSET_UM = 200.0
_SAMPLES = 256
# The share of the disc in which a guessed ILM may decide a measure.
_GUESSED_SHARE = 0.01
# An ILM that comes this near to the bottom of the frame may go on below it.
FRAME_MARGIN_UM = 40.0


@dataclass(frozen=True, eq=False)
class Cup:
    """The cup below the plane `offset_um` in front of the BMO's.

    Attributes:
        outlines_um: closed (n, 2) curves on the fundus; none if there is no cup.
        in_view: the edge of the scan does not cut the cup.
        edge_seen, floor_seen: the ILM was found wherever it decides the area, and the depth.
    """

    offset_um: float
    outlines_um: tuple[np.ndarray, ...]
    area_mm2: float
    depth_um: float
    volume_mm3: float
    area_ratio: float
    vertical_ratio: float
    in_view: bool
    edge_seen: bool
    floor_seen: bool


def find_cup(bmo: Bmo, ilm: IlmMap, offset_um: float, frame_bottom_um: float) -> Cup:
    # The opening is carried to the cup plane along its normal, so that a tilt of the scan changes nothing.
    normal = bmo.plane.normal
    slip_um = -offset_um * normal[:2]
    xy_um = grid_over(bmo.outline.xy_um + slip_um, 20, _SAMPLES)
    cell_um = xy_um[1, 1] - xy_um[0, 0]
    disc = bmo.outline.contains(xy_um - slip_um)
    points_um = ilm.points_um(xy_um)
    depth_um = bmo.plane.depth_um(points_um)
    cup = disc & (depth_um > -offset_um)

    covered = ilm.sweep.covers(xy_um)
    guessed = disc & covered & ~ilm.seen(xy_um)
    allowed = _GUESSED_SHARE * disc.sum()
    deepest = np.unravel_index(np.where(disc, depth_um, -np.inf).argmax(), disc.shape)
    in_frame = points_um[disc, 2].max() < frame_bottom_um - FRAME_MARGIN_UM
    drawn_um = ilm.drawn_um[bmo.outline.contains(ilm.drawn_um[:, :2] - slip_um)]
    area_ratio = float(cup.sum() / disc.sum())
    return Cup(
        offset_um=offset_um,
        outlines_um=tuple(xy_um[0, 0] + curve[:, ::-1] * cell_um for curve in find_contours(cup, 0.5)),
        area_mm2=area_ratio * bmo.area_mm2,
        depth_um=float(bmo.plane.depth_um(drawn_um).max(initial=depth_um[deepest])),
        volume_mm3=bmo.plane.area_mm2(cell_um.prod()) * float(np.sum(depth_um[cup] + offset_um)) / 1000,
        area_ratio=area_ratio,
        vertical_ratio=float(cup.sum(axis=0).max() / disc.sum(axis=0).max()),
        in_view=bool((cup & ~covered).sum() <= allowed and covered[deepest]),
        # A gap with cup on both sides is cup.
        edge_seen=bool((guessed & ~cup).sum() <= allowed),
        floor_seen=bool((guessed & cup).sum() <= allowed and not guessed[deepest] and in_frame),
    )
