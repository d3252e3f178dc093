"""From a list of B-scans, each with its own place and scale, to scans of one pattern each.

The Spectralis glaucoma protocol stores a star and three circles as one series. This is the rule that splits them, for
VOL, XML, E2E and DICOM.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from onh_core.formats.positions import filled_in, is_star, layout_of, protocol_axis_deg
from onh_core.formats.series import Series
from onh_core.records.scan import GLAUCOMA_CIRCLES_UM, REFERENCE_EYE_MM, Eye, Pattern, Scan, Spacing, SpacingSource

NOWHERE = np.full((2, 2), np.nan)
_SAME_STEP = 0.02
# Places on a localizer are coarser than a stated distance between B-scans that agrees with them.
_AGREES = 0.05
# An XML export rounds the localizer's scale to 0.1 um of about 6 or 12.
_ANGLE_TOLERANCE = 0.01
_DIAMETER_TOLERANCE = 0.003
_STANDARD_CIRCLE_DEG = 12


@dataclass(frozen=True, eq=False)
class BScanPlace:
    """`ends_um` is (2, 2): the first A-scan and the last, or for a circle its centre. NaN where the file has none."""

    ends_um: np.ndarray
    is_circle: bool
    depth_um: float | None
    ascan_um: float | None
    has_ilm: bool = False
    clockwise: bool | None = None


@dataclass(frozen=True)
class Stated:
    """What a file says of a whole series. The B-scans' own places outrank its `pattern` and `bscan_um`."""

    eye: Eye | None
    sources: SpacingSource | tuple[SpacingSource, ...] = "file"
    reference_eye_mm: float = REFERENCE_EYE_MM
    pattern: Pattern = "line"
    bscan_um: float | None = None
    um_per_degree: float | None = None
    patient_id: str = field(default="", repr=False)


# From the indices of B-scans to a scan with their pixels and stored surfaces.
Loader = Callable[[list[int]], Scan]


def split_series(path: Path, places: Sequence[BScanPlace], load: Loader, stated: Stated) -> list[Series]:
    """The straight B-scans make one scan, and each circle another."""
    return [
        Series(
            len(part),
            stated.eye,
            partial(_read, path, places, part, load, stated),
            any(places[index].has_ilm for index in part),
            stated.patient_id,
        )
        for part in parts_of([place.is_circle for place in places])
    ]


def parts_of(is_circle: Sequence[bool]) -> list[list[int]]:
    """The indices of each scan's B-scans, in order of the first of them."""
    straight = [index for index, circle in enumerate(is_circle) if not circle]
    return sorted([[index] for index, circle in enumerate(is_circle) if circle] + [straight] * bool(straight))


def scale_to_protocol_circles(places: Sequence[BScanPlace]) -> list[BScanPlace] | None:
    """Replace a nominal lateral scale by the device's own, which the glaucoma protocol's circles of known size give.

    Args:
        places: every B-scan of a series.

    Returns:
        The rescaled B-scans, or None unless three are circles in the protocol's ratios.
    """
    radii_um = np.sort([np.linalg.norm(place.ends_um[1] - place.ends_um[0]) for place in places if place.is_circle])
    if len(radii_um) != len(GLAUCOMA_CIRCLES_UM) or not radii_um.min() > 0:
        return None
    factors = np.array(GLAUCOMA_CIRCLES_UM) / 2 / radii_um
    if not (np.ptp(factors) < 0.01 and 0.6 < (factor := float(factors.mean())) < 1.6):
        return None
    return [
        replace(place, ends_um=factor * place.ends_um, ascan_um=place.ascan_um and factor * place.ascan_um)
        for place in places
    ]


def step_between_ends_um(ends_um: np.ndarray, is_circle: bool, ascans: int) -> float | None:
    """Heidelberg's end points are those of the whole B-scan, half an A-scan beyond the first and the last."""
    if filled_in(ends_um[None]) is None or not ascans > 0:
        return None
    return float(np.linalg.norm(ends_um[1] - ends_um[0])) * (2 * np.pi if is_circle else 1) / ascans


