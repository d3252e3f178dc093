import numpy as np

from lc_pore_bundle.training.metrics import Reference, Tally, match_nearest, tally_pores
from onh_core.records.scan import Spacing


def test_scores_by_hand():
    tally = Tally(hits=6, false=2, missed=4)
    assert (tally.precision, tally.recall, tally.f1, tally.jaccard) == (0.75, 0.6, 2 / 3, 0.5)


def test_matches_are_one_to_one_in_one_plane_and_in_micrometres():
    centres = np.array([[10, 5, 10], [20, 5, 20], [30, 5, 30], [40, 5, 40]])
    none = np.zeros((0, 3))
    reference = Reference(centres, np.zeros(4), np.array([1, 1, 1, 0]), none, none, np.zeros((0, 2, 3)))
    found = [
        [10, 5, 13],  # 18 um away: a hit
        [10, 5, 7],  # the same pore again
        [23, 5, 20],  # 45 um away
        [30, 6, 30],  # another plane
        [40, 5, 40],  # a pore that does not count
    ]
    assert tally_pores(np.array(found), reference, Spacing(15.0, 4.0, 6.0)) == (1, 3, 2)


def test_matching_prefers_more_pairs_to_the_nearest_pair():
    pairs = match_nearest(np.array([[0.0], [3.0], [50.0]]), np.array([[2.0], [6.0]]), np.full(3, 3.5))
    assert [side.tolist() for side in pairs] == [[0, 1], [0, 1]]
