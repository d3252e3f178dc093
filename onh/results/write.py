"""Writing the folder of one scan's results."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ilm_bundle.adapters import write_surfaces
from lc_pore_bundle.adapters import write_findings
from onh.analysis import Analysis
from onh.measures.record import Measures
from onh.report import write_report
from onh.report.flags import flags_of
from onh.report.overview import draw_overview
from onh.results import stored
from onh.results.tables import placed_voxels, write_profiles
from onh_core.records.fundus import circle_diameter_um, get_protocol_diameter_um
from onh_core.records.scan import AXES
from onh_core.records.storage import to_bytes

FORMAT_VERSION = 1
AUTOMATIC = "automatic_"
_THUMBNAIL_PIXELS = (320, 120)


def record_of(analysis: Analysis) -> dict[str, Any]:
    """The content of `measures.json`."""
    scan, factor = analysis.scan, analysis.scan.spacing.axial_length_factor
    sectors = next((part.sectors for part in (analysis.disc, analysis.rnfl) if part and part.sectors), None)
    return {
        "format_version": FORMAT_VERSION,
        "scan": scan.name,
        **_rounded(analysis.measures),
        "eye": scan.eye,
        "pattern": scan.pattern,
        "circle_diameter_mm": _round_mm(circle_diameter_um(scan)),
        "circle_diameter_deg": scan.circle_diameter_deg,
        "circle_protocol_mm": _round_mm(get_protocol_diameter_um(scan)),
        "spacing_source": scan.spacing.source,
        **{f"{axis}_um": getattr(scan.spacing, f"{axis}_um") for axis in AXES},
        **{f"{axis}_um_source": scan.spacing.source_of(axis) for axis in AXES},
        "axial_length_factor": factor and round(factor, 5),
        "bscan_order": scan.bscan_order,
        "bscan_order_source": scan.bscan_order_source,
        "sectors_follow": sectors.follow if sectors else None,
        **analysis.settings,
        "reviewed": analysis.review is not None,
        **(_rounded(analysis.automatic.measures, AUTOMATIC) if analysis.automatic else {}),
        "flags": flags_of(analysis),
        "notes": analysis.notes,
        "intervals": {key: [round(end, 5) for end in ends] for key, ends in analysis.measures.intervals.items()},
        "withheld": analysis.measures.withheld,
    }


def _round_mm(length_um: float | None) -> float | None:
    return length_um and round(length_um / 1000, 3)


def _rounded(measures: Measures, prefix: str = "") -> dict[str, float | None]:
    return {prefix + key: None if value is None else round(value, 5) for key, value in measures.values.items()}


def write_results(folder: Path, analysis: Analysis) -> None:
    """Fill a folder, which must exist."""
    scan, surfaces, findings = analysis.scan, analysis.surfaces, analysis.findings
    lamina = np.full(scan.pixels.shape[::2], np.nan, np.float32) if findings is None else findings.lamina.anterior
    if surfaces is not None and analysis.disc is not None:
        before = _automatic_surfaces(analysis.automatic)
        write_surfaces(folder, scan, replace(surfaces, disc=analysis.disc.mask), lamina=lamina, **before)
    elif not scan.en_face:
        np.savez(folder / "surfaces.npz", lamina=lamina)
    if findings is not None and analysis.census is not None:
        census, place = analysis.census, partial(placed_voxels, analysis)
        write_findings(folder, scan, findings, census.pathways, place, in_medians=census.in_medians)
    (folder / stored.NAME).write_bytes(to_bytes(stored.Stored.of(analysis), compress=True))
    write_profiles(folder, analysis)
    overview = draw_overview(analysis)
    overview.save(folder / "overview.png", compress_level=1)
    overview.thumbnail(_THUMBNAIL_PIXELS)
    overview.save(folder / "thumbnail.jpg", quality=85)
    write_report(folder / "report.html", analysis)
    (folder / "measures.json").write_text(json.dumps(record_of(analysis), indent=2), "utf-8")


def _automatic_surfaces(automatic: Analysis | None) -> dict[str, np.ndarray]:
    if automatic is None or automatic.surfaces is None or automatic.disc is None:
        return {}
    surfaces = automatic.surfaces.rows | {"disc": automatic.disc.mask}
    return {AUTOMATIC + name: values for name, values in surfaces.items()}
