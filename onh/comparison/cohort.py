"""Every eye of a cohort against its first visit, unattended and across interruptions."""

import json
from functools import lru_cache, partial
from pathlib import Path

from tqdm import tqdm

from onh.cohort.lines import lines_in
from onh.comparison.pair import compare
from onh.comparison.planning import Member, Plan, plan_pairs
from onh.comparison.reviews import find_new_review, load_reviewed
from onh.comparison.summary import SUMMARIES, write_summary
from onh.comparison.write import write_comparison_files
from onh.results import stored
from onh_core import __version__
from onh_core.errors import InputError, input_error_in
from onh_core.study.naming import as_text, digest_of, say
from onh_core.study.results import OWN_FOLDER, RECEIPT, Receipt, Store


def compare_cohort(results: Path, out: Path) -> int:
    """Bring the comparisons in `out` up to date with the results of `onh analyze`. Returns how many were refused."""
    if not (results / OWN_FOLDER / "scans").is_dir():
        raise InputError(
            f"{results}: is not the --out folder of `onh analyze`, or is that of version 0.1.0. Give the folder that "
            "this version wrote, or the folders of two scans in it."
        )
    if (out / "cohort.csv").exists():
        raise InputError(
            f"{out}: holds the results of `onh analyze`, whose index would be replaced. Give another --out."
        )
    source, store = Store(results), Store(out)
    members = [Member.of(line) for line in lines_in(source)]
    plans = plan_pairs(members, source)
    guessed_count = sum(not member.subject_key for member in members)
    guessed = f"{guessed_count} of {len(members)} scans have a guessed subject, which pairs nothing"
    if not plans:
        cause = f" ({guessed})" if guessed_count else ""
        raise InputError(
            f"{results}: has no eye with two visits{cause}. Give each scan a subject, an eye, and a visit or a date in "
            "the manifest, and run `onh analyze` again."
        )
    if guessed_count:
        say(f"note: {guessed}. Give their subjects in the manifest, and run `onh analyze` again.")
    paired = {member.scan for plan in plans for member in (plan.first, plan.second)}
    if spare := [member.scan for member in members if member.scan not in paired]:
        say(f"note: scans in no pair, as of an eye's only visit: {len(spare)}, such as {spare[0]}")
    with store.claimed(SUMMARIES):
        naming, names, finished, refused = store.naming(measured=False), [], 0, 0
        # An eye's first visit serves all its later ones.
        loaded = lru_cache(maxsize=2)(lambda name: load_reviewed(results / name))
        for plan in tqdm(plans, unit="pair", disable=len(plans) < 2):
            scans = (plan.first.scan, plan.second.scan)
            identity = digest_of(json.dumps([source.identity(scan).get("source", scan) for scan in scans]))
            names.append(name := naming.name(identity, f"{plan.second.scan}_change", results / plan.second.scan))
            try:
                if plan.refusal:
                    raise InputError(f"{' and '.join(scans)}: {plan.refusal}")
                receipt = Receipt(identity, _compute_key(source, plan), {"scan": name})
                if store.is_finished(name, receipt.key):
                    finished += 1
                    continue
                comparison = compare(*map(loaded, scans))
            except Exception as error:
                unexpected = f"{' and '.join(scans)}: could not be compared ({error!r}). Please report this."
                say(f"error: {(reason := str(input_error_in(error) or unexpected))}")
                store.publish_failure(Receipt(identity, "", {"scan": name, "reason": as_text(reason)}))
                refused += 1
            else:
                store.publish(receipt, partial(write_comparison_files, comparison=comparison))
        write_summary(store, dict(zip(names, plans, strict=True)))
    print(f"{len(plans) - finished - refused} compared, {finished} finished earlier, {refused} refused")
    print(as_text(f"The index is {out / 'index.html'}"))
    return refused


def _compute_key(store: Store, plan: Plan) -> str:
    """Changes with all that decides a comparison."""
    checksums = []
    for directory in (store.out / plan.first.scan, store.out / plan.second.scan):
        receipt, review = Receipt.read(directory / RECEIPT), find_new_review(directory)
        checksums.append((receipt and receipt.files.get(stored.NAME), review and review.checksum))
    return digest_of(json.dumps([__version__, checksums]))
