"""The pore model on four real laminae with outlined pores: python -m benchmarks.real_laminae"""

import logging
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.pore_accuracy import pooled, tally_row
from benchmarks.pore_training import train
from benchmarks.reporting import DATA, row, run_parts
from lc_pore_bundle.training.metrics import Tally
from onh.experiments.outlines import match_outlines
from onh_core.study.scans import find_scans

FOLDER = DATA / "laminae"


def pictures():
    """Each picture's scan, and an id in each of its outlined pores."""
    return [
        (e.read(), np.array(Image.open(FOLDER / "pores" / f"{e.name}.png"))) for e in find_scans(FOLDER / "clicked")
    ]


def tally_outlined(centres, outlines):
    hits = len(match_outlines(centres, outlines)[0])
    return Tally(hits, len(centres) - hits, np.count_nonzero(np.unique(outlines)) - hits)


def tally(model, scan, outlines):
    scale = np.divide(outlines.shape, scan.pixels.shape[::2])
    return tally_outlined((model(scan).pores.voxels[:, ::2] + 0.5) * scale - 0.5, outlines)


def with_gamma(scan, gamma):
    return replace(scan, pixels=np.round(255 * (scan.pixels / 255) ** gamma).astype(np.uint8))


def labelled_as(scan, pixel_um):
    return replace(scan, spacing=replace(scan.spacing, bscan_um=pixel_um, ascan_um=pixel_um))


def resampled(scan, pixel_um):
    picture = Image.fromarray(scan.pixels[:, 0])
    size = [round(side * scan.spacing.ascan_um / pixel_um) for side in picture.size]
    return replace(
        labelled_as(scan, pixel_um), pixels=np.array(picture.resize(size, Image.Resampling.BICUBIC))[:, None]
    )


def shipped(analyzer):
    real = pictures()
    for scan, outlines in real:
        tally_row(scan.name, [tally(analyzer.pores, scan, outlines)])
    tally_row("all four", [tally(analyzer.pores, *picture) for picture in real])
    for change, values in ((with_gamma, (0.5, 2)), (resampled, (4.5, 9)), (labelled_as, (4.5, 9))):
        for value in values:
            tallies = [tally(analyzer.pores, change(scan, value), outlines) for scan, outlines in real]
            tally_row(f"{change.__name__.replace('_', ' ')} {value}", tallies)


def clicked(analyzer):
    """Train on the clicks of two eyes, and score the third."""
    real, tallies = pictures(), []
    for eye in sorted({scan.name[0] for scan, _ in real}):
        with tempfile.TemporaryDirectory() as scratch:
            study = Path(scratch, "study")
            shutil.copytree(
                FOLDER / "clicked", study, ignore=shutil.ignore_patterns(f"{eye}_*"), copy_function=shutil.copyfile
            )
            study.chmod(0o755)
            lines = (study / "manifest.csv").read_text().splitlines()
            (study / "manifest.csv").write_text("\n".join(line for line in lines if not line.startswith(f"{eye}_")))
            model, seconds = train(study, analyzer.pores.bundle, epochs=8, val_interval=8, validation_fraction=0)
        held_out = [picture for picture in real if picture[0].name[0] == eye]
        before, after = (pooled([tally(one, *picture) for picture in held_out]) for one in (analyzer.pores, model))
        row(f"eye {eye}", "F1 before", before.f1, "after", after.f1, "CPU s", seconds)
        tallies.append(after)
    tally_row("each eye in turn", tallies)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    run_parts(__doc__, {part.__name__: part for part in (shipped, clicked)}, only="pores")
