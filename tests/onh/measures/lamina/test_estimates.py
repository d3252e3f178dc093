import numpy as np
import pytest

from onh.measures.lamina.estimates import deviation_of, median_of, rate_of


@pytest.mark.parametrize("count", [6, 40])
def test_intervals_hold_the_true_value_about_19_times_in_20(count):
    rng = np.random.default_rng(0)
    for truth, draw in (
        (1000, lambda: median_of(1000 * np.exp(rng.normal(0, 0.5, count)))),
        (8, lambda: deviation_of(rng.normal(40, 8, count))),
        (3, lambda: rate_of(rng.poisson(3 * (areas := rng.uniform(1, 4, count))), areas)),
    ):
        assert np.mean([low <= truth <= high for _, low, high in (draw() for _ in range(400))]) == pytest.approx(
            0.95, abs=0.04
        )
