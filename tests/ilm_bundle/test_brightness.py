import numpy as np
import pytest

from ilm_bundle.brightness import Brightness


def test_only_a_dim_retina_is_lifted_and_its_noise_stays_where_it_was():
    pixels = np.full((3, 200, 300), 20, np.uint8)
    pixels[:, 80:120] = np.array([200, 85, 21])[:, None, None]
    pixels[:, :30, :40] = 255  # a label in the corner
    gains, offsets = Brightness.of(pixels, 1).stretches().T
    assert gains.tolist() == [1, 2, 6]
    assert gains * 20 / 255 + offsets == pytest.approx(20 / 255)
