"""The papers' methods written the plain way, to check and to time ours against."""

import numpy as np
from scipy import ndimage
from skimage.morphology import closing, disk, opening, reconstruction

from lc_pore_bundle.preprocessing.lamina import box_around
from lc_pore_bundle.preprocessing.view import native_planes
from onh_core.records.pores import Box, Lamina
from onh_core.simulator import SimulatedEye


def enhance_with_scikit_image(image: np.ndarray, alpha: float = 0.5) -> np.ndarray:
    """Equations 1 to 5 of Ding et al. for one plane."""
    bottom_hat = 1 - (closing(image, disk(3)) - image)
    filtered = image
    for radius in (1, 2, 3):
        opened = reconstruction(opening(filtered, disk(radius)), filtered, "dilation")
        filtered = reconstruction(closing(opened, disk(radius)), opened, "erosion")
    return alpha * bottom_hat + (1 - alpha) * (1 - np.clip(filtered - image, 0, 1))


def darkness_map(eye: SimulatedEye, pore_um: float) -> tuple[np.ndarray, Box]:
    """How much darker than its surroundings each voxel of the true lamina is, as (depth, bscan, ascan).

    A difference of Gaussians in each en-face plane, in units of its own spread, and 0 outside the true lamina.
    """
    box, spacing = box_around(Lamina(eye.lamina, eye.lamina_floor).corners(), eye.scan), eye.scan.spacing
    planes = native_planes(eye.scan.pixels, box).astype(np.float32)
    sigma = np.array([0, pore_um / spacing.bscan_um, pore_um / spacing.ascan_um])
    darkness = ndimage.gaussian_filter(planes, 2.5 * sigma) - ndimage.gaussian_filter(planes, sigma)
    rows = np.arange(box[1].start, box[1].stop)[:, None, None]
    inside = (rows >= eye.lamina[box[::2]]) & (rows < eye.lamina_floor[box[::2]])
    return darkness * inside / darkness[inside].std(), box


def local_threshold(darkness: np.ndarray, box: Box, level: float, smallest: int) -> np.ndarray:
    """(n, 3) centres of the dark spots of at least `smallest` voxels."""
    spots, _ = ndimage.label(darkness > level, np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0))))
    places = np.nonzero(spots)
    sizes = np.bincount(spots[places])[1:]
    centres = np.column_stack([np.bincount(spots[places], axis)[1:] / sizes for axis in places])
    return centres[sizes >= smallest][:, [1, 0, 2]] + [part.start for part in box]
