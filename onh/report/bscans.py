"""What the page needs to show the B-scans. Places are (ascan, row)."""

from typing import Any

import numpy as np

from onh.analysis import Analysis
from onh.measures.disc import Disc
from onh.measures.disc.openings import bscan_ends
from onh.report.directions import bscan_directions
from onh.report.encoding import jpeg_stack, packed
from onh.report.overview import central_bscan
from onh.review import get_edit_limits
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces

_BUDGET_BYTES = 5.5e6
_STEPS_PER_ROW = 8
_LINES = ("ilm", "rnfl", "bm")


def bscan_data(analysis: Analysis) -> dict[str, Any]:
    """The surfaces are the model's own: the page draws a review over them, so that it can be taken back."""
    scan, findings = analysis.scan, analysis.candidates or analysis.findings
    surfaces = (analysis.automatic or analysis).surfaces
    lines = {name: surfaces.rows[name] for name in _LINES if name in surfaces.rows} if surfaces else {}
    lines |= {"lamina": findings.lamina.anterior} if findings else {}
    return {
        "images": jpeg_stack(scan.pixels, _BUDGET_BYTES),
        "start": central_bscan(analysis),
        "lines": {name: packed(rows, _STEPS_PER_ROW) for name, rows in lines.items()},
        "ends": _ends(scan, surfaces) if surfaces else [],
        "editLimits": get_edit_limits((analysis.automatic or analysis).disc),
        "directions": [one._asdict() for one in bscan_directions(scan)],
    }


def bscan_overlay(analysis: Analysis) -> dict[str, Any]:
    disc, left_out = analysis.disc, analysis.review.left_out if analysis.review else []
    return {
        "rims": _rims(analysis.scan, disc) if disc else {},
        "outliers": sorted(set(disc.outliers if disc else ()) - set(left_out)),
    }


def _ends(scan: Scan, surfaces: Surfaces) -> list[list[list[float]] | None]:
    """Each B-scan's BMO points: two, or one where the disc runs off the scan."""
    ends = bscan_ends(surfaces.disc, surfaces.bm, scan.spacing.ascan_um).round(2)
    return [pair[np.isfinite(pair[:, 1])].tolist() or None for pair in ends]


def _rims(scan: Scan, disc: Disc) -> dict[int, list[dict[str, Any]]]:
    """Where the fitted BMO crosses each B-scan: the shortest line to the ILM, projected onto that B-scan."""
    if disc.bmo is None or disc.rim is None or scan.spacing.depth_um is None:
        return {}
    positions_um, rims = disc.positions_um(scan), {}
    for bscan in set(np.flatnonzero(disc.mask.any(axis=1)).tolist()) - set(disc.outliers):
        line_um = positions_um[bscan]
        step_um, crossings_um = line_um[1] - line_um[0], line_um[disc.mask[bscan]][[0, -1]]
        nearest = np.linalg.norm(disc.bmo.ring_um[:, :2] - crossings_um[:, None], axis=-1).argmin(axis=1)
        nearest = nearest[np.isfinite(disc.rim.width_um[nearest])]
        ends_um = np.stack([disc.bmo.ring_um[nearest], disc.rim.ilm_um[nearest]], axis=1)
        ascans = (ends_um[..., :2] - line_um[0]) @ step_um / (step_um @ step_um)
        rows = (ends_um[..., 2] + disc.shifts_um[bscan]) / scan.spacing.depth_um
        lines = np.stack([ascans, rows], axis=-1).round(1).tolist()
        rims[bscan] = [
            {"line": line, "widthUm": round(width_um)}
            for line, width_um in zip(lines, disc.rim.width_um[nearest].tolist(), strict=True)
        ]
    return rims
