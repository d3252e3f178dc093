import numpy as np

from ilm_bundle.training.metrics import bscan_errors, end_errors


def test_errors_by_hand():
    traced = np.array([[10, 12, 30, np.nan], [1, 2, 3, 4], [5, 5, 5, 5]])
    labelled = np.array([[11, 9, np.nan, 7], [np.nan] * 4, [5, 5, 5, 9]])
    assert bscan_errors(traced, labelled).tolist() == [2, 1]
    assert bscan_errors(traced, labelled, np.array([True, False, False, True])).tolist() == [1, 2]


def test_ends_count_only_where_a_labelled_row_meets_the_gap():
    traced = np.array([1, 1, 0, 0, 0, 0, 0, 0, 0, 1], bool)
    labelled = np.array([9, 9, 9, 9, -1, -1, -1, -1, 9, 9], float)
    assert end_errors(traced, labelled) == [2, 1]
    labelled[3] = np.nan
    assert end_errors(traced, labelled) == [1]
    assert end_errors(traced, np.full(10, 9.0)) == []
