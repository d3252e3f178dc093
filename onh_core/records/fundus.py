"""Where a scan's A-scans lie on the fundus picture, in micrometres, with x to the right and y downward (inferior)."""

import numpy as np

from onh_core.records.scan import UM_PER_DEGREE, Scan

# Eye tracking and rounding move a B-scan off an even raster by less than this share of the step.
_EVEN_STEPS = 0.5


def fundus_positions_um(scan: Scan) -> np.ndarray:
    """(bscan, ascan, 2): each A-scan's x and y, for a raster, star or circle of known spacing.

    `scan.positions_um` gives the place and the directions, and `scan.spacing` the distances, since a user may have
    overridden them. Without positions the scan is centred on the origin: a raster runs left to right, radial B-scans
    divide half a turn evenly, and a circle starts temporal. Distances are then right, but directions only if
    `scan.knows_directions`.
    """
    bscans, _, ascans = scan.pixels.shape
    bscan_um, ascan_um = (scan.spacing.bscan_um if scan.pattern == "raster" else 0.0), scan.spacing.ascan_um
    if scan.pattern == "line" or bscan_um is None or ascan_um is None:
        raise ValueError(f"Expected a raster, star or circle of known spacing, not a {scan.pattern} of {scan.spacing}.")
    if scan.pattern == "circle":
        return np.repeat(_circle_um(scan, ascans * ascan_um / (2 * np.pi))[None], bscans, axis=0)
    if scan.positions_um is None:
        angles = np.arange(bscans) * (np.pi / bscans if scan.pattern == "radial" else 0)
        middles, along = np.zeros((bscans, 2)), np.column_stack([np.cos(angles), np.sin(angles)])
        across = np.array([0.0, -1.0 if scan.bscan_order == "inferior-first" else 1.0])
    else:
        middles, along = scan.positions_um.mean(axis=1), _unit(scan.positions_um[:, 1] - scan.positions_um[:, 0])
        across = _unit(middles[-1] - middles[0])
    if scan.pattern == "raster":
        steps = _centred(bscans) if is_evenly_spaced(scan) else _steps_from_middle(scan)
        middles = middles.mean(axis=0) + steps[:, None] * bscan_um * across
        along = _unit(along.mean(axis=0, keepdims=True))
    return middles[:, None] + _centred(ascans)[:, None] * ascan_um * along[:, None]


def is_evenly_spaced(scan: Scan) -> bool:
    """False for a raster whose B-scans lie closer in one part. Its `spacing.bscan_um` is their mean distance."""
    return bool(np.abs(_steps_from_middle(scan) - _centred(len(scan.pixels))).max() < _EVEN_STEPS)


def area_weights(scan: Scan) -> np.ndarray:
    """(bscan, ascan): in proportion to the area of the fundus that each A-scan of a raster or star stands for."""
    bscans, _, ascans = scan.pixels.shape
    if scan.pattern == "radial":
        return np.tile(np.abs(_centred(ascans)) + 0.25, (bscans, 1))
    widths = np.ones(bscans) if is_evenly_spaced(scan) else np.gradient(_steps_from_middle(scan))
    return np.tile(widths[:, None], (1, ascans))


def circle_diameter_um(scan: Scan) -> float | None:
    """None unless the scan is a circle of known spacing."""
    ascan_um = scan.spacing.ascan_um
    return scan.pixels.shape[2] * ascan_um / np.pi if scan.pattern == "circle" and ascan_um else None


def get_protocol_diameter_um(scan: Scan) -> float | None:
    """Return the diameter that identifies a circle's protocol, which is the same in eyes of every length.

    Args:
        scan: any scan, before or after the correction for axial length.

    Returns:
        `circle_diameter_deg` x `UM_PER_DEGREE` for a circle laid out in degrees (3475 for the standard 12 degrees),
        and otherwise the diameter before any correction for axial length. None if the scan is no circle, or if
        neither the file nor the user states its size.
    """
    if scan.pattern == "circle" and scan.circle_diameter_deg:
        return scan.circle_diameter_deg * UM_PER_DEGREE
    diameter_um = circle_diameter_um(scan)
    return diameter_um and diameter_um / (scan.spacing.axial_length_factor or 1)


def _steps_from_middle(scan: Scan) -> np.ndarray:
    """(bscan,): where a raster's B-scans lie, in units of their mean distance."""
    if scan.pattern != "raster" or scan.positions_um is None or len(scan.pixels) < 3:
        return _centred(len(scan.pixels))
    x, y = scan.positions_um[0, 1] - scan.positions_um[0, 0]
    offsets = scan.positions_um.mean(axis=1) @ (-y, x)
    return (offsets - offsets.mean()) / np.diff(offsets).mean()


def _circle_um(scan: Scan, radius_um: float) -> np.ndarray:
    temporal = np.array([1.0 if scan.eye == "os" else -1.0, 0.0])
    start, centre = (temporal, np.zeros(2)) if scan.positions_um is None else scan.positions_um[0]
    clockwise = scan.eye != "os" if scan.clockwise is None else scan.clockwise
    x, y = start - centre
    ascans = scan.pixels.shape[2]
    angles = np.arctan2(y, x) + (1 if clockwise else -1) * 2 * np.pi * np.arange(ascans) / ascans
    return centre + radius_um * np.column_stack([np.cos(angles), np.sin(angles)])


def _centred(count: int) -> np.ndarray:
    return np.arange(count) - (count - 1) / 2


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
