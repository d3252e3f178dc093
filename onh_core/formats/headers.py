"""Find the data file of a detached `.nhdr` or `.mhd` header without importing the format's library."""

import re
from pathlib import Path

from onh_core.formats import kinds

_MAX_HEADER_BYTES = 2**20
_METAIMAGE_HEADER = re.compile(rb"(?s)(.*?)ElementDataFile\s*=[ \t]*([^\r\n]*)\s*?(?:\n|$)")
_NRRD_DATA_FILE = re.compile(rb"(?m)^data ?file:[ \t]*([^\r\n]*)")


def match_metaimage_header(path: Path) -> re.Match[bytes] | None:
    """Return a match of the fields before `ElementDataFile` and of its value, or None if that field is missing."""
    return _METAIMAGE_HEADER.match(_read_header(path))


def find_data_file(path: Path) -> Path | None:
    """Return the existing file that a `.nhdr` or `.mhd` header names, or None for any other `path`."""
    suffix = kinds.suffix_of(path)
    if suffix == ".mhd":
        name = match[2] if (match := match_metaimage_header(path)) else b""
    elif suffix == ".nhdr":
        name = match[1] if (match := _NRRD_DATA_FILE.search(_read_header(path))) else b""
    else:
        return None
    data_path = path.parent / name.decode(errors="replace").strip()
    return data_path if data_path.is_file() else None


def _read_header(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_MAX_HEADER_BYTES)
