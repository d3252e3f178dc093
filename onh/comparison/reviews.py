"""Stored results with their current review, which may have been saved since they were made."""

from dataclasses import replace
from pathlib import Path

from onh.analysis import Analysis
from onh.cohort.identity import locate_entry
from onh.results import load
from onh.results.read import load_with_review, read_applied_review
from onh.results.reviews import CurrentReview, ReviewFiles, compute_review_checksum
from onh_core.errors import InputError
from onh_core.labels.review import review_path
from onh_core.study.naming import say
from onh_core.study.results import RECEIPT, Receipt, Store


def find_new_review(directory: Path) -> CurrentReview | None:
    """Return the review of a scan's results if its content is new to them, and keep a copy of it with them.

    Args:
        directory: one scan's results.

    Returns:
        None if the results were made with this review, or left it out on purpose.

    Raises:
        InputError: if the review's file is damaged.
    """
    directory = directory.resolve() if directory.name in ("", "..") else directory.parent.resolve() / directory.name
    store, receipt = Store(directory.parent), Receipt.read(directory / RECEIPT)
    entry = locate_entry(store, receipt) if receipt and receipt.is_measured else None
    if receipt is None or entry is None:
        return None
    fingerprints = [receipt.line["scan_fingerprint"]]
    files = ReviewFiles(store, receipt.line["scan"], fingerprints, review_path(entry.path, entry.name))
    current, known_checksum = files.read(), receipt.review_checksum
    try:
        files.keep()
    except InputError as error:
        say(f"note: The review is followed, but no copy of it is kept with the results. {error}")
    if known_checksum is None:
        known_checksum = compute_review_checksum(read_applied_review(directory) if receipt.line["reviewed"] else None)
    return None if current.checksum == known_checksum else current


def load_reviewed(directory: Path) -> Analysis:
    """Load one scan's results, with its current review applied."""
    if (current := find_new_review(directory)) is None:
        return load(directory)
    if current.content is None:
        analysis = load(directory)
        return replace(analysis.automatic, preview=analysis.preview) if analysis.automatic else analysis
    return load_with_review(directory, current.content, current.path)
