"""Telling whether two scans are the same, whatever their names and formats."""

import hashlib

import numpy as np

from onh_core.records.scan import Scan

# About this many rows are hashed, which keeps a large volume to a few milliseconds.
_ROWS = 2048


def fingerprint(scan: Scan) -> str:
    """16 hex digits from the shape of the canonical pixels and from rows spread evenly through them."""
    bscans, depth, _ = scan.pixels.shape
    rows = np.arange(0, bscans * depth, max(bscans * depth // _ROWS, 1))
    digest = hashlib.sha256(repr(scan.pixels.shape).encode())
    digest.update(np.ascontiguousarray(scan.pixels[rows // depth, rows % depth]).tobytes())
    return digest.hexdigest()[:16]


def list_fingerprints(scan: Scan) -> list[str]:
    """Return the scan's fingerprint, and then the one that an earlier version gave the same file, if that differs."""
    return [fingerprint(scan), *([scan.earlier.fingerprint] if scan.earlier else [])]
