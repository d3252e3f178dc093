"""A study: its scans, whose they are, and their split into training and validation."""

import os
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from onh_core.errors import InputError
from onh_core.formats import kinds, list_sources, pictures
from onh_core.formats.entry import Entry
from onh_core.formats.positions_table import positions_table
from onh_core.formats.reader import list_series, series_name
from onh_core.formats.sources import ScanSource
from onh_core.formats.zeiss_name import mask_path, names_patient
from onh_core.labels.names import owner_name
from onh_core.labels.review import get_review_name_advice
from onh_core.records.scan import NO_OPTIONS, ScanOptions
from onh_core.study.discovery import NO_OWNER, NO_VOLUME, Discovery, Tree, discover, real, walk
from onh_core.study.manifest import MANIFEST_NAME, ManifestIndex, ManifestLine, is_manifest, joined, read_manifest
from onh_core.study.subjects import guess_subject, hash_patient_id, resolve_subjects

_SourceLister = Callable[[Path], list[ScanSource]]


@dataclass(frozen=True)
class Study:
    """The scans under a path, remarks on what was left out or assumed, and the label files beside the scans."""

    path: Path
    entries: list[Entry]
    remarks: list[str]
    label_files: list[Path]


def find_scans(path: Path | str, options: ScanOptions = NO_OPTIONS) -> list[Entry]:
    """The scans in a file, in a folder that is one volume, or anywhere under a study's folder.

    A damaged file is listed too, and fails when it is read.
    """
    return read_study(path, options).entries


def read_study(path: Path | str, options: ScanOptions = NO_OPTIONS, manifests: ManifestIndex | None = None) -> Study:
    """As `find_scans`, keeping the remarks. Calls for many paths under one manifest should share `manifests`."""
    path = Path(path)
    if not path.exists() and not pictures.run_named(path):
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if path.is_file() and (advice := get_review_name_advice(path)):
        raise InputError(f"{path}: is {advice}. Then analyse its scan.")
    alone = not path.is_dir() and not is_manifest(path)
    root = path if path.is_dir() else path.parent
    tree = Tree(root) if alone else walk(root)
    lines = (manifests or ManifestIndex()).find_lines_above(path if alone else root)
    if alone and options.series:
        lines = [line for line in lines if line.options.series in (None, options.series)]
    lines += [line for manifest in tree.manifests for line in read_manifest(manifest)]
    listed = frozenset(real(line.path) for line in lines)
    found = Discovery([path] * (not lines)) if alone else discover(tree, options, listed)

    # A manifest may have a line for each of thousands of series at one path.
    get_sources = cache(list_sources)
    entries = _listed_entries(root, lines, options, get_sources)
    entries += [entry for scan_path in found.scans for entry in _entries(scan_path, root, options, get_sources)]
    entries = _with_unique_names(resolve_subjects(entries), root)
    _take_back_files_in_use(entries, found)
    remarks = _remarks(root, lines, found)
    if not entries:
        raise InputError(
            f"{path}: no scans found{f' ({remarks[0]})' if remarks else ''}; expected folders of B-scans or files "
            f"ending in {' '.join(kinds.known_suffixes())}. Check the path."
        )
    return Study(path, entries, remarks, found.labels)


def split_by_subject(
    entries: Sequence[Entry], validation_fraction: float, seed: int, may_validate: Callable[[str], bool] | None = None
) -> tuple[list[Entry], list[Entry]]:
    """(training, validation), sharing no subject. Training always keeps one, so a lone subject is never validated.

    `may_validate` is asked about one subject after another, until enough are held out.
    """
    if not 0 <= validation_fraction < 1:
        raise InputError(f"The validation fraction is {validation_fraction}; expected 0 or more, and less than 1.")
    subjects = sorted({entry.subject for entry in entries})
    random.Random(seed).shuffle(subjects)
    wanted = max(1, round(validation_fraction * len(subjects))) if validation_fraction else 0
    held_out = set(islice(filter(may_validate or (lambda _: True), subjects), min(wanted, max(len(subjects) - 1, 0))))
    return [e for e in entries if e.subject not in held_out], [e for e in entries if e.subject in held_out]


def _take_back_files_in_use(entries: list[Entry], found: Discovery) -> None:
    """Whether a file of labels or of positions is left out is known only once all the scans are."""
    # Labels may also go by the name that a scan has only in this study, such as p02_baseline.
    names = {name for entry in entries for name in (entry.name, kinds.stem_of(entry.path))}
    for label in [file for file, why in found.left_out.items() if why == NO_OWNER and owner_name(file) in names]:
        del found.left_out[label]
        found.labels.append(label)
    if NO_VOLUME in found.left_out.values():
        tables = (positions_table(entry.path) for entry in entries if not kinds.is_from_device(entry.path))
        used = set(map(real, filter(None, tables)))
        found.left_out = {
            file: why for file, why in found.left_out.items() if why != NO_VOLUME or real(file) not in used
        }


