"""Reading one scan from Python."""

from pathlib import Path
from typing import Any

from onh_core.formats import read_scan
from onh_core.records.scan import Scan, ScanOptions


def read(path: str | Path, **options: Any) -> Scan:
    """Read a file, or a folder that is one volume. `options` are the fields of `ScanOptions`, such as `eye="od"`."""
    return read_scan(Path(path), ScanOptions(**options))
