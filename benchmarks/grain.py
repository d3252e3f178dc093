"""Pores and their measures in simulated volumes with the grain of real OCT: python -m benchmarks.grain

The real plane's grain has 0.43 of its pores' contrast. The test family's pores have about half that plane's contrast,
so the grain is given both in proportion to each eye's contrast and in the plane's own grey levels.
"""

import numpy as np

from benchmarks.disturbances import REAL_GRAIN, add_grain, draw_grain, match_real_grain
from benchmarks.pore_accuracy import NARROW_RASTER, eyes, seeds
from benchmarks.reporting import row, run_parts
from benchmarks.steadiness import PORE_KEYS, moved, worst
from lc_pore_bundle.training.metrics import Reference, tally_pores
from onh_core.simulator import simulate_eye

FACTORS = (1, 1.2, 1.5, 3, 6)


def measured(analyzer):
    """12 eyes of the test family, each against its clean scan."""
    trials = {}
    for index, eye in enumerate(eyes(12)):
        grain, reference = draw_grain(eye.scan, np.random.default_rng(index)), Reference.of_eye(eye)
        matched, clean = match_real_grain(eye), None
        levels = {"clean": 0} | {f"{factor} times the real ratio": factor * matched for factor in FACTORS}
        levels |= {f"{level:.0f} grey levels": level for level in (REAL_GRAIN, 1.2 * REAL_GRAIN)}
        for name, level in levels.items():
            analysis = analyzer(add_grain(eye.scan, grain, level))
            values = analysis.measures.values
            clean = clean or values
            f1 = tally_pores(analysis.findings.pores.voxels, reference, eye.scan.spacing).f1
            changes = moved(clean, values, PORE_KEYS, relative=True)
            trials.setdefault(name, []).append((level, f1, values["porosity"] is not None, *changes))
    row("grain", "grey levels", "mean F1", "worst F1", "measured", "within 10%", "mean and worst, %:", *PORE_KEYS)
    for name, results in trials.items():
        level, f1, is_measured, *changes = np.transpose(results)
        counts = int(is_measured.sum()), int((np.max(changes, axis=0) <= 10).sum())
        summary = (f"{np.nansum(one) / max(np.isfinite(one).sum(), 1):.1f}, {worst(one):.1f}" for one in changes)
        row(name, level.mean(), f1.mean(), f1.min(), *counts, "", *summary)


def without_pores(analyzer):
    """20 eyes with no pores. Every second one has the real grain's grey levels, and the others half of them."""
    analyses = []
    for index, seed in enumerate(seeds(20)):
        scan = simulate_eye(seed, NARROW_RASTER, family="test", changes={"present": 0}).scan
        analyses.append(
            analyzer(add_grain(scan, draw_grain(scan, np.random.default_rng(index)), REAL_GRAIN / (1 + index % 2)))
        )
    row("pathways found", *(one.findings.pores.pathway.max(initial=0) for one in analyses))
    row("eyes with a pathway count", sum(one.measures.values["pathway_count"] is not None for one in analyses))


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (measured, without_pores)})
