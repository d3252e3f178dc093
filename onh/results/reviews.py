"""A scan's current review: the file beside the scan, and the copy that is kept with the results."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from onh.results.read import read_applied_review
from onh_core.formats.zeiss_name import mask_path
from onh_core.labels.review import EDIT_LOG, LISTS, parsing_review, read_review_content, write_review_content
from onh_core.labels.review_merge import merge_reviews
from onh_core.output import writing_to
from onh_core.study.naming import digest_of, say
from onh_core.study.results import RECEIPT, Receipt, Store

# The name under which `onh review` counts its edits in a review's `browsers`.
_SERVER = "served"


class CurrentReview(NamedTuple):
    """`content` is None if the scan has no review. `path` is the file that it came from.

    `conflicts` is None unless two reviews were merged. It then names what both had changed.
    """

    content: dict[str, Any] | None
    path: Path
    conflicts: list[str] | None = None

    @property
    def checksum(self) -> str:
        return compute_review_checksum(self.content)

    @property
    def conflict_notice(self) -> str:
        if not self.conflicts:
            return ""
        names = ", ".join(self.conflicts)
        return f"The downloaded review conflicts with an edit made elsewhere, which stands: {names}."


def compute_review_checksum(content: dict[str, Any] | None) -> str:
    """Return a digest of a review's content, or "" for no review."""
    return digest_of(json.dumps(content, sort_keys=True)) if content else ""


class ReviewFiles:
    """The file beside the scan is the current review. Where it is absent, as after a move, the kept copy is.

    Args:
        store: the results.
        name: the name of the scan's results.
        fingerprints: that of the scan's pixels, then any that an earlier version gave them.
        beside_scan: where the review beside the scan would lie.
    """

    def __init__(self, store: Store, name: str, fingerprints: Sequence[str], beside_scan: Path) -> None:
        self._directory, self._fingerprints, self.beside_scan = store.out / name, fingerprints, beside_scan
        self._kept_paths = [store.get_review_path(name, fingerprint) for fingerprint in fingerprints]
        self.kept_path = self._kept_paths[0]

    def read(self) -> CurrentReview:
        """Return the current review. Nothing is written.

        Raises:
            InputError: if a review's file is damaged.
        """
        kept = self._read_kept()
        if not os.path.isfile(self.beside_scan):  # noqa: PTH113 (false also where the study may not be entered)
            return CurrentReview(None if kept is None or _is_empty(kept) else kept, self.kept_path)
        incoming = read_review_content(self.beside_scan)
        with parsing_review(self.beside_scan):
            if kept and kept["scan"] == incoming["scan"] and (merged := merge_reviews(kept, incoming)):
                return CurrentReview(merged[0], self.beside_scan, merged[1])
        return CurrentReview({key: value for key, value in incoming.items() if key != EDIT_LOG}, self.beside_scan)

    def keep(self) -> CurrentReview:
        """Return the current review, and copy it to the results. A merged one also replaces the file beside the scan.

        Raises:
            InputError: if a review's file is damaged, or the results cannot be written.
        """
        if not self._needs_keeping(current := self.read()):
            return current
        with self._lock():
            if self._needs_keeping(current := self.read()) and current.content:
                self._preserve_download(current)
                write_review_content(self.kept_path, current.content)
                if current.conflicts is not None and os.access(self.beside_scan.parent, os.W_OK):
                    write_review_content(self.beside_scan, current.content)
        return current

    def save(self, content: dict[str, Any]) -> None:
        """Replace the review by an edited one. If every edit was taken back, the file beside the scan is removed.

        Raises:
            InputError: if a file cannot be written.
        """
        with self._lock():
            self._preserve_download(self.read())
            counts = content.get("browsers", {})
            count = max(counts.get(_SERVER, 0), (self._read_kept() or {}).get("browsers", {}).get(_SERVER, 0))
            content = content | {"browsers": counts | {_SERVER: count + 1}}
            write_review_content(self.kept_path, content)
            if _is_empty(content):
                with writing_to(self.beside_scan):
                    self.beside_scan.unlink(missing_ok=True)
            else:
                write_review_content(self.beside_scan, content)

    def _read_kept(self) -> dict[str, Any] | None:
        if path := next(filter(Path.is_file, self._kept_paths), None):
            return read_review_content(path)
        # Up to version 0.2.0, the only copy was among the scan's results.
        receipt = Receipt.read(self._directory / RECEIPT)
        if receipt and receipt.review_checksum is None and receipt.line.get("reviewed"):
            content = read_applied_review(self._directory)
            return content if content and content["scan"] in self._fingerprints else None
        return None

    def _needs_keeping(self, current: CurrentReview) -> bool:
        if current.content is None or current.content["scan"] not in self._fingerprints:
            return False
        return not self.kept_path.is_file() or read_review_content(self.kept_path) != current.content

    def _preserve_download(self, current: CurrentReview) -> None:
        if current.conflicts:
            copy = self.kept_path.with_suffix(f".conflict-{current.checksum[:8]}.json")
            with writing_to(copy):
                shutil.copyfile(self.beside_scan, copy)
            say(f"note: {mask_path(self.beside_scan)}: {current.conflict_notice} The download is kept as {copy}.")

    def _lock(self) -> FileLock:
        with writing_to(self.kept_path.parent):
            self.kept_path.parent.mkdir(parents=True, exist_ok=True)
            (lock_path := self.kept_path.with_name("lock")).touch()
        return FileLock(lock_path)


def _is_empty(content: dict[str, Any]) -> bool:
    """A browser's count must outlive its edits, or its page would apply them again."""
    return not any(content.get(name) for name in LISTS) and set(content.get("browsers", ())) <= {_SERVER}
