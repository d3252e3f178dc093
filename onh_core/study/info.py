"""The text of `onh info`: what a scan is, as it would be analysed. It shows no patient field."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.limits import shape_text
from onh_core.formats.zeiss_name import mask_path
from onh_core.labels import count_points, find_points, find_surfaces
from onh_core.labels.layers import layer_mask_of
from onh_core.labels.names import own_points, own_surfaces
from onh_core.records.fundus import circle_diameter_um, is_evenly_spaced
from onh_core.records.scan import AXES, NO_OPTIONS, Scan, ScanOptions
from onh_core.study.discovery import NO_OWNER, real
from onh_core.study.scans import read_study

_NO_LABELS = (".truth.npz", ".reviewed.csv")
_NAMED_AT_MOST = 6
_REMARKS_AT_MOST = 20
_SOURCES = {"file": "from the file", "nominal": "nominal for the device", "user": "given by the user"}


def describe(path: Path | str, options: ScanOptions = NO_OPTIONS) -> str:
    """Shape, spacing and its source, eye and pattern of each series at a path; for a study's folder, what it holds."""
    study = read_study(path, options)
    if len({entry.path for entry in study.entries}) > 1:
        return describe_study(path, options)
    scans = "\n\n".join(_describe_scan(entry.read()) for entry in study.entries)
    return "\n".join([scans, *_shortened(study.remarks, _REMARKS_AT_MOST)])


def describe_study(path: Path | str, options: ScanOptions = NO_OPTIONS) -> str:
    """What a dataset holds, to print: subjects and their scans, labels, and anything left out. Reads no volume."""
    study = read_study(path, options)
    by_subject = defaultdict(list)
    for entry in study.entries:
        by_subject[entry.subject].append(entry.name)
    points = [find_points(entry) for entry in study.entries]
    surfaces = [find_surfaces(entry) for entry in study.entries]
    point_files, traced = list(filter(None, points)), list(filter(None, surfaces))
    counts, remarks = [], list(study.remarks)
    for file in point_files:
        try:
            counts.append(count_points(file))
        except InputError as error:
            remarks.append(str(error))
    unlabelled = [e.name for e, *labels in zip(study.entries, points, surfaces, strict=True) if not any(labels)]
    if unlabelled and (point_files or traced):
        remarks.append(f"no labels for {', '.join(_shortened(unlabelled, _NAMED_AT_MOST))}")
    under_reviews = [file for entry in study.entries for file in (own_points(entry), own_surfaces(entry)) if file]
    layers = filter(None, map(layer_mask_of, (*traced, *under_reviews)))
    used = {real(file) for file in (*point_files, *traced, *under_reviews, *layers)}
    remarks += [
        f"{mask_path(file).name}: left out, {NO_OWNER}"
        for file in study.label_files
        if not ({real(file), real(file).parent} & used or file.name.lower().endswith(_NO_LABELS))
    ]
    volumes = f" and {_counted(counts.count(None), 'label volume')}" if None in counts else ""
    return "\n".join(
        [
            f"{study.path}: {_counted(len(study.entries), 'scan')} of {_counted(len(by_subject), 'subject')}",
            *(f"  {subject}: {', '.join(_shortened(names, _NAMED_AT_MOST))}" for subject, names in by_subject.items()),
            f"{_counted(sum(filter(None, counts)), 'point')}{volumes} in {_counted(len(point_files), 'scan')}; "
            f"surfaces in {_counted(len(traced), 'scan')}",
            *_shortened(remarks, _REMARKS_AT_MOST),
        ]
    )


def _describe_scan(scan: Scan) -> str:
    facts = [
        ("shape", f"{shape_text(scan.pixels.shape)} ({', '.join(AXES)})"),
        ("spacing", _spacing_text(scan)),
        ("eye", {"od": "OD (right)", "os": "OS (left)", None: "unknown"}[scan.eye]),
        ("pattern", scan.pattern + (", en-face images" if scan.en_face else "")),
    ]
    if scan.pattern == "raster" and not scan.en_face:
        facts.append(("order", _order_text(scan)))
    if diameter_um := circle_diameter_um(scan):
        facts.append(("circle", f"{diameter_um / 1000:.2f} mm across"))
    if scan.fovea_angle_deg is not None:
        facts.append(("fovea", f"at {scan.fovea_angle_deg:g} degrees"))
    if scan.device_ilm is not None:
        facts.append(("ILM", f"stored by the device for {np.isfinite(scan.device_ilm).mean():.0%} of the A-scans"))
    facts += [("note", note) for note in scan.notes]
    return "\n".join([scan.name, *(f"  {label:<8} {text}" for label, text in facts)])


def _spacing_text(scan: Scan) -> str:
    if scan.spacing.source == "unknown":
        return "unknown (give --bscan-um, --depth-um and --ascan-um for measures in micrometres)"
    steps = {axis: getattr(scan.spacing, f"{axis}_um") for axis in AXES if axis != "bscan" or scan.pattern == "raster"}
    parts = (
        (", ".join(f"{axis} {steps[axis]:.4g} um" if steps[axis] else f"{axis} unknown" for axis in axes), source)
        for source, axes in groupby(steps, scan.spacing.source_of)
    )
    return ", ".join(text + (f" ({_SOURCES[source]})" if source in _SOURCES else "") for text, source in parts)


def _order_text(scan: Scan) -> str:
    if scan.bscan_order:
        order = f"{scan.bscan_order} ({_SOURCES[scan.bscan_order_source]})"
    else:
        order = "vertical B-scans" if scan.knows_directions else "unknown (give --bscan-order for sectors)"
    return order if is_evenly_spaced(scan) else f"{order}, unevenly spaced"


def _shortened(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else [*items[: most - 1], f"and {len(items) - most + 1} more"]


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"