def stored_surface(lines: Sequence[np.ndarray | None], shape: Sequence[int]) -> np.ndarray | None:
    """Each B-scan's stored rows as float32 (bscan, ascan), with NaN for a device's marks of "not found"."""
    _, depth, ascans = shape
    with np.errstate(invalid="ignore"):
        rows = np.array([np.zeros(ascans) if line is None or len(line) != ascans else line for line in lines], float)
        found = (rows > 0) & (rows <= depth)
    return np.where(found, rows, np.nan).astype(np.float32) if found.any() else None


def _read(path: Path, every: Sequence[BScanPlace], part: list[int], load: Loader, stated: Stated) -> Scan:
    scan, places = load(part), [every[index] for index in part]
    positions_um = _positions_um(places)
    pattern, bscan_um = stated.pattern, stated.bscan_um
    if places[0].is_circle:
        pattern = "circle"
    elif positions_um is not None:
        layout = layout_of(path, positions_um)
        pattern = layout.pattern
        if not (bscan_um and layout.bscan_um and abs(bscan_um / layout.bscan_um - 1) < _AGREES):
            bscan_um = layout.bscan_um
    steps_um, notes = {}, []
    for axis in ("depth", "ascan"):
        own = [step for place in places if (step := getattr(place, f"{axis}_um"))]
        if own and max(own) - min(own) > _SAME_STEP * abs(max(own)):
            notes.append(f"The B-scans differ in {axis} spacing, so it is unknown. Export each scan on its own.")
            own = []
        steps_um[axis] = own[0] if own else None
    return replace(
        scan,
        spacing=Spacing(bscan_um, steps_um["depth"], steps_um["ascan"], stated.sources, stated.reference_eye_mm),
        eye=stated.eye,
        pattern=pattern,
        positions_um=positions_um,
        clockwise=places[0].clockwise,
        protocol_axis_deg=_protocol_axis_deg(every),
        notes=(*scan.notes, *notes),
        circle_diameter_deg=_get_circle_diameter_deg(places[0], every, stated.um_per_degree),
    )


def _get_circle_diameter_deg(
    circle: BScanPlace, every: Sequence[BScanPlace], um_per_degree: float | None
) -> float | None:
    """Return the whole number of degrees across a circle, or None if the device laid it out in millimetres."""
    is_glaucoma_protocol = sum(place.is_circle for place in every) == len(GLAUCOMA_CIRCLES_UM)
    if not circle.is_circle or is_glaucoma_protocol or filled_in(circle.ends_um[None]) is None:
        return None
    if not (um_per_degree and um_per_degree > 1):
        return None
    diameter_um = 2 * float(np.linalg.norm(circle.ends_um[1] - circle.ends_um[0]))
    whole_deg = round(diameter_deg := diameter_um / um_per_degree)
    if abs(diameter_deg - whole_deg) > _ANGLE_TOLERANCE * whole_deg:
        return None
    # A circle of the glaucoma protocol that was exported alone can span a whole number of degrees by chance.
    has_protocol_size = np.isclose(diameter_um, GLAUCOMA_CIRCLES_UM, rtol=_DIAMETER_TOLERANCE).any()
    return None if has_protocol_size and whole_deg != _STANDARD_CIRCLE_DEG else float(whole_deg) or None


def _positions_um(places: Sequence[BScanPlace]) -> np.ndarray | None:
    return filled_in(np.stack([place.ends_um for place in places]))


def _protocol_axis_deg(places: Sequence[BScanPlace]) -> float | None:
    """A star and its circles share the axis along which the star was laid."""
    straight = [place for place in places if not place.is_circle]
    if not 1 < len(straight) < len(places) or (star_um := _positions_um(straight)) is None or not is_star(star_um):
        return None
    return protocol_axis_deg(star_um, has_circles=True)
