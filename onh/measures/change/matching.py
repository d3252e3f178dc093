"""Which pathway of the second scan is which of the first."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, spatial

from onh.measures.change.tracks import Tracks, mean_over_levels

# Pathways wander, so their mean places may lie further apart than the lamina has moved.
_CANDIDATE_UM, _FURTHEST_MOVE_UM = 150.0, 70.0
_FEWEST_LEVELS = 2
# Each round fits the lamina's motion to the pairs that follow the last fit within this distance.
_ROUNDS_UM = (22.0, 18.0, 14.0, 14.0)
_NEIGHBOURS = 8
# Partners lie this close once that motion is taken out, or within this share of their length.
_REACH_UM, _REACH_SHARE = 16.0, 0.45
FEWEST_PAIRS = 6


@dataclass(frozen=True, eq=False)
class Matches:
    """Pairs of lines in two `Tracks`.

    Attributes:
        places_um, moves_um: (n, 2), in the BMO plane: the first's place and the second's displacement from it, both
            over the levels that they share.
        misses: how far each pair lies from its neighbours' motion, as a share of the furthest that was allowed.
    """

    first: np.ndarray
    second: np.ndarray
    places_um: np.ndarray
    moves_um: np.ndarray
    misses: np.ndarray

    def __len__(self) -> int:
        return len(self.first)


def match_pathways(first: Tracks, second: Tracks) -> Matches:
    """One to one. Pathways are compared level by level, and must move as their neighbours do."""
    near = spatial.KDTree(first.xy_um).sparse_distance_matrix(
        spatial.KDTree(second.xy_um), _CANDIDATE_UM, output_type="ndarray"
    )
    offsets_um = second.places_um[near["j"]] - first.places_um[near["i"]]
    moves_um = mean_over_levels(offsets_um, _FEWEST_LEVELS)
    possible = np.linalg.norm(moves_um, axis=1) <= _FURTHEST_MOVE_UM
    own, other, offsets_um, moves_um = (one[possible] for one in (near["i"], near["j"], offsets_um, moves_um))
    places_um = mean_over_levels(first.places_um[own] + 0 * offsets_um)
    expected_um = _common_motion(places_um, moves_um)

    distances_um = mean_over_levels(np.linalg.norm(offsets_um - expected_um[:, None], axis=-1))
    lengths_um = np.fmax(_length_um(first)[own], _length_um(second)[other])
    misses = distances_um / np.fmax(_REACH_UM, _REACH_SHARE * lengths_um)
    # Of two pieces of one pathway, the longer is the better partner.
    gains = np.where(misses <= 1, (1.2 - misses) * np.sqrt(np.isfinite(offsets_um[..., 0]).sum(axis=1)), 0)
    table, candidate = np.zeros((len(first), len(second))), np.zeros((len(first), len(second)), int)
    table[own, other], candidate[own, other] = gains, np.arange(len(own))
    pairs = optimize.linear_sum_assignment(table, maximize=True)
    chosen = candidate[pairs][table[pairs] > 0]
    return Matches(own[chosen], other[chosen], places_um[chosen], moves_um[chosen], misses[chosen])


def _length_um(tracks: Tracks) -> np.ndarray:
    """Of a pore's long axis."""
    return 2 * np.sqrt(mean_over_levels(tracks.area_um2) * np.fmax(mean_over_levels(tracks.elongation), 1) / np.pi)


def _common_motion(places_um: np.ndarray, moves_um: np.ndarray) -> np.ndarray:
    """What each candidate's move would be if it were right. Right ones agree with each other, and wrong ones do not."""
    if len(moves_um) < FEWEST_PAIRS:
        return np.zeros_like(moves_um)
    votes = spatial.KDTree(moves_um).query_ball_point(moves_um, _ROUNDS_UM[-1], return_length=True)
    expected_um = np.tile(moves_um[votes.argmax()], (len(moves_um), 1))
    terms = np.column_stack([np.ones(len(places_um)), places_um / 1000])
    for reach_um in _ROUNDS_UM:
        agreeing = np.linalg.norm(moves_um - expected_um, axis=1) <= reach_um
        if agreeing.sum() <= _NEIGHBOURS:
            break
        expected_um = terms @ np.linalg.lstsq(terms[agreeing], moves_um[agreeing], rcond=None)[0]
        neighbours = spatial.KDTree(places_um[agreeing]).query(places_um, _NEIGHBOURS)[1]
        expected_um += np.median((moves_um - expected_um)[agreeing][neighbours], axis=1)
    return expected_um
