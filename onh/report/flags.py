"""Reasons to look at a scan before trusting its numbers."""

from collections.abc import Mapping
from typing import Any

from lc_pore_bundle.preprocessing.lamina import COARSEST_UM, why_no_pores
from onh.analysis import Analysis
from onh.measures.disc.finding import may_outline_disc
from onh.measures.quality import NO_RETINA
from onh.measures.rnfl.circle import has_open_ends
from onh.measures.rnfl.measure import UNTRACED
from onh_core.records.fundus import get_protocol_diameter_um
from onh_core.records.scan import Scan

MOTION = "eye motion"
_CONFLICT = "option conflicts with the file"
_MODELS = {"ilm": "ILM", "pore": "pore"}
_NETWORKS = {"locator": "pore model's lamina locator", "unet": "pore model's pore network"}
_SMALLEST_FIELD_UM = 1500.0
# Rules of thumb, which withhold nothing.
_LEAST = {
    "traced_fraction": (0.9, "ILM partly untraced"),
    "ilm_confidence_mean": (0.6, "uncertain ILM"),
    "signal_quality_ratio": (2.0, "weak signal"),
}


def flags_of(analysis: Analysis) -> list[str]:
    values, disc, findings = analysis.measures.values, analysis.disc, analysis.findings
    if values["traced_fraction"] == 0:
        return [NO_RETINA, _CONFLICT] if analysis.scan.conflicts else [NO_RETINA]
    flags = {flag: (value := values[key]) is not None and value < least for key, (least, flag) in _LEAST.items()}
    # What a kind of scan can never give is no reason to look at it.
    may_show_disc, may_show_pores = may_outline_disc(analysis.scan), _may_show_pores(analysis.scan)
    is_circle = analysis.scan.pattern == "circle"
    flags |= {
        "ILM jumps": bool(values["ilm_jump_count"]),
        "disc not measured": may_show_disc and disc is not None and values["bmo_mrw_um"] is None,
        "RNFL partly untraced": UNTRACED in analysis.measures.withheld.values(),
        "circle size unknown": is_circle and not get_protocol_diameter_um(analysis.scan),
        "circle's ends do not meet": is_circle and all(map(has_open_ends, analysis.scan.pixels)),
        MOTION: bool(analysis.scan.saccades),
        "B-scans left out": disc is not None and bool(disc.outliers),
        "edits not applied": bool(analysis.review and analysis.review.refusals),
        "pores not measured": may_show_pores and findings is not None and bool(findings.why_unmeasured),
        "nominal spacing": analysis.scan.spacing.source == "nominal",
        _CONFLICT: bool(analysis.scan.conflicts),
    }
    for key, model in _MODELS.items():
        flags[f"{model} model trained on this scan"] = bool(analysis.settings.get(f"{key}_model_trained_on_this_scan"))
    return [flag for flag, raised in flags.items() if raised]


def _may_show_pores(scan: Scan) -> bool:
    """A raster whose spacing is unknown might, once that is given, if it has B-scans enough."""
    if scan.pattern == "raster" and not scan.en_face and "unknown" in scan.spacing.sources:
        return (scan.spacing.bscan_um or _SMALLEST_FIELD_UM / len(scan.pixels)) <= COARSEST_UM
    return why_no_pores(scan) is None and (scan.en_face or may_outline_disc(scan))


def simulated_models(settings: Mapping[str, Any]) -> list[str]:
    """The models, or the one network of a model, that have seen no real example of what they look for."""
    return [
        _NETWORKS.get(settings.get(f"{key}_model_simulated_networks", ""), f"{model} model")
        for key, model in _MODELS.items()
        if settings.get(f"{key}_model_simulated_only")
    ]
