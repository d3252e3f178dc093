"""The pore model's accuracy on the simulator's test family, and on a real lamina: python -m benchmarks.pore_accuracy"""

import itertools
from dataclasses import replace

import numpy as np
from scipy import ndimage

from benchmarks.baselines import darkness_map, local_threshold
from benchmarks.ilm_accuracy import labelled
from benchmarks.reporting import FIRST_SEED, row, run_parts
from lc_pore_bundle.postprocessing.pathways import course_shapes
from lc_pore_bundle.training.metrics import Reference, Tally, match_pores, tally_pores
from onh_core.records.scan import ScanOptions
from onh_core.simulator import CIRRUS_CUBE, SPECTRALIS_RADIAL, SPECTRALIS_RASTER, Protocol, simulate_eye
from onh_core.simulator.draw import Draw
from onh_core.simulator.eye import seeds_in_view
from onh_core.simulator.lamina import draw_pore_style
from onh_core.simulator.pores import true_pores
from onh_core.simulator.variety import mesh_changes

# The usual raster, less the retina far from the disc, which costs time and holds no pores.
NARROW_RASTER = replace(SPECTRALIS_RASTER, shape=(131, 496, 480))
REAL_RADIALS = ("spectralis_eye/radial", ScanOptions(eye="od", pattern="radial", depth_um=3.87, ascan_um=5.863))


def seeds(count, family="test", first=FIRST_SEED + 1000):
    return itertools.islice(seeds_in_view(first, NARROW_RASTER, family), count)


def eyes(count, family="test", protocol=NARROW_RASTER, **changes):
    return (simulate_eye(seed, protocol, family=family, changes=changes) for seed in seeds(count, family))


def mesh_eyes(count, family="test"):
    """Eyes whose pores are slits and polygons behind thin beams."""
    return (
        simulate_eye(seed, NARROW_RASTER, family=family, changes=mesh_changes(seed, family))
        for seed in seeds(count, family)
    )


def eyes_without_pores(count, family="test"):
    """From heavy averaging and little noise to single frames and much."""
    frames, noises = np.geomspace(100, 1, count), np.geomspace(0.002, 0.025, count)
    for seed, averaged, noise in zip(seeds(count, family), frames, noises, strict=True):
        yield simulate_eye(
            seed, NARROW_RASTER, family=family, changes={"present": 0, "frames": averaged, "noise": noise}
        )


def pooled(tallies):
    return Tally(*np.sum(tallies, axis=0).tolist())


def tally_row(name, tallies):
    total = pooled(tallies)
    row(name, "recall", total.recall, "precision", total.precision, "F1", total.f1, "pores", total.hits + total.missed)
    if len(tallies) > 1:
        row("the worst of them", "F1", min(tally.f1 for tally in tallies if tally.hits + tally.missed))


def shipped(analyzer):
    tallies, whole, areas, outlines, baseline = [], [], [], [], {}
    for eye in eyes(12):
        analysis, reference, truth = analyzer(eye.scan), Reference.of_eye(eye), true_pores(eye)
        found, spacing = analysis.findings.pores, eye.scan.spacing
        tallies.append(tally_pores(found.voxels, reference, spacing))
        if not truth.visible.any():
            continue
        whole.extend(_in_one_piece(found, truth, reference, spacing))
        areas.append(100 * ((analysis.measures.values["pore_area_median_um2"] or np.nan) / _true_area(truth) - 1))
        known, matched = match_pores(found.voxels, reference, spacing)
        outlines.append(100 * np.median((found.area_um2[matched] / truth.area_um2[known])[truth.visible[known]]) - 100)
        for pore_um in (8, 11, 14):
            darkness, box = darkness_map(eye, pore_um)
            for level, smallest in itertools.product((1.1, 1.4, 1.7), (3, 5)):
                spots = local_threshold(darkness, box, level, smallest)
                baseline.setdefault((pore_um, level, smallest), []).append(tally_pores(spots, reference, spacing))
    tally_row("test family", tallies)
    tally_row(
        "a local threshold, tuned on these eyes, in the true lamina", max(baseline.values(), key=lambda t: pooled(t).f1)
    )
    row("pathways in one piece, %", 100 * np.mean(whole), "of", len(whole))
    row("median pore area, error in %: mean", np.nanmean(areas), "worst", np.nanmax(np.abs(areas)))
    row("eyes within 10%", np.sum(np.abs(areas) <= 10), "of", len(areas))
    row("area of the same pores, error in %: mean", np.nanmean(outlines), "worst", np.nanmax(np.abs(outlines)))


