"""Where DICOM frames lie, from their places on a localizer or their positions in the patient."""

from dataclasses import dataclass

import numpy as np

from onh_core.formats.dicom_frames import Frame
from onh_core.formats.positions import filled_in, find_circles_around_star, is_star

# Seen by the examiner, the patient's left (+x) is to the right, and the feet (-z) are downward.
_PATIENT_TO_FUNDUS = np.array([[1.0, 0, 0], [0, 0, -1.0]])
# Image Position written with two decimals.
_POSITION_UNIT_UM = 10.0


@dataclass(frozen=True, eq=False)
class Places:
    """Each frame's (2, 2) end points, as in `BScanPlace`, and which way each circle runs.

    Attributes:
        on_fundus: the places are as on a fundus picture; otherwise only their distances are meant.
        is_scaled: the places are in micrometres; otherwise only their directions are meant.
        localizer_pixel_um: NaN where the frames have no coordinates on a localizer.
        bscan_um: the mean step between positions in the patient, where the localizer gave the places.
        rounding_um: the unit to which the places of 3 or more straight frames were rounded, if they were.
    """

    ends_um: np.ndarray
    clockwise: list[bool | None]
    on_fundus: bool
    is_scaled: bool
    localizer_pixel_um: float
    bscan_um: float | None = None
    rounding_um: float | None = None


def places_of(
    frames: list[Frame], circles: np.ndarray, lengths_um: list[float], is_scaled: bool, has_positions: bool
) -> Places:
    """The localizer comes first, since devices often give every frame one orientation in the patient.

    `lengths_um` are those of the frames, or stand-ins unless `is_scaled`. `has_positions` is False for placeholders.
    """
    ends_um, clockwise, pixel_um = _localizer_ends_um(frames, circles, lengths_um)
    straight = np.flatnonzero(~circles)
    exact_um, on_fundus = None, True
    if len(straight) and has_positions:
        exact_um, on_fundus = _patient_ends_um([frames[index] for index in straight], lengths_um[straight[0]])
    if len(straight) and _varied(ends_um[straight]) is None:
        ends_um[straight] = np.nan if exact_um is None else exact_um
        if exact_um is None:
            return Places(ends_um, clockwise, True, is_scaled, pixel_um)
        units = (exact_um - exact_um[0]) / _POSITION_UNIT_UM
        is_rounded = len(straight) > 2 and np.allclose(units, units.round(), rtol=0, atol=1e-7)
        return Places(ends_um, clockwise, on_fundus, True, pixel_um, None, _POSITION_UNIT_UM if is_rounded else None)
    step_um = None
    if exact_um is not None and len(straight) > 1:
        step_um = float(np.linalg.norm(np.ptp(exact_um[:, 0], axis=0))) / (len(straight) - 1)
    is_rounded = len(straight) > 2 and not any((frames[index].coordinates % 1).any() for index in straight)
    return Places(ends_um, clockwise, True, is_scaled, pixel_um, step_um, pixel_um if is_rounded else None)


def find_linear_circles(frames: list[Frame]) -> np.ndarray:
    """Return (frame,) bool: the circles around a star whose two coordinates are their start and their centre."""
    circles = np.zeros(len(frames), bool)
    if len(frames) > 2 and all(len(frame.coordinates) == 2 for frame in frames):
        ends_px = np.array([frame.coordinates for frame in frames])
        if filled_in(ends_px) is not None:
            circles = find_circles_around_star(ends_px)
            circles &= bool(circles.any() and is_star(ends_px[~circles]))
    return circles


def _patient_ends_um(frames: list[Frame], length_um: float) -> tuple[np.ndarray | None, bool]:
    """End points across the beam from Plane Position and Orientation, and whether they are as on a fundus picture."""
    starts_mm = [frame.numbers("PlanePositionSequence", "ImagePositionPatient") for frame in frames]
    if any(len(start) != 3 for start in starts_mm):
        return None, False
    starts_um = 1000 * np.array(starts_mm)
    cosines = [frame.numbers("PlaneOrientationSequence", "ImageOrientationPatient") for frame in frames]
    if any(len(six) != 6 for six in cosines):
        # Parallel frames, then, as far apart as their corners are.
        travel = starts_um[np.linalg.norm(starts_um - starts_um[0], axis=1).argmax()] - starts_um[0]
        offsets_um = starts_um @ travel / (np.linalg.norm(travel) or 1)
        return _varied(np.array([[[0, offset], [length_um, offset]] for offset in offsets_um])), False
    rows, beam = np.array(cosines)[:, :3], cosines[0][3:]
    on_fundus = beam[1] > 0.999
    plane = _PATIENT_TO_FUNDUS if on_fundus else np.stack([rows[0], np.cross(rows[0], beam)])
    return _varied(np.stack([starts_um, starts_um + length_um * rows], axis=1) @ plane.T), on_fundus


def _localizer_ends_um(
    frames: list[Frame], circles: np.ndarray, lengths_um: list[float]
) -> tuple[np.ndarray, list[bool | None], float]:
    """End points from Frame Location, and which way each circle runs. One frame's length gives the scale."""
    ends_px = np.full((len(frames), 2, 2), np.nan)
    clockwise: list[bool | None] = [None] * len(frames)
    ends_at_centre = find_linear_circles(frames)
    for index, frame in enumerate(frames):
        points = frame.coordinates
        if len(points) == 2 and (not circles[index] or ends_at_centre[index]):
            ends_px[index] = points
        elif len(points) > 2 and (np.abs(points) < 1e6).all():
            # A linear fit of the centre, which holds however few points there are and wherever the last one lies.
            design = np.column_stack([2 * points, np.ones(len(points))])
            centre = np.linalg.lstsq(design, (points**2).sum(axis=1), rcond=None)[0][:2]
            x, y = (points - centre).T
            ends_px[index], clockwise[index] = (points[0], centre), bool((x[:-1] * y[1:] - y[:-1] * x[1:]).sum() > 0)
    # A spacing that all frames share is that of the straight ones.
    first = int(circles.argmin())
    length_px = np.linalg.norm(ends_px[first, 1] - ends_px[first, 0]) * (2 * np.pi if circles[first] else 1)
    pixel_um = float(lengths_um[first] / length_px) if length_px > 0 else np.nan
    return ends_px * pixel_um, clockwise, pixel_um


def _varied(ends: np.ndarray) -> np.ndarray | None:
    """Writers that know no positions give every frame the same one."""
    return None if len(ends) > 2 and (ends == ends[0]).all() else filled_in(ends)


def order_along_raster(ends_um: np.ndarray) -> np.ndarray | None:
    """The order that makes parallel frames run one way, or None if they do already or are not parallel."""
    spans = ends_um[:, 1] - ends_um[:, 0]
    if not np.allclose(spans, spans[0], atol=0.02 * np.linalg.norm(spans[0])):
        return None
    offsets = ends_um.mean(axis=1) @ np.array([-spans[0, 1], spans[0, 0]])
    steps = np.diff(offsets)
    return None if (steps >= 0).all() or (steps <= 0).all() else np.argsort(offsets, kind="stable")
