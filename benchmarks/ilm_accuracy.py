"""The ILM model's accuracy on real scans, under stress, and on simulated discs: python -m benchmarks.ilm_accuracy"""

from dataclasses import replace

import numpy as np
import skimage.color
import skimage.data
from PIL import Image
from scipy import ndimage

import onh
from benchmarks.disc_truth import true_disc_measures
from benchmarks.reporting import DATA, FIRST_SEED, row, run_parts
from ilm_bundle.training.metrics import bscan_errors
from onh.measures.record import SECTORS
from onh.report.flags import flags_of
from onh_core.labels import find_surfaces, read_surfaces
from onh_core.nn.augmentation.artefacts import ARTEFACTS
from onh_core.nn.augmentation.bscan import LabelledBScan, labelled_targets
from onh_core.nn.resampling import resample_columns
from onh_core.records.scan import Scan, ScanOptions
from onh_core.simulator import CIRRUS_CUBE, SPECTRALIS_RADIAL, SPECTRALIS_RASTER, simulate_eye
from onh_core.simulator.eye import seeds_in_view
from onh_core.study import find_scans

_RIM_KEYS = [sector.mrw_key for sector in SECTORS]


def labelled(folder, options=ScanOptions()):  # noqa: B008
    for entry in find_scans(DATA / folder, options):
        scan = entry.read()
        yield scan, read_surfaces(find_surfaces(entry), scan)


def trace(analyzer, pixels):
    return analyzer.ilm(Scan(pixels, pattern="line"))


def spectralis_star():
    ((scan, labels),) = labelled("spectralis_eye/radial", ScanOptions(eye="od", depth_um=3.87, ascan_um=5.863))
    return scan, labels


def mirrored(scan):
    """The same eye, saved as a left one."""
    positions_um = scan.positions_um * (-1, 1)
    if scan.pattern == "circle":
        return replace(scan, eye="os", positions_um=positions_um, clockwise=False)
    return replace(scan, eye="os", positions_um=positions_um[:, ::-1], pixels=scan.pixels[..., ::-1].copy())


def largest_difference(first, second, keys):
    return np.abs(np.subtract(*np.array([[values[key] for key in keys] for values in (first, second)], float))).max()


def real(analyzer):
    row("data", "ILM error, px", "sd", "in the disc", "worst scans", "untraced, %", "scans with a disc")
    ends = []
    for folder in ("disc/val", "macula/val", "topcon/val"):
        errors, in_disc, untraced, discs = [], [], [], []
        for scan, labels in labelled(folder):
            surfaces = analyzer.ilm(scan)
            errors.extend(bscan_errors(surfaces.ilm, labels.ilm))
            in_disc.extend(bscan_errors(surfaces.ilm, labels.ilm, labels.disc == 1))
            untraced.extend(np.isnan(surfaces.ilm[labels.ilm >= 0]))
            discs.append(surfaces.disc.any())
            if folder == "disc/val":
                middle = int(np.flatnonzero((labels.disc[0] == 1) & np.isnan(labels.bm[0])).mean())
                ends.extend(np.abs(_ends(surfaces.rpe[0], middle) - _ends(labels.bm[0] >= 0, middle)))
        worst = ", ".join(f"{error:.2g}" for error in sorted(errors)[:-4:-1])
        summary = (np.mean(errors), np.std(errors), np.mean(in_disc or np.nan), worst, 100 * np.mean(untraced))
        row(folder, *summary, f"{sum(discs)} of {len(discs)}")
    row("disc/val", "RPE ends, median error in columns", np.median(ends))

    scan, labels = spectralis_star()
    analysis = analyzer(scan)
    values, errors = analysis.measures.values, bscan_errors(analysis.surfaces.ilm, labels.ilm)
    row("spectralis_eye", "ILM difference, px", errors.mean(), "worst B-scan", errors.max())
    for key, peer in (("bmo_area_mm2", 2.04), ("bmo_mrw_um", 278)):
        row("spectralis_eye", key, values[key], "from the peer's, %", 100 * (values[key] / peer - 1))
    difference_um = largest_difference(values, analyzer(mirrored(scan)).measures.values, _RIM_KEYS)
    row("spectralis_eye", "mirrored, largest change of a sector's rim width, um", difference_um)


def clinic(analyzer):
    """Unlabelled line scans that no training has seen, many with oedema or a detached hyaloid."""
    paths = [*sorted((DATA / "unlabelled").glob("*.jpg"))[200:], DATA.parent / "cases" / "hyaloid.png"]
    jumping, unflagged, untraced = [], [], []
    for path in paths:
        analysis = analyzer(onh.read(path))
        ilm, near_gap = analysis.surfaces.ilm[0], ndimage.maximum_filter1d(np.isnan(analysis.surfaces.bm[0]), 81)
        untraced.append(100 * np.isnan(ilm).mean())
        steps = [(np.abs(ilm[lag:] - ilm[:-lag]) > 20) & ~(near_gap[lag:] & near_gap[:-lag]) for lag in range(1, 5)]
        if np.concatenate(steps).any():
            jumping.append(path.stem)
            unflagged += [] if "ILM jumps" in flags_of(analysis) else [path.stem]
    row("clinic scans", len(paths), "with a jump", ", ".join(jumping) or "none", "unflagged", len(unflagged))
    row("clinic scans", "untraced, %", np.mean(untraced), "worst scan", np.max(untraced))


