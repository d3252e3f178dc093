"""How good a scan is."""

import numpy as np
from scipy import ndimage

from onh.measures.record import Measure, Measures, keys_of
from onh_core.records.scan import Scan, Spacing
from onh_core.records.surfaces import Surfaces

NO_RETINA = "no retina found"
_ROW_UM, _ROWS = 3.87, 496  # of a Spectralis scan
# See the definition of `ilm_jump_count`.
_JUMP_ROWS, _JUMP_ASCANS, _JUMP_SLOPE, _DISC_REACH_ASCANS = 20, 4, np.tan(np.radians(50)), 40

QUALITY_MEASURES = (
    Measure("traced_fraction", "Traced A-scans", "", "The share of A-scans in which the ILM was found."),
    Measure(
        "ilm_confidence_mean",
        "ILM confidence",
        "",
        "The model's mean probability, over traced A-scans, that the ILM lies within about 10 µm of its answer.",
    ),
    Measure(
        "signal_quality_ratio",
        "Signal quality",
        "",
        "The step in grey level from the vitreous to the tissue just under the ILM, over the grain of that tissue.",
    ),
    Measure(
        "ilm_jump_count",
        "B-scans with an ILM jump",
        "",
        "The number of B-scans in which the ILM steps by over 20 rows within 4 A-scans, more than 40 A-scans from any "
        "gap in Bruch's membrane. Where the spacing is known, the step must also be steeper than 50°.",
    ),
)
# The measures that read the pixels, which results that are loaded without their scan cannot take again.
PIXEL_KEYS = ("signal_quality_ratio",)


def measure_quality(scan: Scan, surfaces: Surfaces) -> Measures:
    traced = ~np.isnan(surfaces.ilm)
    if not traced.any():
        return Measures({"traced_fraction": 0.0}).withhold(keys_of(QUALITY_MEASURES[1:]), NO_RETINA)
    bscan, ascan = np.nonzero(traced)
    rows = scan.pixels.shape[1]
    # Offsets are in rows of a Spectralis scan, so that they reach the same tissue on every device.
    stretch = max(_ROW_UM / scan.spacing.depth_um if scan.spacing.depth_um else rows / _ROWS, 1)

    def grey(offset: int) -> np.ndarray:
        row = np.round(surfaces.ilm[traced]).astype(int) + round(offset * stretch)
        return scan.pixels[bscan, row.clip(0, rows - 1), ascan].astype(float)

    # The difference of two samples further apart than a speckle has twice the grain's variance.
    grain = 1.4826 * np.median(np.abs(grey(3) - grey(6))) / np.sqrt(2)
    return Measures(
        {
            "traced_fraction": float(traced.mean()),
            "ilm_confidence_mean": float(surfaces.confidence[traced].mean()),
            "ilm_jump_count": int(ilm_jumps(surfaces, scan.spacing).any(axis=1).sum()),
            "signal_quality_ratio": float((grey(4).mean() - grey(-12).mean()) / max(grain, 1)),
        }
    )


def ilm_jumps(surfaces: Surfaces, spacing: Spacing) -> np.ndarray:
    """Bool (bscan, ascan): the ILM steps as no retina does, as onto a detached hyaloid or into a cyst."""
    rows: float = _JUMP_ROWS
    if spacing.ascan_um and spacing.depth_um:
        rows = max(rows, _JUMP_SLOPE * _JUMP_ASCANS * spacing.ascan_um / spacing.depth_um)
    away = ndimage.minimum_filter1d(~np.isnan(surfaces.bm), 2 * _DISC_REACH_ASCANS + 1, axis=1)
    jumps = np.zeros_like(away)
    for lag in range(1, _JUMP_ASCANS + 1):
        steps = np.abs(surfaces.ilm[:, lag:] - surfaces.ilm[:, :-lag])
        jumps[:, lag:] |= (steps > rows) & (away[:, lag:] | away[:, :-lag])
    return jumps
