"""The trials that the pore model's thresholds are chosen from: python -m benchmarks.pore_thresholds

All are on simulated eyes and pictures that no training has seen, and that no other benchmark scores.
"""

import itertools
from dataclasses import replace

import numpy as np

from benchmarks.disturbances import add_grain, draw_grain, match_real_grain
from benchmarks.oct_planes import generate_plane
from benchmarks.pore_accuracy import NARROW_RASTER, eyes, eyes_without_pores, mesh_eyes, pooled, seeds
from benchmarks.real_laminae import tally_outlined
from benchmarks.reporting import FIRST_SEED, row, run_parts
from benchmarks.steadiness import PORE_KEYS, moved, worst
from lc_pore_bundle.postprocessing.findings import postprocess
from lc_pore_bundle.predict import find_evidence
from lc_pore_bundle.training.metrics import Reference, tally_pores
from onh.measures.lamina.measure import measure_lamina
from onh.measures.lamina.pores import PoreCensus
from onh_core.simulator import simulate_eye
from onh_core.simulator.picture import simulate_picture

SADDLES = (0.15, 0.25, 0.4)


def _tallies(model, settings, scans, tally):
    """For each of the settings, a tally for each pair of a scan and what `tally` scores its pores against."""
    tallies = [[] for _ in settings]
    for scan, known in scans:
        evidence = find_evidence(scan, model.network)
        for own, changes in zip(tallies, settings, strict=True):
            own.append(tally(postprocess(evidence, scan, replace(model.thresholds, **changes)).pores, known, scan))
    return tallies


def volumes(analyzer):
    settings = [{"margin": m, "support_um": s} for m, s in itertools.product((0, 0.07, 0.14), (0, 4, 8, 12))]
    settings += [{"saddle": saddle} for saddle in SADDLES]
    columns = [
        _tallies(
            analyzer.pores,
            settings,
            ((eye.scan, Reference.of_eye(eye)) for eye in some),
            lambda pores, known, scan: tally_pores(pores.voxels, known, scan.spacing),
        )
        for some in (eyes(8, "train"), mesh_eyes(4, "train"), eyes_without_pores(10, "train"))
    ]
    row("thresholds", "F1, round pores", "F1, meshes", "pores in eyes that have none")
    for changes, dots, meshes, none in zip(settings, *columns, strict=True):
        row(changes, pooled(dots).f1, pooled(meshes).f1, pooled(none).false)


def pictures(analyzer):
    settings = [{"picture_margin": m, "saddle": s} for m, s in itertools.product((0, 0.05, 0.1, 0.2), SADDLES)]
    scans = ((picture.scan, picture.pores) for picture in map(simulate_picture, range(FIRST_SEED, FIRST_SEED + 100)))
    tallies = _tallies(analyzer.pores, settings, scans, lambda pores, ids, _: tally_outlined(pores.voxels[:, ::2], ids))
    for changes, own in zip(settings, tallies, strict=True):
        row(changes, "adaptive optics, F1", pooled(own).f1)
    planes = ((plane.scan, plane.reference) for plane in map(generate_plane, range(20)))
    tallies = _tallies(
        analyzer.pores, settings, planes, lambda pores, known, scan: tally_pores(pores.voxels, known, scan.spacing)
    )
    for changes, own in zip(settings, tallies, strict=True):
        row(changes, "OCT, F1", pooled(own).f1)


def noise(analyzer):
    """For each least outlined share: how many scans pass, and how far grain has moved the worst of them."""
    model, trials = replace(analyzer.pores, thresholds=replace(analyzer.pores.thresholds, outlined_share=0)), []
    for index, seed in enumerate(seeds(12, "test", FIRST_SEED + 50_000)):
        eye = simulate_eye(seed, NARROW_RASTER, family="test")
        grain, level = draw_grain(eye.scan, np.random.default_rng(index)), match_real_grain(eye)
        found = [model(add_grain(eye.scan, grain, factor * level)) for factor in (0, 0.4, 0.7, 1.2)]
        values = [measure_lamina(eye.scan, one, PoreCensus.of(eye.scan, one), None).values for one in found]
        for one, after in zip(found, values, strict=True):
            share = 0 if one.why_unmeasured else one.outlined_share
            trials.append((share, one is found[0], *moved(values[0], after, PORE_KEYS, relative=True)))
    row("least share", "clean scans that pass", "noisy ones", "worst, %:", *PORE_KEYS)
    for min_share in (0.7, 0.8, 0.85, 0.9, 0.95):
        _, is_clean, *changes = np.transpose([trial for trial in trials if trial[0] >= min_share])
        row(min_share, int(is_clean.sum()), int((1 - is_clean).sum()), "", *map(worst, changes))


def doubt(analyzer):
    """The outlined shares of scans with pores and without."""
    pictures = [simulate_picture(seed) for seed in range(FIRST_SEED, FIRST_SEED + 100)]
    for name, scans in (
        ("eyes with pores", (eye.scan for eye in eyes(8, "train"))),
        ("eyes without", (eye.scan for eye in eyes_without_pores(10, "train"))),
        ("pictures with pores", (picture.scan for picture in pictures if picture.pores.any())),
        ("pictures without", (picture.scan for picture in pictures if not picture.pores.any())),
    ):
        shares = [analyzer.pores(scan).outlined_share or 0 for scan in scans]
        row(name, "least, median and greatest share", *np.percentile(shares, [0, 50, 100]))


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (volumes, pictures, noise, doubt)})