def _ends(present, middle):
    columns = np.flatnonzero(present)
    return np.array([columns[columns < middle].max(initial=-1), columns[columns > middle].min(initial=len(present))])


def stress(analyzer):
    """Each corruption's added error over the 44 validation scans, twice each, in the clean scan's pixels."""
    scans = [
        (scan.pixels[0], labelled_targets(labels)[:, 0])
        for f in ("disc/val", "macula/val")
        for scan, labels in labelled(f)
    ]
    clean = [np.abs(trace(analyzer, pixels[None]).ilm[0] - targets[0]) for pixels, targets in scans]
    row("clean scans", "error, px", np.mean([np.nanmean(error) for error in clean]))
    row("corruption", "added error, px", "disc/val", "macula/val", "untraced, %", "maculae with a disc, of 40")
    for name in (*ARTEFACTS, "tall pixels", "flat pixels"):
        added, untraced, discs = [], [], []
        for index, (pixels, targets) in enumerate(scans):
            for repeat in range(1 if name.endswith("pixels") else 2):
                error, known, disc = _corrupted_error(
                    analyzer, name, pixels, targets, np.random.default_rng([index, repeat])
                )
                both = known & ~np.isnan(error + clean[index])
                added.append((error - clean[index])[both].mean() if both.any() else np.nan)
                untraced.extend(np.isnan(error[known]))
                discs.append(disc and index >= 24)
        disc, macula = np.split(added, [len(added) * 24 // len(scans)])
        row(name, np.nanmean(added), np.nanmean(disc), np.nanmean(macula), 100 * np.mean(untraced), sum(discs))


def _corrupted_error(analyzer, name, pixels, targets, rng):
    rows, columns = pixels.shape
    if name in ARTEFACTS:
        bscan = ARTEFACTS[name](LabelledBScan(pixels.astype(np.float32) / 255, targets), rng)
        traced = trace(analyzer, (bscan.image.clip(0, 1) * 255).round().astype(np.uint8)[None])
        return np.abs(traced.ilm[0] - bscan.surfaces[0]), bscan.surfaces[0] >= 0, traced.disc.any()
    size = (
        (round(0.6 * columns), round(1.4 * rows))
        if name == "flat pixels"
        else (round(1.5 * columns), round(0.7 * rows))
    )
    traced = trace(analyzer, np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))[None])
    ilm = resample_columns(traced.ilm[0], columns) * rows / size[1]
    return np.abs(ilm - targets[0]), targets[0] >= 0, traced.disc.any()


def simulated(analyzer):
    """30 eyes, half with atrophy, ten under each protocol; and three of them again as left eyes."""
    seeds = seeds_in_view(FIRST_SEED, SPECTRALIS_RASTER, "test")
    keys = ("bmo_area_mm2", "bmo_mrw_um", "cup_disc_area_ratio", "cup_disc_vertical_ratio")
    row("protocol", "withheld", *(f"{key}: mean, worst" for key in keys), "mirrored sectors, worst um")
    for name, protocol in (("Spectralis", SPECTRALIS_RASTER), ("Cirrus", CIRRUS_CUBE), ("radial", SPECTRALIS_RADIAL)):
        errors = []
        for index in range(10):
            scanned = {"seed": next(seeds), "protocol": protocol, "family": "test"}
            scanned["changes"] = {"atrophy_um": index % 2 * (50 + 38 * index)}
            eye = simulate_eye(**scanned)
            found, truth = analyzer(eye.scan).measures.values, true_disc_measures(eye)
            values, true = np.array([[side[key] for key in keys] for side in (found, truth)], float)
            errors.append(np.abs(np.where([1, 1, 0, 0], 100 * (values / np.maximum(true, 1e-9) - 1), values - true)))
        difference_um = largest_difference(found, analyzer(mirrored(eye.scan)).measures.values, _RIM_KEYS)
        summary = [f"{np.nanmean(error):.3g}, {np.nanmax(error):.3g}" for error in np.transpose(errors)]
        row(name, int(np.isnan(errors).any(axis=1).sum()), *summary, difference_um)


def other_pictures(analyzer):
    rng = np.random.default_rng(0)
    pictures = {f"grey {grey}": np.full((496, 768), grey) for grey in (0, 30, 128, 255)}
    pictures |= {"uniform noise": rng.integers(256, size=(496, 768)), "dark noise": rng.exponential(25, (496, 768))}
    photographs = "astronaut brick camera cat cell clock coffee coins grass gravel horse hubble_deep_field "
    photographs += "immunohistochemistry microaneurysms moon page retina rocket shepp_logan_phantom text"
    for name in photographs.split():
        picture = getattr(skimage.data, name)()
        pictures[name] = skimage.img_as_ubyte(skimage.color.rgb2gray(picture) if picture.ndim == 3 else picture)
    traced = [name for name, grey in pictures.items() if (trace(analyzer, grey.astype(np.uint8)[None]).ilm >= 0).any()]
    row("pictures of no retina", len(pictures), "traced", ", ".join(traced) or "none")


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (real, clinic, stress, simulated, other_pictures)}, only="ilm")