def _in_one_piece(found, truth, reference, spacing):
    """For each pathway visible over 30 um or more: whether one found pathway holds 80% of its visible pores."""
    known, matched = match_pores(found.voxels, reference, spacing)
    owner = np.zeros(len(truth.pathway), int)
    owner[known] = found.pathway[matched]
    for pathway in np.flatnonzero(np.bincount(truth.pathway, truth.visible) * spacing.depth_um >= 30):
        owners = owner[(truth.pathway == pathway) & truth.visible]
        yield np.bincount(owners, minlength=2)[1:].max() >= 0.8 * len(owners)


def _true_area(truth):
    pathways = truth.pathway[truth.visible]
    return np.median(ndimage.median(truth.area_um2[truth.visible], pathways, np.unique(pathways)))


def breadth(analyzer):
    """Unseen eyes over training's whole ranges, and the test family with meshes of pores and at other spacings."""
    fine, coarse = Protocol((260, 400, 260), 4.0, 4.0, 4.0), Protocol((131, 496, 200), 15.0, 3.87, 15.0)
    for name, some in (
        ("meshes", mesh_eyes(12)),
        ("training's ranges", eyes(10, "train")),
        ("4 x 4 um", eyes(3, protocol=fine)),
        ("15 x 15 um", eyes(3, protocol=coarse)),
    ):
        found = [(analyzer.pores(eye.scan).pores, Reference.of_eye(eye), eye.scan.spacing) for eye in some]
        tally_row(name, [tally_pores(pores.voxels, *rest) for pores, *rest in found])
    for eye in eyes(3, elongation=1.0, raggedness_um=0.5, crowding=1.6):
        analysis = analyzer(eye.scan)
        pores = analysis.findings.pores
        stretch = np.exp(np.nanmean(np.log(pores.elongation) * np.cos(2 * np.radians(pores.orientation_deg))))
        elongation = analysis.measures.values["pore_elongation_median"]
        row("round pores, elongation", elongation, "width along the B-scans over that across them", stretch)


def _measure_shifts(analyzer, eye_count, names):
    """For each named change, (eyes, found and true, 3): its effect on pore area in %, lamina depth and tortuosity."""
    keys = ("pore_area_median_um2", "lamina_depth_um", "tortuosity_median")
    base = {"wander": 0.2, "noise": 0.006, "lamina_depth_um": 420, "prelaminar_um": 70, "cup_ratio": 0.6}
    results, growth = {}, 1.1**0.5
    for seed in seeds(eye_count):
        style = draw_pore_style(Draw(seed, 1, "test"))
        # Wider pores at the same centres: the crowding makes up for the diameter.
        apart = (0.85 * style.diameter_um + style.beam_um) / (0.85 * style.diameter_um * growth + style.beam_um)
        variants = {
            "none": {},
            "area": {"diameter_um": style.diameter_um * growth, "crowding": style.crowding * apart},
            "depth": {"lamina_depth_um": 450},
            "tortuosity": {"wander": 0.65},
            "noise": {"noise": 0.012},
            "shadows": {"blood_loss": 0.05},
            "tilt": {"tilt": (0.1, -0.06)},
        }
        for name in ("none", *names):
            eye = simulate_eye(seed, NARROW_RASTER, family="test", changes=base | variants[name])
            values = analyzer(eye.scan).measures.values
            truth = true_pores(eye)
            true = [100 * np.log(_true_area(truth)), eye.anatomy.lamina_depth_um, _true_tortuosity(truth)]
            found = np.array([values[key] for key in keys], float)
            results.setdefault(name, []).append([[100 * np.log(found[0]), *found[1:]], true])
    return {name: np.subtract(results[name], results["none"]) for name in names}


