"""Heidelberg's E2E container: a chain of directories, whose entries point to the records of patients' series."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from onh_core.formats.binary import BinaryFile

_PREFIX, _PREFIX_BYTES = b"E2EMultipleVolumeFile", 64
_MAIN_DIRECTORY = 36
_DIRECTORY_HEADER_BYTES = 52
_RECORD_MARK, _RECORD_HEADER_BYTES = b"MDbData", 60
_ENTRY = np.dtype(
    {
        "names": ["start", "size", "patient", "study", "series", "slice", "type"],
        "formats": ["<u4", "<u4", "<i4", "<i4", "<i4", "<i4", "<u4"],
        "offsets": [4, 8, 16, 20, 24, 28, 36],
        "itemsize": 44,
    }
)


class Record(NamedTuple):
    """`offset` and `size` are those of the record's content, in bytes from the start of the file."""

    series: tuple[int, int, int]
    bscan: int
    kind: int
    offset: int
    size: int


def records_of(file: BinaryFile, kinds: Collection[int]) -> list[Record]:
    """The records of these kinds, in the order in which they were written.

    Editing and anonymising leave entries that point past the file's end, or at something else. These are passed over.
    """
    origin = _PREFIX_BYTES if file.read(0, len(_PREFIX), "the header") == _PREFIX else 0
    records = []
    for start, size, patient, study, series, slice_id, kind in _entries(file, origin):
        start += origin
        if start > file.size:
            continue
        if not _RECORD_MARK.startswith(file.read(start, min(len(_RECORD_MARK), file.size - start), "a record")):
            continue
        if file.unpack(start + 44, "i4xI", "all its records") != (slice_id, kind):
            continue
        file.require(start, _RECORD_HEADER_BYTES + size, "all its records")
        if kind in kinds:
            records.append(Record((patient, study, series), slice_id // 2, kind, start + _RECORD_HEADER_BYTES, size))
    return records


def _entries(file: BinaryFile, origin: int) -> list[tuple[int, ...]]:
    first = _MAIN_DIRECTORY + _DIRECTORY_HEADER_BYTES
    waiting = {*file.unpack(origin + _MAIN_DIRECTORY + 40, "2I", "the main directory"), first}
    seen = {0, _MAIN_DIRECTORY}
    listed = []
    listed_bytes = 0
    while waiting := waiting - seen:
        place = waiting.pop()
        seen.add(place)
        count, _, previous = file.unpack(origin + place + 36, "3I", "a directory")
        # Directories that overlap could list far more than the file holds.
        listed_bytes += _DIRECTORY_HEADER_BYTES + count * _ENTRY.itemsize
        file.require(0, listed_bytes, "its directories")
        table = file.read(origin + place + _DIRECTORY_HEADER_BYTES, count * _ENTRY.itemsize, "a directory")
        entries = np.frombuffer(table, _ENTRY)
        listed += entries[(entries["start"] > 0) & (entries["size"] > 0)].tolist()
        waiting.add(previous)
    return sorted(set(listed))
