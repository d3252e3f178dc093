"""Training a cohort's models on its reviews, and comparing each with its old self on the reviews that were held out."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ignite.engine import Engine, Events

from onh.analysis import Analyzer
from onh.cohort.identity import check_scan_exists
from onh.cohort.jobs import load_job
from onh.report.encoding import jpeg_url
from onh.report.overview import draw_overview
from onh.server.models import Models
from onh.server.training import Report
from onh_core.errors import InputError
from onh_core.formats.entry import Entry
from onh_core.inference.model_folder import BundleFolder
from onh_core.inference.runner import ComponentWorkflow
from onh_core.labels.review import labels_pores, surfaces_labelled
from onh_core.study.results import Store
from onh_core.training.verdict import verdict

# Simulated eyes keep what the reviews do not teach. A short run draws too few samples to need many.
_STEPS_AN_EYE, _MOST_EYES = 25, 24
_PICTURES_AT_MOST = 4
_SCORES = {
    "recall": "Share of the marked pores that are found",
    "precision_where_reviewed": "Share of the found pores that are marked, in fully reviewed regions",
    "pores_per_scan": "Pores found in a scan",
    "ilm_error_px": "Distance from the drawn ILM, in rows",
    "rnfl_error_px": "Error of the RNFL's thickness, in rows",
    "bmo_end_error_px": "Distance from the placed BMO points, in A-scans",
    "lamina_error_px": "Distance from the drawn lamina, in rows",
}


class Lesson(NamedTuple):
    """One network's training. `kind` is its model's, and `overlay` a config to give after `train.yaml`."""

    title: str
    kind: str
    is_taught_by: Callable[[Path], bool]
    overlay: str | None = None


_LESSONS = (
    Lesson("pores", "pore", labels_pores),
    Lesson("the lamina's surface", "pore", lambda path: "lamina" in surfaces_labelled(path), "train_locator.yaml"),
    Lesson("the retina's surfaces", "ilm", lambda path: bool(surfaces_labelled(path) - {"lamina"})),
)


def train(store: Store, models: Models, folder: Path, steps: int, report: Report) -> dict[str, Any]:
    """Returns the new `models`, which are in `folder`, by their kinds, and one of `trials` for each network."""
    reviews = list(_reviews(store))
    trained: dict[str, BundleFolder] = {}
    trials = []
    for lesson in _LESSONS:
        key = f"{lesson.kind}_model_sha256"
        if taught := [
            (entry, path, line[key]) for entry, path, line in reviews if line[key] and lesson.is_taught_by(path)
        ]:
            usual = Counter(checksum for *_, checksum in taught).most_common(1)[0][0]
            # The copy has its configs brought up to date.
            old = trained.get(lesson.kind) or models.find(lesson.kind, usual).copy_to(folder / f"old_{lesson.kind}")
            items = [{"image": entry, "label": str(path)} for entry, path, _ in taught]
            trained[lesson.kind], trial = _learn(lesson, old, items, folder, steps, report)
            trials.append(trial)
    if not trials:
        raise InputError("No review has anything to learn from yet. Judge or add some pores, or correct a surface.")
    return {"models": {kind: str(model.root) for kind, model in trained.items()}, "trials": trials}


def _reviews(store: Store) -> Iterator[tuple[Entry, Path, dict[str, Any]]]:
    for receipt in store.receipts():
        if receipt.line.get("status") == "ok":
            job = load_job(store, receipt)
            review = job.get_review_files(store, [receipt.line["scan_fingerprint"]]).keep()
            if review.content:
                check_scan_exists(store, job.entry)
                yield job.entry, review.path, receipt.line


def _learn(
    lesson: Lesson, old: BundleFolder, items: list[dict[str, Any]], folder: Path, steps: int, report: Report
) -> tuple[BundleFolder, dict[str, Any]]:
    report(f"Reading the scans, to learn {lesson.title}", None)
    settings = {"epochs": 1, "val_interval": 1, "steps_per_epoch": steps, "from_scratch": False, "resume": False}
    settings |= {"simulated_eyes": min(steps // _STEPS_AN_EYE, _MOST_EYES)}
    places = {"output_dir": str(folder), "dataset_dir": None, "validation_dir": None, "train::dataset::data": items}
    configs = [str(old.config(name)) for name in ("train.yaml", lesson.overlay) if name]
    run = ComponentWorkflow(configs, logging_file=False, **settings, **places)  # type: ignore[arg-type]
    run.initialize()
    trainer, evaluator, split, run_folder = run.get_components(
        "train::trainer", "validate::evaluator", "scans", "run_folder"
    )
    scores: list[dict[str, float]] = []

    def stepped(engine: Engine) -> None:
        done = engine.state.iteration
        report(f"Learning {lesson.title}: step {done} of {steps}", done / steps)

    trainer.add_event_handler(Events.ITERATION_COMPLETED, stepped)
    evaluator.add_event_handler(Events.COMPLETED, lambda: scores.append(dict(evaluator.state.metrics)))
    run.run()
    new: BundleFolder = run_folder.run
    if lesson.overlay:
        # Or the next run from this folder would train the same network again.
        new.write("train.yaml", old.read("train.yaml"))

    report("Comparing the old model and the new", None)
    held_out = [item["image"] for item in split.validation if "image" in item]
    before, after = scores[0], scores[-1]
    known = [key for key in _SCORES if math.isfinite(before.get(key, math.nan) + after.get(key, math.nan))]
    return new, {
        "title": lesson.title,
        "trained_on": split.description,
        "held_out": [entry.name for entry in held_out],
        "scores": [(_SCORES[key], float(before[key]), float(after[key])) for key in known],
        "verdict": verdict(before, after, known[0], simulated=not held_out) if known else "",
        "pictures": list(_pictures(lesson.kind, old, new, held_out[:_PICTURES_AT_MOST])),
    }


def _pictures(kind: str, old: BundleFolder, new: BundleFolder, entries: list[Entry]) -> Iterator[dict[str, Any]]:
    """What the old and then the new model find in each scan, with no review applied."""
    analyzers = [
        Analyzer("ilm", ilm_model=root, review=False)
        if kind == "ilm"
        else Analyzer("pores", pore_model=root, review=False)
        for root in (old.root, new.root)
    ]
    for entry in entries:
        scan = entry.read()
        for age, analyzer in zip(("old", "new"), analyzers, strict=True):
            analysis = analyzer(scan, entry.axial_length_mm)
            yield {
                "title": f"{entry.name}, {age} model",
                "image": jpeg_url(draw_overview(analysis), 85),
                "why_unmeasured": analysis.findings and analysis.findings.why_unmeasured,
            }
