"""`<name>.review.json`: what a person corrected in a scan's report. It stores voxels, not pathway ids."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onh_core.errors import InputError
from onh_core.formats import kinds
from onh_core.formats.zeiss_name import mask_path, without_patient
from onh_core.labels.marks import Marks
from onh_core.labels.review_migration import moved_to_scan
from onh_core.output import whole_file
from onh_core.records.fingerprint import fingerprint
from onh_core.records.scan import Scan
from onh_core.tables import read_text

SUFFIX = ".review.json"
FORMAT_VERSION = 2
# The surfaces that can be redrawn and erased. Version 1 could only redraw the ILM.
SURFACES = ("ilm", "rnfl", "lamina")
LISTS = ("confirmed", "rejected", "added", "regions", "openings", *SURFACES, "left_out")
# The key under which a download lists its page's edits, for merging.
EDIT_LOG = "offline"
# A placed end of Bruch's membrane stands for the membrane over this share of the B-scan's width.
_END_SHARE = 0.005
# As in `eye.review (1).json`, `eye(1).review.json`, `eye.review-2.json` or `eye.review.json.txt`.
_RENAMED_REVIEW = re.compile(r"(.+?)(?: ?\(\d+\)| - Copy| copy(?: \d+)?)?\.review(?:[ (_-].*)?\.json(?:\W.*)?", re.I)


class Region(NamedTuple):
    """A box, as its (2, 3) first and last voxel, and the (n, 3) pores that it was seen to hold."""

    box: np.ndarray
    pores: np.ndarray


class Drawing(NamedTuple):
    """What was done to one surface, as (bscan, ascan) arrays. `rows` is NaN where it was erased, or not `touched`."""

    rows: np.ndarray
    touched: np.ndarray

    @property
    def drawn(self) -> np.ndarray:
        return ~np.isnan(self.rows)

    def over(self, rows: np.ndarray | None) -> np.ndarray:
        """A surface, if there is one, with these changes."""
        return self.rows if rows is None else np.where(self.touched, self.rows, rows)


@dataclass(frozen=True, eq=False)
class Review:
    """Points are (n, 3) voxels as (bscan, depth, ascan). `content` is the file's JSON.

    Attributes:
        confirmed, rejected: the centres of each such pathway's pores.
        openings: by B-scan, the (2, 2) A-scan and row of the left and the right end of Bruch's membrane.
        drawings: for each of `SURFACES`.
        refusals: a sentence for each kind of impossible edit, which is in `content` but in no other field.
    """

    confirmed: list[np.ndarray]
    rejected: list[np.ndarray]
    added: np.ndarray
    regions: list[Region]
    openings: dict[int, np.ndarray]
    drawings: dict[str, Drawing]
    left_out: list[int]
    content: dict[str, Any]
    refusals: tuple[str, ...] = ()

    def placed_openings(self) -> tuple[np.ndarray, np.ndarray]:
        """(bscan, ascan) rows of Bruch's membrane at the placed ends, and 1 between the ends. NaN elsewhere."""
        bm, disc = np.full((2, *self.drawings["ilm"].rows.shape), np.nan, np.float32)
        ascans = np.arange(bm.shape[1])
        reach = max(_END_SHARE * len(ascans), 2)
        for bscan, ((left, left_row), (right, right_row)) in self.openings.items():
            disc[bscan, (ascans >= left - reach) & (ascans <= right + reach)] = 0
            disc[bscan, (ascans > left) & (ascans < right)] = 1
            bm[bscan] = np.where(disc[bscan] == 0, np.where(ascans <= left, left_row, right_row), np.nan)
        return bm, disc


def review_name(scan_path: Path, name: str) -> str:
    """The name under which a report saves a review. `name` is the scan's, which tells a file's series apart."""
    return _name_with_series(without_patient(kinds.stem_of(scan_path)), name) + SUFFIX


def review_path(scan_path: Path, name: str) -> Path:
    """Where the review of a scan lies, if it has one. That of a Zeiss cube may also be named as the cube is."""
    beside = Path(os.path.abspath(scan_path)).parent  # noqa: PTH100 (resolving would follow a link away from its labels)
    saved = beside / review_name(scan_path, name)
    as_file = beside / f"{_name_with_series(kinds.stem_of(scan_path), name)}{SUFFIX}"
    return as_file if as_file != saved and as_file.is_file() and not saved.is_file() else saved


def get_review_name_advice(path: Path) -> str | None:
    """Return how to rename a review whose name a browser or a file manager has changed, or None for any other file."""
    match = _RENAMED_REVIEW.fullmatch(path.name)
    if match is None or (expected := match[1] + SUFFIX) == path.name:
        return None
    return f"a review under another name; rename it to {mask_path(Path(expected))}, in place of any older one"


def _name_with_series(stem: str, name: str) -> str:
    return series[0] if (series := re.search(rf"{re.escape(stem)}_series\d+", name)) else stem


def is_review(path: Path) -> bool:
    return path.name.endswith(SUFFIX)


def labels_pores(path: Path) -> bool:
    return bool(len(marks_in_review(path).places))


def labels_surfaces(path: Path) -> bool:
    return bool(surfaces_labelled(path))


def surfaces_labelled(path: Path) -> set[str]:
    """Those of `SURFACES` that a review draws anywhere, and "bm" if it places an opening."""
    content = read_review_content(path)
    with parsing_review(path):
        drawn = {name for name in SURFACES for part in content[name] if set(part["rows"]) - {None}}
        return drawn | ({"bm"} if content["openings"] else set())


def read_review(path: Path, scan: Scan, mark: str | None = None) -> Review:
    """`mark` is the fingerprint of a scan whose exact pixels are not at hand."""
    return fit_review(read_review_content(path), path, scan, mark)


