"""How far the lamina's measures move when only the scan changes: python -m benchmarks.steadiness"""

from dataclasses import replace

import numpy as np

from benchmarks.disturbances import blanked, jittered, jumped, with_noise
from benchmarks.pore_accuracy import NARROW_RASTER, eyes, eyes_without_pores
from benchmarks.reporting import row, run_parts
from onh.measures.lamina.catalogue import in_sector
from onh.measures.record import SECTORS
from onh_core.records.scan import Scan, Spacing

PORE_KEYS = ("pore_density_per_mm2", "porosity", "pore_area_median_um2")
NOISE_GREY_LEVELS = (5, 10, 20, 30, 45, 70, 110)


def moved(before, after, keys, relative=False):
    """How far each measure moved, in % if `relative`. NaN where either scan withholds it."""
    first, second = (np.array([values[key] for key in keys], float) for values in (before, after))
    return np.abs(100 * (second / first - 1) if relative else second - first)


def worst(values):
    return np.nan if np.isnan(values).all() else float(np.nanmax(values))


def in_sectors(key):
    return [in_sector(key, sector) for sector in SECTORS]


def disturbed_scans(scan, rng):
    for disturb in (jittered, jumped, blanked):
        yield disturb.__name__, disturb(scan, rng)
    for grey_levels in NOISE_GREY_LEVELS:
        yield f"noise of {grey_levels} grey levels", with_noise(scan, rng, grey_levels)


def disturbed(analyzer):
    """The worst of 12 eyes, each against its clean scan."""
    pairs = {}
    for index, eye in enumerate(eyes(12)):
        clean = analyzer(eye.scan).measures.values
        for name, scan in disturbed_scans(eye.scan, np.random.default_rng(index)):
            pairs.setdefault(name, []).append((clean, analyzer(scan).measures.values))
    row("clean scans with pore measures", sum(clean["porosity"] is not None for clean, _ in pairs["jumped"]))
    row("scan", "with pore measures", "density, %", "porosity, %", "area, %", "with depth", "depth, um", "sector, um")
    for name, values in pairs.items():
        pores = np.array([moved(*pair, PORE_KEYS, relative=True) for pair in values])
        depth, sectors = (
            np.array([moved(*pair, keys) for pair in values])
            for keys in (["lamina_depth_um"], in_sectors("lamina_depth_um"))
        )
        given = [sum(after[key] is not None for _, after in values) for key in ("porosity", "lamina_depth_um")]
        row(name, given[0], *map(worst, pores.T), given[1], worst(depth), worst(sectors))


def shifted(analyzer):
    """The same eyes, scanned again 43 um to one side: the sectors' pore areas, and whether their intervals overlap."""
    changes, apart = [], 0
    keys, aside = in_sectors("pore_area_median_um2"), replace(NARROW_RASTER, centre_um=(35, 25))
    for pair in zip(eyes(12), eyes(12, protocol=aside), strict=True):
        first, second = (analyzer(eye.scan).measures for eye in pair)
        changes.extend(moved(first.values, second.values, keys, relative=True))
        for key in keys:
            if first.values[key] is not None and second.values[key] is not None:
                lows, highs = zip(first.intervals[key], second.intervals[key], strict=True)
                apart += max(lows) > min(highs)
    given = np.isfinite(changes).sum()
    row("sectors with an area in both", given, "of", len(changes), "intervals apart", apart)
    row("change, %: mean", np.nanmean(changes), "worst", worst(changes))


def without_pores(analyzer):
    found = [analyzer(eye.scan) for eye in eyes_without_pores(20)]
    row("eyes without pores: pathways found", *(one.findings.pores.pathway.max(initial=0) for one in found))
    row("of those eyes, with a pathway count", sum(bool(one.measures.values["pathway_count"]) for one in found))
    rng, shape = np.random.default_rng(0), (300, 1, 300)
    noises = (rng.uniform(0, 256, shape), rng.normal(128, 30, shape), rng.normal(128, 5, shape))
    for spacing in (Spacing(3, None, 3), Spacing(6, None, 6), Spacing(12, None, 12), Spacing()):
        pictures = (Scan(noise.clip(0, 255).astype(np.uint8), spacing, en_face=True) for noise in noises)
        row(f"white noise at {spacing.ascan_um} um: pores", *(len(analyzer.pores(one).pores) for one in pictures))


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (disturbed, shifted, without_pores)})
