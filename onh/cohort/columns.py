"""The columns of `cohort.csv`."""

from collections.abc import Iterable
from dataclasses import replace

from onh.analysis import MEASURES
from onh.measures.lamina.catalogue import PORE_MEASURES, SURFACE_MEASURES
from onh.measures.lamina.shape import CURVATURE_MEASURES
from onh.measures.quality import NO_RETINA
from onh.measures.record import Measure
from onh.results.write import AUTOMATIC
from onh_core.records.scan import AXES

_WHO = (
    Measure("scan", "Scan", "", "The name of the scan's folder of results."),
    Measure("status", "Status", "", "ok or failed."),
    Measure("reason", "Reason", "", f"Why the scan failed, or '{NO_RETINA}'."),
    Measure("subject", "Subject", "", "Whose scan it is; subject_source says how that is known."),
    Measure("eye", "Eye", "", "od (right) or os (left), from the manifest, --eye or the file."),
    Measure("visit", "Visit", "", "From the manifest."),
)
_MODEL = (
    ("trained_on", "training data", "What it was trained on."),
    ("simulated_only", "simulated only", "Whether one of its networks has seen no real example of its target."),
    ("simulated_networks", "simulated networks", "Which: locator, unet, or network in a model that has only one."),
    ("trained_on_this_scan", "trained on this scan", "Whether this scan's pixels were among its training data."),
    ("sha256", "weights", "The checksum of its weights."),
    ("config_sha256", "config", "The checksum of its inference config."),
)
_HOW = (
    Measure("flags", "Quality flags", "", "Reasons to look at the scan's report."),
    Measure("reviewed", "Reviewed", "", "Whether the measures follow a review."),
    Measure("file", "File", "", "Where the scan was read from, starting at the study's directory."),
    Measure("subject_source", "Source of the subject", "", "manifest, device or guess. A guess joins no scans."),
    Measure("scan_fingerprint", "Fingerprint", "", "A hash of the pixels; equal for two copies of one scan."),
    Measure("circle_diameter_mm", "Diameter of the circle", "mm", "Of a circle scan whose spacing is known."),
    Measure("circle_diameter_deg", "Angle of the circle", "°", "Where the device laid the circle out in degrees."),
    Measure("circle_protocol_mm", "Protocol's circle", "mm", "Its diameter in a usual eye, which names the protocol."),
    Measure("pattern", "Pattern", "", "raster, radial, circle or line."),
    *(
        Measure(f"{axis}_um", f"Spacing, {axis}", "µm", "The distance between samples along this axis.")
        for axis in AXES
    ),
    Measure("spacing_source", "Source of the spacing", "", "nominal if a lateral axis is; else user, file or unknown."),
    *(
        Measure(f"{axis}_um_source", f"Source, {axis}", "", "file, nominal (for the device), user or unknown.")
        for axis in AXES
    ),
    Measure("bscan_order", "Order of B-scans", "", "superior-first or inferior-first, for a horizontal raster."),
    Measure("bscan_order_source", "Source of the order", "", "file, user or unknown."),
    Measure("axial_length_mm", "Axial length", "mm", "As given. It corrects only a nominal spacing."),
    Measure("axial_length_factor", "Lateral correction", "", "By how much the axial length scaled it, if it did."),
    Measure("cup_offset_um", "Cup offset", "µm", "How far the cup plane lies in front of the BMO plane."),
    Measure("fovea_angle_deg", "Fovea angle", "°", "As given, or the protocol's; negative where it is inferior."),
    Measure("sectors_follow", "Axis of the sectors", "", "image, or fovea-BMO axis."),
    Measure("motion_check", "Motion check", "", "False under --no-motion-check."),
    Measure("device", "Device", "", "Where the networks ran: cpu, or cuda with the GPU's name."),
    Measure("precision", "Precision", "", "In which the networks ran: float32, bfloat16 or float16."),
    Measure("version", "Version", "", "Of onh-bundles."),
    *(
        Measure(f"{model.lower()}_model_{key}", f"{model} model, {title}", "", definition)
        for model in ("ILM", "Pore")
        for key, title, definition in _MODEL
    ),
)
INTERVAL_ENDS = ("low", "high")
_INTERVALS = tuple(
    replace(m, key=f"{m.key}_{end}", title=f"{m.title}, {end} end", definition=f"Of the 95% interval of {m.key}.")
    for m in (SURFACE_MEASURES[0], *PORE_MEASURES, *CURVATURE_MEASURES)
    for end in INTERVAL_ENDS
)
COLUMNS = (*_WHO, *MEASURES, *_INTERVALS, *_HOW)


def before_review(keys: Iterable[str]) -> list[Measure]:
    """A column for what the models alone gave, for each of these measures."""
    wanted = set(keys)
    return [
        replace(m, key=AUTOMATIC + m.key, title=f"{m.title}, automatic", definition=f"{m.key} with no review applied.")
        for m in MEASURES
        if m.key in wanted
    ]


def from_manifest(headings: Iterable[str]) -> list[Measure]:
    return [Measure(heading, heading, "", "Copied from the manifest.") for heading in headings]
