"""Which way is temporal, nasal, superior and inferior in each picture. An unknown direction has no letter."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from onh.measures.disc import Sectors
from onh_core.records.fundus import fundus_positions_um
from onh_core.records.scan import Scan, Spacing

_COMPASS = ("T", "TS", "S", "NS", "N", "NI", "I", "TI")
_RIGHT, _DOWN = np.eye(2)


class BScanDirections(NamedTuple):
    """`sides` are those of a straight B-scan, left and right. `around` gives a circle's letters with their A-scans."""

    sides: list[str]
    around: list[tuple[int, str]]
    angle: str


def map_sides(scan: Scan) -> list[str]:
    """Left, right, top and bottom of a picture of the fundus."""
    return [_letter(scan, way) for way in (-_RIGHT, _RIGHT, -_DOWN, _DOWN)]


def plane_sides(scan: Scan) -> list[str]:
    """The same of an en-face plane, which has its first B-scan at the top."""
    if scan.pattern != "raster" or min(scan.pixels.shape[::2]) < 2:
        return [""] * 4
    places = _places(scan)
    right, down = places[0, -1] - places[0, 0], places[-1, 0] - places[0, 0]
    return [_letter(scan, way) for way in (-right, right, -down, down)]


def bscan_directions(scan: Scan) -> list[BScanDirections]:
    count = len(scan.pixels)
    if scan.pattern == "circle":
        return [BScanDirections([], _around(scan), "")] * count
    places = scan.positions_um if scan.pattern == "line" else _places(scan)
    if places is None:
        return [BScanDirections([], [], "")] * count
    along = places[:, -1] - places[:, 0]
    angles = _star_angles(scan, along) if scan.pattern == "radial" else [""] * count
    return [
        BScanDirections([_letter(scan, -way), _letter(scan, way)], [], angle)
        for way, angle in zip(along, angles, strict=True)
    ]


def _around(scan: Scan) -> list[tuple[int, str]]:
    offsets = _places(scan)[0]
    offsets = offsets - offsets.mean(axis=0)
    letters = [(int((offsets @ way).argmax()), _letter(scan, way)) for way in (-_RIGHT, _RIGHT, -_DOWN, _DOWN)]
    return sorted(mark for mark in letters if mark[1])


def _star_angles(scan: Scan, along: np.ndarray) -> list[str]:
    """From the left end to the right, as the sectors count them where they can."""
    if scan.eye and scan.knows_directions:
        sectors = Sectors(np.zeros(2), scan.eye, scan.fovea_angle_deg)
        ends = np.column_stack([sectors.angle_deg(-along), sectors.angle_deg(along)]).round(1) % 360
        return [f"{left:g}° to {right:g}°" for left, right in ends]
    turns = np.degrees(np.abs(np.angle((along @ (1, 1j)) / (along[0] @ (1, 1j)))))
    return [f"{turn:g}° from the first" for turn in turns.round(1)]


def _places(scan: Scan) -> np.ndarray:
    """Directions need no scale."""
    return fundus_positions_um(replace(scan, spacing=Spacing(1.0, 1.0, 1.0)))


def _letter(scan: Scan, way: np.ndarray) -> str:
    if not scan.knows_directions or not way.any():
        return ""
    letter = _COMPASS[round(float(Sectors(np.zeros(2), scan.eye or "od").angle_deg(way)) / 45) % len(_COMPASS)]
    return letter if scan.eye else letter.lstrip("TN")
