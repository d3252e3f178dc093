"""The shipped model: the small network with a map for the RNFL, read out as continuous paths in their order."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from ilm_bundle.networks.small_net import SmallCaceNet
from onh_core.nn.columns import Reading
from onh_core.nn.paths import ColumnOdds

# What a path pays, in log-probability, for each row that it climbs or falls. The ILM pays far less within
# `_DISC_REACH` columns of a gap in Bruch's membrane, where a cup's wall or a vessel may be vertical or overhang.
_RETINA_STEP_COST, _DISC_STEP_COST, _DISC_REACH = 2.0, 0.1, 12
_LAYER_STEP_COST = 0.5


class OrderedCaceNet(SmallCaceNet):
    """Its fourth map is the lower edge of the retinal nerve fibre layer (RNFL)."""

    takes_any_view = True

    def __init__(self, widths: Sequence[int] = (32, 64, 64, 96)) -> None:
        super().__init__(widths, ("ilm", "bm", "rpe", "rnfl"))

    def trace(self, logits: torch.Tensor, threshold: float) -> Reading:
        """First the ILM, then Bruch's membrane below it, then the RNFL's edge between the two."""
        ilm_odds, bm_odds, rpe_odds, rnfl_odds = map(ColumnOdds, logits.unbind(1))
        near_disc = functional.max_pool1d(1 - bm_odds.presence, 2 * _DISC_REACH + 1, 1, _DISC_REACH)
        ilm = ilm_odds.read(_RETINA_STEP_COST + near_disc * (_DISC_STEP_COST - _RETINA_STEP_COST))
        top, step_cost = ilm.row * (ilm.presence >= threshold), torch.full_like(ilm.row, _LAYER_STEP_COST)
        bm = bm_odds.read(step_cost, top)
        rnfl = rnfl_odds.read(step_cost, top, torch.where(bm.presence >= threshold, bm.row, logits.shape[2] - 1))
        rpe = bm._replace(presence=rpe_odds.presence)
        return Reading(*(torch.stack(field, 1) for field in zip(ilm, bm, rpe, rnfl, strict=True)))
