"""Heidelberg's E2E export: each series' B-scans, their places in degrees, their layers and their alignment."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from onh_core.errors import InputError
from onh_core.formats.binary import BinaryFile, open_binary
from onh_core.formats.earlier_reading import earlier_reading
from onh_core.formats.grey import fourth_root
from onh_core.formats.heidelberg_e2e_records import Record, records_of
from onh_core.formats.limits import check_holds, check_shape, shape_text
from onh_core.formats.patterns import (
    NOWHERE,
    BScanPlace,
    Stated,
    scale_to_protocol_circles,
    split_series,
    step_between_ends_um,
    stored_surface,
)
from onh_core.formats.positions import check_consecutive
from onh_core.formats.series import Series, eye_from_letter
from onh_core.records.scan import UM_PER_DEGREE, Eye, Scan

# The file gives positions in degrees only. `UM_PER_DEGREE` holds for an eye of this length.
REFERENCE_EYE_MM = 24.0

_IMAGE, _BSCAN_META, _LAYER = 0x40000000, 10004, 10019
_ALIGNMENT, _STAR_ALIGNMENT = 0x271C, 0x2726
_PATIENT, _PATIENT_ID_OFFSET, _PATIENT_ID_BYTES = 9, 102, 25
_EYE_OFFSETS = {3: 4, 11: 14}
_BSCAN_PIXELS = 0x02200201
_CIRCLE = 2
_ILM, _RNFL = 0, 2


class _Alignment(NamedTuple):
    """From a place in the aligned B-scan to its place in the stored one, in pixels about the image's centre."""

    x_scale: float
    dx: float
    shear: float
    dy: float

    def image(self, stored: np.ndarray) -> np.ndarray:
        columns = stored.shape[1]
        x_row = (self.x_scale, 0, self.dx + (1 - self.x_scale) * columns / 2)
        y_row = (self.shear, 1, self.dy - self.shear * columns / 2)
        picture = Image.fromarray(stored)
        return np.asarray(
            picture.transform(picture.size, Image.Transform.AFFINE, (*x_row, *y_row), Image.Resampling.BILINEAR)
        )

    def surface(self, stored: np.ndarray) -> np.ndarray:
        x = np.arange(len(stored)) - (len(stored) - 1) / 2
        return np.interp(self.x_scale * x + self.dx, x, stored, np.nan, np.nan) - self.shear * x - self.dy

    def from_stored(self, columns: int) -> np.ndarray:
        """(3, 4): the affine map of a stored (bscan, depth, ascan) to its aligned place."""
        middle, to_stored = (columns - 1) / 2, np.eye(4)
        to_stored[1, 2:] = self.shear, self.dy - self.shear * middle
        to_stored[2, 2:] = self.x_scale, self.dx + (1 - self.x_scale) * middle
        return np.linalg.inv(to_stored)[:3]


_AS_STORED = _Alignment(1, 0, 0, 0)


@dataclass
class _Parts:
    """Where one series' parts lie in the file, each by its B-scan's number."""

    images: list[tuple[int, int]] = field(default_factory=list)
    metas: dict[int, int] = field(default_factory=dict)
    layers: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    alignments: dict[int, _Alignment] = field(default_factory=dict)
    eyes: set[Eye] = field(default_factory=set)


def open_series(path: Path) -> list[Series]:
    by_series: dict[tuple[int, ...], _Parts] = defaultdict(_Parts)
    patient_ids: dict[int, str] = {}
    with open_binary(path) as file:
        for record in records_of(
            file, (_PATIENT, _IMAGE, _BSCAN_META, _LAYER, _ALIGNMENT, _STAR_ALIGNMENT, *_EYE_OFFSETS)
        ):
            if record.kind != _PATIENT:
                _take(file, by_series[record.series], record)
            elif record.size >= _PATIENT_ID_OFFSET + _PATIENT_ID_BYTES:
                patient_ids[record.series[0]] = file.read_text(
                    record.offset + _PATIENT_ID_OFFSET, _PATIENT_ID_BYTES, "a record"
                )
        found = [(_acquired(file, parts), key, parts) for key, parts in by_series.items() if parts.images]
        if not found:
            raise InputError(f"{path}: holds no OCT B-scan; expected at least one series. Export an OCT scan.")
        found.sort(key=lambda one: one[:2])
        return [one for _, key, parts in found for one in _series(file, parts, patient_ids.get(key[0], ""))]


def _take(file: BinaryFile, parts: _Parts, record: Record) -> None:
    _, number, kind, offset, size = record
    if kind == _IMAGE and size >= 20:
        if file.unpack(offset + 4, "I", "an image's header") == (_BSCAN_PIXELS,):
            parts.images.append((number, offset))
    elif kind == _BSCAN_META and size >= 96:
        parts.metas[number] = offset
    elif kind == _LAYER and size >= 16:
        layer, _, width = file.unpack(offset + 4, "3I", "a layer's header")
        # The header's length differs between versions, but the rows always end the record.
        if 0 < 4 * width <= size - 16:
            parts.layers[layer, number] = (offset + size - 4 * width, width)
    elif kind in (_ALIGNMENT, _STAR_ALIGNMENT) and size >= 40:
        values = file.unpack(offset + 4, "9f", "a B-scan's alignment")
        alignment = _Alignment(values[0], values[2], values[6], values[8])
        is_filled_in = 0.5 < alignment.x_scale < 2 and np.isfinite(alignment).all()
        if is_filled_in and alignment != _AS_STORED and (kind == _STAR_ALIGNMENT or number not in parts.alignments):
            parts.alignments[number] = alignment
    elif size > _EYE_OFFSETS.get(kind, size) and (
        eye := eye_from_letter(file.read(offset + _EYE_OFFSETS[kind], 1, "the eye").decode("latin-1"))
    ):
        parts.eyes.add(eye)


