"""The run itself: the next scan is read, and the last one written, while the models work on this one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from onh.analysis import Analysis, Analyzer, reviewed
from onh.cohort.jobs import Job, is_finished, plan_jobs
from onh.cohort.lines import failed_line, line_of, mask_message
from onh.cohort.processes import Ranks
from onh.cohort.summary import write_summary
from onh.results import write_results
from onh.results.meshes import write_meshes
from onh.results.read import read_applied_review
from onh.results.seg import why_no_seg, write_seg
from onh_core.errors import InputError, input_error_in
from onh_core.formats.entry import Entry
from onh_core.formats.zeiss_name import without_patient
from onh_core.labels.review import fit_review, write_review_content
from onh_core.records.fingerprint import list_fingerprints
from onh_core.records.scan import Scan
from onh_core.study.naming import as_text, say, say_notes
from onh_core.study.results import OWN_FOLDER, RECEIPT, Receipt, Store

_ALONE = Ranks()


def analyze_cohort(
    entries: Sequence[Entry],
    out: Path,
    analyzer: Analyzer,
    ranks: Ranks = _ALONE,
    seg: bool = False,
    work: Callable[[list[Job], Store, Analyzer, Ranks], None] | None = None,
    meshes: bool = False,
) -> int:
    """Bring the results of these scans in `out` up to date. The leading rank returns how many failed; others, 0.

    `seg` adds a DICOM SEG, and `meshes` the scan as NIfTI with its surfaces as meshes.
    With `work`, a host runs the jobs, and calls `publish` for each.
    """
    check_output_directory(out)
    store = Store(out)
    with store.claimed() if ranks.leads else nullcontext():
        jobs = plan_jobs(entries, analyzer, store, seg, meshes) if ranks.leads else []
        waiting = ranks.from_leader([job for job in jobs if not is_finished(store, job)])
        (work or _work)(waiting[ranks.rank :: ranks.count], store, analyzer, ranks)
        ranks.wait()
        if not ranks.leads:
            return 0
        write_summary(store)
        failed = sum(not store.is_finished(job.name, job.key) for job in waiting)
    if len(jobs) > 1 or not waiting:
        print(f"{len(waiting) - failed} analysed, {len(jobs) - len(waiting)} finished earlier, {failed} failed")
    if len(jobs) > 1:
        print(as_text(f"The index is {out / 'index.html'}"))
    elif jobs and not failed:
        print(as_text(f"The report is {out / jobs[0].name / 'report.html'}"))
    return failed


def check_output_directory(out: Path) -> None:
    """Raise an `InputError` if `out` holds a comparison, whose files an analysis would replace or mix with its own."""
    is_comparison = (out / "change.json").is_file() or ((out / "change.csv").is_file() and (out / OWN_FOLDER).is_dir())
    if is_comparison and not (out / "cohort.csv").is_file():
        raise InputError(
            f"{out}: holds the results of `onh compare`; expected those of `onh analyze`. Give another --out."
        )


def _work(jobs: list[Job], store: Store, analyzer: Analyzer, ranks: Ranks) -> None:
    title = f"Rank 0 of {ranks.count}" if ranks.count > 1 else None
    progress = tqdm(desc=title, total=len(jobs), unit="scan", disable=len(jobs) < 2 or not ranks.leads)
    with progress, ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
        readings = (reader.submit(job.entry.read) for job in jobs)
        following, writing = next(readings, None), None
        for job in jobs:
            assert following is not None
            reading, following = following, next(readings, None)
            outcome = outcome_of(job, analyzer, reading.result)
            # Waiting for the last write bounds the scans in memory to three, and lets a full disk end the run.
            if writing:
                writing.result()
            writing = writer.submit(publish, store, job, outcome)
            writing.add_done_callback(lambda _: progress.update())
        if writing:
            writing.result()


def outcome_of(job: Job, analyzer: Analyzer, read: Callable[[], Scan]) -> Analysis | str:
    """The analysis, or the reason why the scan failed."""
    try:
        return analyzer(read(), job.entry.axial_length_mm)
    except Exception as error:
        return _reason(job, error)


def publish(store: Store, job: Job, outcome: Analysis | str) -> None:
    """Write a scan's results, or record its failure. A folder that cannot be written raises an `InputError`."""
    if isinstance(outcome, Analysis):
        try:
            return _publish_results(store, job, outcome)
        except InputError as error:
            if isinstance(error.__cause__, OSError):
                raise
            outcome = str(error)
        except Exception as error:
            outcome = _reason(job, error)
    say(f"error: {mask_message(outcome, job.entry, job.entry.path)}")
    store.publish_failure(job.make_receipt(failed_line(job, outcome)))


def _publish_results(store: Store, job: Job, analysis: Analysis) -> None:
    analysis, review_checksum, review_notes = _apply_current_review(store, job, analysis)
    # A folder of an earlier version may still bear a patient's id, which the files in it must not repeat.
    analysis = replace(analysis, scan=replace(analysis.scan, name=without_patient(job.name)))
    line = line_of(job, analysis)
    no_seg = why_no_seg(analysis, job.entry.path) if job.seg else None

    def write(folder: Path) -> None:
        write_results(folder, analysis)
        if job.meshes:
            write_meshes(folder, analysis)
        if job.seg and not no_seg:
            write_seg(folder / "seg.dcm", analysis, job.entry)

    store.publish(job.make_receipt(line, review_checksum), write)
    notes = (line["reason"], *review_notes, no_seg and f"No SEG, as {no_seg}.", *analysis.notes)
    say_notes(job.name, filter(None, notes))


def _apply_current_review(store: Store, job: Job, analysis: Analysis) -> tuple[Analysis, str, list[str]]:
    """The analyzer knows only the file beside the scan. Also returns the review's checksum, and notes about it."""
    fingerprints = list_fingerprints(analysis.scan)
    notes = _preserve_earlier_review(store, job, fingerprints)
    files = job.get_review_files(store, fingerprints)
    if not job.follows_review:
        # A damaged review is no obstacle to a run that leaves it out.
        with suppress(InputError):
            return analysis, files.keep().checksum, notes
        return analysis, "", notes
    current = files.keep()
    if current.content is None:
        return analysis.automatic or analysis, "", notes
    review = fit_review(current.content, current.path, analysis.scan)
    if analysis.review is None or analysis.review.content != review.content:
        analysis = reviewed(analysis.automatic or analysis, review)
    is_kept_copy = current.path == files.kept_path
    origin = f" None lies beside the scan, so this is the copy in {files.kept_path}." if is_kept_copy else ""
    return analysis, current.checksum, [*notes, f"The measures follow its review.{origin}"]


def _preserve_earlier_review(store: Store, job: Job, fingerprints: list[str]) -> list[str]:
    """Results that are about to be replaced may hold the only copy of a review of other pixels."""
    receipt = Receipt.read(store.out / job.name / RECEIPT)
    if not (receipt and receipt.line.get("reviewed")) or (earlier := receipt.line["scan_fingerprint"]) in fingerprints:
        return []
    path = store.get_review_path(job.name, earlier)
    if not path.is_file() and (content := read_applied_review(store.out / job.name)):
        write_review_content(path, content)
    return [f"Its pixels have changed, so its earlier review no longer applies. That is kept as {path}."]


def _reason(job: Job, error: Exception) -> str:
    unexpected = f"{job.entry.path}: could not be analysed ({type(error).__name__}: {error}). Please report this."
    return str(input_error_in(error) or unexpected)
