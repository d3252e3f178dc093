"""A scan that is being reviewed: what the models found in it, and its current review."""

import threading
from typing import Any, NamedTuple

from onh.analysis import Analysis, reviewed
from onh.cohort.identity import check_scan_exists
from onh.cohort.jobs import Job
from onh.results import load
from onh_core.labels.review import Review, check_review, fit_review
from onh_core.records.fingerprint import list_fingerprints
from onh_core.study.results import Store


class Saved(NamedTuple):
    """`revision` is the checksum of the review, or "" if there is none. `notice` names any conflict in it."""

    revision: str
    review: Review | None
    notice: str = ""

    @property
    def content(self) -> dict[str, Any]:
        return self.review.content if self.review else {}


class OpenScan:
    """The files are the only truth, so a review that another program saves is seen, and is not overwritten."""

    def __init__(self, store: Store, job: Job) -> None:
        check_scan_exists(store, job.entry)
        stored = load(store.out / job.name, scan=job.entry.read())
        self._automatic, self._files = (
            stored.automatic or stored,
            job.get_review_files(store, list_fingerprints(stored.scan)),
        )
        self._saved = Saved("", None)
        # An edit is acknowledged without waiting for the last one to be measured.
        self._writing, self._measuring = threading.RLock(), threading.Lock()
        self.published = stored.review
        self._measured = (self.saved(), stored) if self.is_published() else None

    def is_published(self) -> bool:
        """Whether the scan's folder of results follows the review that is saved now."""
        return self.saved().content == (self.published.content if self.published else {})

    def saved(self) -> Saved:
        with self._writing:
            current = self._files.read()
            if (revision := current.checksum) != self._saved.revision:
                review = fit_review(current.content, current.path, self._automatic.scan) if current.content else None
                self._saved = Saved(revision, review, current.conflict_notice)
            return self._saved

    def save(self, content: dict[str, Any], replacing: str) -> tuple[Saved, bool]:
        """Write a review, unless the file is no longer that revision. Returns what is there, and whether it wrote."""
        with self._writing:
            if is_current := self.saved().revision == replacing:
                check_review(content, self._files.beside_scan, self._automatic.scan)
                self._files.save(content)
            return self.saved(), is_current

    def measured(self) -> tuple[Saved, Analysis]:
        with self._measuring:
            saved = self.saved()
            if self._measured is None or self._measured[0].revision != saved.revision:
                self._measured = saved, reviewed(self._automatic, saved.review) if saved.review else self._automatic
            return self._measured
