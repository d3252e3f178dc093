"""Where a scan's labels lie."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from onh_core.errors import InputError
from onh_core.formats import kinds, list_series
from onh_core.formats.entry import Entry
from onh_core.formats.pictures import run_named
from onh_core.labels import review
from onh_core.labels.folders import Holds, folders_serving
from onh_core.records.scan import Scan, ScanOptions


class _Kind(NamedTuple):
    """Labels lie in `<name>.<tag><suffix>` or `<folder>/<name><suffix>`. Earlier choices win."""

    holds: Holds
    tags: tuple[str, ...]
    suffixes: tuple[str, ...]


# nnU-Net numbers a scan's channels, and not its labels.
CHANNEL = "_0000"
_TABLES = (".csv", ".tsv", ".txt")
_VOLUMES = (".nii.gz", ".nii", ".nrrd", ".seg.nrrd", ".mha", ".tif", ".tiff", ".png", ".bmp", ".npy")
_POINTS = _Kind("points", ("points",), (*_TABLES, ".mrk.json", ".fcsv", ".roi", ".zip", *_VOLUMES))
_SURFACES = _Kind("surfaces", ("surfaces", "mask", "layers"), (*_TABLES, ".npz", *_VOLUMES))
_AFTER_OWNER = re.compile(
    rf"(_series\d+)?({kinds.LABEL_TAG}|\.review(ed)?)?(\.nii\.gz|\.seg\.nrrd|\.mrk\.json|\.\w+)$", re.IGNORECASE
)


def owner_name(label: Path) -> str:
    """The name of the file or folder that a label file is named after."""
    return _AFTER_OWNER.sub("", label.name)


def find_points(entry: Entry) -> Path | None:
    """The file with a scan's pore labels, if there is one. A review comes first, and is read with `own_points`."""
    return _review_with(entry, review.labels_pores) or own_points(entry)


def find_surfaces(entry: Entry) -> Path | None:
    """The same for surfaces."""
    return _review_with(entry, review.labels_surfaces) or own_surfaces(entry)


def entry_under(review_file: Path, scan: Scan) -> Entry:
    """The scan that a review lies beside, to find its other labels by."""
    series = re.search(r"_series(\d+)$", review_file.name.removesuffix(review.SUFFIX))
    return Entry(scan.path or review_file, scan.name, "", options=ScanOptions(series=series[1] if series else None))


def own_points(entry: Entry) -> Path | None:
    name = _label_name(entry)
    by_viewer = [entry.path.parent / f"{name}{suffix}" for suffix in (".mrk.json", ".fcsv", ".roi")]
    return _first_file([*_candidates(entry.path, name, entry.name, _POINTS), *by_viewer])


def own_surfaces(entry: Entry) -> Path | None:
    """A scan's surface file or mask; else a folder with one per B-scan; else the scan itself, if it stores an ILM."""
    if found := _first_file(_candidates(entry.path, _label_name(entry), entry.name, _SURFACES)):
        return found
    if found := next(filter(None, map(surfaces_of_frame, _pictures_of(entry.path))), None):
        return found.parent
    try:
        series = list_series(entry.path)
        return entry.path if series and series[int(entry.options.series or 1) - 1].has_ilm else None
    except (InputError, IndexError, ValueError):
        return None


def surfaces_of_frame(frame: Path) -> Path | None:
    """The surface file or mask of one image in a folder of B-scans."""
    return _first_file(_candidates(frame, frame.stem, frame.stem, _SURFACES))


def _review_with(entry: Entry, has_labels: Callable[[Path], bool]) -> Path | None:
    path = review.review_path(entry.path, entry.name)
    return path if path.is_file() and has_labels(path) else None


def _pictures_of(path: Path) -> list[Path]:
    if path.is_dir():
        files = (child for child in kinds.visible_children(path) if kinds.kind_by_suffix(child) in ("image", "tiff"))
        return [child for child in files if not kinds.has_label_name(child)]
    run = None if path.exists() else run_named(path)
    return list(run.paths) if run else []


def _label_name(entry: Entry) -> str:
    series = f"_series{entry.options.series}"
    return kinds.stem_of(entry.path) + series * (series in entry.name)


def _first_file(paths: Iterable[Path]) -> Path | None:
    return next((path for path in paths if path.is_file()), None)


def _candidates(scan_path: Path, name: str, unique_name: str, kind: _Kind) -> Iterator[Path]:
    """Beside the scan, then in the folders of labels that serve its folder."""
    here = Path(os.path.abspath(scan_path)).parent  # noqa: PTH100 (resolving would follow a link away from its labels)
    suffixes = [spelling for suffix in kind.suffixes for spelling in (suffix, suffix.upper())]
    tags = [f"{joint}{tag}" for tag in kind.tags for joint in "._"]
    yield from (here / f"{name}{tag}{suffix}" for tag in tags for suffix in suffixes)
    for folder, shared in folders_serving(here, kind.holds):
        # Scans in different folders may share a name.
        stems = [unique_name] if shared else [name, name.removesuffix(CHANNEL)]
        names = (f"{stem}{tag}{suffix}" for stem in dict.fromkeys(stems) for tag in ("", *tags) for suffix in suffixes)
        # A scan in a folder called `layers` is not its own label.
        yield from (folder / one for one in names if folder != here)
