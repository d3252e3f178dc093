"""Points from a label volume of dots or painted blobs."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from onh_core.errors import InputError
from onh_core.labels.marks import Marks

# More than this share of a volume is a tissue mask.
_MAX_LABELLED_SHARE = 0.1


def marks_in_mask(path: Path, mask: np.ndarray) -> Marks:
    """A point at the centre of each blob in each en-face plane of a (bscan, depth, ascan) label volume.

    Several different values are pathway ids. With one value, each blob that spans several planes is a pathway.
    """
    labelled = mask > 0
    if mask.shape[1] > 1 and np.count_nonzero(labelled) > _MAX_LABELLED_SHARE * mask.size:
        raise InputError(
            f"{path}: labels {labelled.mean():.0%} of the volume; expected dots or blobs in pores, and 0 elsewhere. "
            "Check that it is not a tissue mask."
        )
    voxels = np.argwhere(labelled)
    if not len(voxels):
        return Marks(np.zeros((0, 3)), "scan", [], np.zeros(0, int), np.zeros(0, bool))
    values = mask[tuple(voxels.T)].astype(int)
    box = labelled[
        tuple(slice(low, high + 1) for low, high in zip(voxels.min(axis=0), voxels.max(axis=0), strict=True))
    ]
    neighbours = np.ones((3, 3, 3), bool)
    if values.min() == values.max():
        bodies = ndimage.label(box, neighbours)[0]
        is_deep = np.array([False, *(depth.stop - depth.start > 1 for _, depth, _ in ndimage.find_objects(bodies))])
        values = (np.cumsum(is_deep) * is_deep)[bodies[box]]
    neighbours[:, [0, 2]] = False
    blobs, members = np.unique(
        np.column_stack([values, ndimage.label(box, neighbours)[0][box]]), axis=0, return_inverse=True
    )
    members = members.ravel()
    centres = np.stack([np.bincount(members, along) for along in voxels.T], axis=1) / np.bincount(members)[:, None]
    return Marks(centres, "scan", ["a blob"] * len(blobs), blobs[:, 0], np.ones(len(blobs), bool))
