"""Analysing a cohort again with newly trained models. The reviews apply as before."""

from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any

from onh.analysis import Analyzer
from onh.cohort import Ranks, analyze_cohort
from onh.cohort.adopted import ADOPTED, BUNDLES, read_adopted_models, write_adopted_models
from onh.cohort.identity import check_scan_exists
from onh.cohort.jobs import Job, load_job
from onh.cohort.run import outcome_of, publish
from onh.server.models import Models
from onh.server.training import Report
from onh_core.formats.entry import Entry
from onh_core.inference.model_folder import BundleFolder
from onh_core.output import writing_to
from onh_core.study.results import Store

_KEPT = ("cup_offset_um", "motion_check")


def adopt(store: Store, models: Models, trained: dict[str, str], report: Report) -> dict[str, Any]:
    """Each scan keeps its options, and any model that is not replaced. Returns the folders and how many `failed`."""
    adopted = {}
    for kind, root in trained.items():
        with writing_to(folder := store.out / ADOPTED / Path(root).name):
            adopted[kind] = BundleFolder(Path(root)).copy_to(folder).root

    groups: dict[tuple[Any, bool, bool], list[Entry]] = defaultdict(list)
    for receipt in store.receipts():
        used = {kind: checksum for kind in BUNDLES if (checksum := receipt.line.get(f"{kind}_model_sha256"))}
        if used.keys() & adopted.keys():
            job = load_job(store, receipt)
            check_scan_exists(store, job.entry)
            options = {f"{kind}_model": adopted.get(kind) or models.find(kind, used[kind]).root for kind in used}
            only = None if len(used) > 1 else "ilm" if "ilm" in used else "pores"
            precision = "float32" if receipt.line.get("precision") == "float32" else None
            settings = {key: receipt.line[key] for key in _KEPT} | {"only": only, "precision": precision}
            groups[tuple((options | settings).items()), job.seg, job.meshes].append(job.entry)
    write_adopted_models(store.out, read_adopted_models(store.out) | adopted)
    total, numbers = sum(map(len, groups.values())), count()

    def work(jobs: list[Job], store: Store, analyzer: Analyzer, _: Ranks) -> None:
        for job, number in zip(jobs, numbers, strict=False):
            report(f"Analysing scan {number + 1} of {total}", number / total)
            publish(store, job, outcome_of(job, analyzer, job.entry.read))

    failed = sum(
        analyze_cohort(entries, store.out, Analyzer(**dict(given)), seg=seg, work=work, meshes=meshes)
        for (given, seg, meshes), entries in groups.items()
    )
    return {"adopted": {kind: str(root) for kind, root in adopted.items()}, "failed": failed}
