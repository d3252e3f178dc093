"""What a cohort ends with: its tables, the dictionary of their columns, the methods and the index page."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

from onh.analysis import MEASURES
from onh.cohort.columns import COLUMNS, before_review, from_manifest
from onh.cohort.index import Index
from onh.cohort.lines import Line, full_line, get_shown_file, get_subject_key, lines_in
from onh.cohort.visits import VISIT_COLUMNS, Visits, visit_line
from onh.measures.record import Measure, keys_of
from onh.results.write import AUTOMATIC
from onh_core.output import marked_for_excel, whole_file, write_rows
from onh_core.study.naming import as_text
from onh_core.study.results import OWN_FOLDER, Store

_BY_KEY = {column.key: column for column in COLUMNS}


def write_summary(store: Store) -> Index:
    """Of every scan that any run has put in the folder. The full lines are streamed, since there may be many."""
    index, visits = Index(), Visits()
    headings: dict[str, None] = {}
    changed: set[str] = set()
    study_directories: set[str] = set()
    plain = True
    for line in lines_in(store):
        shown = line | {"file": get_shown_file(line, None), "study_directory": None}
        texts = (*shown.values(), *line["own"], *line["own"].values())
        plain &= all(text.isascii() for text in texts if isinstance(text, str))
        headings |= dict.fromkeys(line["own"])
        changed.update(key for key in keys_of(MEASURES) if line[AUTOMATIC + key] != line.get(key))
        index.add(line)
        visits.add(line | {"subject": get_subject_key(line)})
        study_directories.update(filter(None, [line["study_directory"]]))

    own = from_manifest(headings)
    columns = [*COLUMNS, *own, *before_review(changed)]
    root = _find_common_directory(study_directories)
    plain &= all(directory[len(str(root or directory)) :].isascii() for directory in study_directories)
    lines = (line | line["own"] | {"file": get_shown_file(line, root)} for line in lines_in(store))
    _publish_table(store, "cohort.csv", columns, lines, plain)
    columns += _publish_visits(store, visits, own, plain)
    header = marked_for_excel(("column", "title", "unit", "definition"), plain=False)
    dictionary = {column.key: astuple(column) for column in columns}
    store.publish_summary("columns.csv", lambda path: write_rows(path, header, dictionary.values()))

    store.publish_summary("methods.txt", lambda path: path.write_text("\n\n".join(index.paragraphs) + "\n", "utf-8"))
    store.publish_summary("index.html", lambda path: path.write_text(index.page(), "utf-8"))
    # A report holds no subject, and reads this while it lies in the cohort's folder.
    subjects = [(row["scan"], (row["subject"], row["visit"])) for row in index.rows.values()]
    with whole_file(store.out / OWN_FOLDER / "subjects.js") as draft:
        draft.write_text(f"window.onhSubjects = {json.dumps(subjects)};\n", "utf-8")
    return index


def _find_common_directory(directories: set[str]) -> Path | None:
    """None if there are none, or they lie on several drives."""
    with suppress(ValueError):
        return Path(as_text(os.path.commonpath(sorted(directories))))
    return None


def _publish_visits(store: Store, visits: Visits, own: list[Measure], plain: bool) -> list[Measure]:
    """Returns the columns."""
    families = visits.families
    columns = [
        *(_BY_KEY[key] for key in ("subject", "eye", "visit")),
        *own,
        *(column for family in families for column in family.columns),
        *VISIT_COLUMNS,
        *(_BY_KEY[key] for key in ("flags", "reviewed", "axial_length_mm", "subject_source")),
    ]
    receipts = (filter(None, map(store.receipt, names)) for names in visits.groups())
    groups = ([full_line(store, receipt) for receipt in some] for some in receipts)
    lines = (visit_line(group, families) | {"subject_source": group[0]["subject_source"]} for group in groups)
    _publish_table(store, "visits.csv", columns, lines, plain)
    return columns


def _publish_table(store: Store, name: str, columns: Sequence[Measure], lines: Iterable[Line], plain: bool) -> None:
    keys = keys_of(columns)
    rows = ([line.get(key) for key in keys] for line in lines)
    store.publish_summary(name, lambda path: write_rows(path, marked_for_excel(keys, plain), rows))
