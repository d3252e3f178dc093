"""Zeiss Cirrus `.img` cubes: bare bytes, whose shape and eye are in the file's name."""

import math
import re
from functools import partial
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.earlier_reading import earlier_reading
from onh_core.formats.limits import check_shape, cut_short, shape_text
from onh_core.formats.orientation import named_grid
from onh_core.formats.series import Series, eye_from_letter
from onh_core.formats.zeiss_name import parse_name
from onh_core.records.scan import Eye, Grid, Scan, Spacing

# A disc or macular cube covers 6 x 6 mm, and every scan 2 mm in depth.
_WIDTH_UM = 6000.0
_DEPTH_UM = 2000.0
_USUAL_DEPTH = 1024
_MAX_DEPTH = 4096
_KNOWN_SIZES = "A 200x200 cube has 40960000 bytes and a 512x128 cube 67108864"
_ANGIOGRAPHY = re.compile(r"Angiography \(?([0-9]+(?:\.[0-9]+)?)x\1 ?mm", re.IGNORECASE)
# The name starts with the patient's id, which could hold anything.
_COUNTS = re.compile(r"(?<![0-9.])([0-9]+)x([0-9]+)(?![0-9.]|[ _]?mm)", re.IGNORECASE)


def open_series(path: Path) -> list[Series]:
    shape, width_um = _shape_and_width_um(path)
    check_shape(path, shape)
    eyes = {eye_from_letter(word) for word in re.split("[-_ ]", path.stem)[1:] if len(word) == 2} - {None}
    name = parse_name(path.stem)
    eye = name.eye if name else eyes.pop() if len(eyes) == 1 else None
    return [Series(shape[0], eye, partial(_read, path, shape, width_um, eye))]


def _shape_and_width_um(path: Path) -> tuple[tuple[int, int, int], float]:
    size, name = path.stat().st_size, parse_name(path.stem)
    if "hidef" in path.stem.lower():
        raise _unsupported(path, "a hidef file holds two crossing B-scans", "Use the cube_z file.")
    if name and name.content.lower() not in ("", "cube_z", "cube_raw"):
        raise _unsupported(path, f"a {name.content} file is no structural cube", "Use the cube_z file.")
    if name and (angiography := _ANGIOGRAPHY.search(name.scan_type)):
        side = math.isqrt(size // _USUAL_DEPTH)
        if side * side * _USUAL_DEPTH != size:
            raise _unsupported(path, f"its {size} bytes make no square cube of {_USUAL_DEPTH} rows", "Is it whole?")
        return (side, _USUAL_DEPTH, side), 1000 * float(angiography[1])
    counts = _COUNTS.findall(path.stem)
    if name and (not counts or re.search("anterior|line|angio", name.scan_type, re.IGNORECASE)):
        raise _unsupported(path, name.scan_type or "its name gives no known type", "Export it as DICOM.")
    if not counts:
        raise InputError(
            f"{path}: has {size} bytes, and its name gives no shape; expected the name that the device gave it, with "
            f"A-scans x B-scans and OD or OS between underscores. {_KNOWN_SIZES}. Restore the name."
        )
    ascans, bscans = map(int, counts[-1])
    depth, spare = divmod(size, max(ascans * bscans, 1))
    if spare or depth > _MAX_DEPTH:
        raise InputError(
            f"{path}: has {size} bytes; expected {ascans * bscans * _USUAL_DEPTH} for {ascans}x{bscans} A-scans of "
            f"{_USUAL_DEPTH} samples. The file is cut short or misnamed: copy or export it again."
        )
    return (bscans, depth, ascans), _WIDTH_UM


def _unsupported(path: Path, what: str, advice: str) -> InputError:
    return InputError(
        f"{path}: this scan type is not supported ({what}); expected a disc, macular or angiography cube. {advice}"
    )


def _check_depth(path: Path, pixels: np.ndarray) -> None:
    """A cube that is cut short at a multiple of its A-scan count has a whole depth too, but scrambled B-scans."""
    bscans, depth, ascans = pixels.shape
    # In the file's order, a row is most like the same row of the next B-scan.
    row_means = pixels[:, ::-1].mean(axis=2).ravel()
    if len(row_means) < 2 * _USUAL_DEPTH or depth > _USUAL_DEPTH:
        return
    own_error, usual_error = (np.abs(row_means[lag:] - row_means[:-lag]).mean() for lag in (depth, _USUAL_DEPTH))
    if usual_error < 0.8 * own_error or depth > 0.98 * _USUAL_DEPTH:
        raise cut_short(path, bscans * _USUAL_DEPTH * ascans, pixels.size, f"{bscans} B-scans of {_USUAL_DEPTH} rows")


def _read(path: Path, shape: tuple[int, int, int], width_um: float, eye: Eye | None) -> Scan:
    bscans, depth, ascans = shape
    pixels = np.empty(shape, np.uint8)
    # Depth and A-scans run backward in the file. Reversing words and swapping their bytes undoes that quickly.
    word_bytes = np.gcd(depth * ascans, 8)
    words = np.empty(depth * ascans // word_bytes, f">u{word_bytes}")
    with path.open("rb") as stream:
        for bscan in pixels:
            stream.readinto(words.view(np.uint8).data)
            bscan.reshape(-1).view(f"<u{word_bytes}")[:] = words[::-1]
    notes = []
    if depth != _USUAL_DEPTH:
        _check_depth(path, pixels)
        notes.append(f"The cube is {shape_text(shape)}; Cirrus cubes are {_USUAL_DEPTH} deep. Check that it is whole.")
    spacing = Spacing(width_um / bscans, _DEPTH_UM / depth, width_um / ascans, "nominal")
    if not named_grid(pixels.T, Grid().axes, None).flipped:
        earlier = earlier_reading(pixels[::-1], np.array([[-1, 0, 0, bscans - 1], [0, 1, 0, 0], [0, 0, 1, 0]]))
        return Scan(pixels, spacing, eye, notes=tuple(notes), bscan_order="superior-first", earlier=earlier)
    # Whatever turned the depth of this cube may have turned its other axes too, so their order is unknown.
    notes.append("Depth runs the other way than is usual in a Zeiss cube, and was turned over.")
    return Scan(np.ascontiguousarray(pixels[:, ::-1]), spacing, eye, notes=tuple(notes))
