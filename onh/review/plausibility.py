"""Reject edits that are anatomically impossible. `bscans.js` applies the same rules in the page."""

from dataclasses import replace
from typing import Any

import numpy as np

from onh.measures.disc import Disc
from onh_core.labels.review import Drawing, Review
from onh_core.records.surfaces import Surfaces

_TITLES_BELOW_ILM = {"rnfl": "RNFL edge", "lamina": "lamina"}
# A stroke along a layer of no thickness may stray this far above the ILM.
_ILM_TOLERANCE_ROWS = 2
# How far an opening may lie from the nearest other one, as a fraction of the B-scans through the disc.
_MAX_GAP_FRACTION, _MIN_GAP_BSCANS = 0.13, 2
# How far its ends may lie beside the disc, as a fraction of the disc's width.
_MAX_OVERHANG_FRACTION = 0.5


def get_edit_limits(disc: Disc | None) -> dict[str, Any]:
    """Return the limits for a scan's edits, in the form that the page takes.

    Args:
        disc: the disc that the models alone gave.

    Returns:
        `toleranceRows`, and `disc` with the first and last of its `bscans` and `ascans`, `maxGap` in B-scans and
        `maxOverhang` in A-scans. `disc` is None where no BMO was fitted, and openings may then lie anywhere.
    """
    limits: dict[str, Any] = {"toleranceRows": _ILM_TOLERANCE_ROWS, "disc": None}
    if disc and disc.bmo and disc.mask.any():
        bscans, ascans = (np.flatnonzero(disc.mask.any(axis=axis))[[0, -1]].tolist() for axis in (1, 0))
        limits["disc"] = {
            "bscans": bscans,
            "ascans": ascans,
            "maxGap": max(round(_MAX_GAP_FRACTION * (bscans[1] - bscans[0] + 1)), _MIN_GAP_BSCANS),
            "maxOverhang": _MAX_OVERHANG_FRACTION * (ascans[1] - ascans[0] + 1),
        }
    return limits


def drop_impossible_edits(review: Review, surfaces: Surfaces | None, disc: Disc | None) -> Review:
    """Remove BMO openings that lie far from the disc, and RNFL or lamina rows that lie above the ILM.

    Args:
        review: the edits.
        surfaces: the surfaces that the models alone gave.
        disc: the disc that was fitted to those.

    Returns:
        The other edits, with a sentence in `refusals` for each kind that was removed. `content` is unchanged.
    """
    if surfaces is None:
        return review
    drawings, refusals = dict(review.drawings), []
    min_rows = drawings["ilm"].over(surfaces.ilm) - _ILM_TOLERANCE_ROWS
    for name, title in _TITLES_BELOW_ILM.items():
        rows, touched = drawings[name]
        if (is_above := rows < min_rows).any():
            drawings[name] = Drawing(np.where(is_above, np.float32("nan"), rows), touched & ~is_above)
            bscans = ", ".join(map(str, np.flatnonzero(is_above.any(axis=1))))
            refusals.append(f"The {title} drawn above the ILM in B-scan {bscans} is not applied. Redraw one of them.")
    distant = _find_distant_openings(review.openings, get_edit_limits(disc)["disc"], surfaces.ilm.shape[1])
    if distant:
        bscans = ", ".join(map(str, sorted(distant)))
        refusals.append(f"The BMO opening in B-scan {bscans} is far from the disc, and is not applied. Restore it.")
    openings = {bscan: ends for bscan, ends in review.openings.items() if bscan not in distant}
    return replace(review, drawings=drawings, openings=openings, refusals=tuple(refusals)) if refusals else review


def _find_distant_openings(openings: dict[int, np.ndarray], disc: dict[str, Any] | None, ascan_count: int) -> set[int]:
    """Each accepted opening extends the range of B-scans, so that a disc which was found too short can be completed."""
    if disc is None:
        return set()
    (first_bscan, last_bscan), (first_ascan, last_ascan) = disc["bscans"], disc["ascans"]
    distant = set()
    for bscan in sorted(openings, key=lambda index: abs(2 * index - sum(disc["bscans"]))):
        left, right = openings[bscan][:, 0]
        # An end on the scan's edge stands for an opening that runs off the scan.
        overhangs = [
            max(first_ascan - end, end - last_ascan) for end in (left, right) if -0.5 < end < ascan_count - 0.5
        ]
        is_beside = right < first_ascan or left > last_ascan or max(overhangs, default=0) > disc["maxOverhang"]
        if is_beside or max(first_bscan - bscan, bscan - last_bscan) > disc["maxGap"]:
            distant.add(bscan)
        else:
            first_bscan, last_bscan = min(first_bscan, bscan), max(last_bscan, bscan)
    return distant
