"""Find the results that each scan of a study already has: by its path, or by its content if it has moved."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from onh.cohort.identity import get_relative_path, read_entry, scan_exists
from onh_core.errors import InputError
from onh_core.formats import list_sources
from onh_core.formats.entry import Entry
from onh_core.records.fingerprint import list_fingerprints
from onh_core.study.content import compute_checksum, compute_stamp
from onh_core.study.naming import source_of
from onh_core.study.results import Receipt, Store


@dataclass(frozen=True)
class StoredScan:
    """What the results know of a scan. `entry` is None if they do not say where it lay."""

    name: str
    source: str
    entry: Entry | None
    checksum: str | None
    stamp: str | None
    fingerprint: str | None
    has_results: bool


@dataclass
class Match:
    """A scan of this run, and its results if it has any. `checksum` is None where matching did not need it."""

    entry: Entry
    files: tuple[Path, ...]
    stamp: str
    checksum: str | None = None
    stored: StoredScan | None = None


def match_results(store: Store, entries: Sequence[Entry]) -> list[Match]:
    """Match scans to stored results. Files are read in full only if they have changed, or may have moved.

    Args:
        store: the results.
        entries: the scans of this run.

    Returns:
        One match for each distinct scan.
    """
    # The masks of the bundle runner give way to measured results of the same scan.
    stored_scans = [_describe_stored(store, receipt) for receipt in store.receipts()]
    by_location = {
        source_of(one.entry) if one.entry else one.source: one for one in sorted(stored_scans, key=_has_entry)
    }
    # The series of one file share it.
    get_checksum, get_stamp = cache(compute_checksum), cache(compute_stamp)
    matches: dict[str, Match] = {}
    for entry in entries:
        if (location := source_of(entry)) not in matches:
            files = entry.files or list_scan_files(entry)
            matches[location] = match = Match(entry, files, get_stamp(files), stored=by_location.pop(location, None))
            if match.stored and match.stored.checksum:
                match.checksum = match.stored.checksum if match.stored.stamp == match.stamp else get_checksum(files)
    new = [match for match in matches.values() if match.stored is None]
    if unclaimed := [stored for stored in by_location.values() if stored.entry]:
        for match in new:
            match.checksum = get_checksum(match.files)
        _match_moved(new, unclaimed)
    return list(matches.values())


def list_scan_files(entry: Entry) -> tuple[Path, ...]:
    """Return the files that hold a scan; none if its file lacks its series."""
    sources = {str(number): source for number, source in enumerate(list_sources(entry.path), 1)}
    return source.files if (source := sources.get(_get_series(entry))) else ()


def _describe_stored(store: Store, receipt: Receipt) -> StoredScan:
    name, line = receipt.line["scan"], receipt.line
    entry = read_entry(store, receipt)
    has_results = os.path.lexists(store.out / name)
    return StoredScan(
        name, receipt.source, entry, receipt.checksum, receipt.stamp, line.get("scan_fingerprint"), has_results
    )


def _has_entry(stored: StoredScan) -> bool:
    return stored.entry is not None


def _get_series(entry: Entry) -> str:
    return entry.options.series or "1"


def _match_moved(new: list[Match], unclaimed: list[StoredScan]) -> None:
    """The rules go from the most evidence to the least. A name alone never gives a scan another's results."""
    waiting = {stored.name: (stored, stored.entry) for stored in unclaimed if stored.entry}
    missing = {name for name, (_, entry) in waiting.items() if not scan_exists(entry.path)}
    checksums = {match.checksum for match in new if match.checksum}

    def claim(is_eligible: Callable[[StoredScan], object], get_key: Callable[[Entry, str | None], Hashable]) -> None:
        candidates = defaultdict(list)
        for stored, entry in reversed(waiting.values()):
            if is_eligible(stored):
                candidates[_get_series(entry), get_key(entry, stored.checksum)].append(stored)
        for match in (match for match in new if match.stored is None):
            if found := candidates.get((_get_series(match.entry), get_key(match.entry, match.checksum))):
                match.stored = waiting.pop(found.pop().name)[0]

    def has_left(stored: StoredScan) -> bool:
        return bool(stored.checksum) and stored.name in missing

    # A study that was moved or copied; then a file that was moved within it.
    claim(lambda stored: stored.checksum, lambda entry, checksum: (checksum, get_relative_path(entry)))
    claim(has_left, lambda entry, checksum: (checksum, entry.path.name))
    # A scan that has changed, in a study of which at least half has moved to the same directory.
    sizes = Counter(stored.entry.study_directory for stored in unclaimed if stored.entry)
    moves = Counter(
        (match.stored.entry.study_directory, match.entry.study_directory)
        for match in new
        if match.stored and match.stored.entry
    )
    targets = {old: target for (old, target), count in moves.items() if 2 * count >= sizes[old]}
    claim(
        lambda stored: stored.name in missing,
        lambda entry, _: (targets.get(entry.study_directory, entry.study_directory), get_relative_path(entry)),
    )
    # Names that were swapped in a moved study, or a scan that has only ever failed; then a renamed file.
    claim(
        lambda stored: stored.name in missing and (stored.checksum in checksums or not stored.has_results),
        lambda entry, _: get_relative_path(entry),
    )
    claim(has_left, lambda _, checksum: checksum)
    _match_by_fingerprint(new, [pair for pair in waiting.values() if pair[0].checksum is None])


def _match_by_fingerprint(new: list[Match], unclaimed: list[tuple[StoredScan, Entry]]) -> None:
    """Results of version 0.2.0 have no checksum, so a scan of the same file name is read to compare its pixels."""
    candidates: dict[str, dict[str | None, list[StoredScan]]] = defaultdict(lambda: defaultdict(list))
    for stored, entry in reversed(unclaimed):
        candidates[entry.path.name][stored.fingerprint].append(stored)
    for match in (match for match in new if match.stored is None and match.entry.path.name in candidates):
        with suppress(InputError):
            same = (candidates[match.entry.path.name][one] for one in list_fingerprints(match.entry.read()))
            match.stored = next((found.pop() for found in same if found), None)