def _remarks(root: Path, lines: list[ManifestLine], found: Discovery) -> list[str]:
    def short(path: Path) -> str:
        return str(mask_path(Path(os.path.relpath(path, root))))

    own = {(line.manifest, name): name == line.subject_heading for line in lines for name in line.own_columns}
    remarks = [
        f"{short(manifest)}: the column '{name}' "
        + ("gives the subject" if is_subject else "is copied into the tables, and changes no analysis")
        for (manifest, name), is_subject in own.items()
    ]
    governed = {real(line.manifest.parent) for line in lines}
    remarks += [
        f"{short(path)}: not in {MANIFEST_NAME}, taken with no options of its own"
        for path in found.scans
        if governed.intersection(real(path.parent).joinpath(path.name).parents)
    ]
    remarks += [f"{short(directory)}: {note}" for directory, note in found.notes]
    left_out = [f"{short(path)}: left out, {reason}" for path, reason in found.left_out.items()]
    return [*remarks, *_unlisted_series(lines), *left_out]


def _entries(path: Path, root: Path, options: ScanOptions, get_sources: _SourceLister) -> list[Entry]:
    """An entry for each series at a path, or for the one that the options name."""
    sources, subject = get_sources(path), guess_subject(path, _folders_between(root, path))
    entry = Entry(
        path, series_name(path, None), subject, options=options, subject_source="guess", study_directory=real(root)
    )

    def with_source(entry: Entry, source: ScanSource) -> Entry:
        return replace(entry, device_id=hash_patient_id(source.patient_id), files=source.files)

    if len(sources) < 2:
        return [with_source(entry, sources[0])]
    entries = []
    for number in [options.series] if options.series else map(str, range(1, len(sources) + 1)):
        series = replace(entry, name=series_name(path, number), options=replace(options, series=number))
        # A series that the file lacks fails when it is read.
        is_present = number.isdecimal() and 1 <= int(number) <= len(sources)
        entries.append(with_source(series, sources[int(number) - 1]) if is_present else series)
    return entries


def _series_count(path: Path) -> int:
    try:
        return len(list_series(path))
    except InputError:
        return 1


def _listed_entries(
    root: Path, lines: list[ManifestLine], options: ScanOptions, get_sources: _SourceLister
) -> list[Entry]:
    merged: dict[tuple[Path, str], tuple[Entry, ManifestLine]] = {}
    first_lines: dict[tuple[Path, tuple[Path, str]], int] = {}
    for line in lines:
        paths = _paths_of(line, options)
        for entry in (one for path in paths for one in _entries(path, root, line.over(options), get_sources)):
            scan = (real(entry.path), entry.options.series or "1")
            if (first := first_lines.setdefault((real(line.manifest), scan), line.line)) != line.line:
                raise InputError(
                    f"{line.manifest}: lines {first} and {line.line} both name {entry.name}; expected one line "
                    "for each scan. Remove one, or tell them apart in the column series."
                )
            merged[scan] = (entry, joined(merged[scan][1], line) if scan in merged else line)
    return [
        replace(
            entry,
            subject=line.subject if line.subject and line.states_subject else entry.subject,
            visit=line.visit,
            options=line.over(entry.options),
            axial_length_mm=line.axial_length_mm,
            own_columns=tuple(line.own_columns.items()),
            subject_source="manifest" if line.states_subject else "guess",
        )
        for entry, line in merged.values()
    ]


def _paths_of(line: ManifestLine, options: ScanOptions) -> list[Path]:
    """A line may stand for a folder of circles, of which each is a scan."""
    is_circles = line.over(options).pattern == "circle" and not line.options.series
    if is_circles and line.path.is_dir() and not _series_count(line.path):
        return pictures.sort_pictures(line.path, line.over(options)).singles or [line.path]
    return [line.path]


def _unlisted_series(lines: list[ManifestLine]) -> list[str]:
    listed = defaultdict(set)
    for line in lines:
        listed[real(line.path)].add(line.options.series)
    return [
        f"{mask_path(path).name}: {spare} series left out, not in {MANIFEST_NAME}"
        for path, numbers in listed.items()
        if None not in numbers and (spare := _series_count(path) - len(numbers)) > 0
    ]


def _folders_between(root: Path, path: Path) -> tuple[str, ...]:
    """A manifest further up gives its paths in full, however the root was typed."""
    start = root.absolute() if path.is_absolute() else root
    return path.relative_to(start).parts[:-1] if path.is_relative_to(start) else ()


def _with_unique_names(entries: list[Entry], root: Path) -> list[Entry]:
    """Results are filed by name, so scans that share one gain their folders, then their suffix, then a number."""

    def with_folders(entry: Entry, _: int) -> str:
        # A Zeiss export's folder is often named after the patient too.
        folders = () if names_patient(entry.path) else _folders_between(root, entry.path)
        return "_".join([*(name for name in folders if name != ".."), entry.name])

    def with_suffix(entry: Entry, _: int) -> str:
        return entry.name + ("" if entry.path.is_dir() else kinds.suffix_of(entry.path).replace(".", "_"))

    def with_number(entry: Entry, index: int) -> str:
        return f"{entry.name}_{index + 1}"

    for rename in (with_folders, with_suffix, with_number):
        uses = Counter(entry.name.casefold() for entry in entries)
        entries = [
            replace(entry, name=rename(entry, index)) if uses[entry.name.casefold()] > 1 else entry
            for index, entry in enumerate(entries)
        ]
    return entries
