"""The pore paper's rows, its Tables I to IV, its claims, and a picture like its figure 8."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from lc_pore_bundle.preprocessing.lamina import box_around
from lc_pore_bundle.training.metrics import match_pores
from onh.experiments.experiment import Experiment, Result, data_kind
from onh.experiments.intervals import Bootstrap, Score, estimate, verdict
from onh.experiments.methods import SHIPPED, Method
from onh.experiments.picture import GREEN, RED, YELLOW, Marks, write_picture
from onh.experiments.pore_scores import AGAINST_ALL, AGAINST_CLICKS, Known
from onh.experiments.search import search_table
from onh.experiments.tables import Cell, ScoreTable
from onh.experiments.training_scans import read_once
from onh_core.labels.reviewed import in_boxes
from onh_core.training.split import Items

CONTEXT = Method("context", "Context-aware attention U-Net", "context_attention_unet")
OURS = Method("ours", "Our recipe")
METHODS = CHAN_VESE, _, UNET, ATTENTION, _, CONTEXT_80, CONTEXT_60, _, _, OURS_60, _ = (
    Method("chan_vese", "Chan-Vese", "chan_vese", trains=False),
    Method("w_net", "W-Net", "w_net"),
    Method("unet", "U-Net", "pore_unet", tuned_as=CONTEXT),
    Method("attention", "Attention U-Net", "attention_unet", tuned_as=CONTEXT),
    CONTEXT,
    Method("context_80", "Context-aware, 80% of pathways", CONTEXT.recipe, 0.8, tuned_as=CONTEXT),
    Method("context_60", "Context-aware, 60% of pathways", CONTEXT.recipe, 0.6, tuned_as=CONTEXT),
    OURS,
    Method("ours_80", "Our recipe, 80% of pathways", pathway_share=0.8, tuned_as=OURS),
    Method("ours_60", "Our recipe, 60% of pathways", pathway_share=0.6, tuned_as=OURS),
    Method(SHIPPED, "Shipped weights (other data and budget)", trains=False),
)
_CLAIMS = (
    ("Attention helps", ATTENTION, UNET),
    ("Context helps", CONTEXT, ATTENTION),
    ("All clicks beat 80%", CONTEXT, CONTEXT_80),
    ("All clicks beat 60%", CONTEXT, CONTEXT_60),
    ("The paper's recipe beats Chan-Vese", CONTEXT, CHAN_VESE),
    ("Our recipe beats Chan-Vese", OURS, CHAN_VESE),
    ("Our recipe beats the paper's", OURS, CONTEXT),
    ("Our recipe: all clicks beat 60%", OURS, OURS_60),
)

Results = Mapping[Method, list[Result]]


def pore_tables(study: Experiment, items: Items, results: Results) -> list[ScoreTable]:
    bootstrap, first = Bootstrap([item["subject"] for item in items]), next(iter(results.values()))
    complete = any(scan["all_planes"] for scan in first)
    whole = [method for method in results if method.pathway_share == 1]
    thinned = [method for method in results if method.trains and method.recipe in (CONTEXT.recipe, OURS.recipe)]
    f1 = {"F1, all pores": AGAINST_ALL["F1"]} if complete else {}

    def scored(name: str, title: str, methods: Sequence[Method], scores: Mapping[str, Score]) -> ScoreTable:
        rows: list[list[Cell]] = [
            [method.title, *(estimate(bootstrap.scores(score, results[method])) for score in scores.values())]
            for method in methods
        ]
        return ScoreTable(name, title, ["Method", *scores], rows)

    counts = [["Clicks", "", *_counts(first, "clicks_per_plane")]]
    counts += [[method.title, study.steps(method), *_counts(results[method], "found_per_plane")] for method in whole]
    judged = {"Dice": AGAINST_CLICKS["Dice"], "Recall of clicks": AGAINST_CLICKS["Recall"]} | f1
    claims: list[list[Cell]] = []
    for claim, better, worse in _CLAIMS:
        if better in results and worse in results:
            claims.append([claim])
            for score in judged.values():
                gain = estimate(bootstrap.scores(score, results[better]) - bootstrap.scores(score, results[worse]))
                claims[-1] += [gain, verdict(gain)]
    gains = [column for name in judged for column in (f"{name}: gain", f"{name}: verdict")]
    return [
        ScoreTable("table_1", "Table I: pores in a plane", ["Method", "Steps", "Min", "Max", "Mean", "SD"], counts),
        scored("table_2", "Table II: learning from fewer pathways", thinned, AGAINST_CLICKS | f1),
        scored("table_3", "Table III: against the partial labels", whole, AGAINST_CLICKS),
        scored("table_4", "Table IV: against all pores; counts are per plane", whole if complete else [], AGAINST_ALL),
        ScoreTable("claims", "Claims, paired by subject", ["Claim", *gains], claims),
        search_table(study, METHODS, "Validation score"),
    ]


def _counts(scans: Sequence[Result], name: str) -> list[str]:
    counts = np.concatenate([scan[name] for scan in scans])
    return [str(counts.min()), str(counts.max()), f"{counts.mean():.1f}", f"{counts.std():.1f}"]


def draw_pores(path: Path, items: Items, results: Results) -> None:
    """The first test scan's plane with most clicks, so that no result has a say in what is shown."""
    scan, known = read_once(items[0]["image"]), Known.of(items[0])
    clicks = known.clicks.centres
    plane = int(np.bincount(np.round(clicks[:, 1]).astype(int)).argmax())
    complete = in_boxes(clicks[np.round(clicks[:, 1]) == plane], known.every.reviewed).all()
    reference = known.every if complete else known.clicks
    box = box_around(np.concatenate([clicks, reference.centres[reference.counts > 0]]), scan)

    def shown(voxels: np.ndarray) -> np.ndarray:
        return voxels[np.round(voxels[:, 1]) == plane][:, ::2] - (box[0].start, box[2].start)

    panels: dict[str, Marks] = {"Clicks": [(GREEN, shown(clicks))]}
    for method, (first, *_) in results.items():
        if method.pathway_share == 1:
            found, counted = first["found"], np.flatnonzero(reference.counts)
            hit, matched = known.match_all(found) if complete else match_pores(found, reference, scan.spacing)
            panels[method.title] = [
                (YELLOW, shown(reference.centres[np.setdiff1d(counted, hit)])),
                (RED, shown(np.delete(found, matched, axis=0))),
                (GREEN, shown(found[matched[np.isin(hit, counted)]])),
            ]
    against = "all pores" if complete else "the clicks"
    caption = f"A {data_kind(items[:1])} en-face plane, against {against}. Green: found. Red: false. Yellow: missed."
    write_picture(path, scan.pixels[box[0], plane, box[2]], panels, 1.5, caption)
