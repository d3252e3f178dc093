import numpy as np
import pytest

from onh.experiments.folds import chosen_pair, nested_folds
from onh.experiments.training_scans import fewer_pathways
from onh_core.errors import InputError
from onh_core.labels import Points

SUBJECTS = [f"s{number}" for number in range(17)]


def test_seventeen_subjects_split_as_in_the_paper_and_none_is_on_two_sides():
    folds = nested_folds(SUBJECTS * 2, seed=3)
    assert len({subject for fold in folds for subject in fold.test}) == 8
    for fold in folds:
        assert len({subject for inner in fold.inner for subject in inner.validation}) == 8
        for inner in fold.inner:
            assert (len(inner.train), len(inner.validation), len(fold.test)) == (13, 2, 2)
            assert sorted(inner.train + inner.validation + fold.test) == sorted(SUBJECTS)


def test_folds_depend_on_the_seed_and_not_on_the_files_order():
    assert nested_folds(SUBJECTS, 0) == nested_folds(reversed(SUBJECTS), 0) != nested_folds(SUBJECTS, 1)


@pytest.mark.parametrize(("subjects", "tested", "needed"), [(4, None, 5), (17, 5, 20)])
def test_too_few_subjects_are_refused(subjects, tested, needed):
    with pytest.raises(InputError, match=f"has {subjects} labelled subjects.*need {needed}"):
        nested_folds(SUBJECTS[:subjects], 0, tested=tested)


def test_the_pair_is_the_best_recall_and_the_best_precision_of_the_rest():
    assert chosen_pair({1: (0.5, 0.2), 2: (0.9, 0.1), 3: (0.8, 0.3), 4: (0.1, 0.4)}) == [2, 4]
    assert chosen_pair({1: (0.9, 0.9), 2: (0.8, 0.1), 3: (0.2, 0.3)}) == [1, 3]
    assert chosen_pair({1: (0.1, 0.1)}) == [1]


def test_fewer_pathways_are_whole_and_nested_and_keep_what_is_no_pore():
    pathway = np.array([*np.repeat(np.arange(1, 11), 3), 0])
    points = Points(np.zeros((31, 3)), pathway, pathway > 0)
    most, fewest = (fewer_pathways(points, share) for share in (0.8, 0.6))
    assert (len(most), len(fewest)) == (8 * 3 + 1, 6 * 3 + 1)
    assert {0} < set(fewest.pathway) < set(most.pathway)
