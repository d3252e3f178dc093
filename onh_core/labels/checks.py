"""Labels that cannot be right, which training names and leaves out."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from onh_core.errors import InputError
from onh_core.labels.points import Points, read_points
from onh_core.labels.surfaces import SurfaceLabels, read_surfaces
from onh_core.records.scan import Scan

# Tissue is brighter than the vitreous by this share of the way to the B-scan's brightest tissue.
_TISSUE_SHARE = 0.25
# Tissue is sought this far to either side of a click and below it, as a share of the B-scan's width and depth.
_BESIDE, _BELOW = 0.015, 0.012
_NAMED_AT_MOST = 5


def points_for_training(path: Path | str, scan: Scan) -> Points:
    """As `read_points`, without pores that were clicked in the vitreous."""
    points = read_points(path, scan)
    wrong = points.is_pore & in_vitreous(points.voxels, scan)
    if not wrong.any():
        return points
    places = ", ".join(f"({b:.0f}, {d:.0f}, {a:.0f})" for b, d, a in points.voxels[wrong][:_NAMED_AT_MOST])
    found = f"{path}: {wrong.sum()} of {len(points)} points lie in the vitreous, at (bscan, depth, ascan) {places}"
    # With so many, the others are in tissue by chance.
    if 2 * wrong.sum() > points.is_pore.sum():
        raise InputError(f"{found}; expected clicks in pores. Check that they are this scan's, and their axes.")
    _say_once(f"{found}. They are left out.")
    return Points(points.voxels[~wrong], points.pathway[~wrong], points.is_pore[~wrong])


def surfaces_for_training(path: Path | str, scan: Scan) -> SurfaceLabels:
    """As `read_surfaces`, without surfaces at row 0, where tools put what is missing or out of the frame."""
    labels = read_surfaces(path, scan)
    wrong = labels.ilm < 0.5
    found = f"{path}: the ILM is at row 0 in {wrong.sum()} A-scans"
    if wrong.any() and not (labels.ilm >= 0.5).any():
        raise InputError(f"{found}, and nowhere else; expected the first row of tissue. Correct or remove the file.")
    if wrong.any():
        _say_once(f"{found}. These count as unlabelled.")
    rows = {name: values for name, values in vars(labels).items() if name not in ("disc", "rpe") and values is not None}
    return replace(labels, **{name: np.where(values < 0.5, np.float32("nan"), values) for name, values in rows.items()})


def in_vitreous(voxels: np.ndarray, scan: Scan) -> np.ndarray:
    """Whether no tissue lies above or around each of (n, 3) voxels. False where the scan shows no vitreous."""
    found = np.zeros(len(voxels), bool)
    _, rows, ascans = scan.pixels.shape
    bscan, depth, ascan = np.round(voxels).astype(int).T
    below = max(round(_BELOW * rows), 2)
    for index in () if scan.en_face else np.unique(bscan):
        size = (below, 2 * max(round(_BESIDE * ascans), 2) + 1)
        smooth = ndimage.uniform_filter(scan.pixels[index].astype(np.float32), size)
        vitreous, brightest = np.median(smooth[:below]), np.percentile(smooth, 99)
        tissue = np.maximum.accumulate(smooth) > vitreous + _TISSUE_SHARE * (brightest - vitreous)
        # A slab that was cut out of a volume has no retina across it, and a dark top where light does not reach.
        if brightest > 1.5 * vitreous + 20 and (tissue[-1] & ~tissue[below]).mean() > 0.6:
            here = bscan == index
            found[here] = ~tissue[(depth[here] + below).clip(max=rows - 1), ascan[here]]
    return found


@cache
def _say_once(text: str) -> None:
    print(text)