def planted(analyzer):
    """Each change's effect on the measures, over its effect on the truth, in 12 pairs."""
    for index, (name, shifts) in enumerate(_measure_shifts(analyzer, 12, ("area", "depth", "tortuosity")).items()):
        pairs = shifts[np.isfinite(shifts[:, 0, index]), :, index]
        found, true = pairs.mean(axis=0)
        row(f"planted {name}", true, "found", found, "ratio", found / true, "pairs", len(pairs))
        row("least and greatest found", pairs[:, 0].min(), pairs[:, 0].max())


def nuisance(analyzer):
    """What a change of the scan alone does to the same measures."""
    for name, shifts in _measure_shifts(analyzer, 8, ("noise", "shadows", "tilt")).items():
        found, true = np.nanmean(shifts, axis=0)
        row(f"{name} alone moves area (%), depth (um) and tortuosity by", *found, "the truth's", *true)


def _true_tortuosity(truth):
    steps = np.array([NARROW_RASTER.bscan_um, NARROW_RASTER.depth_um, NARROW_RASTER.ascan_um])
    voxels, counts = truth.voxels[truth.visible], np.unique(truth.pathway[truth.visible], return_counts=True)[1]
    return np.nanmedian(course_shapes(voxels, counts, steps)[1])


def negatives(analyzer):
    for name, protocol in (("macula", replace(NARROW_RASTER, centre_um=(-4500, 500))), ("Cirrus cube", CIRRUS_CUBE)):
        analysis = analyzer(next(eyes(1, protocol=protocol)).scan)
        row(name, "pores", len(analysis.findings.pores), analysis.measures.withheld.get("pathway_count"))


def real(analyzer):
    ((scan, labels),) = labelled(*REAL_RADIALS)
    anterior = analyzer(scan).findings.lamina.anterior
    difference_um = np.abs(anterior - labels.lamina)[labels.lamina >= 0] * 3.87
    row(
        "spectralis_eye lamina, median um",
        np.nanmedian(difference_um),
        "mean",
        np.nanmean(difference_um),
        "worst",
        np.nanmax(difference_um),
        "found in, %",
        100 * np.mean(difference_um >= 0),
    )

    row("lamina's look", "grey", "contrast of beams and pores", "grain")
    row("real", *_look(scan.pixels, labels.lamina))
    simulated = eyes(20, "train", replace(SPECTRALIS_RADIAL, shape=(4, 496, 400)))
    looks = [_look(eye.scan.pixels, eye.lamina) for eye in simulated if (eye.lamina < 460).any()]
    row(
        "simulated, 10th to 90th centile",
        *(f"{low:.3g} to {high:.3g}" for low, high in np.percentile(looks, [10, 90], axis=0).T),
    )


def _look(pixels, anterior):
    """Mean grey, and the deviation of the structure (15 to 100 um) and the grain, 20 to 100 um under the surface."""
    rows = np.arange(pixels.shape[1])[:, None]
    inside = (rows > anterior[:, None] + 5) & (rows < anterior[:, None] + 26)
    grey = pixels.astype(np.float32)
    fine, broad = (ndimage.gaussian_filter(grey, (0, 2, across)) for across in (1, 8))
    return float(grey[inside].mean()), float((fine - broad)[inside].std()), float((grey - fine)[inside].std())


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (shipped, breadth, planted, nuisance, negatives, real)})
