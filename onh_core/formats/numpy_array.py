"""NumPy's `.npy`, and `.npz` with one array."""

import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.binary import BoundedFile
from onh_core.formats.limits import DEFLATE_RATIO, check_holds, check_shape, shape_text


def load(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        with BoundedFile(path) as stream:
            return _checked_array(path, stream, 1)
    names = names_in(path)
    if len(names) != 1:
        raise InputError(f"{path}: holds {len(names)} arrays; expected one. Save the scan alone with numpy.save.")
    return load_named(path, names[0])


def names_in(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def load_named(path: Path, name: str) -> np.ndarray:
    with zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as stream:
        return _checked_array(path, stream, DEFLATE_RATIO)


def _checked_array(path: Path, stream: IO[bytes], packing_ratio: int) -> np.ndarray:
    first_version = np.lib.format.read_magic(stream) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0)(
        stream
    )
    needed = stream.tell() + check_shape(path, shape) * dtype.itemsize
    check_holds(path, needed, f"{shape_text(shape)} values", packing_ratio)
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)
