"""En-face pictures in which every pore is outlined: a label image with a value for each pore."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from onh_core.errors import InputError
from onh_core.formats.kinds import stem_of
from onh_core.labels.masks import is_mask, read_mask
from onh_core.records.scan import Scan


def find_outlines(folder: Path, name: str) -> Path:
    found = [path for path in sorted(folder.glob("*")) if is_mask(path) and stem_of(path) == name]
    if not found:
        raise InputError(f"{folder}: has no outlines of {name}; expected a label image such as {name}.png. Add it.")
    return found[0]


def read_outlines(path: Path, scan: Scan) -> np.ndarray:
    """(bscan, ascan), with the pores numbered from 1. With one value in the file, each blob is a pore."""
    if scan.pixels.shape[1] > 1:
        raise InputError(f"{path}: outlines serve single en-face pictures, but {scan.name} is none. Leave them out.")
    values = read_mask(path, scan)[:, 0]
    known = np.union1d(values, [0])
    return np.searchsorted(known, values) if len(known) > 2 else ndimage.label(values)[0]


def match_outlines(centres: np.ndarray, outlines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of one-to-one pairs of outlined pores (their values less 1) and of (n, 2) centres within a pixel."""
    padded, pairs = np.pad(outlines, 1), dict[int, int]()
    for index, (y, x) in enumerate(np.round(centres).astype(int).clip(0, np.array(outlines.shape) - 1)):
        near = (padded[y + 1, x + 1], *padded[y : y + 3, x : x + 3].ravel())
        if pore := next((int(pore) for pore in near if pore and pore not in pairs), 0):
            pairs[pore] = index
    return np.array(list(pairs), int) - 1, np.array(list(pairs.values()), int)
