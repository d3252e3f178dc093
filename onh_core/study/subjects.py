"""Assign each scan its subject, and record the source: the manifest, the device's patient id, or a guess.

A guess only keeps scans on one side of a training split. It never joins scans into a visit or pairs them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from onh_core.formats import kinds
from onh_core.formats.entry import Entry
from onh_core.formats.zeiss_name import mask_path, parse_name, short_hash
from onh_core.labels.folders import without_image_word
from onh_core.study.naming import digest_of

# Directories that sort files by role or by group, and so name no subject. Words such as `images` are taken off first.
_NON_SUBJECT_DIRECTORY = re.compile(
    r"|\.\.|tr|ts|data|train(ing)?|val(id(ation)?)?|test(ing)?|exports?|o[ds]|left|right|patients|subjects|cases"
    r"|glaucoma(tous)?|controls?|healthy|normals?|suspects?|poag|pacg|ntg|oht"
)
# As in p01, patient_01, sub-01 or MRN 7712345.
_NUMBERED_SUBJECT = re.compile(
    r"(?<![^\W_])(?:p|pt|pat|patient|participant|sub|subj|subject|case|control|id|mrn)[-_ ]?\d+(?=o[ds]|[\W_]|$)",
    re.IGNORECASE,
)
_SOURCE_TEXTS = {
    "manifest": "from the manifest",
    "device": "from the device's patient id",
    "guess": "guessed from paths",
}


def guess_subject(path: Path, directories: Sequence[str]) -> str:
    """Guess a scan's subject from its path.

    Args:
        path: the scan.
        directories: the names of the directories between the study's and the scan.

    Returns:
        The first numbered subject on the path, such as `patient_01`; else the first directory that is no role or
        group; else the file's name up to its first underscore, or the whole patient id in a Zeiss name.
    """
    stem = kinds.stem_of(path)
    zeiss_name = parse_name(stem)
    for name in (*directories, *(() if zeiss_name else (stem,))):
        if match := _NUMBERED_SUBJECT.search(name):
            # What precedes the number may be a site, with its own numbering.
            return name[: match.end()] if name in directories else match[0]
    named = (name for name in directories if not _NON_SUBJECT_DIRECTORY.fullmatch(without_image_word(name)))
    return next(named, None) or (zeiss_name and zeiss_name.patient_id) or stem.split("_")[0] or stem


def hash_patient_id(patient_id: str | None) -> str | None:
    """Return the digest that stands for a device's patient id, which must itself reach no output."""
    return digest_of(patient_id.casefold()) if patient_id else None


def resolve_subjects(entries: Sequence[Entry]) -> list[Entry]:
    """Settle the subjects of one study, or of several that were each settled already.

    Args:
        entries: each with its subject from the manifest or from `guess_subject`, and with its `device_id`.

    Returns:
        The entries, with the source "device" where the manifest gives no subject and the patient id can be trusted.
        A guessed name stays where it agrees with the ids; otherwise, or if it is an id itself, it becomes a hash.
    """
    shared_ids = _find_shared_ids(entries)
    entries = [
        entry
        if entry.subject_source == "manifest"
        else replace(
            entry, subject_source="device" if entry.device_id and entry.device_id not in shared_ids else "guess"
        )
        for entry in entries
    ]
    entries = _rename_by_device_id(_mask_patient_ids(entries))
    # A subject typed as P01 in one place and p01 in another must not end up on both sides of a split.
    spellings = {entry.subject.casefold(): entry.subject for entry in reversed(entries)}
    return [replace(entry, subject=spellings[entry.subject.casefold()]) for entry in entries]


def describe_grouping(entries: Sequence[Entry]) -> str:
    """Return a message that says where the subjects come from, and how to state those that were guessed."""
    parts = []
    for source, text in _SOURCE_TEXTS.items():
        if subjects := Counter(entry.subject for entry in entries if entry.subject_source == source):
            names = ", ".join([*list(subjects)[:3], *["..."] * (len(subjects) > 3)])
            parts.append(f"{len(subjects)} {text} ({names}), for {subjects.total()} of {len(entries)} scans")
    advice = (
        " Scans whose subject is guessed are not joined into visits or compared. To state it, give the study a "
        "manifest.csv with the columns file, subject, eye and visit."
    )
    return f"Subjects: {'; '.join(parts)}." + advice * any(entry.subject_source == "guess" for entry in entries)


def _is_numbered(entry: Entry) -> bool:
    return _NUMBERED_SUBJECT.search(entry.subject) is not None


def _find_shared_ids(entries: Sequence[Entry]) -> set[str | None]:
    """An anonymiser may write one id for everyone. It then spans several stated or numbered subjects."""
    subjects = defaultdict(set)
    for entry in entries:
        if entry.subject_source == "manifest" or (_is_numbered(entry) and not _shows_patient_id(entry)):
            subjects[entry.device_id, entry.subject_source == "manifest"].add(entry.subject.casefold())
    return {device_id for (device_id, _), names in subjects.items() if len(names) > 1}


def _shows_patient_id(entry: Entry) -> bool:
    """Whether a guessed subject is taken from a Zeiss file name, or from a directory that repeats its id."""
    stem = kinds.stem_of(entry.path)
    if entry.subject_source == "manifest" or parse_name(stem) is None:
        return False
    return entry.subject in stem or mask_path(Path(entry.subject, entry.path.name)).parts[0] != entry.subject


def _mask_patient_ids(entries: list[Entry]) -> list[Entry]:
    """An id stays readable only where the study itself uses it, for a scan of another format or in the manifest."""
    public = {entry.subject.casefold() for entry in entries if not _shows_patient_id(entry)}
    return [
        entry
        if entry.subject.casefold() in public
        else replace(entry, subject=f"cirrus_{short_hash(entry.subject.casefold())}")
        for entry in entries
    ]


def _rename_by_device_id(entries: list[Entry]) -> list[Entry]:
    """Two devices may each have their own id for a person, so only ids within one format contradict a guess."""
    names, device_ids = defaultdict(set), defaultdict(set)
    for entry in entries:
        if entry.subject_source == "device":
            names[entry.device_id].add(entry.subject.casefold())
            device_ids[entry.subject.casefold(), kinds.kind_by_suffix(entry.path)].add(entry.device_id)
    ambiguous = {name for (name, _), ids in device_ids.items() if len(ids) > 1 and not _NUMBERED_SUBJECT.search(name)}
    return [
        replace(entry, subject=f"device_{entry.device_id!s:.8}")
        if entry.subject_source == "device" and (len(names[entry.device_id]) > 1 or names[entry.device_id] & ambiguous)
        else entry
        for entry in entries
    ]
