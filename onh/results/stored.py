"""`analysis.npz`: what the models found in a scan, and all else that an analysis needs to be made again."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lc_pore_bundle.preprocessing.lamina import box_around
from onh.analysis import Analysis
from onh.measures.record import Measures
from onh_core.records.pores import Box, Findings
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces

NAME = "analysis.npz"
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Stored:
    """`surfaces` and `findings` are the models' own, and `review` is the content of the review that was applied.

    The scan has no path and no pixels. Those in `box`, around the lamina, are `block`: an added pore is outlined there.
    """

    scan: Scan
    surfaces: Surfaces | None
    findings: Findings | None
    settings: dict[str, Any]
    review: dict[str, Any] | None
    measures: Measures
    automatic_measures: Measures
    shape: tuple[int, ...]
    box: Box | None = None
    block: np.ndarray | None = None
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        scan, findings, automatic = analysis.scan, analysis.findings, analysis.automatic or analysis
        box = None
        if findings and not findings.withheld:
            box = box_around(np.array([(part.start, part.stop - 1) for part in findings.box]).T, scan)
        if analysis.preview:
            box = analysis.preview.exact
        return cls(
            replace(scan, pixels=np.zeros((0, 0, 0), np.uint8), path=None, frames=()),
            automatic.surfaces,
            automatic.predicted or analysis.predicted,
            analysis.settings,
            analysis.review.content if analysis.review else None,
            analysis.measures,
            automatic.measures,
            scan.pixels.shape,
            box,
            None if box is None else scan.pixels[box],
        )
