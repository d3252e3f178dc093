"""Whether two registered scans show the same eye."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from onh.measures.change.overlay import Overlay

# Shadows that correlate by at least this much, and how far the ILMs may then differ.
_ENOUGH = ((0.65, np.inf), (0.45, 60.0), (0.3, 30.0))
# Where B-scans lie further apart than a vessel is wide, the two scans may cross other vessels, and shape must decide.
_VESSEL_UM, _VESSELS_AT_UM = 90.0, 1500.0
_GREATEST_OUTLINE_UM, _GREATEST_ILM_UM = 35.0, 30.0


@dataclass(frozen=True)
class Likeness:
    """How alike two scans are.

    Attributes:
        shadows, choroid, relief: the landmarks' correlations, or NaN.
        outline_um, ilm_um: the standard deviation of how far the two BMOs, and the two ILMs over the disc and its rim,
            lie apart.
        sparse: a scan's B-scans lie too far apart to follow the vessels.
    """

    shadows: float
    choroid: float
    relief: float
    outline_um: float
    ilm_um: float
    sparse: bool

    @classmethod
    def of(cls, overlay: Overlay) -> Self:
        apart_um = overlay.second_bmo.outline.radius_um - overlay.first.bmo.outline.radius_um
        first, second = overlay.ilms
        return cls(
            **overlay.registration.correlations,
            outline_um=float(apart_um[overlay.bmo.known].std()),
            ilm_um=float(np.std((second.z_um - first.z_um)[first.shown])),
            sparse=overlay.bscan_gap_um(_VESSELS_AT_UM) > _VESSEL_UM,
        )

    @property
    def is_same_eye(self) -> bool:
        """The vessels stay as they are however the disc changes. The less they say, the more the shape must."""
        if any(self.shadows >= least and self.ilm_um <= most_um for least, most_um in _ENOUGH):
            return True
        return self.sparse and self.outline_um <= _GREATEST_OUTLINE_UM and self.ilm_um <= _GREATEST_ILM_UM
