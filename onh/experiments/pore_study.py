"""The pore paper's experiment: nested cross-validation by subject, testing the mean of two models."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from lc_pore_bundle.networks.ensemble import build, write_ensemble, write_model
from lc_pore_bundle.predict import load_model
from onh.experiments.experiment import Experiment, kept
from onh.experiments.folds import InnerFold, OuterFold, chosen_pair, nested_folds
from onh.experiments.methods import SHIPPED, Method
from onh.experiments.operating_point import operating_point
from onh.experiments.outlines import find_outlines
from onh.experiments.pore_report import METHODS, draw_pores, pore_tables
from onh.experiments.pore_scores import Known, score_scan
from onh.experiments.search import tuned
from onh.experiments.tables import write_tables
from onh.experiments.training_scans import read_once
from onh_core.formats.entry import Entry
from onh_core.inference.model_folder import BundleFolder, load_weights
from onh_core.training.split import Items, split_dataset

BUNDLE = "lc_pore_bundle"


def run_pore_study(
    study: Experiment,
    methods: Sequence[Method],
    dataset: Path,
    test_folds: int = 4,
    test_subjects: int | None = None,
    models: int = 4,
    outlines: Path | None = None,
) -> Path:
    """Each test fold trains `models` models of each method. Returns the page of tables."""
    with redirect_stdout(io.StringIO()):
        items = split_dataset("points", dataset, validation_fraction=0).train
    if outlines:
        items = [item | {"outlines": find_outlines(outlines, item["image"].name)} for item in items]
    folds = nested_folds((item["subject"] for item in items), study.seed, test_folds, test_subjects, models)
    study.begin(items, folds)
    run = _CrossValidation(study, dataset, items)
    for method in methods:
        study.begin_method(method)
        for number, fold in enumerate(folds, 1):
            run.test(method, fold, study.out / method.name / f"fold{number}")
    tested = [item for fold in folds for item in run.scans_of(fold.test)]
    results = study.results(METHODS, tested)
    draw_pores(study.out / "picture.jpg", tested, results)
    return write_tables(study.out, study.describe(tested), pore_tables(study, tested, results))


class _CrossValidation:
    def __init__(self, study: Experiment, dataset: Path, items: Items) -> None:
        self.study, self.dataset, self.items = study, dataset, items
        self.known: dict[Entry, Known] = {}

    def scans_of(self, subjects: Sequence[str]) -> Items:
        return [item for item in self.items if item["subject"] in subjects]

    def test(self, method: Method, fold: OuterFold, folder: Path) -> None:
        if untested := self.study.untested(method, self.scans_of(fold.test)):
            model = load_model(self._model(method, fold, folder).root, self.study.device)
            for item in untested:
                findings = model(read_once(item["image"]))
                self.study.save(method, item, score_scan(findings, self._known(item)))

    def _known(self, item: dict[str, Any]) -> Known:
        if item["image"] not in self.known:
            self.known[item["image"]] = Known.of(item)
        return self.known[item["image"]]

    def _model(self, method: Method, fold: OuterFold, folder: Path) -> BundleFolder:
        if method.name == SHIPPED:
            return BundleFolder.open(BUNDLE)
        study = tuned(self.study, method, partial(self._trial, fold.inner[0]), folder.name)
        if not method.trains:
            return _untrained(study, method, folder)
        models, points = {}, {}
        for number, inner in enumerate(fold.inner, 1):
            run = folder / f"inner{number}"
            models[number] = study.train(method, run, study.seed + number, self.dataset, self.scans_of(inner.train))
            validate = partial(self._validate, method, models[number], inner)
            points[number] = kept(run / "validation.json", validate)
        pair = chosen_pair({number: (point["recall"], point["precision"]) for number, point in points.items()})
        threshold = fmean(points[number]["threshold"] for number in pair)
        return write_ensemble([models[number] for number in pair], folder / "ensemble", threshold)

    def _trial(self, inner: InnerFold, study: Experiment, method: Method, folder: Path) -> float:
        if method.trains:
            model = study.train(method, folder, study.seed, self.dataset, self.scans_of(inner.train))
        else:
            model = _untrained(study, method, folder)
        return self._validate(method, model, inner)["score"]

    def _validate(self, method: Method, model: BundleFolder, inner: InnerFold) -> dict[str, float]:
        scans = [(read_once(item["image"]), self._known(item)) for item in self.scans_of(inner.validation)]
        return operating_point(load_model(model.root, self.study.device), scans, free=method.trains)._asdict()


def _untrained(study: Experiment, method: Method, folder: Path) -> BundleFolder:
    """The model of a method that has no weights but the shipped locator's."""
    shipped, definition = BundleFolder.open(BUNDLE), study.config(method)["network_def"]
    network: Any = load_weights(build(definition), shipped.root, "locator")
    history = {"trained_on": f"nothing (locator: {shipped.metadata['trained_on']})"}
    return write_model(shipped, folder / "bundle", definition, network, history)
