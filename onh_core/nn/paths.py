"""Reading a surface out of its column probabilities as one continuous path across the B-scan."""

import numpy as np
import torch
from torch.nn import functional

from onh_core.kernels import compile_kernel
from onh_core.nn.columns import LARGEST_LOGIT, NEAR_ROWS, Reading, crossing

# The path is found among cells of this many rows. The sub-pixel row is then sought within `_REACH` rows of its cell.
_CELL, _REACH = 4, 8
# No cell is less likely than this, so one A-scan cannot force the path.
_LEAST_PROBABILITY = 1e-5


class ColumnOdds:
    """One surface's logits (n, rows, columns), as `columns.py` defines them.

    `presence`, (n, columns), is the probability that an A-scan has the surface.
    """

    def __init__(self, logits: torch.Tensor) -> None:
        self.rows = logits.shape[1]
        self.odds = logits.clamp(-LARGEST_LOGIT, LARGEST_LOGIT).float().exp_()
        if self.rows % _CELL:
            self.odds = functional.pad(self.odds, [0, 0, 0, -self.rows % _CELL])
        self.cells = self.odds.unflatten(1, (-1, _CELL)).sum(2)
        self.total = 1 + self.cells.sum(1)
        self.presence = 1 - 1 / self.total

    def read(
        self, step_cost: torch.Tensor, top: torch.Tensor | None = None, bottom: torch.Tensor | None = None
    ) -> Reading:
        """The most probable path between the rows `top` and `bottom`. All are (n, columns).

        A step costs `step_cost`, in log-probability, for each row that it climbs or falls. A wall therefore costs the
        same however steep it is, while a detour to another edge and back must repay twice its height.
        """
        top = torch.zeros_like(self.total) if top is None else top
        bottom = torch.maximum(torch.full_like(top, self.rows - 1) if bottom is None else bottom, top)
        costs = (self.cells / self.total[:, None]).add_(_LEAST_PROBABILITY).log_().neg_()
        rules = torch.stack([step_cost * self.presence * _CELL, top / _CELL, bottom / _CELL])
        cell = torch.from_numpy(_cheapest_paths(costs.cpu().numpy(), *rules.cpu().numpy())).to(top.device)

        offsets = torch.arange(-_REACH, _CELL + _REACH, device=top.device)[:, None]
        rows = cell[:, None] * _CELL + offsets
        allowed = (rows >= (top[:, None] - 1).clamp_min(0)) & (rows <= (bottom[:, None] + 1).clamp_max(self.rows - 1))
        near = self.odds.gather(1, rows.clamp(0, self.rows - 1)) * allowed
        step, left = (part[:, 0] for part in crossing(near[:, None], near.sum(1)[:, None, None] / 2))
        row = rows.gather(1, step) - 0.5 + (left / near.gather(1, step).clamp_min(1e-30)).clamp(0, 1)
        mass = (near * ((offsets + _REACH - step).abs() <= NEAR_ROWS)).sum(1)
        return Reading(row[:, 0].clamp(top, bottom), self.presence, mass / self.total)


@compile_kernel(fastmath=True)
def _cheapest_paths(costs: np.ndarray, step_cost: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Viterbi through (n, cells, columns). Two sweeps a column suffice, since a step's cost is linear in its size."""
    count, cells, columns = costs.shape
    paths, totals = np.empty((count, columns), np.int64), np.empty((columns, cells), np.float32)
    for n in range(count):
        reach = np.zeros(cells, np.float32)
        for column in range(columns):
            first, last = int(top[n, column]), int(bottom[n, column])
            for cell in range(cells):
                totals[column, cell] = reach[cell] + (costs[n, cell, column] if first <= cell <= last else 1e4)
            step, running = step_cost[n, column], totals[column, 0]
            for cell in range(cells):
                running = reach[cell] = min(running + step, totals[column, cell])
            for cell in range(cells - 2, -1, -1):
                running = reach[cell] = min(running + step, reach[cell])
        at = paths[n, -1] = totals[-1].argmin()
        for column in range(columns - 2, -1, -1):
            following, least = at, totals[column, at]
            for cell in range(cells):
                total = totals[column, cell] + step_cost[n, column] * abs(cell - following)
                if total < least:
                    at, least = cell, total
            paths[n, column] = at
    return paths
