import numpy as np

from lc_pore_bundle.preprocessing.region_growing import grow_region


def grown(image, *arguments):
    return [tuple(pixel) for pixel in grow_region(np.array(image, np.float32), *arguments).tolist()]


def test_takes_diagonal_neighbours_and_stops_at_a_step():
    image = np.ones((4, 6))
    image[0, 1] = image[1, 2] = image[1, 3] = image[3, 5] = 0.2
    assert grown(image, 0, 1) == [(0, 1), (1, 2), (1, 3)]


def test_the_nearest_grey_joins_first():
    assert grown([[0.53, 0.5, 0.49, 0.9]], 0, 1) == [(0, 1), (0, 2), (0, 0)]


def test_distance_is_to_the_running_mean():
    # 0.05 is too far from the seed but near the mean of 0.015; 0.08 is near its neighbour but 0.053 from the mean.
    assert grown([[0, 0.03, 0.05, 0.08]], 0, 0) == [(0, 0), (0, 1), (0, 2)]


def test_a_flat_image_is_not_flooded():
    assert len(grown(np.zeros((50, 70)), 20, 30, 0.04, 25)) == 25
