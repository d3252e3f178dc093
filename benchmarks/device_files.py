"""Real device files: the traced ILM against the device's own, and one real eye saved in several formats.

ONH_DATA=... python -m benchmarks.device_files [ilm] [eye]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import onh
from benchmarks.reporting import DATA, row, run_parts
from onh_core.records.scan import Spacing
from onh_core.study import find_scans

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from format_writers import dicom, heidelberg

_DEPTH_UM, _ASCAN_UM = 3.87, 5.863
_CIRCLES_UM = (3500, 4100, 4700)


def ilm(analyzer):
    """Over the A-scans that both traced."""
    row("file", "traced, %", "mean difference, px", "95th percentile, px", "largest, px")
    for path in [*sorted((DATA / "heidelberg").glob("*.vol")), DATA / "topcon" / "one_bscan.fda"]:
        scan = onh.read(path)
        errors = np.abs(analyzer(scan).surfaces.ilm - scan.device_ilm)[np.isfinite(scan.device_ilm)]
        row(path.name, 100 * np.isfinite(errors).mean(), np.nanmean(errors), *np.nanpercentile(errors, [95, 100]))


def eye(analyzer):
    """A star and three circles, from their pictures and from one file that holds them all."""
    folder = DATA / "spectralis_eye"
    scans = [onh.read(folder / "radial", eye="od", depth_um=_DEPTH_UM, ascan_um=_ASCAN_UM)]
    for path, across_um in zip(sorted((folder / "circle").glob("*.png")), _CIRCLES_UM, strict=True):
        circle = onh.read(path, eye="od", pattern="circle", bscan_order="superior-first")
        spacing = Spacing(None, _DEPTH_UM, np.pi * across_um / circle.pixels.shape[2], "user")
        scans.append(replace(circle, spacing=spacing, fovea_angle_deg=scans[0].fovea_angle_deg))
    expected = [analyzer(scan).measures.values for scan in scans]
    row("pictures", *(f"{key} {expected[0][key]:.4g}" for key in ("bmo_area_mm2", "bmo_mrw_um")))
    row("file", "measures", "withheld by only one", "largest difference, %", "in")
    with tempfile.TemporaryDirectory() as out:
        for name, write in (("eye.vol", heidelberg.write_vol), ("eye.dcm", dicom.write_spectralis)):
            found = [analyzer(entry.read()).measures.values for entry in find_scans(write(Path(out, name), scans))]
            pairs = [
                (key, ours[key], value) for ours, own in zip(found, expected, strict=True) for key, value in own.items()
            ]
            changes = [(100 * abs(ours / value - 1), key) for key, ours, value in pairs if ours is not None and value]
            row(name, len(changes), sum((ours is None) != (value is None) for _, ours, value in pairs), *max(changes))


if __name__ == "__main__":
    run_parts(__doc__, {"ilm": ilm, "eye": eye}, only="ilm")
