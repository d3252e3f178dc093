"""Decide which values of a viewer's label volume are the segments `tissue` and `pore`."""

from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from onh_core.formats.damage import reading
from onh_core.labels.surfaces import is_scattered
from onh_core.records.scan import Scan

# The values in a label that names no segments.
SEGMENTS = {"tissue": 1, "pore": 2}


def read_segment_values(path: Path, mask: np.ndarray, info: dict[str, Any]) -> dict[str, int]:
    """Return the label value of each segment that a label names.

    3D Slicer omits `background` and the scribbles from a saved label map, and numbers the other segments from 1. Its
    `label_info` still counts the omitted segments in `idx`, so only the order of `idx` holds.

    Args:
        path: the label file. A `.seg.nrrd` header names its own segments, and takes precedence.
        mask: the file's values.
        info: what the client saved with the label.

    Returns:
        Values by segment name, in lower case. Empty if the label names no segments.
    """
    if values := _read_header_values(path):
        return values
    indices = {str(row.get("name")).lower(): row.get("idx") for row in info.get("label_info") or ()}
    indices = {name: index for name, index in indices.items() if name != "background" and isinstance(index, int)}
    if mask.max() > len(indices):
        # Not a label map from Slicer, so `idx` is the value itself.
        return indices
    return {name: value for value, name in enumerate(sorted(indices, key=indices.__getitem__), 1)}


def select_segments(mask: np.ndarray, values: dict[str, int]) -> dict[str, np.ndarray]:
    """Return a boolean mask for each of `SEGMENTS` that `values` names."""
    return {name: mask == values[name] for name in SEGMENTS if name in values}


def classify_segments(mask: np.ndarray, scan: Scan) -> dict[str, np.ndarray]:
    """Split a label that names no segments by shape, as training does: scattered spots are pores.

    Args:
        mask: label values as (bscan, depth, ascan).
        scan: the labelled scan.

    Returns:
        A boolean mask by segment name.
    """
    if is_scattered(mask.any(axis=1), scan):
        return {"pore": mask > 0}
    # Two values may be tissue with pores in it. More are layers, or pathway ids beside tissue.
    values = np.unique(mask[mask > 0])
    candidates = values if len(values) == len(SEGMENTS) else ()
    pore_values = [value for value in candidates if is_scattered((mask == value).any(axis=1), scan)]
    return {"tissue": mask > 0, "pore": np.isin(mask, pore_values)}


def _read_header_values(path: Path) -> dict[str, int]:
    if path.suffix.lower() != ".nrrd":
        return {}
    with reading(path):
        header = nrrd.read_header(str(path))
        return {
            name.lower(): int(header.get(key.replace("_Name", "_LabelValue"), 1))
            for key, name in header.items()
            if key.startswith("Segment") and key.endswith("_Name")
        }