def _acquired(file: BinaryFile, parts: _Parts) -> int:
    return min((file.unpack(offset + 88, "Q", "a B-scan's time")[0] for offset in parts.metas.values()), default=0)


def _series(file: BinaryFile, parts: _Parts, patient_id: str) -> list[Series]:
    parts.images.sort()
    places = [_place(file, parts, number, offset) for number, offset in parts.images]
    eye = next(iter(parts.eyes)) if len(parts.eyes) == 1 else None
    stated = Stated(
        eye, ("nominal", "file", "nominal"), REFERENCE_EYE_MM, um_per_degree=UM_PER_DEGREE, patient_id=patient_id
    )
    if scaled := scale_to_protocol_circles(places):
        places, stated = scaled, Stated(eye, patient_id=patient_id)
    return split_series(file.path, places, partial(_load, file.path, parts), stated)


def _place(file: BinaryFile, parts: _Parts, number: int, image_offset: int) -> BScanPlace:
    has_ilm = (_ILM, number) in parts.layers
    if number not in parts.metas:
        return BScanPlace(NOWHERE, False, None, None, has_ilm)
    *ends, depth_mm, pattern, centre_x, centre_y = file.unpack(
        parts.metas[number] + 12, "4f8xf32xI2f", "a B-scan's place"
    )
    if is_circle := pattern == _CIRCLE:
        ends[2:] = centre_x, centre_y
    ends_um = UM_PER_DEGREE * np.reshape(ends, (2, 2))
    (ascans,) = file.unpack(image_offset + 16, "I", "an image's header")
    return BScanPlace(ends_um, is_circle, 1000 * depth_mm, step_between_ends_um(ends_um, is_circle, ascans), has_ilm)


def _load(path: Path, parts: _Parts, indices: list[int]) -> Scan:
    with open_binary(path) as file:
        _check_complete(file, parts)
        numbers, offsets = zip(*(parts.images[index] for index in indices), strict=True)
        shapes = {file.unpack(offset + 12, "2I", "an image's header") for offset in offsets}
        if len(shapes) > 1:
            found = " and ".join(shape_text(shape) for shape in sorted(shapes))
            raise InputError(f"{path}: one series has B-scans of {found}; expected one size. Export it again.")
        shape = (len(offsets), *shapes.pop())
        check_holds(path, 2 * check_shape(path, shape), f"{shape_text(shape)} voxels")
        pixels = np.empty(shape, np.uint8)
        for offset, bscan in zip(offsets, pixels, strict=True):
            _display_table().take(file.array(offset + 20, "<u2", bscan.shape, "a B-scan"), out=bscan, mode="wrap")
        ilm, rnfl = (
            stored_surface([_layer(file, parts, layer, number, shape) for number in numbers], shape)
            for layer in (_ILM, _RNFL)
        )
    alignments = [parts.alignments.get(number, _AS_STORED) for number in numbers]
    earlier = None
    if set(alignments) != {_AS_STORED}:
        earlier = earlier_reading(pixels, np.array([alignment.from_stored(shape[2]) for alignment in alignments]))
        for alignment, bscan in zip(alignments, pixels, strict=True):
            bscan[:] = alignment.image(bscan)
    return Scan(pixels, device_ilm=ilm, device_rnfl=rnfl, earlier=earlier)


def _layer(file: BinaryFile, parts: _Parts, layer: int, number: int, shape: tuple[int, ...]) -> np.ndarray | None:
    if (layer, number) not in parts.layers:
        return None
    offset, width = parts.layers[layer, number]
    if (stored := stored_surface([file.array(offset, "<f4", (width,), "a layer")], shape)) is None:
        return None
    return parts.alignments[number].surface(stored[0]) if number in parts.alignments else stored[0]


def _check_complete(file: BinaryFile, parts: _Parts) -> None:
    numbers = [number for number, _ in parts.images]
    check_consecutive(file.path, numbers)
    stated = max((file.unpack(offset + 64, "I", "the B-scan count")[0] for offset in parts.metas.values()), default=0)
    if stated > len(numbers):
        raise InputError(
            f"{file.path}: a series has only frames {numbers[0]} to {numbers[-1]}; expected {stated} frames. "
            "Some are missing: export the whole scan again."
        )


@cache
def _display_table() -> np.ndarray:
    """Grey level by pixel code, an unsigned float of 6 exponent and 10 mantissa bits. All ones means empty."""
    codes = np.arange(2**16)
    table = fourth_root((1 + (codes & 1023) / 1024) * 2.0 ** ((codes >> 10) - 63))
    table[-1] = 0
    return table
