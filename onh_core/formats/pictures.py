"""What the pictures in a folder are: the B-scans of one volume or several, scans of their own, or neither."""

import filecmp
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from onh_core.errors import InputError
from onh_core.formats import image, kinds
from onh_core.formats.circles import MIN_CIRCLE_ASCANS, PROTOCOL_CIRCLES, is_star_with_circles
from onh_core.formats.damage import reading
from onh_core.formats.likeness import is_circle, load_bscan, resemble_neighbours
from onh_core.formats.numbering import LONG_RUN, Run, runs_of
from onh_core.formats.positions_table import positions_table
from onh_core.formats.zeiss_name import file_without_patient
from onh_core.records.scan import AXES, ScanOptions

LOCALIZER = "named as a picture of the fundus; name it to analyse it alone"
UNJOINED = "The images are not plainly one volume, so each is traced alone; --pattern raster or radial joins them."
_LOCALIZER_NAME = re.compile(r"(?<![a-z])(locali[sz]er|slo|fundus|thumbnail)(?![a-z])", re.IGNORECASE)
# Sets for training hold up to about a dozen B-scans picked from each subject's volume.
_LEAST_AMONG_SUBJECTS, _LEAST_RADIALS = 16, 6
_CLOCK_RESOLUTION_NS = 20_000_000


