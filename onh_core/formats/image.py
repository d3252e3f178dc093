"""One picture (PNG, JPEG, BMP, ...), read through Pillow."""

import io
import os
from pathlib import Path

import numpy as np
from PIL import Image

from onh_core.errors import InputError
from onh_core.formats.binary import BoundedFile
from onh_core.formats.limits import CODEC_RATIO, check_holds, check_shape, shape_text

_GREY_MODES = ("L", "I", "F", "I;16", "I;16B", "I;16L")
# Pillow would otherwise try every format that it knows, some through other programs.
_FORMATS = ("PNG", "JPEG", "JPEG2000", "BMP", "PPM", "TIFF")

# Pillow holds the interpreter's lock through a JPEG 2000 frame, so threads of ours would only take turns.
# This has its decoder, OpenJPEG, share each frame among the cores. It serves pydicom too.
os.environ.setdefault("OPJ_NUM_THREADS", "ALL_CPUS")


def load(path: Path) -> np.ndarray:
    """The (row, column) grey values of a picture, in the type that it stores."""
    with BoundedFile(path) as stream, Image.open(stream, formats=_FORMATS) as picture:
        check_holds(path, check_shape(path, picture.size), f"{shape_text(picture.size)} pixels", CODEC_RATIO)
        return grey_values(picture)


def grey_values(picture: Image.Image) -> np.ndarray:
    return np.array(picture if picture.mode in _GREY_MODES else picture.convert("L"))


def size_of(path: Path) -> tuple[int, int]:
    """(rows, columns), from the header alone."""
    with BoundedFile(path) as stream, Image.open(stream, formats=_FORMATS) as picture:
        return picture.height, picture.width


def open_frame(path: Path, data: bytes, shape: tuple[int, ...]) -> Image.Image:
    """A compressed frame from inside a file, not yet decoded, if it has the (rows, columns) that the file states."""
    picture = Image.open(io.BytesIO(data), formats=_FORMATS)
    if picture.size[::-1] != shape:
        raise InputError(
            f"{path}: a frame is {shape_text(picture.size[::-1])}; expected {shape_text(shape)}, as in the header. "
            "The file is damaged: export it again."
        )
    return picture
