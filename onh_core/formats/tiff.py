"""TIFF of one page or many, read through tifffile, with ImageJ's or OME's spacing."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageSequence

from onh_core.errors import InputError
from onh_core.formats.damage import parsing
from onh_core.formats.image import grey_values
from onh_core.formats.limits import CODEC_RATIO, check_holds, check_shape, shape_text
from onh_core.formats.volume import scan_from_stack
from onh_core.records.scan import Scan, ScanOptions

# The micro sign and the Greek mu look alike. ImageJ writes either as a Java escape.
_MICROMETRE = ("um", "\u00b5m", "\u03bcm", "\\u00b5m", "\\u03bcm", "micron", "microns", "micrometer", "micrometre")
_UM_PER_UNIT = {"nm": 1e-3, "mm": 1e3, "cm": 1e4} | dict.fromkeys(_MICROMETRE, 1.0)
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read(path: Path, options: ScanOptions) -> Scan:
    with _open(path) as tiff:
        stack = _stack(path, tiff)
        with parsing(path):
            steps_um = _ome_steps_um(path, tiff) if tiff.pages.first.is_ome else _imagej_steps_um(tiff)
    # ImageJ and OME writers give an uncalibrated axis one unit, which for a stack's pages is often left so.
    if steps_um[0] == 1:
        steps_um[0] = None
    if steps_um[1:] == [1, 1]:
        steps_um[1:] = None, None
    return scan_from_stack(stack, options, str(path), steps_um)


def load(path: Path) -> np.ndarray:
    """(row, column) or (page, row, column) grey values."""
    with _open(path) as tiff:
        return _stack(path, tiff)


def is_one_page(path: Path) -> bool:
    with _open(path) as tiff:
        return len(tiff.pages) == 1 and _grey_shape(tiff.series[0]) == tiff.series[0].keyframe.shaped[2:4]


@contextmanager
def _open(path: Path) -> Iterator[tifffile.TiffFile]:
    """tifffile logs what it finds wrong and carries on; here damage is checked for, and reported once."""

    def silence(_: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(silence)
    try:
        # As OME-TIFF, a file could pull in its neighbours.
        with tifffile.TiffFile(path, is_ome=False) as tiff:
            yield tiff
    finally:
        logger.removeFilter(silence)


def _grey_shape(series: tifffile.TiffPageSeries) -> tuple[int, ...]:
    shape = series.shape[:-1] if _is_colour(series) else series.shape
    return (*(side for side in shape[:-2] if side > 1), *shape[-2:])


def _is_colour(series: tifffile.TiffPageSeries) -> bool:
    return series.keyframe.shaped[-1] > 1


def _stack(path: Path, tiff: tifffile.TiffFile) -> np.ndarray:
    # A program that appends page after page leaves a series for each.
    if not (parts := tiff.series):
        raise InputError(f"{path}: holds no image; expected B-scans. It is damaged: copy or export it again.")
    shapes = {_grey_shape(part) for part in parts}
    if len(parts) > 1 and (len(shapes) > 1 or len(max(shapes)) > 2):
        found = " and ".join(shape_text(shape) for shape in sorted(shapes))
        raise InputError(f"{path}: holds separate images of {found}; expected one stack. Save the B-scans alone.")
    shape = _grey_shape(parts[0]) if len(parts) == 1 else (len(parts), *max(shapes))
    page = parts[0].keyframe
    needed = check_shape(path, shape) * math.ceil(page.bitspersample * page.shaped[-1] / 8)
    packing_ratio = CODEC_RATIO if page.compression != 1 else 8 if page.bitspersample < 8 else 1
    check_holds(path, needed, f"{shape_text(shape)} pixels", packing_ratio)
    _check_whole(path, tiff, math.prod(shape[:-2]))
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        # LZW and JPEG need a further package in tifffile, and Pillow has them built in.
        with Image.open(path, formats=["TIFF"]) as picture:
            return np.stack([grey_values(one) for one in ImageSequence.Iterator(picture)]).reshape(shape)
    arrays = [_luma(part.asarray()) if _is_colour(part) else part.asarray() for part in parts]
    stack = (arrays[0] if len(arrays) == 1 else np.stack(arrays)).reshape(shape)
    is_grey_as_planes = page.shaped[0] > 1 and stack.ndim == 3 and (stack[:3] == stack[0]).all()
    return stack[0] if is_grey_as_planes else stack


def _check_whole(path: Path, tiff: tifffile.TiffFile, images: int) -> None:
    """The last page must say that it is the last, or a file cut between two pages would read as a thinner volume."""
    link_bytes = tiff.tiff.offsetsize
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    is_closed = tiff.filehandle.read(link_bytes) == bytes(link_bytes)
    stated = max((tiff.imagej_metadata or {}).get("images", 0), len(tiff.pages))
    if not is_closed or stated > images:
        raise InputError(
            f"{path}: breaks off after {images} pages; expected {stated if stated > images else 'more'}. "
            "The file is cut short or damaged: copy or export it again."
        )
    for page in tiff.pages if tiff.series[0].dataoffset is None else ():
        with parsing(path):
            strips = list(zip(page.dataoffsets, page.databytecounts, strict=True))
        for offset, length in strips:
            check_holds(path, offset + length, "the pixels of each page")


def _luma(colours: np.ndarray) -> np.ndarray:
    if colours.shape[-1] < 3 or (colours[..., 0] == colours[..., 1]).all():
        return colours[..., 0]
    grey = colours[..., :3] @ _LUMA
    return grey if colours.dtype.kind == "f" else np.rint(grey).astype(colours.dtype)


def _imagej_steps_um(tiff: tifffile.TiffFile) -> list[float | None]:
    """(page, row, column). Other writers' resolutions are those of a printed page, and are not read."""
    described = tiff.imagej_metadata or {}
    tags = tiff.pages.first.tags

    def in_um(step: float | None, unit_key: str) -> float | None:
        um_per_unit = _UM_PER_UNIT.get(str(described.get(unit_key, described.get("unit"))).lower())
        return float(step) * um_per_unit if step is not None and um_per_unit else None

    def pixel_step(tag: str) -> float | None:
        pixels, length = tags.valueof(tag, (0, 0))
        return length / pixels if pixels else None

    return [
        in_um(described.get("spacing"), "zunit"),
        in_um(pixel_step("YResolution"), "yunit"),
        in_um(pixel_step("XResolution"), "unit"),
    ]


def _ome_steps_um(path: Path, tiff: tifffile.TiffFile) -> list[float | None]:
    """(page, row, column)."""
    images = tifffile.xml2dict(tiff.pages.first.description)["OME"].get("Image", {})
    is_several = isinstance(images, list)
    pixels = (images[0] if is_several else images).get("Pixels", {})
    # The pages of other images, channels or times would be stacked as further B-scans.
    if len(tiff.pages) > pixels.get("SizeZ", 1) > (0 if is_several else 1):
        raise InputError(f"{path}: holds several images, channels or times; expected one. Save each on its own.")
    units = (_UM_PER_UNIT.get(pixels.get(f"PhysicalSize{axis}Unit", "µm").lower(), 0) for axis in "ZYX")
    return [float(pixels.get(f"PhysicalSize{axis}", 0)) * um or None for axis, um in zip("ZYX", units, strict=True)]
