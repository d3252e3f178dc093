"""Putting the report together."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from onh.analysis import MEASURES, Analysis
from onh.measures.lamina.catalogue import (
    BANDED_MEASURES,
    DEPTH_BANDS_UM,
    PORE_MEASURES,
    SURFACE_MEASURES,
    in_band,
    in_sector,
)
from onh.measures.lamina.shape import SHAPE_MEASURES
from onh.measures.quality import QUALITY_MEASURES
from onh.measures.record import DISC_MEASURES, SECTORS, Measure
from onh.measures.rnfl import RNFL_MEASURES
from onh.measures.single_bscan import BSCAN_MEASURES, is_single_bscan
from onh.report import charts
from onh.report.bscans import bscan_data, bscan_overlay
from onh.report.flags import flags_of, simulated_models
from onh.report.maps import COLOURS, fundus_maps
from onh.report.planes import plane_data, pore_overlay
from onh.report.rendering import TEMPLATES, decimals_of
from onh_core.labels.review import FORMAT_VERSION, review_name
from onh_core.records.pores import Findings

HEADLINES = (
    "rnfl_um",
    "bmo_area_mm2",
    "bmo_mrw_um",
    "cup_disc_area_ratio",
    "lamina_depth_um",
    "pathway_count",
    "pore_area_median_um2",
)


def write_report(path: Path, analysis: Analysis) -> None:
    path.write_bytes(report_page(analysis).encode())


def report_page(analysis: Analysis, served: dict[str, Any] | None = None) -> str:
    """`served` is what the page needs to work with `onh review`. Without it, the page stands alone."""
    scan, findings = analysis.scan, _shown_findings(analysis)
    data = {
        "name": scan.name,
        "shape": scan.pixels.shape,
        "spacingUm": (scan.spacing.bscan_um, scan.spacing.depth_um, scan.spacing.ascan_um),
        "reviewName": review_name(scan.path or Path(scan.name), scan.name),
        "reviewHeader": {"format_version": FORMAT_VERSION, "scan": analysis.settings["scan_fingerprint"]},
        "review": analysis.review.content if analysis.review else {},
        "bscans": None if scan.en_face else bscan_data(analysis),
        "planes": plane_data(scan, findings) if findings else None,
        "served": served,
    }
    return _rendered(analysis, data, served is not None)


def measured_parts(analysis: Analysis) -> str:
    """The page without its pictures and scripts. An open page takes from it the parts that an edit may change."""
    return _rendered(analysis, None, served=True)


def _shown_findings(analysis: Analysis) -> Findings | None:
    """The model's own pores, so that a verdict can be taken back."""
    findings = analysis.candidates or analysis.findings
    return findings if findings and not findings.withheld else None


def _rendered(analysis: Analysis, data: dict[str, Any] | None, served: bool) -> str:
    findings, (ilm_map, rnfl_map) = _shown_findings(analysis), fundus_maps(analysis)
    overlay = bscan_overlay(analysis) | {
        "bscansOnMap": ilm_map.bscans if ilm_map else None,
        "pores": pore_overlay(analysis, findings) if findings else None,
        "models": " ".join(str(analysis.settings.get(f"{name}_model_sha256")) for name in ("ilm", "pore")),
    }
    return TEMPLATES.get_template("report.html").render(
        analysis=analysis,
        scan=analysis.scan,
        settings=analysis.settings,
        data=data,
        overlay=overlay,
        served=served,
        flags=flags_of(analysis),
        simulated=simulated_models(analysis.settings),
        map=ilm_map,
        rnfl_map=rnfl_map,
        rnfl_chart=charts.rnfl_chart(analysis),
        map_colours=COLOURS,
        rim_chart=charts.rim_chart(analysis),
        pore_charts=charts.pore_charts(analysis),
        plot=(charts.WIDTH, charts.HEIGHT),
        **_tables(analysis),
    )


def data_of(path: Path) -> dict[str, Any]:
    """The `data` that `write_report` put in a page."""
    text = path.read_text("utf-8").partition('<script id="data" type="application/json">')[2]
    return json.loads(text.partition("</script>")[0])


def _headlines(analysis: Analysis) -> list[Measure]:
    """Those that this kind of scan can give."""
    if analysis.scan.en_face:
        return [measure for measure in PORE_MEASURES if measure.key in (*HEADLINES, "beam_thickness_um")]
    if analysis.scan.pattern == "circle":
        return list(RNFL_MEASURES)
    if is_single_bscan(analysis.scan):
        return list(BSCAN_MEASURES)
    return [measure for measure in MEASURES if measure.key in HEADLINES]


def _tables(analysis: Analysis) -> dict[str, Any]:
    withheld = defaultdict(list)
    for measure in MEASURES:
        applies = is_single_bscan(analysis.scan) or measure not in BSCAN_MEASURES
        if applies and measure.key in analysis.measures.withheld:
            withheld[analysis.measures.withheld[measure.key]].append(measure)
    lamina = (*SURFACE_MEASURES, *PORE_MEASURES)
    return {
        "values": analysis.measures.values,
        "decimals_in": lambda keys: decimals_of(map(analysis.measures.values.get, keys)),
        "before": (analysis.automatic or analysis).measures.values,
        "headlines": _headlines(analysis),
        "lists": {
            "Nerve fibre layer": RNFL_MEASURES,
            "Disc": DISC_MEASURES,
            "Disc in this B-scan": BSCAN_MEASURES,
            "Lamina and pores": (*lamina, *SHAPE_MEASURES),
            "Quality": QUALITY_MEASURES,
        },
        "grids": {
            "Lamina by sector": (
                [sector.title for sector in SECTORS],
                [(measure, [in_sector(measure.key, sector) for sector in SECTORS]) for measure in lamina],
            ),
            "Pores by depth below the lamina's surface": (
                [f"{top} to {bottom} µm" for top, bottom in DEPTH_BANDS_UM],
                [(measure, [in_band(measure.key, band) for band in DEPTH_BANDS_UM]) for measure in BANDED_MEASURES],
            ),
        },
        "withheld": withheld,
        "reason_numbers": {one.key: number for number, some in enumerate(withheld.values(), 1) for one in some},
    }
