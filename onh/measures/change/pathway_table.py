"""A line for each pathway of either scan."""

import numpy as np

from onh.measures.change.measure import Difference
from onh.measures.change.tracks import mean_over_levels
from onh.measures.record import SECTORS

MATCHED, NOT_SEEN_SECOND, NOT_SEEN_FIRST = "matched", "not seen in the second scan", "not seen in the first scan"


def pathway_table(difference: Difference) -> dict[str, np.ndarray]:
    """Columns by name: the pairs, then the pathways that only one scan shows. Empty if no pores were compared.

    Pathways have the ids of each scan's `pathways.csv`, and NaN in the scan that does not show them.
    """
    pairs, lamina = difference.pairs, difference.lamina
    if pairs is None or lamina is None:
        return {}
    (first, second), matches = pairs.tracks, pairs.matches
    alone = np.setdiff1d(np.arange(len(first)), matches.first), np.setdiff1d(np.arange(len(second)), matches.second)
    counts = [len(matches), *map(len, alone)]

    def of_pairs(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.full(sum(counts[1:]), np.nan)])

    singles_um = [mean_over_levels(tracks.places_um[own]) for tracks, own in zip(pairs.tracks, alone, strict=True)]
    x_um, y_um = np.concatenate([matches.places_um, *singles_um]).T
    sectors = difference.overlay.sectors_of(
        np.concatenate([pairs.xy_um, first.xy_um[alone[0]], second.xy_um[alone[1]]])
    )
    table = {
        "status": np.repeat([MATCHED, NOT_SEEN_SECOND, NOT_SEEN_FIRST], counts),
        "first_pathway": 1 + np.concatenate([matches.first, alone[0], np.full(counts[2], np.nan)]),
        "second_pathway": 1 + np.concatenate([matches.second, np.full(counts[1], np.nan), alone[1]]),
        "sector": np.array([*(sector.name for sector in SECTORS), ""])[sectors],
        "x_um": x_um,
        "y_um": y_um,
        "displacement_x_um": of_pairs(matches.moves_um[:, 0]),
        "displacement_y_um": of_pairs(matches.moves_um[:, 1]),
        "displacement_depth_um": of_pairs(
            lamina.sinking_um(pairs.xy_um) if lamina.shared.any() else np.nan * matches.misses
        ),
    }
    for name in ("area_um2", "elongation", "tortuosity"):
        before, after = map(of_pairs, getattr(pairs, name))
        table |= {f"first_{name}": before, f"second_{name}": after, f"change_{name}": after - before}
    return table
