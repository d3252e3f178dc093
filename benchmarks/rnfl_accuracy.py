"""The nerve fibre layer's thickness on real and simulated scans: python -m benchmarks.rnfl_accuracy"""

import numpy as np

import onh
from benchmarks.disc_truth import true_rnfl_measures
from benchmarks.ilm_accuracy import labelled, largest_difference, mirrored, spectralis_star
from benchmarks.reporting import DATA, FIRST_SEED, row, run_parts
from ilm_bundle.training.metrics import bscan_errors
from onh.measures.record import keys_of
from onh.measures.rnfl import RNFL_MEASURES
from onh_core.labels.layers import read_layer_edge
from onh_core.simulator import CIRRUS_CUBE, SPECTRALIS_CIRCLE, SPECTRALIS_RADIAL, SPECTRALIS_RASTER, simulate_eye
from onh_core.simulator.eye import seeds_in_view

KEYS = keys_of(RNFL_MEASURES)


def real(analyzer):
    row("circle", "the device's mean, um", "ours", "difference per A-scan: mean", "95th percentile", "untraced, %")
    for name in ("circle.vol", "circle2.vol"):
        scan = onh.read(DATA / "heidelberg" / name)
        device_um, analysis = (scan.device_rnfl - scan.device_ilm)[0] * scan.spacing.depth_um, analyzer(scan)
        errors, ours = np.abs(analysis.rnfl.thickness_um - device_um), analysis.measures.values["rnfl_um"]
        means = (f"{mean or np.nan:.1f}" for mean in (np.nanmean(device_um), ours))
        row(name, *means, np.nanmean(errors), np.nanpercentile(errors, 95), 100 * np.isnan(errors).mean())

    row("spectralis_eye", *KEYS)
    options = {"eye": "od", "pattern": "circle", "bscan_order": "superior-first", "depth_um": 3.87}
    circles = [onh.read(path, **options) for path in sorted((DATA / "spectralis_eye" / "circle").glob("*.png"))]
    for name, scan in zip(("radials", "3.5 mm", "4.1 mm", "4.7 mm"), (spectralis_star()[0], *circles), strict=True):
        values = analyzer(scan).measures.values
        row(name, *(f"{values[key] or np.nan:.1f}" for key in KEYS))

    row("data", "thickness error, px", "worst scan", "mean signed error", "untraced, %")
    for folder in ("disc/val", "macula/val"):
        errors, signed, untraced = [], [], []
        for scan, labels in labelled(folder):
            edge = labels.rnfl
            if edge is None:
                edge = read_layer_edge(DATA / folder / "layers" / scan.path.name, scan, 1, labels.disc)
            surfaces, true = analyzer.ilm(scan), edge - labels.ilm
            found = surfaces.rows["rnfl"] - surfaces.ilm
            errors.extend(bscan_errors(found, true))
            signed.append(np.nanmean(found - true))
            untraced.extend(np.isnan(found[true >= 0]))
        row(folder, np.mean(errors), np.max(errors), np.mean(signed), 100 * np.mean(untraced))


def simulated(analyzer):
    """30 eyes under each protocol. Every third has a layer of 20 to 47 um, and every sixth is also mirrored."""
    row("protocol", "withheld", "global error, um: mean", "worst", "worst sector: mean", "worst", "mirrored, worst")
    for name, protocol in (("circle", SPECTRALIS_CIRCLE), ("star", SPECTRALIS_RADIAL), ("cube", CIRRUS_CUBE)):
        errors, mirrors = [], []
        for index, seed in zip(range(30), seeds_in_view(FIRST_SEED + 1000, SPECTRALIS_RASTER, "test"), strict=False):
            eye = simulate_eye(seed, protocol, family="test", changes={} if index % 3 else {"rnfl_um": 20.0 + index})
            found, truth = analyzer(eye.scan).measures.values, true_rnfl_measures(eye)
            errors.append([largest_difference(found, truth, keys) for keys in (KEYS[:1], KEYS[1:])])
            if index % 6 == 1:
                mirrors.append(largest_difference(found, analyzer(mirrored(eye.scan)).measures.values, KEYS))
        summary = [summarise(part) for part in np.transpose(errors) for summarise in (np.nanmean, np.nanmax)]
        row(name, int(np.isnan(errors).any(axis=1).sum()), *summary, np.nanmax(mirrors))


if __name__ == "__main__":
    run_parts(__doc__, {"real": real, "simulated": simulated}, only="ilm")
