"""Our steps, one by one and against the papers' recipes."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from format_writers.dicom import write_dicom

from benchmarks.baselines import enhance_with_scikit_image
from benchmarks.reporting import row
from benchmarks.speed import floors
from benchmarks.speed.timing import in_three_sizes, seconds, usual_eyes
from ilm_bundle.networks.cace_net import CaceNet
from lc_pore_bundle.networks.attention_unet import AttentionUNet
from lc_pore_bundle.preprocessing.enhancement import enhance, normalise
from lc_pore_bundle.preprocessing.lamina import box_around
from lc_pore_bundle.training.targets import grown_mask
from onh import Analyzer, load, read
from onh.report import write_report
from onh.results import write_results
from onh.results.meshes import write_meshes
from onh.results.seg import write_seg
from onh_core.simulator.pores import click_pathways

PAPER_PLANES = 60


@torch.no_grad()
def against_the_papers(analyzer):
    """The papers' times are for one B-scan or plane, multiplied up; ours are for whole volumes, with all steps."""
    scans = [eye.scan for eye in usual_eyes(4)]
    ce_net, unet = CaceNet(attention=False).eval(), AttentionUNet(3, (64, 128, 256, 512, 1024)).eval()
    planes = normalise(scans[0].pixels[:, 250:258].swapaxes(0, 1))
    paper_ilm = len(scans[0].pixels) * seconds(lambda: ce_net(torch.rand(1, 1, 448, 448)), 5)
    plain = seconds(lambda: [enhance_with_scikit_image(plane) for plane in planes], 2) / len(planes)
    paper_pores = PAPER_PLANES * (plain + seconds(lambda: unet(torch.rand(1, 3, 160, 160)), 5))
    papers = np.array([paper_ilm, paper_pores, paper_ilm + paper_pores])
    exact = in_float32(analyzer)
    # Counting also loads and compiles all that the timed runs need.
    flop = [floors.flop_of(model, scans[0]) for model in (exact.ilm, exact.pores)]
    for one in {one.ilm.runs_on["precision"]: one for one in (exact, analyzer)}.values():
        times = np.array([[seconds(partial(model, scan), 2) for scan in scans] for model in (one.ilm, one.pores)])
        times, rate = np.vstack([times, times.sum(0)]), floors.flop_per_second(one.ilm.network)
        title = f"{torch.get_num_threads()} threads, {one.ilm.runs_on['precision']}, {rate / 1e9:.0f} GFLOP/s"
        row(title, "the papers', s", "ours, s", "ratio", "least ratio", "first volume, s", "its floor, s")
        for name, theirs, ours, work in zip(
            ("surfaces", "pores", "both"), papers, times, (*flop, sum(flop)), strict=True
        ):
            row(name, theirs, ours.mean(), theirs / ours.mean(), theirs / ours.max(), ours[0], work / rate)
    ours = seconds(lambda: enhance(planes)) / len(planes)
    row("enhancement, a plane", plain, ours, plain / ours)


def in_float32(analyzer):
    return Analyzer(ilm_model=analyzer.ilm.bundle.root, pore_model=analyzer.pores.bundle.root, precision="float32")


def steps(analyzer):
    row("simulating a usual volume, s", seconds(lambda: usual_eyes(1), 2))
    (eye,) = usual_eyes(1)
    clicks = click_pathways(eye, 0)
    box = box_around(clicks.voxels, eye.scan)
    row("enhancing its lamina and growing its clicks, s", seconds(lambda: grown_mask(eye.scan, box, clicks)))
    sizes = in_three_sizes(eye.scan)
    analyzer = in_float32(analyzer)
    analyzer(eye.scan)
    times = [_step_seconds(analyzer, scan) for scan in sizes.values()]
    row("seconds, in float32", *sizes)
    for name in times[0]:
        row(name, *(one[name] for one in times))


def _step_seconds(analyzer, scan):
    found, times = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), write_dicom(Path(scratch, "scan.dcm"), scan)
        work = {
            "floor: copying the scan in memory": scan.pixels.copy,
            "reading": lambda: read(source),
            "surfaces": lambda: analyzer.ilm(scan),
            "lamina and pores": lambda: analyzer.pores(scan),
            "eye motion and measures": lambda: analyzer.measured(scan, found["surfaces"], found["lamina and pores"]),
            "report": lambda: write_report(folder / "report.html", found["eye motion and measures"]),
            "all files, with the report": lambda: write_results(folder, found["eye motion and measures"]),
            "--seg": lambda: write_seg(folder / "seg.dcm", found["eye motion and measures"], source),
            "--meshes": lambda: write_meshes(folder, found["eye motion and measures"]),
            "onh.load": lambda: load(folder),
        }
        for name, step in work.items():
            times[name] = seconds(lambda name=name, step=step: found.update({name: step()}), 1)
    return times
