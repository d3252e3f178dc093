"""Identify the files of a scan by their content."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from isal import isal_zlib

_BLOCK_BYTES, _SAMPLE_BYTES = 2**16, 2**12


def compute_checksum(files: Sequence[Path]) -> str:
    """Return a digest of every byte of `files`, which their names and times do not affect.

    It is the SHA-256 of each file's first block and of the CRC-32 of every block. That is several times faster than
    the SHA-256 of the whole file, and guards against accidents only.

    Returns:
        The digest, or "" if there is no file or one cannot be read.
    """
    digest = hashlib.sha256()
    try:
        for path in files:
            with path.open("rb", buffering=_BLOCK_BYTES) as stream:
                digest.update(block := stream.read(_BLOCK_BYTES))
                while block:
                    digest.update(isal_zlib.crc32(block).to_bytes(4) + len(block).to_bytes(4))
                    block = stream.read(_BLOCK_BYTES)
    except OSError:
        return ""
    return digest.hexdigest() if files else ""


def compute_stamp(files: Sequence[Path]) -> str:
    """Return a cheap digest that changes when one of `files` is written, replaced or renamed.

    While it is unchanged, the checksum need not be computed again. A sample of each file's bytes covers the file
    systems that keep no inode number or change time.

    Returns:
        The digest, or "" if a file cannot be read.
    """
    digest = hashlib.sha256()
    try:
        for path in files:
            status = path.stat()
            digest.update(repr((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)).encode())
            with path.open("rb", buffering=0) as stream:
                stream.seek(status.st_size // 2)
                digest.update(stream.read(_SAMPLE_BYTES))
    except OSError:
        return ""
    return digest.hexdigest()
