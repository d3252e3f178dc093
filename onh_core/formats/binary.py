"""Reads from a binary file that never run past its end."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.limits import cut_short


class BoundedFile(io.BufferedReader):
    """A file to hand to a parser.

    Python sets memory aside for whatever length is asked for, and a damaged header may ask for gigabytes.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(str(path)))
        self._size = path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size if size is None or size < self._size else self._size)


@dataclass(frozen=True)
class BinaryFile:
    """An open little-endian file. Each read names `what` it wants, for the message if the file is too short."""

    path: Path
    stream: BinaryIO
    size: int

    def require(self, offset: int, length: int, what: str) -> None:
        if offset < 0 or length < 0:
            raise InputError(f"{self.path}: {what} has a negative place or size. The file is damaged: export it again.")
        if offset + length > self.size:
            raise cut_short(self.path, offset + length, self.size, what)

    def read(self, offset: int, length: int, what: str) -> bytes:
        self.require(offset, length, what)
        self.stream.seek(offset)
        return self.stream.read(length)

    def unpack(self, offset: int, layout: str, what: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, self.read(offset, struct.calcsize("<" + layout), what))

    def read_text(self, offset: int, length: int, what: str) -> str:
        """Return a fixed-length Latin-1 field up to its first zero byte."""
        return self.read(offset, length, what).partition(b"\0")[0].decode("latin-1")

    def array(self, offset: int, dtype: str, shape: tuple[int, ...], what: str) -> np.ndarray:
        count = math.prod(shape)
        self.require(offset, count * np.dtype(dtype).itemsize, what)
        self.stream.seek(offset)
        return np.fromfile(self.stream, dtype, count).reshape(shape)


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryFile]:
    with path.open("rb") as stream:
        yield BinaryFile(path, stream, path.stat().st_size)
