"""The last step of every read: what the user says of a scan, put over what its file says."""

from dataclasses import replace
from typing import get_args

from onh_core.errors import InputError
from onh_core.formats.circles import MIN_CIRCLE_ASCANS, PROTOCOL_CIRCLES, is_star_with_circles
from onh_core.formats.positions import bscan_order_of, protocol_axis_deg
from onh_core.formats.similarity import looks_radial
from onh_core.formats.spacing import checked_spacing, is_plausible
from onh_core.records.fundus import circle_diameter_um
from onh_core.records.scan import FOVEA_ANGLE_RANGE_DEG, BScanOrder, Eye, FundusPanel, Pattern, Scan, ScanOptions

_SAME_ANGLE_DEG = 1.0
_MIN_CIRCLE_UM = 2000.0


def with_options(scan: Scan, options: ScanOptions, name: str) -> Scan:
    """Check the file's spacing and apply the options. One that contradicts the file adds to `scan.conflicts`."""
    _check(options, name)
    scan = _with_pattern(_with_eye(scan, options.eye), options.pattern)
    if scan.positions_um is None and scan.bscan_order is None and not scan.en_face:
        scan = _check_unstated_pattern(scan, options, name)
    if scan.pattern != "raster":
        scan, options = replace(scan, spacing=replace(scan.spacing, bscan_um=None)), replace(options, bscan_um=None)
    spacing, notes, conflicts = checked_spacing(scan.spacing, scan.pixels.shape, options, name)
    scan = _in_conflict(replace(scan, spacing=spacing, notes=(*scan.notes, *notes)), *conflicts)
    return with_fovea_angle(_with_bscan_order(scan, options.bscan_order), options.fovea_angle_deg)


def _check_unstated_pattern(scan: Scan, options: ScanOptions, name: str) -> Scan:
    """Keep B-scans without positions from being measured as a raster or a star that their pixels contradict."""
    count, _, ascans = scan.pixels.shape
    is_assumed_raster = scan.pattern == "raster" and options.pattern is None
    if is_assumed_raster and count <= PROTOCOL_CIRCLES and ascans >= MIN_CIRCLE_ASCANS and not options.bscan_um:
        note = (
            f"Nothing states the pattern of the {count} B-scans, so each is traced alone. If they are circles, save "
            "each as a file of its own and give --pattern circle; if they are a raster, give --pattern raster."
        )
        return replace(scan, pattern="line", notes=(*scan.notes, note))
    if not is_assumed_raster and scan.pattern != "radial":
        return scan
    if is_star_with_circles(count, scan.pixels.__getitem__):
        finding = f"the last {PROTOCOL_CIRCLES} of its {count} B-scans are circles, after a radial scan"
        advice = "Use the device's own file, or save the B-scans as a folder of pictures and give --pattern radial."
    elif is_assumed_raster and looks_radial(scan.pixels):
        finding = f"its {count} B-scans look like a radial scan, and nothing in the file gives their positions"
        advice = "Give --pattern radial, or --pattern raster if they are parallel."
    else:
        return scan
    # Without a B-scan spacing, a raster's surfaces are traced and nothing is measured across its B-scans.
    if is_assumed_raster and not is_plausible(options.bscan_um or scan.spacing.bscan_um, count):
        return replace(scan, notes=(*scan.notes, f"{finding[0].upper()}{finding[1:]}. {advice}"))
    raise InputError(f"{name}: {finding}. {advice}")


def _drop_impossible_circle_spacing(scan: Scan) -> Scan:
    """A writer that does not know of circles derives the A-scan spacing from the diameter, or makes it up."""
    diameter_um = circle_diameter_um(scan)
    if not diameter_um or diameter_um >= _MIN_CIRCLE_UM:
        return scan
    note = (
        f"The file's A-scan spacing would make the circle {diameter_um / 1000:.2f} mm across, too small to go around "
        "a disc, and was ignored: give --ascan-um as the circumference over the number of A-scans."
    )
    return replace(scan, spacing=replace(scan.spacing, ascan_um=None), notes=(*scan.notes, note))


