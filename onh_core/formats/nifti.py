"""NIfTI, with headers read and written by nibabel. ISA-L's gzip is several times faster than Python's."""

import logging
from pathlib import Path
from typing import BinaryIO

import nibabel
import numpy as np
from isal import igzip
from nibabel.volumeutils import apply_read_scaling

from onh_core.errors import InputError
from onh_core.formats.limits import DEFLATE_RATIO, check_data_size, check_holds, check_shape, shape_text
from onh_core.records.scan import Scan

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_PIECE_BYTES = 2**18
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_HEADERS = {348: nibabel.Nifti1Header, 540: nibabel.Nifti2Header}
# nibabel logs each flaw that it mends in a header.
_QUIET = logging.Logger(__name__, logging.CRITICAL + 1)


def load(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The (i, j, k) array and its affine to RAS millimetres."""
    with path.open("rb") as stream:
        packed = stream.read(2) == b"\x1f\x8b"
    with igzip.open(path) if packed else path.open("rb") as stream:
        start = stream.read(max(_HEADERS))
    sizes = {int.from_bytes(start[:4], "little"), int.from_bytes(start[:4], "big")} & set(_HEADERS)
    if not sizes or len(start) < min(sizes):
        raise InputError(f"{path}: does not start with a whole NIfTI header. Copy or export the file again.")
    header = _HEADERS[min(sizes)](start[: min(sizes)], check=False)
    header.check_fix(_QUIET)
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    offset = max(header.get_data_offset(), header.single_vox_offset)
    needed = check_shape(path, shape) * dtype.itemsize
    check_holds(path, offset + needed, f"{shape_text(shape)} voxels", DEFLATE_RATIO if packed else 1)
    data = _unpacked(path, offset, needed) if packed else np.fromfile(path, np.uint8, offset=offset)
    check_data_size(path, needed, len(data), shape)
    values = data[:needed].view(dtype).reshape(shape, order="F")
    affine = header.get_best_affine()
    affine[:3] *= _MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    return apply_read_scaling(values, *header.get_slope_inter()), affine


def _unpacked(path: Path, offset: int, needed_bytes: int) -> np.ndarray:
    """Memory grows only as data arrives, so a header cannot claim any. Reading to the end tests the checksum."""
    data = bytearray()
    with igzip.open(path) as stream:
        stream.seek(offset)
        while len(data) <= 2 * needed_bytes and (piece := stream.read(_PIECE_BYTES)):
            data += piece
    return np.frombuffer(data, np.uint8)


def affine_of(scan: Scan) -> np.ndarray:
    """The affine of the scan's file, or else one made from its spacing, with 1 mm standing for unknown."""
    if scan.grid.affine is not None:
        return scan.grid.affine
    steps_mm = [(getattr(scan.spacing, f"{axis}_um") or 1000.0) / 1000 for axis in scan.grid.axes]
    return np.diag([*steps_mm, 1.0])


def write_nifti(path: Path | str, volume: np.ndarray, scan: Scan, description: str = "") -> None:
    """Write a (bscan, depth, ascan) volume on the grid of the scan's own file."""
    if volume.shape != scan.pixels.shape:
        raise ValueError(f"a volume of {volume.shape} does not lie on a scan of {scan.pixels.shape}")
    if volume.dtype == bool:
        volume = volume.view(np.uint8)
    image = nibabel.Nifti1Image(scan.grid.to_file(volume), affine_of(scan), dtype=volume.dtype)
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description
    path = Path(path)
    with path.open("wb") as file, gzipped(file) if path.suffix == ".gz" else file as stream:
        image.to_stream(stream)


def gzipped(file: BinaryIO) -> igzip.IGzipFile:
    """A stream that compresses into the file. With no name or time stamp inside, equal results are equal files."""
    return igzip.IGzipFile("", "wb", 1, file, mtime=0)
