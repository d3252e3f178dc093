"""Each bundle's time, against its time in an earlier release."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.reporting import FIRST_SEED, row
from benchmarks.speed.timing import printed_numbers, usual_eyes
from onh_core.formats import write_nifti
from onh_core.simulator import CIRRUS_CUBE, SPECTRALIS_RADIAL, simulate_eye

_TIMED = """
import sys, time, onh, torch
torch.set_num_threads(1)
torch.cpu._is_avx512_bf16_supported = lambda: False
model = getattr(onh.Analyzer(sys.argv[1], "cpu", *[sys.argv[2] or None] * 2), sys.argv[1])
scans = [onh.read(path, pattern="radial" if "star" in path else "raster") for path in sys.argv[3:]]
model(scans[-1])
for scan in scans:
    start = time.process_time()
    model(scan)
    print(time.process_time() - start)
"""


def surfaces_against_release(analyzer):
    others = {"cube": simulate_eye(FIRST_SEED, CIRRUS_CUBE), "star": simulate_eye(FIRST_SEED, SPECTRALIS_RADIAL)}
    _against_release(analyzer, "ilm", others)


def pores_against_release(analyzer):
    _against_release(analyzer, "pores", {})


def _against_release(analyzer, name, others):
    """CPU seconds in float32 on one thread, the quicker of two turns each. ONH_RELEASE is that release's checkout."""
    if not (release := os.environ.get("ONH_RELEASE")):
        return row(f"{name} against a release", "skipped: set ONH_RELEASE to its checkout")
    eyes = {f"usual_{index}": eye for index, eye in enumerate(usual_eyes(4))} | others
    versions = (
        (Path(release).resolve(), ""),
        (Path(__file__).resolve().parents[2], getattr(analyzer, name).bundle.root.resolve()),
    )
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.nii") for name in eyes]
        for path, eye in zip(paths, eyes.values(), strict=True):
            write_nifti(path, eye.scan.pixels, eye.scan)
        turns = [
            [printed_numbers(sys.executable, "-c", _TIMED, name, model, *paths, cwd=root) for root, model in versions]
            for _ in range(2)
        ]
    row("scan", "release, s", "now, s", "ratio")
    for scan, before, now in zip(eyes, *np.min(turns, axis=0), strict=True):
        row(scan, before, now, now / before)
