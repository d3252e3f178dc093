"""The order, pattern and spacing of DICOM frames, from whichever of the optional fields are there."""

from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from onh_core.formats import dicom_converter
from onh_core.formats.dicom_converter import Steps
from onh_core.formats.dicom_file import OPHTHALMIC_TOMOGRAPHY
from onh_core.formats.dicom_frames import Frame
from onh_core.formats.dicom_places import find_linear_circles, order_along_raster, places_of
from onh_core.formats.patterns import BScanPlace, Stated, scale_to_protocol_circles, step_between_ends_um
from onh_core.formats.positions import fit_even_raster, is_star
from onh_core.records.scan import UM_PER_DEGREE, Eye, Pattern, SpacingSource

_CIRCLE, _CIRCLES_AND_RADIALS = "128284", "128287"
_PATTERN_CODES: dict[str, Pattern] = {
    "128279": "raster",
    "128280": "raster",
    "128281": "line",
    "128282": "radial",
    _CIRCLES_AND_RADIALS: "radial",
}
# These devices state the scan's width for a model eye. A Spectralis allows for the eye's own optics.
_NOMINAL_MAKERS = ("zeiss", "topcon", "optovue")
# Their end points are those of the whole B-scan, half an A-scan beyond the first and the last.
_WHOLE_WIDTH_MAKERS = ("heidelberg", "topcon")
# Retinal OCT devices state a lateral resolution of 14 to 20 um.
_MAX_BEAM_WIDTH_UM = 25.0
_SQUARE_TOLERANCE, _SAME_CIRCLE = 0.03, 0.03
_MADE_UP = "A converter made up part of this file's spacing, which was ignored. Use the device's file."
_SORTED = "The frames were put in the order of their positions."


@dataclass(frozen=True, eq=False)
class Geometry:
    """The frames of a series in their proper `order`, and the place of each in that order.

    `on_fundus` and `is_scaled` are as in `Places`. `is_mirrored` says that upside-down frames run backward too.
    `is_width_diameter` is as in `Series`.
    """

    order: list[int]
    places: list[BScanPlace]
    stated: Stated
    notes: tuple[str, ...]
    on_fundus: bool
    is_scaled: bool
    is_mirrored: bool
    is_width_diameter: bool


def geometry_of(frames: list[Frame], eye: Eye | None, ascans: int) -> Geometry:
    header = frames[0].file
    code = str((header.get("ScanPatternTypeCodeSequence") or [Dataset()])[0].get("CodeValue"))
    pattern, maker = _PATTERN_CODES.get(code, "raster"), str(header.get("Manufacturer", "")).lower()

    is_converted = dicom_converter.is_converted(header) or _has_placeholder_positions(frames)
    by_thickness_um = _steps_um(frames[0], "SliceThickness")
    steps_um = [_steps_um(frame, "SliceThickness" if is_converted else "SpacingBetweenSlices") for frame in frames]
    if is_converted:
        steps_um = [dicom_converter.real_steps_um(steps, maker) for steps in steps_um]
    notes = [_MADE_UP] if is_converted and steps_um[0] != by_thickness_um else []

    ascan_um = [step for *_, step in steps_um]
    circles = _circles(frames, code, ascan_um)
    straight = np.flatnonzero(~circles)
    counts = np.where(circles | any(name in maker for name in _WHOLE_WIDTH_MAKERS), ascans, max(ascans - 1, 1))
    lengths_um = [(step or 1.0) * count for step, count in zip(ascan_um, counts.tolist(), strict=True)]
    found = places_of(frames, circles, lengths_um, ascan_um[0] is not None, has_positions=not is_converted)
    ends_um, order = found.ends_um.copy(), np.arange(len(frames))
    is_placed = len(straight) > 1 and bool(np.isfinite(ends_um[straight]).all())
    if is_placed and pattern == "radial" and not is_star(ends_um[straight]):
        ends_um[straight], is_placed = np.nan, False
    if is_placed and (along := order_along_raster(ends_um[straight])) is not None:
        straight = straight[along]
        order = np.append(straight, np.flatnonzero(circles))
        notes.append(_SORTED)

    lateral: SpacingSource = "nominal" if is_converted or any(name in maker for name in _NOMINAL_MAKERS) else "file"
    bscan_um, bscan_source = found.bscan_um or steps_um[0][0], lateral
    if (
        is_placed
        and found.rounding_um
        and (fitted_um := fit_even_raster(ends_um[straight], found.rounding_um)) is not None
    ):
        ends_um[straight] = fitted_um
        if found.is_scaled and _agrees_with_fit(by_thickness_um[0], fitted_um, found.rounding_um):
            bscan_um = bscan_um or by_thickness_um[0]
    has_step = bscan_um or is_converted or (is_placed and found.is_scaled)
    if not has_step and by_thickness_um[0] and pattern == "raster" and len(straight) > 1:
        bscan_um, note = _get_step_from_thickness(by_thickness_um[0], len(straight), lengths_um[straight[0]])
        bscan_source = "nominal"
        notes.append(note)

    for index in np.flatnonzero(circles):
        ascan_um[index] = _get_circle_step_um(ascan_um[index], ends_um[index], ascans, [ascan_um[i] for i in straight])
    # The converter draws every circle clockwise, whichever the eye.
    places = [
        BScanPlace(
            ends_um[i],
            bool(circles[i]),
            steps_um[i][1],
            ascan_um[i],
            clockwise=None if is_converted else found.clockwise[i],
        )
        for i in order
    ]
    if is_converted and "heidelberg" in maker and (scaled := scale_to_protocol_circles(places)):
        places, lateral = scaled, "file"
    stated = Stated(
        eye,
        (bscan_source, "file", lateral),
        pattern=pattern,
        bscan_um=bscan_um,
        um_per_degree=_get_um_per_degree(found.localizer_pixel_um) if "heidelberg" in maker else None,
        patient_id=str(header.get("PatientID") or ""),
    )
    return Geometry(
        order.tolist(),
        places,
        stated,
        tuple(notes),
        found.on_fundus,
        found.is_scaled,
        is_mirrored=is_converted and dicom_converter.is_from_img(by_thickness_um),
        is_width_diameter=is_converted and "topcon" in maker,
    )


