import numpy as np
import pytest
from scipy import ndimage

from benchmarks.baselines import enhance_with_scikit_image
from lc_pore_bundle.preprocessing.enhancement import enhance, normalise


@pytest.mark.parametrize("shape", [(7, 7), (9, 41), (53, 30), (131, 96)])
@pytest.mark.parametrize("kind", ["noise", "smooth", "levels"])
def test_equals_scikit_image(shape, kind):
    planes = np.random.default_rng(shape).random((2, *shape))
    planes = planes if kind == "noise" else normalise(ndimage.gaussian_filter(planes, (0, 1.5, 2.5)))
    planes = (np.round(planes * 6) / 6 if kind == "levels" else planes).astype(np.float32)
    assert np.array_equal(enhance(planes), [enhance_with_scikit_image(plane) for plane in planes])


def test_small_dark_spots_stay_and_a_broad_shadow_goes():
    plane = np.full((1, 40, 60), 0.8, np.float32)
    plane[0, :, 30:] = 0.3
    plane[0, 10:13, 10:13] = 0.2
    enhanced = enhance(plane)[0]
    assert enhanced[11, 11] == pytest.approx(0.4)
    assert enhanced[20, 45] == enhanced[30, 10] == 1


def test_a_winding_channel_that_no_sweep_can_follow():
    plane = np.zeros((61, 90), np.float32)
    plane[::2, :] = plane[1::4, -1] = plane[3::4, 0] = 0.7
    plane[:7, :7] = 0.9
    assert np.array_equal(enhance(plane[None])[0], enhance_with_scikit_image(plane))
