"""A quick test of every gap between B-scans, which leaves the few that may hold a saccade."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from onh_core.motion.continuity import WINDOW_SIZE, ContinuityModel
from onh_core.motion.gaps import Gap, Move, saturate_evidence

# The moves that every gap is tested for: a skip, two repeats, and each of the three steps of a slow skip.
SKIP_UM, REPEATS_UM, _SLOW_STEP_UM = 120.0, (-120.0, -240.0), 90.0
# Against the A-scans' evidence for a skip: the weights of that in the gaps beside it, and of symmetry.
NEIGHBOR_WEIGHT, SYMMETRY_WEIGHT = -0.66, 1.2
# The evidence above which a gap's symmetry is computed, a gap is examined, and three gaps are as a slow skip.
_SYMMETRY_EVIDENCE, _SCREEN_EVIDENCE, _SLOW_EVIDENCE = -15.0, 15.0, 25.0
# A saccade lasts for up to this many steps.
_MAX_STEP_COUNT = 4


class Stretch(NamedTuple):
    """The B-scans `before` and `after` a possible saccade.

    `likeliest` is the B-scan before its strongest gap, and `baseline` the evidence for a skip beside that gap.
    """

    before: int
    after: int
    likeliest: int
    baseline: float


class GapScreen:
    """Screens segments of one raster, and tests a gap again only if the B-scans around it differ.

    Args:
        model: the raster's model.
    """

    def __init__(self, model: ContinuityModel) -> None:
        self._model = model
        self._evidence: dict[tuple[int, int, int], np.ndarray] = {}

    def find_stretches(self, bscans: np.ndarray) -> list[Stretch]:
        """Return each blank stretch among `bscans`, and each where a move fits better than none, strongest first."""
        if len(bscans) < 2:
            return []
        evidence = np.zeros((len(bscans) - 1, 4))
        if len(bscans) > 3:
            tested = [self._test_gap(bscans[: index + 1], bscans[index + 1 :]) for index in range(1, len(bscans) - 2)]
            evidence = np.pad(tested, ((1, 1), (0, 0)), "edge")
        skip, strongest, slow = evidence[:, 0], evidence[:, :3].max(axis=1), evidence[:, 3]
        baseline = ndimage.correlate1d(skip, [0.5, 0, 0.5], mode="mirror")
        single = np.maximum(skip + NEIGHBOR_WEIGHT * baseline, strongest)
        is_suspect = (single > _SYMMETRY_EVIDENCE) & (strongest == ndimage.maximum_filter1d(strongest, 5))
        # The first and last gap have one B-scan on a side, which is too few.
        is_suspect[:1] = is_suspect[-1:] = False
        for index in np.flatnonzero(is_suspect).tolist():
            symmetry = Gap(self._model, bscans, *bscans[index : index + 2]).compute_symmetry(Move())
            is_suspect[index] = single[index] + SYMMETRY_WEIGHT * symmetry > _SCREEN_EVIDENCE
        is_slow = (slow == ndimage.maximum_filter1d(slow, 5)) & (slow > ndimage.maximum_filter1d(strongest, 5))
        is_slow[:3] = is_slow[-3:] = False
        is_suspect |= ndimage.maximum_filter1d(is_slow & (slow > _SLOW_EVIDENCE), 3)

        spans: list[tuple[int, int]] = []
        for index in np.flatnonzero(is_suspect | (np.diff(bscans) > 1)).tolist():
            joins = spans and spans[-1][1] == index and bscans[index + 1] - bscans[spans[-1][0]] <= _MAX_STEP_COUNT
            spans.append((spans.pop()[0] if joins else index, index + 1))
        stretches = []
        for first, last in sorted(spans, key=lambda span: -evidence[slice(*span)].max()):
            index = first + int(strongest[first:last].argmax())
            before, after, likeliest = bscans[[first, last, index]].tolist()
            stretches.append(Stretch(before, after, likeliest, float(baseline[index])))
        return stretches

    def _test_gap(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """The evidence for the skip, each repeat and the slow skip, against no move."""
        earlier, later = earlier[-WINDOW_SIZE:], later[:WINDOW_SIZE]
        if (key := (earlier[0], later[0], later[-1])) not in self._evidence:
            steps = np.arange(1 - len(earlier), 1 + len(later))
            offsets_um = [*np.outer((0, SKIP_UM, *REPEATS_UM), steps > 0), _SLOW_STEP_UM * (steps + 1).clip(0, 3)]
            gains = self._model.compute_gains(earlier, later, np.array(offsets_um))
            self._evidence[key] = saturate_evidence(gains[1:] - gains[0])
        return self._evidence[key]
