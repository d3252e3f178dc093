"""Heidelberg's raw export, `.vol`: a header, a localizer, then a header and linear float32 pixels for each B-scan."""

from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.binary import BinaryFile, open_binary
from onh_core.formats.circles import PROTOCOL_CIRCLES
from onh_core.formats.grey import fourth_root
from onh_core.formats.limits import check_shape, shape_text
from onh_core.formats.patterns import BScanPlace, Stated, split_series, step_between_ends_um, stored_surface
from onh_core.formats.positions import find_circles_around_star
from onh_core.formats.series import Series, eye_from_letter
from onh_core.records.scan import Eye, Pattern, Scan

_HEADER_BYTES = 2048
_BSCAN_FIELDS_BYTES = 56
_CIRCLE, _STAR_AND_CIRCLES = 2, 6
_PATTERNS: dict[int, Pattern] = {1: "line", 3: "raster", 4: "raster", 5: "radial", _STAR_AND_CIRCLES: "radial"}
_ILM, _RNFL = 0, 2


@dataclass(frozen=True)
class _Header:
    shape: tuple[int, int, int]
    bscan_um: float | None
    depth_um: float
    ascan_um: float
    eye: Eye | None
    pattern_code: int
    block_starts: range
    block_bytes: int
    um_per_degree: float | None
    patient_id: str = field(repr=False)


def open_series(path: Path) -> list[Series]:
    with open_binary(path) as file:
        header = _read_header(file)
        places = _places(file, header)
    pattern = _PATTERNS.get(header.pattern_code, "raster" if header.bscan_um else "line")
    stated = Stated(
        header.eye,
        pattern=pattern,
        bscan_um=header.bscan_um,
        um_per_degree=header.um_per_degree,
        patient_id=header.patient_id,
    )
    return split_series(path, places, partial(_load, path, header), stated)


def _read_header(file: BinaryFile) -> _Header:
    file.require(0, _HEADER_BYTES, "the header")
    ascans, bscans, depth, ascan_mm, bscan_mm, depth_mm, *localizer = file.unpack(12, "3i3d2I", "the header")
    eye, pattern_code, block_bytes = file.unpack(84, "4s8x2i", "the header")
    localizer_pixel_mm, localizer_deg = file.unpack(56, "d8xi", "the header")
    check_shape(file.path, (bscans, depth, ascans))
    if block_bytes < _BSCAN_FIELDS_BYTES:
        raise InputError(
            f"{file.path}: the header gives {block_bytes} bytes to each B-scan's own header; expected at least "
            f"{_BSCAN_FIELDS_BYTES}. The file is damaged: export it again."
        )
    first = _HEADER_BYTES + localizer[0] * localizer[1]
    stride = block_bytes + 4 * depth * ascans
    file.require(first, bscans * stride, f"the localizer and {shape_text((bscans, depth, ascans))} voxels")
    return _Header(
        (bscans, depth, ascans),
        1000 * bscan_mm or None,
        1000 * depth_mm,
        1000 * ascan_mm,
        eye_from_letter(eye.decode("latin-1")),
        pattern_code,
        range(first, first + bscans * stride, stride),
        block_bytes,
        1000 * localizer_pixel_mm * localizer[0] / localizer_deg if localizer_deg > 0 else None,
        file.read_text(140, 21, "the header"),
    )


def _places(file: BinaryFile, header: _Header) -> list[BScanPlace]:
    ends_mm = [file.unpack(start + 16, "4d", "a B-scan's place") for start in header.block_starts]
    ends_um = 1000 * np.reshape(ends_mm, (-1, 2, 2))
    circles = _circles(ends_um, header.pattern_code)
    places = []
    for start, ends, is_circle in zip(header.block_starts, ends_um, circles.tolist(), strict=True):
        own_um, ascan_um = step_between_ends_um(ends, is_circle, header.shape[2]), header.ascan_um or None
        # The header has one A-scan spacing, which cannot hold for a star and for circles of several sizes.
        is_shared = not circles.any() or len(circles) == 1 or (own_um and abs(header.ascan_um / own_um - 1) < 0.01)
        if not is_shared and (own_um or is_circle):
            ascan_um = own_um
        has_ilm = stored_surface([_layer(file, header, start, _ILM)], header.shape) is not None
        places.append(BScanPlace(ends, is_circle, header.depth_um, ascan_um or own_um, has_ilm))
    return places


def _circles(ends_um: np.ndarray, pattern_code: int) -> np.ndarray:
    """No field marks a circle among radial B-scans, but its "end" is the centre of the star."""
    count = len(ends_um)
    if pattern_code == _CIRCLE:
        return np.ones(count, bool)
    circles = np.zeros(count, bool)
    if _PATTERNS.get(pattern_code, "radial") == "radial":
        circles = find_circles_around_star(ends_um)
    if pattern_code == _STAR_AND_CIRCLES and not circles.any():
        return np.arange(count) >= count - PROTOCOL_CIRCLES
    return circles


def _load(path: Path, header: _Header, indices: list[int]) -> Scan:
    starts = [header.block_starts[index] for index in indices]
    pixels = np.empty((len(starts), *header.shape[1:]), np.uint8)
    with open_binary(path) as file:
        for start, bscan in zip(starts, pixels, strict=True):
            halves = file.array(start + header.block_bytes, "<u2", (*bscan.shape, 2), "a B-scan")
            _display_table().take(halves[..., 1], out=bscan, mode="wrap")
        ilm, rnfl = (
            stored_surface([_layer(file, header, start, layer) for start in starts], pixels.shape)
            for layer in (_ILM, _RNFL)
        )
    return Scan(pixels, device_ilm=ilm, device_rnfl=rnfl)


def _layer(file: BinaryFile, header: _Header, start: int, layer: int) -> np.ndarray | None:
    ascans = header.shape[2]
    layers, offset = file.unpack(start + 48, "2i", "a B-scan's header")
    if layer >= layers or not _BSCAN_FIELDS_BYTES <= offset <= header.block_bytes - 4 * ascans * (layer + 1):
        return None
    return file.array(start + offset + 4 * ascans * layer, "<f4", (ascans,), "a layer")


@cache
def _display_table() -> np.ndarray:
    """Grey level by the upper half of a float32, which fixes it to a quarter of a level and is far quicker."""
    return fourth_root(((np.arange(2**16, dtype=np.uint32) << 16) | 0x8000).view(np.float32))
