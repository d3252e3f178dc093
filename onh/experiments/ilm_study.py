"""The ILM paper's experiment: its Table 1, and the error inside the disc."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ilm_bundle.predict import load_model
from ilm_bundle.training.metrics import bscan_errors
from onh.experiments.experiment import Experiment, Result, data_kind, digest, label_checksums
from onh.experiments.intervals import Bootstrap, Score, estimate, verdict
from onh.experiments.methods import SHIPPED, Method
from onh.experiments.picture import GREEN, RED, write_picture
from onh.experiments.search import search_table, tuned
from onh.experiments.tables import Cell, ScoreTable, write_tables
from onh_core.errors import InputError
from onh_core.inference.model_folder import BundleFolder
from onh_core.nn.augmentation.bscan import SURFACES
from onh_core.study import split_by_subject
from onh_core.training.bscan_transforms import load_labelled_scan
from onh_core.training.split import Items, split_dataset

BUNDLE = "ilm_bundle"
CACE_NET = Method("cace_net", "CACE-Net", "cace_net")
METHODS = UNET, CE_NET, _, OURS, _ = (
    Method("unet", "U-Net", "ilm_unet"),
    Method("ce_net", "CE-Net", "ce_net", tuned_as=CACE_NET),
    CACE_NET,
    Method("ours", "Our recipe"),
    Method(SHIPPED, "Shipped weights (other data and budget)", trains=False),
)
_CLAIMS = (
    ("CE-Net beats U-Net", CE_NET, UNET),
    ("CACE-Net beats U-Net", CACE_NET, UNET),
    ("Channel attention helps", CACE_NET, CE_NET),
    ("Our recipe beats CACE-Net", OURS, CACE_NET),
)
_VALIDATION_SHARE = 0.2
_ERROR, _IN_DISC = "Error, px", "In the disc, px"
SCORES: dict[str, Score] = {
    _ERROR: lambda sums: sums["error"] / sums["bscans"],
    "SD over B-scans": lambda sums: np.sqrt(np.fmax(sums["squared"] / sums["bscans"] - SCORES[_ERROR](sums) ** 2, 0)),
    _IN_DISC: lambda sums: sums["disc_error"] / sums["disc_bscans"],
    "Untraced, %": lambda sums: 100 * sums["untraced"] / sums["labelled"],
}


def run_ilm_study(study: Experiment, methods: Sequence[Method], dataset: Path, test_dirs: Sequence[Path] = ()) -> Path:
    """Without `test_dirs`, half the subjects are tested, as in the paper. Returns the page of tables."""
    folders: Sequence[Path | None] = [*test_dirs] or [None]
    with redirect_stdout(io.StringIO()):
        first, *others = (split_dataset("surfaces", dataset, one, 0.5, seed=study.seed) for one in folders)
    trained, tested = first.train, first.validation
    if "seed" in tested[0]:
        raise InputError(f"{dataset}: has one labelled subject; expected others to test on. Add some, or give --test.")
    sides = {"train": trained, "test": tested}
    study.begin(trained + tested, {side: sorted({item["subject"] for item in items}) for side, items in sides.items()})
    sets = [tested, *(_as_further_set(other.validation) for other in others)]
    for method in methods:
        study.begin_method(method)
        if untested := [item for items in sets for item in study.untested(method, items)]:
            model = BundleFolder.open(BUNDLE)
            if method.trains:
                chosen = tuned(study, method, partial(_trial, dataset, trained))
                model = chosen.train(method, study.out / method.name, study.seed, dataset, trained)
            for item, result in zip(untested, _scored(model, untested, study.device), strict=True):
                study.save(method, item, result)
    _draw(study.out / "picture.jpg", tested, study.results(METHODS, tested))
    tables = _tables(study, tested)
    for number, (folder, items) in enumerate(zip(test_dirs[1:], sets[1:], strict=True), 2):
        where = f"on {folder} ({len(items)} scans of {len({item['subject'] for item in items})} subjects)"
        tables += [
            replace(table, name=f"{table.name}_test{number}", title=f"{table.title}, {where}")
            for table in _tables(study, items)
        ]
    return write_tables(study.out, study.describe(tested), [*tables, search_table(study, METHODS, _ERROR)])


def _as_further_set(items: Items) -> Items:
    """Its results are filed by its labels, so that it can be added to a finished study, or changed."""
    name = f"test_{digest(json.dumps(label_checksums(items)).encode())}"
    return [item | {"test_set": name} for item in items]


def _trial(dataset: Path, items: Items, study: Experiment, method: Method, folder: Path) -> float:
    held_out = {e.subject for e in split_by_subject([i["image"] for i in items], _VALIDATION_SHARE, study.seed)[1]}
    if not held_out:
        raise InputError(f"{dataset}: has one subject to train on; a search needs another to validate on. Add some.")
    model = study.train(method, folder, study.seed, dataset, [i for i in items if i["subject"] not in held_out])
    scans = list(_scored(model, [item for item in items if item["subject"] in held_out], study.device))
    return -float(SCORES[_ERROR]({key: sum(scan[key] for scan in scans) for key in ("error", "bscans")}))


def _scored(model: BundleFolder, items: Items, device: str | None) -> Iterator[dict[str, Any]]:
    tracer = load_model(model.root, device)
    # The paper withholds no B-scan, so no method does here.
    tracer = replace(tracer, thresholds=replace(tracer.thresholds, retina_share=0))
    for scan, targets in map(load_labelled_scan, items):
        ilm, rpe = (targets[SURFACES.index(name)] for name in ("ilm", "rpe"))
        yield score_scan(tracer(scan).ilm, ilm, rpe < 0, scan.pixels.shape[1])


def score_scan(traced: np.ndarray, labelled: np.ndarray, disc: np.ndarray, rows: int) -> dict[str, Any]:
    """Sums over a scan's B-scans. No method gains by leaving columns untraced, since they are bridged and scored."""
    bridged, columns = np.full(traced.shape, rows / 2), np.arange(traced.shape[1])
    for line, found in zip(bridged, traced, strict=True):
        if (known := ~np.isnan(found)).any():
            line[:] = np.interp(columns, columns[known], found[known])
    errors, in_disc = bscan_errors(bridged, labelled), bscan_errors(bridged, labelled, disc)
    return {
        "ilm": traced,
        "bscans": len(errors),
        "error": errors.sum(),
        "squared": np.square(errors).sum(),
        "disc_bscans": len(in_disc),
        "disc_error": in_disc.sum(),
        "labelled": np.count_nonzero(labelled >= 0),
        "untraced": np.count_nonzero(np.isnan(traced) & (labelled >= 0)),
    }


