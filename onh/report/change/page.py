"""Putting the page of a comparison together."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from onh.analysis import Analysis
from onh.measures.change.measure import Difference
from onh.measures.change.record import CHANGE_MEASURES, STRAIN, get_region, is_of_part
from onh.report.change import maps
from onh.report.change.stacks import plane_stack, section_stack
from onh.report.flags import simulated_models
from onh.report.rendering import TEMPLATES

HEADLINES = ("rnfl_um", "bmo_mrw_um", "lamina_depth_um", "pore_area_median_um2", STRAIN.key)


def write_change_page(
    path: Path, first: Analysis, second: Analysis, difference: Difference, notes: Sequence[str]
) -> None:
    overlay, lamina, changes = difference.overlay, difference.lamina, difference.changes
    stacks = [section_stack(overlay)]
    if lamina and lamina.shared.any() and not (overlay.first.sweep.radial or overlay.second.sweep.radial):
        stacks.insert(0, plane_stack(overlay, lamina))
    withheld = defaultdict(list)
    for measure in CHANGE_MEASURES:
        if isinstance(reason := changes[measure.key], str):
            withheld[reason].append(measure)
    given = [measure for measure in CHANGE_MEASURES if not isinstance(changes[measure.key], str)]
    outline, sectors = overlay.bmo.outline, overlay.first.disc.sectors
    TEMPLATES.get_template("change/change.html").stream(
        first=first,
        second=second,
        overlay=overlay,
        notes=notes,
        simulated=simulated_models(first.settings),
        changes=changes,
        get_region=get_region,
        headlines=[measure for key in HEADLINES for measure in CHANGE_MEASURES if measure.key == key],
        whole=[measure for measure in given if not is_of_part(measure.key)],
        parts=[measure for measure in given if is_of_part(measure.key)],
        withheld=withheld,
        stacks=stacks,
        maps=maps.change_maps(difference),
        pores=maps.pore_marks(difference),
        colours=maps.COLOURS,
        area_percent=maps.AREA_PERCENT,
        arrow_gain=maps.ARROW_GAIN,
        outline=" ".join(f"{x:.0f},{y:.0f}" for x, y in outline.xy_um[::3] - outline.centre_um),
        reach_um=round(float(outline.radius_um.max()) + 60),
        sides={"od": "TN", "os": "NT"}[sectors.eye] if sectors else "",
    ).dump(str(path), "utf-8")
