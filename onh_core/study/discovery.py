"""What a folder holds: scans, labels, manifests, results, and whatever is left out."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from onh_core.formats import kinds, pictures
from onh_core.formats.positions_table import TABLE_NAME
from onh_core.labels.folders import folders_serving, label_folder
from onh_core.labels.masks import is_mask, shows_scan
from onh_core.labels.names import CHANNEL, owner_name
from onh_core.labels.review import get_review_name_advice
from onh_core.records.scan import ScanOptions
from onh_core.study.manifest import is_manifest
from onh_core.study.results import OWN_FOLDER, RECEIPT, SUMMARIES

NO_OWNER = "no scan takes these labels"
NO_VOLUME = "no folder of pictures or array takes these positions"
# Files that only this project writes into a scan's folder of results.
_RESULT_MARKS = (["measures.json"], [RECEIPT], ["tissue.nii.gz", "surfaces.npz"], ["pores.nii.gz", "pathways.csv"])
_LABEL_APP_MARKS = ("main.py", "model")
# Headers whose pixels lie in files that they name.
_HEADERS = (".xml", ".mhd", ".nhdr")
_MAX_HEADER_BYTES = 2**28


@dataclass
class Tree:
    """The files of every folder under `root`, and what was not entered."""

    root: Path
    files: dict[Path, list[Path]] = field(default_factory=dict)
    manifests: list[Path] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)


@dataclass
class Discovery:
    """Files and folders that hold scans, the labels named after them, and everything else with a reason.

    `notes` say what was assumed of a directory.
    """

    scans: list[Path] = field(default_factory=list)
    labels: list[Path] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)
    notes: list[tuple[Path, str]] = field(default_factory=list)


def real(path: Path) -> Path:
    """As `Path.resolve`, which fails on a link that leads to itself."""
    return Path(os.path.realpath(path))


def walk(root: Path) -> Tree:
    """Each folder is entered once, under its own name rather than a link's, and folders of results not at all."""
    tree, seen, waiting = Tree(root), set(), deque([root])
    while waiting:
        folder = waiting.pop()
        if real(folder) in seen:
            tree.left_out[folder] = "a link to a folder that is taken already"
            continue
        seen.add(real(folder))
        try:
            if _holds_results(folder):
                # A cohort may have thousands.
                cohort = folder != root and (folder.parent / OWN_FOLDER).is_dir()
                tree.left_out[folder.parent / "*" if cohort else folder] = "holds results"
                continue
            if folder != root and all((folder / name).exists() for name in _LABEL_APP_MARKS):
                tree.left_out[folder] = "MONAI Label's app, with its copies of scans"
                continue
            children = kinds.visible_children(folder)
            folders = {child for child in children if child.is_dir()}
            if (folder / OWN_FOLDER).is_dir():
                children = [child for child in children if child.name.removeprefix("edited_") not in SUMMARIES]
        except OSError as error:
            tree.left_out[folder] = f"cannot be opened ({error.strerror})"
            continue
        tree.manifests += [child for child in children if is_manifest(child)]
        tree.files[folder] = [child for child in children if child not in folders and not is_manifest(child)]
        for child in filter(folders.__contains__, reversed(children)):
            # A link to a folder above the study would bring in all that lies around it.
            if child.is_symlink() and real(root).is_relative_to(real(child)):
                tree.left_out[child] = "a link back to the study"
            else:
                (waiting.appendleft if child.is_symlink() else waiting.append)(child)
    return tree


def discover(tree: Tree, options: ScanOptions, listed: frozenset[Path] = frozenset()) -> Discovery:
    """Sort the files. The real paths in `listed` are known to be scans, and are not found again."""
    found = Discovery(left_out=dict(tree.left_out))
    suspects = {folder: set(_may_be_labels(tree, folder)) for folder in tree.files}
    names = {folder: _scan_names(tree.files[folder], suspects[folder]) for folder in tree.files}
    for folder in tree.files.keys() - {tree.root}:
        names[folder.parent].add(folder.name.casefold())
    served = _served_names(names) if any(suspects.values()) else {}
    for folder, files in tree.files.items():
        unlisted = [path for path in files if not listed or real(path) not in listed]
        doubtful = [path for path in unlisted if path in suspects[folder]]
        labels = _take_labels(doubtful, names[folder].union(served.get(real(folder), ())), found)
        _take_scans(folder, [path for path in unlisted if path not in labels], options, listed, found)
    return found


def _holds_results(folder: Path) -> bool:
    return any(all((folder / name).exists() for name in names) for names in _RESULT_MARKS)


def _in_label_folder(tree: Tree, folder: Path) -> bool:
    return any(map(label_folder, folder.relative_to(tree.root).parts))


def _may_be_labels(tree: Tree, folder: Path) -> Iterator[Path]:
    among_labels = _in_label_folder(tree, folder)
    for path in tree.files[folder]:
        if kinds.has_label_name(path) or (among_labels and not kinds.is_from_device(path)):
            yield path


def _scan_names(files: list[Path], suspects: set[Path]) -> set[str]:
    stems = {kinds.stem_of(path).casefold() for path in files if path not in suspects and kinds.kind_by_suffix(path)}
    return stems | {stem.removesuffix(CHANNEL) for stem in stems}


def _served_names(names: dict[Path, set[str]]) -> dict[Path, set[str]]:
    """By the real path of each folder of labels, the names of the scans whose labels are sought there."""
    served: dict[Path, set[str]] = defaultdict(set)
    for folder, own in names.items():
        here = Path(os.path.abspath(folder))  # noqa: PTH100 (resolving would follow a link away from its labels)
        for place, _ in (*folders_serving(here, "points"), *folders_serving(here, "surfaces")):
            served[real(place)] |= own
    return served


