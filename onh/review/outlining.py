"""The centre and the size of a pore that a person clicked.

Such pores are often small and faint, so an outline at a grey level would leak or follow the speckle. The size is
instead the scale at which the spot stands out most from its surround (Lindeberg's scale selection).
"""

from typing import NamedTuple

import numpy as np

from lc_pore_bundle.postprocessing.pathways import STAND_IN_UM
from onh_core.records.pores import Findings
from onh_core.records.scan import AXES, Scan

_WINDOW_UM = (120.0, 8.0, 120.0)  # to each side of a click; its planes are averaged, against speckle
_RADII_UM = np.geomspace(6, 60, 49)
_USUAL_RADIUS_UM = 15.0
# The centres that are tried along each axis, for each radius. The click itself comes first, and so wins a tie.
_SLIPS_UM = np.outer(4 + 0.35 * _RADII_UM, (0, -0.5, 0.5, -1, 1))
# The widths of the two Gaussians, whose difference answers most to a disc of that radius.
_SIGMAS_UM = np.outer((1 / 1.2, 1.2), _RADII_UM / np.sqrt(2))
# How strongly the size of the scan's other pores is preferred. It decides where the picture shows no clear spot.
_PULL = 0.4
# A pore is not round, and its scale follows its narrow side. This makes the areas right in simulated eyes.
_WIDENING = 1.1
_LARGEST = 3.0  # times the radius of the scan's other pores


class Spot(NamedTuple):
    voxel: np.ndarray
    radius_um: float


def steps_um(scan: Scan) -> np.ndarray:
    """The spacing along each axis. Where it is unknown, the one with which pores are linked."""
    return np.array([getattr(scan.spacing, f"{axis}_um") or step for axis, step in zip(AXES, STAND_IN_UM, strict=True)])


def usual_radius_um(scan: Scan, findings: Findings) -> float:
    if not len(findings.pores):
        return _USUAL_RADIUS_UM
    area_um2 = np.median(findings.pores.area_um2)
    if np.isnan(area_um2):
        area_um2 = np.count_nonzero(findings.ids) / len(findings.pores) * steps_um(scan)[::2].prod()
    return float(np.sqrt(area_um2 / np.pi))


def _window_around(scan: Scan, click: np.ndarray) -> tuple[slice, ...]:
    middle, reach = np.round(click).astype(int), np.round(_WINDOW_UM / steps_um(scan)).astype(int)
    return tuple(map(slice, np.maximum(middle - reach, 0), np.minimum(middle + reach + 1, scan.pixels.shape)))


def spot_at(scan: Scan, click: np.ndarray, usual_um: float) -> Spot:
    """The dark spot at a (bscan, depth, ascan) voxel. `usual_um` is the radius of the scan's other pores."""
    steps, window = steps_um(scan), _window_around(scan, click)

    def gaussians(axis: int) -> np.ndarray:
        """(inner and outer, radius, slip, sample)"""
        offsets_um = (np.arange(window[axis].start, window[axis].stop) - click[axis]) * steps[axis]
        variances = _SIGMAS_UM[..., None, None] ** 2 + steps[axis] ** 2 / 12
        weights = np.exp(-((offsets_um - _SLIPS_UM[..., None]) ** 2) / (2 * variances))
        return weights / weights.sum(axis=-1, keepdims=True)

    inner, outer = gaussians(0) @ scan.pixels[window].mean(axis=1) @ gaussians(2).swapaxes(-1, -2)
    prior = np.exp(-_PULL * np.log(_WIDENING * _RADII_UM / usual_um) ** 2)
    merit = np.maximum(outer - inner, 1e-3) * prior[:, None, None]
    best = merit.max(axis=(1, 2))
    # A spot that still gains at the largest size is a shadow, or the edge of the lit lamina.
    peaks = np.flatnonzero((best[:-1] >= best[1:]) & (_WIDENING * _RADII_UM[:-1] <= _LARGEST * usual_um))
    peaks = peaks[best[peaks] >= best[np.maximum(peaks - 1, 0)]]
    if not len(peaks):
        return Spot(np.array([click[0], np.round(click[1]), click[2]], float), usual_um)
    size = peaks[best[peaks].argmax()]
    down, across = np.unravel_index(merit[size].argmax(), merit.shape[1:])
    voxel = click + np.array([_SLIPS_UM[size, down], 0, _SLIPS_UM[size, across]]) / steps
    voxel[1] = np.round(voxel[1])
    return Spot(voxel.clip(0, np.array(scan.pixels.shape) - 1), float(_WIDENING * _RADII_UM[size]))
