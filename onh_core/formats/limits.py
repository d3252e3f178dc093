"""How large an input may be. Headers are checked against these before memory is taken."""

import math
from collections.abc import Sequence
from pathlib import Path

from onh_core.errors import InputError

MAX_VOXELS = 2**33
MAX_FILE_BYTES = 2**36
MAX_SIDE = 2**16
# Deflate cannot pack more than this many bytes into one.
DEFLATE_RATIO = 1032
# Image codecs have no such bound, but no frame that shows anything comes near this.
CODEC_RATIO = 10_000


def shape_text(shape: Sequence[int]) -> str:
    return " x ".join(str(side) for side in shape)


def check_shape(path: Path, shape: Sequence[int]) -> int:
    """Return the number of voxels that a header claims, if it is within the limits."""
    voxels = math.prod(int(side) for side in shape)
    if min(shape, default=0) < 1 or max(shape) > MAX_SIDE or voxels > MAX_VOXELS:
        raise InputError(
            f"{path}: the header claims {shape_text(shape) or 'no'} voxels; expected 1 to {MAX_SIDE:,} along each axis "
            f"and at most {MAX_VOXELS:,} in all. Export the scan again if it is damaged, or crop it."
        )
    return voxels


def check_holds(path: Path, needed_bytes: int, what: str, packing_ratio: int = 1) -> None:
    """Refuse a file that is too short for `what`, even if it is compressed by `packing_ratio`."""
    size = path.stat().st_size
    if needed_bytes > size * packing_ratio:
        raise cut_short(path, needed_bytes, size, what)


def cut_short(path: Path, needed_bytes: int, found_bytes: int, what: str) -> InputError:
    return InputError(
        f"{path}: expected {needed_bytes} bytes to hold {what}, found {found_bytes}. "
        "The file is cut short or damaged: copy or export it again."
    )


def check_data_size(path: Path, needed_bytes: int, found_bytes: int, shape: Sequence[int]) -> None:
    """A header typed by hand may have a side or the type wrong, which would scramble the voxels. Padding is allowed."""
    if not 0 <= found_bytes - needed_bytes <= max(math.prod(shape) // 100, 16):
        raise InputError(
            f"{path}: expected {needed_bytes} bytes for {shape_text(shape)} voxels, found "
            f"{found_bytes if found_bytes < needed_bytes else 'more'}. The file is cut short or damaged, or its header "
            "is wrong: copy or export it again."
        )


def data_file(header: Path, name: str) -> Path:
    """The file that a `.nhdr` or `.mhd` header names for its voxels."""
    path = header.parent / name
    if not path.is_file():
        raise InputError(
            f"{header}: its data file {path.name} is missing; expected one file. Copy it beside the header."
        )
    return path
