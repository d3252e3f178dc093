"""A model's threshold, recall and precision on validation subjects."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from lc_pore_bundle.postprocessing.findings import postprocess
from lc_pore_bundle.predict import find_evidence
from lc_pore_bundle.training.metrics import Tally
from onh.experiments.pore_scores import Known
from onh.experiments.search import climb
from onh_core.inference.model import Model
from onh_core.records.scan import Scan

# Thresholds are tried that mark these shares of the pixels.
_SHARES = np.array([0.003, 0.006, 0.012, 0.025, 0.05, 0.1, 0.2, 0.4])
_SMALLEST = 1e-12


class OperatingPoint(NamedTuple):
    threshold: float
    recall: float
    precision: float
    score: float

    @classmethod
    def of(cls, threshold: float, tally: Tally, complete: bool) -> "OperatingPoint":
        """The score is F1 against complete labels. Against clicks, which leave most pores out, it is F2."""
        f2 = 5 * tally.hits / max(5 * tally.hits + 4 * tally.missed + tally.false, 1)
        return cls(threshold, tally.recall, tally.precision, tally.f1 if complete else f2)


def operating_point(model: Model, scans: Sequence[tuple[Scan, Known]], free: bool) -> OperatingPoint:
    """At the model's own threshold or, if `free`, at the best one. It is judged by every pore where those are known.

    The paper names no threshold, and at 0.5 its loss marks only what is likely to have been clicked: often nothing.
    """
    evidence = [find_evidence(scan, model.network) for scan, _ in scans]
    complete = all(len(known.every.reviewed) for _, known in scans)

    @cache
    def at(threshold: float) -> OperatingPoint:
        tallies = []
        for one, (scan, known) in zip(evidence, scans, strict=True):
            found = postprocess(replace(one, threshold=threshold), scan, model.thresholds).pores.voxels
            tallies.append(known.tally_all(found) if complete else known.tally_clicks(found))
        return OperatingPoint.of(threshold, Tally(*np.sum(tallies, axis=0).tolist()), complete)

    thresholds = [evidence[0].threshold]
    if free:
        logits = np.nan_to_num(np.concatenate([one.logits.ravel()[::7] for one in evidence])).clip(-60, 60)
        levels = special.expit(np.quantile(logits.astype(float), 1 - _SHARES)).clip(_SMALLEST, 1 - 1e-6)
        thresholds.append(climb(np.unique(levels).tolist(), lambda threshold: at(threshold).score))
    return max(map(at, thresholds), key=lambda point: point.score)
