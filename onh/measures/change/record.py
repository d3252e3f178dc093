"""One measure at two visits, and what is compared."""

from dataclasses import dataclass, replace

import numpy as np

from onh.measures.lamina.catalogue import LAMINA_MEASURES, in_sector
from onh.measures.lamina.shape import SHAPE_MEASURES
from onh.measures.record import DISC_MEASURES, SECTORS, Measure, Measures
from onh.measures.rnfl import RNFL_MEASURES


@dataclass(frozen=True)
class Change:
    """Two scans of an unchanged eye are expected to differ by less than `limit`, which is in the measure's unit.

    The change is taken over what both scans show: the fraction `coverage` of the measure's region (`get_region`).
    """

    first: float
    second: float
    limit: float
    coverage: float = 1.0

    @property
    def change(self) -> float:
        return self.second - self.first

    @property
    def beyond_limit(self) -> bool:
        return bool(abs(self.change) > self.limit)


# By each measure's key: its change, or the reason why none can be given.
Changes = dict[str, Change | str]


def change_or(first: float, second: float, limit: float, reason: str, coverage: float = 1.0) -> Change | str:
    values = np.array([first, second, limit, coverage], float)
    return Change(*values.tolist()) if np.isfinite(values).all() else reason


def set_coverage(changes: Changes, coverage: float) -> Changes:
    """Return `changes`, each with this `coverage`."""
    return {key: one if isinstance(one, str) else replace(one, coverage=coverage) for key, one in changes.items()}


def anchor_change(change: Change | str, measures: Measures, key: str, is_relative: bool = False) -> Change | str:
    """Start a change from the first scan's own value, so that it is of the measure that the report defines.

    Args:
        change: as it was measured over what both scans show, or the reason why it was not.
        measures: the first scan's.
        key: the measure.
        is_relative: keep the ratio of `second` to `first`, and not their difference.

    Returns:
        The change, or a reason if either it or the first scan's value is withheld.
    """
    if isinstance(change, str):
        return change
    if (first := measures.values[key]) is None:
        return f"the first scan's own value is withheld: {measures.withheld[key]}"
    scale = first / change.first if is_relative and change.first else 1
    return replace(change, first=first, second=first + scale * change.change, limit=scale * change.limit)


_FITTED = "fitted to the displacements of the matched pathways in the BMO plane. It is 0 at the first visit."
STRAIN = Measure("lamina_strain_percent", "Lamina strain", "%", f"The mean stretch over all directions, {_FITTED}")
STRAIN_PARTS = (
    *(
        Measure(f"lamina_strain_{axis}_percent", f"Lamina strain, {axis}", "%", f"The {axis} stretch, {_FITTED}")
        for axis in ("horizontal", "vertical")
    ),
    Measure("lamina_shear_percent", "Lamina shear", "%", f"The tensor shear between those two axes, {_FITTED}"),
)
STRAIN_MEASURES = (
    STRAIN,
    *STRAIN_PARTS,
    *(replace(STRAIN, key=in_sector(STRAIN.key, one), title=f"{STRAIN.title}, {one.title}") for one in SECTORS),
)

# These say how a scan was taken or what it happened to show, and nothing of the eye.
_OF_THE_SCAN = ("bmo_tilt_deg", "lamina_visible_fraction", "pathway_count")
CHANGE_MEASURES = tuple(
    measure
    for measure in (*DISC_MEASURES, *RNFL_MEASURES, *LAMINA_MEASURES, *SHAPE_MEASURES, *STRAIN_MEASURES)
    if not measure.key.endswith(_OF_THE_SCAN)
)


# The first of these that a key contains gives its region.
_REGIONS = {
    "rnfl_": "3.5 mm circle",
    "bmo_": "BMO outline",
    "cup_": "BMO area",
    "rim_": "BMO area",
    "lamina_depth": "central 70% of the BMO",
    "lamina_central": "lamina within 100 um of the BMO's centre",
    "lamina_curvature": "first scan's visible lamina",
    "prelaminar": "first scan's visible lamina",
    "": "first scan's pathways",
}


def get_region(key: str) -> str:
    """Return the part of the eye that the measure `key` is defined over, which `Change.coverage` is a fraction of."""
    region = next(name for stem, name in _REGIONS.items() if stem in key)
    sectors = [sector.title for sector in SECTORS if f"{sector.name}_" in key]
    return f"{region}, {max(sectors, key=len)} sector" if sectors else region


def is_of_part(key: str) -> bool:
    """Whether a measure is of a sector or a band of depth, and not of the whole eye."""
    return key.startswith("depth_") or any(f"{sector.name}_" in key for sector in SECTORS)
