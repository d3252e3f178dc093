import numpy as np
import pytest

from ilm_bundle.networks.boundary import extract_boundary


def test_small_components_are_removed_and_empty_columns_are_nan():
    tissue = np.zeros((1, 40, 30), np.float32)
    for column in range(25):
        tissue[0, 10 + column // 2 :, column] = 1
    tissue[0, 2:4, 5:8] = 1
    rows = extract_boundary(tissue)[0]
    assert rows[:25].tolist() == [10 + column // 2 for column in range(25)]
    assert np.isnan(rows[25:]).all()


def test_the_crossing_is_sub_pixel():
    ramp = np.clip((np.arange(20) - 7.8) / 4 + 0.5, 0, 1)
    assert extract_boundary(np.tile(ramp[None, :, None], 5)) == pytest.approx(np.full((1, 5), 8.3))