def _take_labels(paths: list[Path], owners: set[str], found: Discovery) -> set[Path]:
    """What is named like a label is one, unless it has no scan to belong to and its pixels are those of a scan."""
    # GT and SEG may as well be a person's initials.
    initials = bool(paths) and paths[0].parent.name.lower() in ("gt", "seg")
    arrays = [path for path in paths if is_mask(path) and (initials or owner_name(path).casefold() not in owners)]
    # One file speaks for those of its suffix, unless the first, middle and last disagree.
    scans = set()
    for suffix in {kinds.suffix_of(path) for path in arrays}:
        alike = [path for path in arrays if kinds.suffix_of(path) == suffix]
        votes = {shows_scan(path) for path in {alike[0], alike[len(alike) // 2], alike[-1]}}
        scans |= set(filter(shows_scan, alike) if len(votes) > 1 else alike * votes.pop())
    for path in paths:
        if path not in scans and owner_name(path).casefold() in owners:
            found.labels.append(path)
        elif path not in scans:
            found.left_out[path] = get_review_name_advice(path) or NO_OWNER
    return set(paths) - scans


def _take_scans(
    folder: Path, files: list[Path], options: ScanOptions, listed: frozenset[Path], found: Discovery
) -> None:
    kind_of = {path: kinds.kind_of(path) for path in files}
    exported = any(kinds.kind_of(path) == "heidelberg_xml" for path in _headers_in(folder))
    parts = _named_in_headers(folder, [path for path, kind in kind_of.items() if kind in (None, "image", "tiff")])
    images, dicoms, others = [], [], []
    for path, kind in kind_of.items():
        if path in parts or (kind == "heidelberg_xml" and real(folder) in listed):
            continue
        if kind in ("image", "tiff") and pictures.is_picture(path):
            images.append(path)
        elif kind == "dicom":
            dicoms.append(path)
        elif kind is not None:
            others.append(path)
        else:
            found.left_out[path] = _why_not_read(path)
    found.scans += others
    if dicoms and real(folder) not in listed:
        # Imported here so that other studies do not wait for pydicom.
        from onh_core.formats import dicom

        scans, not_oct = dicom.sort_files(folder, dicoms)
        found.scans += scans
        found.left_out |= dict.fromkeys(not_oct, "DICOM, but no OCT scan")
    if dicoms or exported:
        beside = "DICOM files" if dicoms else "an XML export that does not list it"
        found.left_out |= dict.fromkeys(images, f"a picture beside {beside}; name it to analyse it alone")
    elif others and all(map(pictures.is_localizer, images)):
        found.left_out |= dict.fromkeys(images, pictures.LOCALIZER)
    elif images and real(folder) not in listed:
        _take_pictures(folder, images, options, listed, found)


def _take_pictures(
    folder: Path, images: list[Path], options: ScanOptions, listed: frozenset[Path], found: Discovery
) -> None:
    sorted_out, free = pictures.sort_pictures(folder, options), dict.fromkeys(images)
    for name in _listed_volumes(listed).get(real(folder), ()):
        for frame in run.paths if (run := pictures.run_named(folder / name)) else ():
            free.pop(frame, None)
    for path, run in sorted_out.volumes.items():
        # Where a manifest lists some of its pictures one by one, a run is no volume.
        if all(frame in free for frame in run.paths):
            found.scans.append(path)
            for frame in run.paths:
                del free[frame]
    found.left_out |= {path: sorted_out.left_out[path] for path in free if path in sorted_out.left_out}
    singles = [path for path in free if path not in sorted_out.left_out]
    found.scans += singles
    found.notes += [(folder, note) for note in sorted_out.notes if singles]


@lru_cache(maxsize=1)
def _listed_volumes(listed: frozenset[Path]) -> dict[Path, list[str]]:
    """By folder, the names that are no file, and so may be those of volumes."""
    names = defaultdict(list)
    for path in (path for path in listed if not path.exists()):
        names[path.parent].append(path.name)
    return dict(names)


def _headers_in(folder: Path) -> list[Path]:
    return [path for path in kinds.visible_children(folder) if path.suffix.lower() in _HEADERS and kinds.kind_of(path)]


def _named_in_headers(folder: Path, files: list[Path]) -> set[Path]:
    """The files that hold the pixels of an XML export or of a detached header."""
    named: set[bytes] = set()
    for header in _headers_in(folder) if files else ():
        try:
            with header.open("rb") as stream:
                named.update(map(bytes.strip, re.findall(rb"[^\\/<>=:\r\n]+", stream.read(_MAX_HEADER_BYTES).lower())))
        except OSError:
            continue
    return {path for path in files if os.fsencode(path.name).lower() in named}


def _why_not_read(path: Path) -> str:
    if path.is_symlink() and not path.exists():
        return "a link that leads nowhere"
    if path.name.lower().endswith(TABLE_NAME):
        return NO_VOLUME
    if advice := get_review_name_advice(path):
        return advice
    if path.name.lower() == "manifest.xlsx":
        return "as the manifest.csv beside it is read in its place"
    if "manifest" in path.name.lower():
        return "as a manifest must be called manifest.csv or manifest.xlsx"
    if path.suffix.lower() == ".csv":
        return "a table that is neither a manifest nor named as labels"
    return "not a format that can be read"