@dataclass
class Pictures:
    """`volumes` go by their paths: the folder for a lone one, else `<folder>/<what its names share>`.

    `notes` say which numbered images were not joined, and how to join them.
    """

    volumes: dict[Path, Run] = field(default_factory=dict)
    singles: list[Path] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def sort_pictures(folder: Path, options: ScanOptions) -> Pictures:
    """Every picture in a folder, labels aside, in exactly one place."""
    paths = [path for path in kinds.visible_children(folder) if is_picture(path) and not kinds.has_label_name(path)]
    found = Pictures(left_out=_localizers(paths))
    paths = [path for path in paths if path not in found.left_out]
    found.left_out |= _copies(paths)
    paths = [path for path in paths if path not in found.left_out]
    runs = _runs(folder, paths)
    volumes = _volumes_among(folder, runs, options)
    names = _names(folder, runs) if len(volumes) > 1 else {}
    found.volumes = {names.get(run.paths[0], folder): run for run in volumes}
    frames = {path for run in volumes for path in run.paths}
    found.singles = [path for path in paths if path not in frames]
    if options.pattern is None and len(options.axes or AXES) == len(AXES):
        unjoined = [run for run in runs if len(run) >= _LEAST_RADIALS and run.paths[0] not in frames]
        found.notes = [UNJOINED] * bool(unjoined)
    if volumes and len(found.singles) <= max(2, len(frames) // 10):
        reason = "no B-scan of a volume in its folder; name it to analyse it alone"
        first_frames = {run.paths[0] for run in volumes}
        circles = {path for run in runs if run.paths[0] in first_frames for path in run.paths} - frames
        found.left_out |= {path: reason for path in found.singles if path not in circles and not is_circle(path)}
        found.singles = [path for path in found.singles if path not in found.left_out]
    return found


def run_named(path: Path) -> Run | None:
    """The volume that has this path among the several of a folder. Only names are compared, as there may be many."""
    if not path.parent.is_dir():
        return None
    version = kinds.get_version(path.parent)
    # A further change within the resolution of the file system's clock would leave the version as it is.
    is_settled = abs(time.time_ns() - path.parent.stat().st_mtime_ns) > _CLOCK_RESOLUTION_NS
    run = (_runs_by_name if is_settled else _runs_by_name.__wrapped__)(path.parent, version).get(path)
    return run and _without_circles(run)


def is_picture(path: Path) -> bool:
    """Whether a file holds one image."""
    kind = kinds.kind_by_suffix(path)
    if kind != "tiff":
        return kind == "image" and not path.is_dir()
    from onh_core.formats import tiff

    try:
        with reading(path):
            return tiff.is_one_page(path)
    except InputError:
        # It may be a frame, which a volume must not lose in silence.
        return not path.is_dir()


def is_localizer(path: Path) -> bool:
    return _LOCALIZER_NAME.search(path.stem) is not None


def _localizers(paths: list[Path]) -> dict[Path, str]:
    """The pictures that are named as the fundus. If all are, the word means something else, and none counts."""
    localizers = list(filter(is_localizer, paths))
    return dict.fromkeys(localizers, LOCALIZER) if len(localizers) < len(paths) else {}


def _copies(paths: list[Path]) -> dict[Path, str]:
    """A copy has the same bytes as its original, and a word or number added to its name, in whatever language."""
    by_name, copies = {path.name: path for path in paths}, {}
    for path in paths:
        cuts = [match.start() for match in re.finditer(r"[\W_]", path.stem)]
        stems = [stem for cut in cuts for stem in (path.stem[:cut], path.stem[cut + 1 :])]
        for original in filter(None, (by_name.get(stem + path.suffix) for stem in stems)):
            if path.is_file() and original.is_file() and filecmp.cmp(path, original, shallow=False):
                copies[path] = f"a copy of {file_without_patient(original)}"
    return copies


def _runs(folder: Path, paths: list[Path]) -> list[Run]:
    """Names with no numbering make a run only if the alphabet or a table of positions can give their order."""
    runs = runs_of(paths)
    if len(paths) > 1 and 2 * max(map(len, runs)) <= len(paths) and len({path.stem for path in paths}) == len(paths):
        lettered = len({re.sub(r"(?<![^\W_])[a-z]{1,2}$", "", path.stem.lower()) for path in paths}) == 1
        names_eyes = any(re.search(r"o[ds]$", path.stem.lower()) for path in paths)
        own_tables = (positions_table(folder / run.name) for run in runs if len(run) > 1 and run.name)
        if (lettered and not names_eyes) or (positions_table(folder) and not any(own_tables)):
            return [Run(tuple(paths), ((),) * len(paths))]
    return runs


def _volumes_among(folder: Path, runs: list[Run], options: ScanOptions) -> list[Run]:
    if options.pattern in ("line", "circle") or len(options.axes or AXES) == 2:
        return []
    longest = max(map(len, runs), default=0)
    least = _LEAST_RADIALS if longest >= LONG_RUN else 2
    # A run that has its folder nearly to itself needs no more proof than its pictures.
    if sum(map(len, runs)) - longest > max(2, longest // 10):
        runs = [run for run in runs if not run.may_count_subjects]
        if len({run.name.split("_")[0].lower() for run in runs}) > 1:
            least = _LEAST_RADIALS if options.pattern == "radial" else _LEAST_AMONG_SUBJECTS
    has_table = positions_table(folder) is not None
    declared = bool(options.axes or options.bscan_um or options.pattern or has_table)
    return [
        _without_circles(run)
        for run in runs
        if len(run) >= least
        and (options.pattern == "raster" or has_table or not _may_be_circles(run))
        and _has_one_size(run)
        and (declared or positions_table(folder / run.name) or resemble_neighbours(run.paths))
    ]


def _without_circles(run: Run) -> Run:
    has_circles = is_star_with_circles(len(run), lambda index: load_bscan(run.paths[index]))
    return run.first(len(run) - PROTOCOL_CIRCLES) if has_circles else run


def _may_be_circles(run: Run) -> bool:
    """Up to three wide images are no volume unless the user says so, since the pixels often miss a circle."""
    return len(run) <= PROTOCOL_CIRCLES and (_size_or_none(run.paths[0]) or (0, 0))[1] >= MIN_CIRCLE_ASCANS


def _has_one_size(run: Run) -> bool:
    """A few misfits stay in their volume, to be reported when it is read, and not dropped."""
    sizes = Counter(filter(None, map(_size_or_none, run.paths)))
    return sizes.total() - max(sizes.values(), default=0) <= len(run) // 5


def _size_or_none(path: Path) -> tuple[int, int] | None:
    try:
        with reading(path):
            return image.size_of(path)
    except InputError:
        return None


@lru_cache(maxsize=2)
def _runs_by_name(folder: Path, _version: object) -> dict[Path, Run]:
    paths = [child for child in kinds.visible_children(folder) if kinds.kind_by_suffix(child) in ("image", "tiff")]
    pictures = [path for path in paths if not kinds.has_label_name(path)]
    localizers = _localizers(pictures)
    runs = [run for run in runs_of([path for path in pictures if path not in localizers]) if len(run) > 1]
    return {folder / name: run for run in runs for name in (run.paths[0].stem, run.name) if name}


def _names(folder: Path, runs: list[Run]) -> dict[Path, Path]:
    """Each run's path, by its first picture. Where what its names share is taken, it has that picture's name."""
    names = {run.paths[0]: run.name for run in runs if len(run) > 1}
    uses = Counter(name.casefold() for name in names.values())
    return {
        first: folder / (name if name and uses[name.casefold()] == 1 and not (folder / name).exists() else first.stem)
        for first, name in names.items()
    }