def fit_review(content: dict[str, Any], path: Path, scan: Scan, mark: str | None = None) -> Review:
    """Parse a review's JSON for a scan.

    Args:
        content: the JSON.
        path: its file, for messages.
        scan: the scan that it should be of.
        mark: the scan's fingerprint, if its exact pixels are not at hand.

    Raises:
        InputError: if the review is malformed, or was saved for other pixels.
    """
    mark = mark or fingerprint(scan)
    with parsing_review(path):
        content = _move_to_present_reading(_up_to_date(content), scan, mark)
        if content["scan"] == mark:
            return parse_review(content, scan.pixels.shape)
    raise InputError(
        f"{mask_path(path)}: was saved for other pixels than those of {scan.name}. Put it beside its own scan, "
        "and read that with the --axes that its report was made with."
    )


def read_review_content(path: Path) -> dict[str, Any]:
    """Return a review's JSON in the current format.

    Raises:
        InputError: if the file cannot be read, or is no review.
    """
    text = read_text(path)
    with parsing_review(path):
        return _up_to_date(json.loads(text))


def check_review(content: dict[str, Any], path: Path, scan: Scan) -> None:
    """Raise an `InputError` that names `path`, unless `content` is a well-formed review of `scan`."""
    with parsing_review(path):
        if content["scan"] != fingerprint(scan):
            raise ValueError(f"it is not for the pixels of {scan.name}")
        parse_review(content, scan.pixels.shape)
        json.dumps(content, allow_nan=False)


def write_review_content(path: Path, content: dict[str, Any]) -> None:
    """Replace a review's file atomically, and flush it to the disk."""
    with whole_file(path) as draft, draft.open("w", encoding="utf-8") as stream:
        stream.write(json.dumps(content))
        stream.flush()
        os.fsync(stream.fileno())


def marks_in_review(path: Path, scan: Scan | None = None) -> Marks:
    """Each judged pathway's points under a number of its own, then the single pores. No point comes twice."""
    content = read_review_content(path)
    with parsing_review(path):
        content = _move_to_present_reading(content, scan, fingerprint(scan)) if scan else content
        lines = [*content["confirmed"], *content["rejected"]]
        lines.append([*content["added"], *(pore for region in content["regions"] for pore in region["pores"])])
        places = np.array([point for line in lines for point in line], float).reshape(-1, 3)
    number = np.repeat(np.arange(1, len(lines) + 1), [len(line) for line in lines])
    first = np.sort(np.unique(places, axis=0, return_index=True)[1])
    pathway = number[first] % len(lines)
    return Marks(places[first], "scan", ["a point"] * len(first), pathway, pathway <= len(content["confirmed"]))


@contextmanager
def parsing_review(path: Path) -> Iterator[None]:
    """Turn the errors of a malformed review into an `InputError` that names `path`."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{mask_path(path)}: is not a review as a report saves it ({type(error).__name__}: {error}). "
            "Save it again, or remove it."
        ) from error


def _move_to_present_reading(content: dict[str, Any], scan: Scan, mark: str) -> dict[str, Any]:
    if scan.earlier and content["scan"] == scan.earlier.fingerprint != mark:
        return moved_to_scan(content, scan.earlier, scan) | {"scan": mark}
    return content


def _up_to_date(content: dict[str, Any]) -> dict[str, Any]:
    if content["format_version"] not in (1, FORMAT_VERSION):
        raise ValueError(f"its format_version is not 1 or {FORMAT_VERSION}")
    if not all(isinstance(count, int) for count in content.get("browsers", {}).values()):
        raise ValueError("its browsers are not counts of edits")
    return {"scan": None, "rnfl": [], "lamina": []} | content | {"format_version": FORMAT_VERSION}


def parse_review(content: dict[str, Any], shape: tuple[int, ...]) -> Review:
    bscans, depths, ascans = shape
    content = {key: value for key, value in _up_to_date(content).items() if key != EDIT_LOG}

    def within(values: Any, *sizes: int) -> np.ndarray:
        places = np.array(values, float).reshape(-1, len(sizes))
        if not ((places >= -0.5) & (places <= np.array(sizes) - 0.5)).all():
            raise ValueError("a place lies outside the scan")
        return places.clip(0, np.array(sizes) - 1)

    def index(value: Any, size: int) -> int:
        return int(within(value, size).item())

    def drawing(stretches: list[dict[str, Any]]) -> Drawing:
        made = Drawing(np.full((bscans, ascans), np.nan, np.float32), np.zeros((bscans, ascans), bool))
        for stretch in stretches:
            first, rows = index(stretch["ascan"], ascans), np.array(stretch["rows"], float)
            rows[~np.isnan(rows)] = within(rows[~np.isnan(rows)], depths)[:, 0]
            place = index(stretch["bscan"], bscans), slice(first, first + len(rows))
            made.rows[place], made.touched[place] = rows, True
        return made

    def ends(pair: list[list[float]]) -> np.ndarray:
        places = within(sorted(pair), ascans, depths).reshape(2, 2)
        # An end on the scan's very edge says that the opening runs off it.
        places[:, 0] = sorted(ascan for ascan, _ in pair)
        return places

    return Review(
        confirmed=[within(line, *shape) for line in content["confirmed"]],
        rejected=[within(line, *shape) for line in content["rejected"]],
        added=within(content["added"], *shape),
        regions=[
            Region(within([region["first"], region["last"]], *shape).astype(int), within(region["pores"], *shape))
            for region in content["regions"]
        ],
        openings={index(opening["bscan"], bscans): ends(opening["ends"]) for opening in content["openings"]},
        drawings={name: drawing(content[name]) for name in SURFACES},
        left_out=[index(bscan, bscans) for bscan in content["left_out"]],
        content=content,
    )
