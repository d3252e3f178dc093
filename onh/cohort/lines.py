"""A scan's line of `cohort.csv`. Its results hold what was measured, and the cohort's folder whose scan it is."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onh.analysis import MEASURES, Analysis
from onh.cohort.columns import COLUMNS, INTERVAL_ENDS
from onh.cohort.identity import get_relative_path, read_identity
from onh.cohort.jobs import Job
from onh.measures.quality import NO_RETINA
from onh.measures.record import keys_of
from onh.results.write import AUTOMATIC, record_of
from onh_core.formats.entry import Entry
from onh_core.formats.kinds import stem_of
from onh_core.formats.zeiss_name import mask_path, without_patient
from onh_core.study.naming import as_text
from onh_core.study.results import Receipt, Store

Line = dict[str, Any]

_IDENTITY = ("subject", "subject_source", "device_id", "visit", "file", "is_directory", "study_directory")
_OURS = frozenset(keys_of(COLUMNS))


def line_of(job: Job, analysis: Analysis) -> Line:
    record = record_of(analysis)
    record |= {
        "scan": job.name,
        "status": "ok",
        "reason": NO_RETINA if NO_RETINA in record["flags"] else "",
        "flags": "; ".join(record["flags"]),
    }
    for key, ends in record["intervals"].items():
        record |= {f"{key}_{name}": end for name, end in zip(INTERVAL_ENDS, ends, strict=True)}
    line = {key: value for key, value in record.items() if key.removeprefix(AUTOMATIC) in _OURS}
    # These two are no columns. One orders the scans for a review, and the other is counted in the methods.
    too_faint = bool(analysis.findings and analysis.findings.too_faint and not analysis.findings.withheld)
    return line | {"certainty": _certainty(analysis.automatic or analysis), "too_faint": too_faint}


def _certainty(analysis: Analysis) -> float | None:
    """The lower of the two models' mean confidences."""
    pores = analysis.findings.pores.confidence if analysis.findings else ()
    means = (analysis.measures.values["ilm_confidence_mean"], sum(pores) / len(pores) if len(pores) else None)
    return min((round(float(mean), 3) for mean in means if mean is not None), default=None)


def failed_line(job: Job, reason: str) -> Line:
    # The index shows the reason, and gets passed on.
    reason = mask_message(reason, job.entry, get_relative_path(job.entry))
    return {"scan": job.name, "status": "failed", "reason": as_text(reason), "eye": job.entry.options.eye}


def mask_message(message: str, entry: Entry, shown_path: Path) -> str:
    """Return a message about a scan with `shown_path` for its path, and with no patient id from its file's name."""
    stem = stem_of(entry.path)
    return message.replace(f"{entry.path}:", f"{mask_path(shown_path)}:").replace(stem, without_patient(stem))


def lines_in(store: Store) -> Iterator[Line]:
    """Of every scan that any run has measured, or failed to. `own` has the cells copied from the manifest."""
    return (full_line(store, receipt) for receipt in store.receipts() if receipt.is_measured)


def full_line(store: Store, receipt: Receipt) -> Line:
    """Return a scan's line with whose it is. Its `file` is an absolute path, which `get_shown_file` masks."""
    # Version 0.1.0 kept these in the receipt, and did not say whether the subject was a guess.
    known = read_identity(store, receipt) or receipt.line | {"subject_source": "guess"}
    line = receipt.line | {key: known.get(key) for key in _IDENTITY} | {"own": known.get("own", {})}
    return {AUTOMATIC + key: line.get(key) for key in keys_of(MEASURES)} | line


def get_subject_key(line: Line) -> str:
    """Return a key that two scans share only if they are known to be of one person.

    A guessed subject has its file in the key, since only the series of one file are known to belong together.
    """
    subject, source = (line.get("subject") or "").casefold(), line.get("subject_source")
    if source == "guess":
        return f"{subject}\0{line['scan'] if line.get('is_directory') else line.get('file') or line['scan']}"
    return f"{subject}\0{line['device_id']}" if source == "device" else subject


def get_shown_file(line: Line, root: Path | None) -> str | None:
    """Return a scan's path from `root`, or from its own study if that is None, with no patient id in it."""
    if not line.get("file"):
        return None
    path = Path(line["file"])
    root = root or Path(line["study_directory"] or path.parent)
    return mask_path(path.relative_to(root) if root in path.parents else Path(path.name)).as_posix()
