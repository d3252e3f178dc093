"""A scan as a viewer gets it: the grid of its clicks and masks, and the masks' files."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from onh_core.errors import InputError
from onh_core.formats import affine_of, write_nifti
from onh_core.formats.entry import Entry
from onh_core.formats.nifti import LPS_TO_RAS, gzipped
from onh_core.records.axial_length import corrected_for_axial_length
from onh_core.records.scan import Scan

_SUFFIXES = (".nii.gz", ".nii", ".nrrd")
_NRRD_HEADER = """NRRD0004
type: uint8
dimension: 3
space: left-posterior-superior
sizes: {} {} {}
space directions: {}
space origin: {}
encoding: gzip

"""


def for_viewer(scan: Scan) -> Scan:
    """On a right-handed grid in the same place. A viewer may reverse the slices of any other, and so its clicks."""
    grid, affine = scan.grid, affine_of(scan).copy()
    if np.linalg.det(affine) > 0:
        return replace(scan, grid=replace(grid, affine=affine))
    affine[:, 3] += affine[:, 2] * (grid.to_file(scan.pixels).shape[2] - 1)
    affine[:, 2] *= -1
    return replace(scan, grid=replace(grid, flipped=tuple({*grid.flipped} ^ {grid.axes[2]}), affine=affine))


def read_for_viewer(entry: Entry) -> Scan:
    """Read a study's scan on the viewer's grid, with the spacing that `onh analyze` gives the networks.

    The affine is fixed before the axial length scales the spacing, so saved labels still fit if that length changes.
    """
    return corrected_for_axial_length(for_viewer(entry.read()), entry.axial_length_mm)


def clicked_voxels(clicks: Any, scan: Scan) -> np.ndarray:
    """A request's list of [i, j, k] as whole (n, 3) voxels (bscan, depth, ascan)."""
    shape = scan.pixels.shape
    try:
        in_file = np.array(clicks or [], float).reshape(len(clicks or []), 3).round()
    except (TypeError, ValueError):
        raise InputError(f"The clicks are {clicks}; expected a list of [i, j, k].") from None
    voxels = scan.grid.voxels_from_file(in_file, shape)
    if (outside := ~((voxels >= 0) & (voxels < shape)).all(axis=1)).any():
        raise InputError(f"The click at {clicks[outside.argmax()]} is outside {scan.name}. Delete that point.")
    return voxels.astype(int)


def write_mask(mask: np.ndarray, scan: Scan, suffix: str | None) -> Path:
    """A uint8 (bscan, depth, ascan) mask in a temporary file, which MONAI Label sends and removes."""
    if (suffix := suffix or _SUFFIXES[0]) not in _SUFFIXES:
        raise InputError(f"result_extension is {suffix}; expected one of {' '.join(_SUFFIXES)}.")
    with tempfile.NamedTemporaryFile(suffix=suffix, delete=False) as stream:
        path = Path(stream.name)
    (_write_nrrd if suffix == ".nrrd" else write_nifti)(path, mask, scan)
    return path


def _write_nrrd(path: Path, mask: np.ndarray, scan: Scan) -> None:
    """A slice at a time. pynrrd would copy the whole volume first, voxel by voxel if its grid is flipped."""
    volume, affine = scan.grid.to_file(mask), LPS_TO_RAS @ affine_of(scan)
    places = nrrd.format_matrix(affine[:3, :3].T), nrrd.format_vector(affine[:3, 3])
    with path.open("wb") as file:
        file.write(_NRRD_HEADER.format(*volume.shape, *places).encode())
        with gzipped(file) as stream:
            for plane in volume.T:
                stream.write(np.ascontiguousarray(plane).tobytes())
