"""What the page needs to show the en-face planes and their pores."""

from typing import Any

import numpy as np

from lc_pore_bundle.preprocessing.enhancement import enhance, normalise
from lc_pore_bundle.preprocessing.view import native_planes
from onh.analysis import Analysis
from onh.report.directions import plane_sides
from onh.report.encoding import jpeg_stack, packed
from onh.report.overview import busiest_depth
from onh.review.pores import ids_at
from onh_core.records.pores import Findings
from onh_core.records.scan import Scan

_BUDGET_BYTES = 1.2e6
_WINDOW_PERCENT = (0.5, 99.99)
# Slabs have less speckle to enhance than single planes, and enhancing is slow. A pore runs through several.
_SLAB_UM = 24.0


def plane_data(scan: Scan, findings: Findings) -> dict[str, Any]:
    """Each enhanced picture stands for `slab` planes."""
    planes = native_planes(scan.pixels, findings.box)
    slab = max(round(_SLAB_UM / (scan.spacing.depth_um or np.inf)), 1)
    slabs = np.stack([planes[first : first + slab].mean(0, np.float32) for first in range(0, len(planes), slab)])
    return {
        "box": [(part.start, part.stop) for part in findings.box],
        "raw": jpeg_stack(_windowed(planes), _BUDGET_BYTES),
        "enhanced": jpeg_stack(_windowed((255 * enhance(normalise(slabs))).astype(np.uint8)), _BUDGET_BYTES),
        "slab": slab,
        "start": busiest_depth(findings),
        "sides": plane_sides(scan),
    }


def pore_overlay(analysis: Analysis, findings: Findings) -> dict[str, Any]:
    """`findings` are the model's own. `addedSpans` are those of the pores at the review's clicks."""
    pores, review, edited = findings.pores, analysis.review, analysis.findings
    added = np.zeros((5, 0), int)
    if review and edited:
        confirmed = np.concatenate([review.added[:0], *review.confirmed])
        if len(clicks := np.concatenate([review.added, confirmed[ids_at(findings, confirmed) == 0]])):
            spans, rows = _spans(edited), analysis.scan.pixels.shape[1]
            added = spans[:, np.isin(spans[0] + rows * spans[1], clicks[:, 1].round() + rows * ids_at(edited, clicks))]
    return {
        "found": packed(np.vstack([pores.pathway, pores.voxels.T, pores.confidence]), 100),
        "spans": packed(_spans(findings)),
        "addedSpans": packed(added),
    }


def _windowed(stack: np.ndarray) -> np.ndarray:
    """One grey scale for all planes, so that a plane with no signal stays dark."""
    low, high = np.percentile(stack[::3, ::2, ::2], _WINDOW_PERCENT)
    table = np.interp(np.arange(256), (low, max(high, low + 1)), (0, 255)).astype(np.uint8)
    return np.frombuffer(stack.tobytes().translate(table.tobytes()), np.uint8).reshape(stack.shape)


def _spans(findings: Findings) -> np.ndarray:
    """(5, n): depth, pathway, bscan, and the first and last A-scan that the pathway covers there, in that order."""
    flat = np.flatnonzero(findings.ids > 0)
    ids, (line, ascan) = findings.ids.ravel()[flat], np.divmod(flat, findings.ids.shape[2])
    bscan, depth = np.divmod(line, findings.ids.shape[1])
    keys = (depth * (int(ids.max(initial=0)) + 1) + ids) * len(findings.ids) + bscan
    order = np.argsort(keys, kind="stable")
    first, last = (order[np.diff(keys[order], **{side: -1}) != 0] for side in ("prepend", "append"))  # type: ignore[arg-type]
    bscans, depths, ascans = (part.start for part in findings.box)
    return np.stack(
        [depth[first] + depths, ids[first], bscan[first] + bscans, *ascan[np.stack([first, last])] + ascans]
    )
