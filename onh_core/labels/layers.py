"""One layer's lower edge, from a mask with a value for each retinal layer."""

from pathlib import Path

import numpy as np

from onh_core.formats.kinds import known_suffixes
from onh_core.labels.masks import is_mask, read_mask
from onh_core.records.scan import Scan


def layer_mask_of(label: Path) -> Path | None:
    """`label` itself if it is a mask, or else the mask that has its name in a folder `layers` beside its folder."""
    beside = (label.parent.parent / "layers" / f"{label.stem}{suffix}" for suffix in known_suffixes())
    return next((path for path in (label, *beside) if is_mask(path) and path.is_file()), None)


def read_layer_edge(label: Path, scan: Scan, value: int, disc: np.ndarray | None = None) -> np.ndarray | None:
    """Float32 (bscan, ascan): the first row below `value`, or None if the scan has no layer mask.

    An A-scan is NaN where `disc` is 1, or no other layer lies directly below this one.
    """
    path = layer_mask_of(label)
    if path is None:
        return None
    layers = read_mask(path, scan)
    inside, rows = layers == value, layers.shape[1]
    edge = rows - inside[:, ::-1].argmax(axis=1)
    below = np.take_along_axis(layers, np.minimum(edge, rows - 1)[:, None], axis=1)[:, 0]
    known = inside.any(axis=1) & (edge < rows) & (below > 0)
    return np.where(known if disc is None else known & (disc != 1), edge, np.nan).astype(np.float32)