def _check(options: ScanOptions, name: str) -> None:
    """From Python, nothing has checked these yet."""
    for key, kind in (("eye", Eye), ("pattern", Pattern), ("bscan_order", BScanOrder), ("fundus_panel", FundusPanel)):
        if (word := getattr(options, key)) not in (None, *get_args(kind)):
            raise InputError(f"{name}: {key} is '{word}'; expected {' or '.join(get_args(kind))}.")
    least, most = FOVEA_ANGLE_RANGE_DEG
    if options.fovea_angle_deg is not None and not least <= options.fovea_angle_deg <= most:
        raise InputError(f"{name}: fovea_angle_deg is {options.fovea_angle_deg:g}; expected {least} to {most}.")


def _in_conflict(scan: Scan, *sentences: str) -> Scan:
    return replace(scan, notes=(*scan.notes, *sentences), conflicts=(*scan.conflicts, *sentences))


def _with_eye(scan: Scan, eye: Eye | None) -> Scan:
    if eye and scan.eye and eye != scan.eye:
        scan = _in_conflict(scan, f"The file says {scan.eye.upper()}; taken as {eye.upper()}, as asked.")
    return replace(scan, eye=eye or scan.eye)


def _with_pattern(scan: Scan, asked: Pattern | None) -> Scan:
    is_single = len(scan.pixels) == 1
    own: Pattern = "line" if is_single and scan.pattern == "raster" else scan.pattern
    # One B-scan is no raster or star, so an option for those leaves the circles of the same file alone.
    if asked in (None, own) or (is_single and asked in ("raster", "radial")):
        return replace(scan, pattern=own)
    if scan.positions_um is not None or scan.bscan_order or own in ("radial", "circle"):
        scan = _in_conflict(scan, f"The file's pattern is {own}; taken as {asked}, as asked.")
    scan = replace(scan, positions_um=None, bscan_order=None, clockwise=None, protocol_axis_deg=None)
    return _drop_impossible_circle_spacing(replace(scan, pattern=asked, circle_diameter_deg=None))


def _with_bscan_order(scan: Scan, asked: BScanOrder | None) -> Scan:
    if scan.positions_um is not None:
        # Stored positions were measured, so no option can know better.
        own = bscan_order_of(scan.positions_um) if scan.pattern == "raster" else None
        if asked and own and asked != own:
            scan = _in_conflict(scan, f"The file's positions say {own}, so --bscan-order {asked} was not used.")
        return replace(scan, bscan_order=own, bscan_order_source="file" if own else "unknown")
    own = scan.bscan_order
    if asked is None or asked == own or scan.pattern == "line":
        return replace(scan, bscan_order_source="file" if own else "unknown")
    if scan.pattern == "radial":
        note = "--bscan-order was not used: it cannot give the directions of a star. Add a positions.csv."
        return replace(scan, notes=(*scan.notes, note))
    if scan.pattern == "circle" and asked == "inferior-first":
        # An option meant for a study's rasters must not mirror its circles, which no device starts that way.
        note = "--bscan-order inferior-first was not used: a circle takes only superior-first."
        return replace(scan, notes=(*scan.notes, note))
    if own:
        scan = _in_conflict(scan, f"This format is {own}; taken as {asked}, as asked.")
    return replace(scan, bscan_order=asked, bscan_order_source="user")


def with_fovea_angle(scan: Scan, asked_deg: float | None) -> Scan:
    """With the angle that is asked for, or else that of the axis along which the device laid the scan."""
    axis_deg = scan.protocol_axis_deg
    if axis_deg is None and scan.pattern == "radial" and scan.positions_um is not None:
        axis_deg = protocol_axis_deg(scan.positions_um, has_circles=False)
    # The fovea lies to the left of a right eye's disc, and to the right of a left eye's.
    own_deg = None if axis_deg is None or scan.eye is None else axis_deg if scan.eye == "od" else -axis_deg
    if own_deg is not None and asked_deg is not None and abs(own_deg - asked_deg) > _SAME_ANGLE_DEG:
        scan = _in_conflict(scan, f"The file's fovea angle is {own_deg:.1f}°; taken as {asked_deg:g}°, as asked.")
    return replace(scan, protocol_axis_deg=axis_deg, fovea_angle_deg=own_deg if asked_deg is None else asked_deg)
