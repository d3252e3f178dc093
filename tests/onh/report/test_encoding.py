import numpy as np
import pytest

from onh.report.encoding import jpeg_stack
from onh.report.rendering import shown


def test_even_noise_keeps_to_the_budget_and_uses_it():
    noise = np.random.default_rng(0).integers(0, 256, (23, 200, 310), np.uint8)
    urls = jpeg_stack(noise, 300_000)
    assert len(urls) == 23
    assert 150_000 < sum(map(len, urls)) < 310_000


@pytest.mark.parametrize(("value", "text"), [(1234.5678, "1235"), (0.53412, "0.534"), (1.0123, "1.012"), (7, "7")])
def test_numbers_are_shown_to_three_digits(value, text):
    assert shown(value) == text
