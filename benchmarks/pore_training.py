"""What the pore recipe learns from a few clicks: python -m benchmarks.pore_training"""

import contextlib
import io
import logging
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from monai import bundle
from PIL import Image

from benchmarks.pore_accuracy import NARROW_RASTER, eyes, pooled
from benchmarks.reporting import DATA, FIRST_SEED, row, run_parts
from lc_pore_bundle.postprocessing.findings import postprocess
from lc_pore_bundle.predict import find_evidence, load_model
from lc_pore_bundle.training.metrics import Reference, Tally, match_nearest, tally_pores
from onh_core.formats import write_nifti
from onh_core.inference.model_folder import BundleFolder
from onh_core.labels import Points, write_points
from onh_core.records.scan import Scan
from onh_core.simulator import simulate_eye
from onh_core.simulator.pores import click_pathways

CONFIGS = Path(__file__).resolve().parent.parent / "configs"
SEEDS = (0, 1, 2)
WINDOW = replace(NARROW_RASTER, shape=(131, 496, 400))


def train(dataset, start=None, **settings):
    """The trained model, and the CPU seconds that its run took."""
    start = start or BundleFolder.open("lc_pore_bundle")
    if "steps" in settings:
        brief = {"epochs": 1, "steps_per_epoch": settings.pop("steps"), "validation_fraction": 0, "simulated_share": 0}
        settings = brief | {"val_interval": 2} | settings
    settings["config_file"] = str(start.config("train.yaml"))
    runs, began = Path(tempfile.mkdtemp(dir=dataset.parent)), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        bundle.run("training", dataset_dir=str(dataset), output_dir=str(runs), **settings)
    return load_model(next(runs.iterdir())), time.process_time() - began


def write_clicked(folder, labelled):
    folder.mkdir()
    for index, (scan, points) in enumerate(labelled):
        if len(points.voxels):
            write_nifti(folder / f"s{index}_od.nii", scan.pixels, scan)
            write_points(folder / f"s{index}_od.points.csv", points)
    return folder


def some_of(points, kept):
    return Points(points.voxels[kept], points.pathway[kept], points.is_pore[kept])


@torch.no_grad()
def score(model, test, thresholds=(None,)):
    """The pooled tally at the model's own threshold, or at the best of those given."""
    tallies = {threshold: [] for threshold in thresholds}
    for scan, reference in test:
        evidence = find_evidence(scan, model.network)
        for threshold in thresholds:
            findings = postprocess(replace(evidence, threshold=threshold or evidence.threshold), scan, model.thresholds)
            tallies[threshold].append(tally_pores(findings.pores.voxels, reference, scan.spacing))
    return max(map(pooled, tallies.values()), key=lambda tally: tally.f1)


def seed_row(name, results):
    f1 = [tally.f1 for tally, _ in results]
    total = pooled([tally for tally, _ in results])
    seconds = np.mean([seconds for _, seconds in results])
    row(name, "F1", np.mean(f1), "seeds", *f1, "recall", total.recall, "precision", total.precision, "CPU s", seconds)


def from_scratch(_):
    """Ten clicked volumes of training's ranges; scored on six eyes of the test family."""
    test = [(eye.scan, Reference.of_eye(eye)) for eye in eyes(6, protocol=WINDOW)]
    simulated = (simulate_eye(FIRST_SEED + 2000 + index, WINDOW) for index in range(10))
    clicked = [(eye.scan, click_pathways(eye, index)) for index, eye in enumerate(simulated)]
    rng = np.random.default_rng(0)
    fewer = [
        (scan, some_of(points, np.isin(points.pathway, rng.permutation(np.unique(points.pathway))[:5])))
        for scan, points in clicked
    ]
    ours = {"steps": 2000, "batch_size": 8, "from_scratch": True}
    # The paper's widths and batch would get a dozen steps in this time, so it has narrow ones, and a rate that suits.
    paper = {"steps": 950, "batch_size": 4, "learning_rate": 0.001, "network_def::widths": [16, 32, 48]}
    # With the background class in its Dice, it learns to mark nothing.
    paper["loss::include_background"] = False
    paper["args_file"] = str(CONFIGS / "context_attention_unet.yaml")
    with tempfile.TemporaryDirectory() as scratch:
        nine, five = write_clicked(Path(scratch, "nine"), clicked), write_clicked(Path(scratch, "five"), fewer)
        for name, dataset, settings, thresholds in (
            ("ours, 9 pathways", nine, ours, (None,)),
            ("ours, 5 of them", five, ours, (None,)),
            ("the paper's, 9 pathways, best threshold", nine, paper, (0.001, 0.01, 0.1, 0.5)),
        ):
            runs = (train(dataset, seed=seed, **settings) for seed in SEEDS)
            seed_row(name, [(score(model, test, thresholds), seconds) for model, seconds in runs])


