"""The change of the nerve fibre layer."""

import numpy as np

from onh.measures.change import limits
from onh.measures.change.disc import around_ring
from onh.measures.change.overlay import Overlay
from onh.measures.change.record import Changes
from onh.measures.record import keys_of
from onh.measures.rnfl import RNFL_MEASURES, thickness_over
from onh.measures.rnfl.measure import CIRCLE_UM, NO_MODEL

# A raster that is dense enough for pores is often too narrow for more than two arcs of the circle.
_LEAST_SHARE = 0.2
_SAMPLES = 720


def thicknesses_um(overlay: Overlay, xy_um: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both scans' RNFL over fundus points, along the first scan's beam. NaN where a scan does not show it."""
    first, second, transform = overlay.first, overlay.second, overlay.transform
    if any("rnfl" not in eye.surfaces.rows for eye in (first, second)):
        return np.full(xy_um.shape[:-1], np.nan), np.full(xy_um.shape[:-1], np.nan)
    own_um = thickness_over(first.scan, first.surfaces, first.disc, xy_um)
    middle_um = first.ilm.points_um(xy_um)[..., 2] + np.nan_to_num(own_um) / 2
    places_um = transform.to_second(xy_um, middle_um - transform.plane_z_um(xy_um))
    return own_um, thickness_over(second.scan, second.surfaces, second.disc, places_um) / transform.path_ratio


def compare_rnfl(overlay: Overlay) -> tuple[Changes, float]:
    """The changes, and the share of the circle that both scans show."""
    if any("rnfl" not in eye.surfaces.rows for eye in (overlay.first, overlay.second)):
        return dict.fromkeys(keys_of(RNFL_MEASURES), NO_MODEL), 0.0
    angles = (np.arange(_SAMPLES) + 0.5) * 2 * np.pi / _SAMPLES
    xy_um = overlay.bmo.outline.centre_um + CIRCLE_UM / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    first, second = thicknesses_um(overlay, xy_um)
    shared = np.isfinite(first + second)
    floor_um = limits.RNFL_UM.at(overlay.signal_gap, overlay.bscan_gap_um(CIRCLE_UM / 2))
    # The layer thins in proportion as the circle widens, so an error of scale is the same share of it.
    floor_um = np.hypot(
        floor_um, limits.NORMAL * overlay.registration.scale_error * first[shared].sum() / max(shared.sum(), 1)
    )
    means = around_ring(overlay, xy_um, first, second, floor_um, _LEAST_SHARE)
    return dict(zip(keys_of(RNFL_MEASURES), means, strict=True)), float(shared.mean())
