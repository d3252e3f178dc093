"""The evidence for a move of the eye in one gap between B-scans."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onh_core.motion.continuity import WINDOW_SIZE, ContinuityModel
from onh_core.motion.outline import score_outline

# A block's evidence saturates at these log-likelihood ratios, so that one vessel or the cup's edge cannot decide.
_BLOCK_LIMIT, _SYMMETRY_BLOCK_LIMIT = 8.0, 3.0
# The columns' log-likelihoods are correlated, and so overstate their evidence. The outline's are weighted to match.
_OUTLINE_WEIGHT, _OUTLINE_RANGE = 6.0, (-30.0, 60.0)


class Move(NamedTuple):
    """The B-scans after a gap lie `onward_um` past their nominal positions, and `shift` columns toward the last."""

    onward_um: float = 0.0
    shift: int = 0


def saturate_evidence(blocks: np.ndarray, limit: float = _BLOCK_LIMIT) -> np.ndarray:
    """Sum log-likelihood ratios over the last axis, each bounded by `limit`."""
    return limit * np.tanh(blocks / limit).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Gap:
    """The B-scans `before` and `after`, without any between them. `bscans` are those that may be used around them."""

    model: ContinuityModel
    bscans: np.ndarray
    before: int
    after: int

    @property
    def step_count(self) -> int:
        """The nominal number of steps from `before` to `after`."""
        return self.after - self.before

    def compute_gains(self, move: Move) -> np.ndarray:
        """Return the (block,) log-likelihood ratio of `move` over two unrelated sides."""
        earlier, later = self._select_windows(move.onward_um)
        offsets_um = move.onward_um * (np.concatenate([earlier, later]) >= self.after)
        return self.model.compute_gains(earlier, later, offsets_um[None], move.shift)[0]

    def compute_symmetry(self, move: Move) -> float:
        """Return the evidence that the two sides are mirror images once `move` is undone."""
        blocks = self.model.compute_symmetry(*self._select_windows(move.onward_um), *move)
        return float(saturate_evidence(np.maximum(blocks, 0), _SYMMETRY_BLOCK_LIMIT))

    def score_outline(self, move: Move) -> float:
        """Return how well the opening in Bruch's membrane closes once `move` is undone, in the units of the gains."""
        profiles = self.model.profiles
        bscans = self.bscans[(self.bscans <= self.before) | (self.bscans >= self.after)]
        is_later = bscans >= self.after
        x_um = profiles.opening_um[bscans] - move.shift * profiles.column_um * is_later[:, None]
        return _OUTLINE_WEIGHT * score_outline(x_um, bscans * profiles.bscan_um + move.onward_um * is_later)

    def compare_ascans(self, move: Move, reference: Move) -> float:
        """Return the A-scans' evidence for `move` over `reference`."""
        return float(saturate_evidence(self.compute_gains(move) - self.compute_gains(reference)))

    def compare_outlines(self, move: Move, reference: Move) -> float:
        """Return the evidence of the opening's outline for `move` over `reference`."""
        return float(np.clip(self.score_outline(move) - self.score_outline(reference), *_OUTLINE_RANGE))

    def fit_move(self, start: Move, steps_um: tuple[float, ...]) -> Move:
        """Return the likeliest shift and repeat near `start`, by a pattern search with each of `steps_um` in turn."""
        scores, best = {start: self.score_move(start)}, start
        for step_um in steps_um:
            shift, previous = max(round(step_um / self.model.profiles.column_um), 1), None
            while best != previous:
                previous = best
                for onward, sideways in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                    move = Move(min(best.onward_um + onward * step_um, 0), best.shift + sideways * shift)
                    if move not in scores:
                        scores[move] = self.score_move(move)
                best = max(scores, key=scores.__getitem__)
        return best

    def score_move(self, move: Move) -> float:
        """Return the log-likelihood of `move`, up to a constant."""
        # Across a wide gap, an oblique vessel draws the A-scans' match aside. The outline has no such bias.
        return float(self.compute_gains(move).sum()) + self.step_count * self.score_outline(move)

    def _select_windows(self, onward_um: float) -> tuple[np.ndarray, np.ndarray]:
        """After a long repeat, the earlier window moves back to the B-scans that the later ones show again."""
        last = min(self.before, self.after + onward_um / self.model.profiles.bscan_um + WINDOW_SIZE - 1)
        earlier = self.bscans[: max(np.searchsorted(self.bscans, last, "right"), 1)]
        return earlier[-WINDOW_SIZE:], self.bscans[self.bscans >= self.after][:WINDOW_SIZE]
