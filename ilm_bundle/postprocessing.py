"""From a network's reading of each A-scan to the surfaces that are reported."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from onh_core.nn.columns import Reading
from onh_core.records.surfaces import Surfaces

# Shorter runs of a surface, gaps in it and openings, as shares of the width, are dropped.
_SHORTEST_SHARE = 0.02
# What a column with no ILM counts against an opening, where a sure one counts 0.5 for it. It may be the floor of a cup
# that is too deep or dark to be seen, but only if Bruch's membrane lies on both sides.
_UNSEEN_FLOOR_COST, _NO_RETINA_COST = 0.02, 1.0
# Bruch's membrane that ends this near the frame's bottom, as a share of the height, has only left the frame.
_FRAME_MARGIN = 0.02
# At least this share of an opening has no nerve fibre layer. Under one that runs on, Bruch's membrane is only hidden.
_LEAST_WITHOUT_RNFL = 0.25


@dataclass(frozen=True)
class Thresholds:
    """Fitted to a model's weights, and kept in its configs.

    A B-scan shows a retina if `retina_share` of its A-scans have an ILM of at least `retina_confidence`.
    A further surface, such as the RNFL's edge, is withheld along a stretch that has less than `layer_confidence`.
    """

    retina_share: float
    retina_confidence: float
    layer_confidence: float = 0.0


def postprocess(readings: Mapping[str, Reading], threshold: float, fitted: Thresholds, rows: int) -> Surfaces:
    """`readings` are (bscan, column), by name. `rpe` only says where `bm` bears RPE; any other name is a surface."""
    unseen = Reading(*torch.zeros(3, *readings["ilm"].row.shape))
    named = {"bm": unseen, "rpe": unseen, **readings}
    maps = {name: [field.numpy() for field in reading] for name, reading in named.items()}
    (ilm, ilm_presence, confidence), (bm, bm_presence, _), (_, rpe_presence, _) = map(maps.pop, ("ilm", "bm", "rpe"))
    shortest = 2 * int(_SHORTEST_SHARE * ilm.shape[1] / 2) + 1

    def steady(probability: np.ndarray, least: float = threshold) -> np.ndarray:
        """Where most of the columns around reach `least`."""
        return ndimage.uniform_filter1d((probability >= least).astype(np.float32), shortest, mode="nearest") > 0.5

    has_retina = (confidence >= fitted.retina_confidence).mean(axis=1, keepdims=True) >= fitted.retina_share
    retina = steady(ilm_presence) & has_retina
    has_bm, has_rpe = steady(bm_presence) & has_retina, steady(rpe_presence)
    no_rnfl = maps["rnfl"][1] < threshold if "rnfl" in maps else np.ones_like(retina)
    disc, deepest = np.zeros_like(retina), (1 - _FRAME_MARGIN) * rows
    for b in np.flatnonzero(has_bm.any(axis=1)):
        between = np.maximum.accumulate(has_bm[b]) & np.maximum.accumulate(has_bm[b, ::-1])[::-1] & ~has_bm[b]
        unseen_cost = np.where(between, _UNSEEN_FLOOR_COST, _NO_RETINA_COST)
        gap, in_frame = _best_run(np.where(retina[b], threshold - bm_presence[b], -unseen_cost)), bm[b] < deepest
        ends = [end for end in (gap.start - 1, gap.stop) if 0 <= end < len(bm[b]) and bm_presence[b, end] >= threshold]
        if retina[b, gap].sum() >= shortest and in_frame[ends].any() and no_rnfl[b, gap].mean() >= _LEAST_WITHOUT_RNFL:
            disc[b, gap] = True
            # No BMO point may be taken where the membrane only leaves the frame.
            has_bm[b] &= in_frame
            # The RPE ends once on each side; bright specks in the atrophy are not more of it.
            bare = np.cumsum(threshold - rpe_presence[b])
            has_rpe[b, bare[: gap.start + 1].argmin() + 1 : gap.stop + bare[gap.stop - 1 :].argmax()] = False
    has_bm &= ~disc
    found = {"ilm": np.where(retina, ilm, np.nan), "bm": np.where(has_bm, bm, np.nan)}
    for name, (row, presence, own_confidence) in maps.items():
        sure = steady(own_confidence, fitted.layer_confidence)
        found[name] = np.where(steady(presence) & sure & retina & ~disc, row, np.nan)
    return Surfaces(found, confidence * retina, disc, has_rpe & has_bm)


def _best_run(gain: np.ndarray) -> slice:
    """The run with the greatest sum."""
    total = np.concatenate([[0], np.cumsum(gain)])
    stop = int(np.argmax(total - np.minimum.accumulate(total)))
    return slice(int(np.argmin(total[: stop + 1])), stop)