def new_look(analyzer):
    """A device whose pores are bright, as where the display shows attenuation."""
    _three_clicked_volumes(analyzer, {"pore_ratio": 2.6, "beam": 0.7})


def usual_look(analyzer):
    """Clicks on eyes that the shipped weights know already must do no harm."""
    _three_clicked_volumes(analyzer, {})


def _three_clicked_volumes(analyzer, look):
    test = [(eye.scan, Reference.of_eye(eye)) for eye in eyes(4, protocol=WINDOW, **look)]
    simulated = (simulate_eye(FIRST_SEED + 3000 + index, WINDOW, family="test", changes=look) for index in range(3))
    before = score(analyzer.pores, test)
    seed_row("shipped weights", [(before, 0.0)])
    with tempfile.TemporaryDirectory() as scratch:
        dataset = write_clicked(Path(scratch, "new"), ((eye.scan, click_pathways(eye, 0)) for eye in simulated))
        model, seconds = train(dataset, steps=1600, simulated_share=0.25)
        after = score(model, test)
    seed_row("after training", [(after, seconds)])
    row("errors", before.false + before.missed, "then", after.false + after.missed)


def cones(_):
    """Real adaptive-optics photoreceptors, from a random tenth of the training points."""

    def read(side):
        for path in sorted((DATA / "cones" / side / "images").glob("*.png")):
            places = np.loadtxt(path.parents[1] / "points" / f"{path.stem}.csv", delimiter=",", skiprows=1)
            yield path, np.array(Image.open(path)), places

    with tempfile.TemporaryDirectory() as scratch:
        dataset, rng, lines = Path(scratch, "cones"), np.random.default_rng(0), ["file,axes"]
        dataset.mkdir()
        for path, grey, places in read("train"):
            kept = places[rng.permutation(len(places))[: max(round(len(places) / 10), 1)]]
            Image.fromarray(grey).save(dataset / path.name)
            np.savetxt(dataset / f"{path.stem}.points.csv", kept, "%g", ",", header="row,column", comments="")
            lines.append(f'{path.name},"bscan,ascan"')
        (dataset / "manifest.csv").write_text("\n".join(lines))
        # A split detector lights each cone from one side, so a mirrored cone looks like the gap between two.
        upright = {"train::preprocessing::transforms::0::turn": False}
        model, seconds = train(dataset, steps=2000, batch_size=8, from_scratch=True, **upright)
    tallies = []
    for _, grey, places in read("val"):
        found = model(Scan(grey[:, None], en_face=True)).pores.voxels[:, ::2]
        known, matched = match_nearest(places, found, np.full(len(places), 7.0))
        counts, judged = (((side >= 7) & (side < np.array(grey.shape) - 7)).all(axis=1) for side in (places, found))
        tallies.append(
            Tally(counts[known].sum(), judged.sum() - judged[matched].sum(), counts.sum() - counts[known].sum())
        )
    seed_row("cones/val", [(pooled(tallies), seconds)])


if __name__ == "__main__":
    logging.disable(logging.INFO)
    run_parts(__doc__, {part.__name__: part for part in (from_scratch, new_look, usual_look, cones)}, only="pores")