def _tables(study: Experiment, items: Items) -> list[ScoreTable]:
    bootstrap = Bootstrap([item["subject"] for item in items])
    scores = {
        method: {name: bootstrap.scores(score, scans) for name, score in SCORES.items()}
        for method, scans in study.results(METHODS, items).items()
    }
    rows: list[list[Cell]] = [
        [method.title, study.steps(method), *map(estimate, own.values())] for method, own in scores.items()
    ]
    claims: list[list[Cell]] = []
    for claim, better, worse in _CLAIMS:
        if better in scores and worse in scores:
            whole, disc = (estimate(100 - 100 * scores[better][key] / scores[worse][key]) for key in (_ERROR, _IN_DISC))
            claims.append([claim, whole, verdict(whole), disc])
    return [
        ScoreTable("table_1", "Table 1: the ILM's mean absolute error", ["Method", "Steps", *SCORES], rows),
        ScoreTable(
            "claims", "Claims, paired by subject", ["Claim", "Less error, %", "Verdict", "In the disc, %"], claims
        ),
    ]


def _draw(path: Path, items: Items, results: Mapping[Method, list[Result]]) -> None:
    """The first test scan's most fully labelled B-scan."""
    scan, targets = load_labelled_scan(items[0])
    index = int((targets[0] >= 0).sum(axis=1).argmax())

    def line(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([rows[index], np.arange(rows.shape[1])])

    panels = {
        method.title: [(GREEN, line(targets[0])), (RED, line(scans[0]["ilm"]))] for method, scans in results.items()
    }
    write_picture(path, scan.pixels[index], panels, 0.5, f"A {data_kind(items[:1])} B-scan. Green: label. Red: traced.")