def _agrees_with_fit(step_um: float | None, fitted_um: np.ndarray, pixel_um: float) -> bool:
    """Whether `step_um` gives the raster's height to within the rounding of its height and of its width."""
    height_um, width_um = np.linalg.norm([fitted_um[-1, 0], fitted_um[0, 1]] - fitted_um[0, 0], axis=1)
    return bool(step_um and abs(step_um * (len(fitted_um) - 1) - height_um) <= pixel_um * (1 + height_um / width_um))


def _get_step_from_thickness(thickness_um: float, frame_count: int, width_um: float) -> tuple[float | None, str]:
    """Return Slice Thickness as the B-scan step, or None if it may be the beam's width instead, and a note."""
    if thickness_um > _MAX_BEAM_WIDTH_UM or abs(thickness_um * frame_count / width_um - 1) < _SQUARE_TOLERANCE:
        return thickness_um, "The B-scan spacing was taken from Slice Thickness; --bscan-um overrides it."
    return None, (
        f"The file has no B-scan spacing. Its Slice Thickness of {thickness_um:.4g} um may be the width of the beam: "
        f"give --bscan-um {thickness_um:.4g} if it is the distance between B-scans."
    )


def _get_circle_step_um(
    stated_um: float | None, ends_um: np.ndarray, ascans: int, straight_steps_um: list[float | None]
) -> float | None:
    """A circle's coordinates outrank its Pixel Spacing, which may be that of the first frame in the file."""
    if stated_um and (own_um := step_between_ends_um(ends_um, True, ascans)):
        return stated_um if abs(own_um / stated_um - 1) < _SAME_CIRCLE else own_um
    return None if stated_um in straight_steps_um else stated_um


def _get_um_per_degree(localizer_pixel_um: float) -> float:
    """A Spectralis localizer has 768 or 1536 pixels in 30 degrees. Only one of the two gives the scale of an eye."""
    return min((localizer_pixel_um * pixels / 30 for pixels in (768, 1536)), key=lambda um: abs(um - UM_PER_DEGREE))


def _steps_um(frame: Frame, between: str) -> Steps:
    """(bscan, depth, ascan), the first from the field that `between` names."""
    bscan_mm, pixel_mm = (frame.numbers("PixelMeasuresSequence", keyword) for keyword in (between, "PixelSpacing"))
    depth_um, ascan_um = (1000 * pixel_mm).tolist() if len(pixel_mm) == 2 else (None, None)
    return 1000 * abs(float(bscan_mm[0])) or None if len(bscan_mm) else None, depth_um, ascan_um


def _circles(frames: list[Frame], code: str, ascan_um: list[float | None]) -> np.ndarray:
    """(frame,) bool. Where a star's circles are not marked, their A-scans are still further apart than its own."""
    marked = np.array([frame.orientation == "NONLINEAR" or len(frame.coordinates) > 2 for frame in frames])
    if code == _CIRCLES_AND_RADIALS and not marked.any():
        steps = np.array([step or 0 for step in ascan_um])
        return steps > 1.2 * steps.min()
    return marked | (code == _CIRCLE) | find_linear_circles(frames)


def _has_placeholder_positions(frames: list[Frame]) -> bool:
    """A derived file whose frames start at (0, 0, 0) and climb in z has been given a converter's default geometry."""
    header = frames[0].file
    if header.get("SOPClassUID") == OPHTHALMIC_TOMOGRAPHY and "DERIVED" not in (header.get("ImageType") or ()):
        return False
    starts = [frame.numbers("PlanePositionSequence", "ImagePositionPatient").tolist() for frame in frames]
    thickness = frames[0].numbers("PixelMeasuresSequence", "SliceThickness")
    if len(frames) < 2 or len(thickness) != 1 or any(len(start) != 3 for start in starts):
        return False
    return np.allclose(starts, np.arange(len(frames))[:, None] * (0, 0, thickness[0]), atol=1e-5)
