"""A scan's job: the name of its results, and whether those that are there still hold."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from onh.analysis import Analyzer
from onh.cohort.identity import build_identity, locate_entry
from onh.cohort.matching import Match, match_results
from onh.results import stored
from onh.results.reviews import ReviewFiles
from onh_core.errors import InputError
from onh_core.formats.entry import Entry
from onh_core.labels.review import review_path
from onh_core.study.content import compute_checksum, compute_stamp
from onh_core.study.naming import Naming, digest_of, location_of, source_of
from onh_core.study.results import Receipt, Store


@dataclass(frozen=True)
class Job:
    """One scan to analyse.

    Attributes:
        name: that of the results.
        source: the id of the results, which stays the same when the scan moves.
        key: changes with the settings, the options and the files' names.
        stamp, checksum: of the scan's files, when the run was planned. `checksum` is None until it is needed.
        follows_review: False under `--no-review`.
    """

    entry: Entry
    name: str
    source: str
    key: str
    seg: bool = False
    meshes: bool = False
    stamp: str = ""
    checksum: str | None = None
    follows_review: bool = True

    def make_receipt(self, line: dict, review_checksum: str = "") -> Receipt:
        """Return the receipt of this job. If the files have changed since planning, the next run does it again."""
        checksum = self.checksum
        if checksum is None:
            checksum = compute_checksum(self.entry.files)
            checksum = checksum if compute_stamp(self.entry.files) == self.stamp else ""
        return Receipt(self.source, self.key, line, {}, checksum, self.stamp, review_checksum)

    def get_review_files(self, store: Store, fingerprints: Sequence[str]) -> ReviewFiles:
        """Return the files of the review for the pixels that have these fingerprints."""
        return ReviewFiles(store, self.name, fingerprints, review_path(self.entry.path, self.entry.name))


def plan_jobs(
    entries: Sequence[Entry], analyzer: Analyzer, store: Store, seg: bool = False, meshes: bool = False
) -> list[Job]:
    """Return a job for each distinct scan, and record in `store` whose it is and where it lies now."""
    naming, jobs = store.naming(), []
    for match in match_results(store, entries):
        entry = replace(match.entry, files=match.files)
        name, source = _choose_name(match, store, naming)
        settings = (analyzer.settings, asdict(entry.options), entry.axial_length_mm, seg, meshes)
        # A file's name may give its eye, or its index in a volume.
        key = digest_of(json.dumps([*settings, [path.name for path in entry.files]]))
        jobs.append(Job(entry, name, source, key, seg, meshes, match.stamp, match.checksum, analyzer.review))
        store.identify(name, build_identity(entry, source, store, store.identity(name)))
    return jobs


def is_finished(store: Store, job: Job) -> bool:
    """Return whether the stored results are those of the job's files, settings and review."""
    receipt = store.receipt(job.name)
    if not (receipt and job.checksum and receipt.checksum == job.checksum and store.is_finished(job.name, job.key)):
        return False
    if receipt.stamp != job.stamp:
        store.update_receipt(replace(receipt, stamp=job.stamp))
    if not job.follows_review:
        return not receipt.line["reviewed"]
    try:
        review = job.get_review_files(store, [receipt.line["scan_fingerprint"]]).read()
    except InputError:
        # The analysis reports it.
        return False
    return review.checksum == (receipt.review_checksum if receipt.line["reviewed"] else "")


def load_job(store: Store, receipt: Receipt) -> Job:
    """Return the job that made a scan's results.

    Raises:
        InputError: if the results do not say how the scan was read.
    """
    name, entry = receipt.line["scan"], locate_entry(store, receipt)
    if entry is None or stored.NAME not in receipt.files:
        raise InputError(
            f"{store.out / name}: was written by an earlier version or copied here, so how its scan was read is "
            "unknown. Run onh analyze on its study again."
        )
    extras = ("seg.dcm" in receipt.files, "scan.nii.gz" in receipt.files)
    return Job(entry, name, receipt.source, receipt.key, *extras, receipt.stamp or "", receipt.checksum or "")


def _choose_name(match: Match, store: Store, naming: Naming) -> tuple[str, str]:
    """The name and the source. Results follow the name of a file that was renamed."""
    entry, earlier, source = match.entry, match.stored, source_of(match.entry)
    is_renamed = earlier and earlier.entry and earlier.entry.path.name != location_of(entry.path).name
    if earlier and (not is_renamed or earlier.name == entry.name or (store.out / earlier.name).is_symlink()):
        return earlier.name, earlier.source
    # The results of a scan that has moved away keep the source of this path.
    while source in naming.known:
        source = digest_of(source)
    name = naming.name(source, entry.name, entry.path)
    if earlier:
        store.rename(earlier.name, name)
    return name, earlier.source if earlier else source
