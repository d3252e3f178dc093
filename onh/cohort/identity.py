"""Whose a scan is and where it lies, as `.onh/scans` records it. A scan's own results hold neither."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from onh.cohort.columns import COLUMNS
from onh.measures.record import keys_of
from onh.results.write import AUTOMATIC
from onh_core.errors import InputError
from onh_core.formats.entry import Entry
from onh_core.formats.pictures import run_named
from onh_core.formats.zeiss_name import mask_path
from onh_core.records.scan import ScanOptions
from onh_core.study.naming import as_text, location_of
from onh_core.study.results import Receipt, Store

Identity = dict[str, Any]

_COLUMN_KEYS = frozenset(keys_of(COLUMNS))


def build_identity(entry: Entry, source: str, store: Store, earlier: Identity) -> Identity:
    """Return the record of a scan. What was found from the whole study stands when a part of it is analysed again.

    Args:
        entry: the scan.
        source: the id of its results.
        store: the results.
        earlier: the record that its name had before, or an empty one.
    """
    path = location_of(entry.path)
    subject = {"subject": as_text(entry.subject), "subject_source": entry.subject_source, "device_id": entry.device_id}
    study_directory = _get_study_directory(entry)
    earlier = _upgrade_identity(earlier) if earlier.get("source") == source else {}
    if earlier and Path(earlier["study_directory"]) in study_directory.parents:
        study_directory = Path(earlier["study_directory"])
        is_stated = "manifest" in (entry.subject_source, earlier["subject_source"])
        if not is_stated and (earlier["device_id"], earlier["file"]) == (entry.device_id, as_text(str(path))):
            subject = {key: earlier[key] for key in subject}
    identity = {
        "source": source,
        **subject,
        "visit": entry.visit,
        "file": as_text(str(path)),
        "is_directory": path.is_dir(),
        "study_directory": str(study_directory),
        "own": {_get_column_name(heading): value for heading, value in entry.own_columns},
        "entry": json.loads(json.dumps(asdict(replace(entry, path=path, files=())), default=str)),
    }
    # On Windows, no relative path leads to another drive.
    with suppress(ValueError):
        identity["path_from_results"] = os.path.relpath(path, store.out.resolve())
    return identity


def read_identity(store: Store, receipt: Receipt) -> Identity:
    """Return the record of the scan that has this receipt. It is empty for results that were copied here."""
    identity = store.identity(receipt.line["scan"])
    return _upgrade_identity(identity) if identity.get("source") == receipt.source else {}


def read_entry(store: Store, receipt: Receipt) -> Entry | None:
    """Return the scan that has this receipt, at the path where it was analysed; None if that was not recorded."""
    identity = read_identity(store, receipt)
    if not (fields := identity.get("entry")):
        return None
    axes = fields["options"]["axes"]
    return Entry(
        Path(fields["path"]),
        fields["name"],
        identity["subject"],
        fields["visit"],
        ScanOptions(**fields["options"] | {"axes": axes and tuple(axes)}),
        fields["axial_length_mm"],
        tuple(map(tuple, fields["own_columns"])),
        identity["subject_source"],
        identity["device_id"],
        Path(identity["study_directory"]),
    )


def locate_entry(store: Store, receipt: Receipt) -> Entry | None:
    """As `read_entry`, but follow a study that was moved together with its results."""
    entry = read_entry(store, receipt)
    if entry is None or scan_exists(entry.path):
        return entry
    if relative_path := read_identity(store, receipt).get("path_from_results"):
        path, depth = Path(os.path.normpath(store.out.resolve() / relative_path)), len(get_relative_path(entry).parts)
        if scan_exists(path):
            return replace(entry, path=path, study_directory=Path(*path.parts[: max(len(path.parts) - depth, 1)]))
    return entry


def scan_exists(path: Path) -> bool:
    """Return whether a file, a directory or one of a directory's volumes of pictures has this path."""
    with suppress(OSError):
        return path.exists() or run_named(path) is not None
    return False


def check_scan_exists(store: Store, entry: Entry) -> None:
    """Raise an `InputError` that says how to go on, if a scan is no longer where it was analysed."""
    if not scan_exists(entry.path):
        raise InputError(
            f"{mask_path(entry.path)}: is not there any more. If the study has moved, run onh analyze on it with "
            f"--out {store.out}, which recognises its scans and keeps their reviews."
        )


def get_relative_path(entry: Entry) -> Path:
    """Return a scan's path from its study's directory."""
    return location_of(entry.path).relative_to(_get_study_directory(entry))


def _get_study_directory(entry: Entry) -> Path:
    """A directory that is one scan is no study, and a manifest or a link may lead out of one."""
    parents = location_of(entry.path).parents
    return entry.study_directory if entry.study_directory and entry.study_directory in parents else parents[0]


def _upgrade_identity(identity: Identity) -> Identity:
    """Version 0.2.0 recorded only `guessed_under`, the study's directory if the subject was a guess."""
    if "subject_source" in identity:
        return identity
    guessed_under = identity.get("guessed_under")
    return identity | {
        "subject_source": "guess" if guessed_under else "manifest",
        "device_id": None,
        "study_directory": guessed_under or str(Path(identity["file"]).parent),
    }


def _get_column_name(heading: str) -> str:
    """For a column of the manifest, which must not replace one of ours."""
    name = heading.lower()
    is_ours = name in _COLUMN_KEYS or name.startswith((AUTOMATIC, "rnfl_")) or name.endswith(("_scan", "scans"))
    return f"manifest_{heading}" if is_ours else heading
