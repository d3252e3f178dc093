"""Topcon's `.fda` (JPEG 2000 frames) and `.fds` (16-bit voxels): a list of named chunks."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.binary import BinaryFile, open_binary
from onh_core.formats.grey import display_levels
from onh_core.formats.image import grey_values, open_frame
from onh_core.formats.limits import CODEC_RATIO, check_holds, check_shape, shape_text
from onh_core.formats.patterns import stored_surface
from onh_core.formats.series import Series
from onh_core.records.scan import Eye, Pattern, Scan, Spacing

# "FOCT", a type such as "FDA", and two version numbers. Some files lack the type.
_HEADER_BYTES, _UNTYPED_HEADER_BYTES = 15, 12
_MAX_CHUNKS = 10_000
_JPEG = b"@IMG_JPEG"
# The layout of each image chunk's header, as scan mode, A-scans, depth and B-scans, and its length.
_IMAGE_HEADERS = {_JPEG: ("B8x3I", 25), b"@IMG_SCAN_03": ("B2I4xI", 22), b"@IMG_MOT_COMP_03": ("B2I4xI", 22)}
_EXTENT_OFFSETS = {b"@PARAM_SCAN_04": 12, b"@PARAM_SCAN_02": 21}
_HORIZONTAL_CUBE, _VERTICAL_CUBE = 2, 6
_PATTERNS: dict[int, Pattern] = {1: "circle", 3: "radial", _HORIZONTAL_CUBE: "raster", _VERTICAL_CUBE: "raster"}
_CONTOUR, _CONTOUR_HEADER, _CONTOUR_HEADER_BYTES = b"@CONTOUR_INFO", "20sH2I", 34
# A contour's chunk goes by the contour's own name.
_ILM, _RNFL = (b"MULTILAYERS_1", b"RETINA_1"), (b"MULTILAYERS_2",)
_EYES: dict[int, Eye] = {0: "od", 1: "os"}

Chunks = dict[bytes, tuple[int, int]]


def open_series(path: Path) -> list[Series]:
    with open_binary(path) as file:
        chunks = _chunks(file)
        name = next((name for name in _IMAGE_HEADERS if name in chunks), None)
        if name is None:
            raise InputError(f"{path}: a Topcon file with no B-scans that can be read. Export the scan as DICOM.")
        mode, ascans, depth, bscans = file.unpack(chunks[name][0], _IMAGE_HEADERS[name][0], "the image header")
        shape = (bscans, depth, ascans)
        check_shape(path, shape)
        pattern = _PATTERNS.get(mode, "line")
        capture = chunks.get(b"@CAPTURE_INFO_02", chunks.get(b"@CAPTURE_INFO"))
        eye = _EYES.get(file.read(capture[0], 1, "the eye")[0]) if capture and capture[1] else None
        spacing = _spacing(file, chunks, shape, pattern)
        # Version 03 of this chunk is encrypted.
        offset, size = chunks.get(b"@PATIENT_INFO_02", (0, 0))
        patient_id = file.read_text(offset, min(size, 32), "a chunk")
    load = partial(_jpeg_frames if name == _JPEG else _plain_voxels, path, chunks[name], _IMAGE_HEADERS[name][1], shape)

    def read() -> Scan:
        pixels = display_levels(load())
        ilm, rnfl = (_contour(path, chunks, names, shape) for names in (_ILM, _RNFL))
        scan = Scan(pixels, spacing, eye, pattern, device_ilm=ilm, device_rnfl=rnfl)
        if mode == _VERTICAL_CUBE:
            return replace(scan, positions_um=_vertical_positions_um(shape, spacing))
        return replace(scan, bscan_order="superior-first" if mode == _HORIZONTAL_CUBE and bscans > 1 else None)

    return [Series(bscans, eye, read, any(name in chunks for name in _ILM), patient_id)]


def _chunks(file: BinaryFile) -> Chunks:
    """The offset and size of the first chunk of each name."""
    chunks: Chunks = {}
    offset = _HEADER_BYTES if file.read(4, 3, "the header").isalpha() else _UNTYPED_HEADER_BYTES
    for _ in range(_MAX_CHUNKS):
        (name_bytes,) = file.unpack(offset, "B", "the next chunk")
        if name_bytes == 0:
            return chunks
        name, size = file.unpack(offset + 1, f"{name_bytes}sI", "a chunk's name")
        offset += 5 + name_bytes
        file.require(offset, size, "all its chunks")
        if name == _CONTOUR and size >= _CONTOUR_HEADER_BYTES:
            name = file.read(offset, 20, "a contour's name").partition(b"\0")[0]
        chunks.setdefault(name, (offset, size))
        offset += size
    raise InputError(f"{file.path}: has over {_MAX_CHUNKS} chunks; expected a few dozen. Export the file again.")


def _spacing(file: BinaryFile, chunks: Chunks, shape: tuple[int, int, int], pattern: Pattern) -> Spacing:
    for name, offset in _EXTENT_OFFSETS.items():
        if name in chunks and chunks[name][1] >= offset + 24:
            width_mm, height_mm, depth_um = file.unpack(chunks[name][0] + offset, "3d", "the scan's extent")
            # A circle's extent is its diameter.
            length_um = 1000 * width_mm * (math.pi if pattern == "circle" else 1)
            return Spacing(1000 * height_mm / shape[0], depth_um, length_um / shape[2], ("nominal", "file", "nominal"))
    return Spacing()


def _vertical_positions_um(shape: tuple[int, int, int], spacing: Spacing) -> np.ndarray:
    """A-scans run downward, and B-scans from left to right. Without a spacing, only the directions are meant."""
    bscan_um, ascan_um = (
        step if step and 0 < step < math.inf else 1.0 for step in (spacing.bscan_um, spacing.ascan_um)
    )
    return np.array([[[x, 0], [x, shape[2] * ascan_um]] for x in np.arange(shape[0]) * bscan_um])


def _contour(path: Path, chunks: Chunks, names: tuple[bytes, ...], shape: tuple[int, int, int]) -> np.ndarray | None:
    """The file counts rows from the bottom of the image, and lists the B-scans last first."""
    if (chunk := next((chunks[name] for name in names if name in chunks), None)) is None:
        return None
    with open_binary(path) as file:
        _, is_float, ascans, bscans = file.unpack(chunk[0], _CONTOUR_HEADER, "a contour")
        dtype = "<f8" if is_float else "<u2"
        needed = _CONTOUR_HEADER_BYTES + bscans * ascans * np.dtype(dtype).itemsize
        if ascans != shape[2] or bscans < shape[0] or needed > chunk[1]:
            return None
        heights = file.array(chunk[0] + _CONTOUR_HEADER_BYTES, dtype, (shape[0], ascans), "a contour")[::-1]
    with np.errstate(invalid="ignore"):
        return stored_surface(list(np.where(heights > 0, shape[1] - heights.astype(float), np.nan)), shape)


def _plain_voxels(path: Path, chunk: tuple[int, int], header_bytes: int, shape: tuple[int, int, int]) -> np.ndarray:
    _check_chunk(path, chunk, header_bytes + 2 * math.prod(shape), shape)
    with open_binary(path) as file:
        return file.array(chunk[0] + header_bytes, "<u2", shape, "the B-scans")


def _jpeg_frames(path: Path, chunk: tuple[int, int], header_bytes: int, shape: tuple[int, int, int]) -> np.ndarray:
    check_holds(path, math.prod(shape), f"{shape_text(shape)} voxels", CODEC_RATIO)
    pictures = []
    with open_binary(path) as file:
        used = header_bytes
        for _ in range(shape[0]):
            (size,) = file.unpack(chunk[0] + used, "I", "a frame's size")
            _check_chunk(path, chunk, used + 4 + size, shape)
            pictures.append(open_frame(path, file.read(chunk[0] + used + 4, size, "a frame"), shape[1:]))
            used += 4 + size
    if used < chunk[1] - 16:
        raise InputError(f"{path}: holds more frames than its header's {shape[0]}. It is damaged: export it again.")
    # A picture keeps its pixels once it is decoded, so each is let go in turn.
    return np.stack([grey_values(pictures.pop(0)) for _ in range(shape[0])])


def _check_chunk(path: Path, chunk: tuple[int, int], needed_bytes: int, shape: tuple[int, int, int]) -> None:
    if needed_bytes > chunk[1]:
        raise InputError(
            f"{path}: expected at least {needed_bytes} bytes in the chunk of {shape_text(shape)} voxels, found "
            f"{chunk[1]}. The file is damaged: export it again."
        )
