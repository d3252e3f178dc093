"""The area that a clicked pore gets, against its true one: `python -m benchmarks.added_pores`."""

import numpy as np
from PIL import Image
from scipy import ndimage

from benchmarks.reporting import DATA, FIRST_SEED, row
from onh import Analyzer, Scan
from onh.review.outlining import spot_at, steps_um, usual_radius_um
from onh.review.pores import ids_at
from onh_core.simulator import Protocol, simulate_eye
from onh_core.simulator.pores import true_pores
from onh_core.study import find_scans

_LAMINA = Protocol((100, 400, 260), 15.0, 3.87, 5.7, centre_um=(-100, 0))
_IN_VIEW = {"prelaminar_um": 60, "cup_ratio": 0.6, "lamina_depth_um": 400}
_EYES, _CLICKS, _SLIP_UM = 6, 150, 3.0


def ratios(analyzer: Analyzer, scan: Scan, voxels: np.ndarray, areas_um2: np.ndarray) -> np.ndarray:
    """(n, 2): each clicked pore's area over its true one, and whether the model had missed it."""
    findings, rng = analyzer(scan).findings, np.random.default_rng(0)
    assert findings is not None
    clicks = voxels + rng.normal(0, _SLIP_UM, voxels.shape) / steps_um(scan) * (1, 0, 1)
    usual_um = usual_radius_um(scan, findings)
    radii_um = np.array([spot_at(scan, click, usual_um).radius_um for click in clicks])
    return np.column_stack([np.pi * radii_um**2 / areas_um2, ids_at(findings, voxels) == 0])


def show(title: str, parts: list[np.ndarray]) -> None:
    every = np.concatenate(parts)
    for which, own in (("all", every[:, 0]), ("missed by the model", every[every[:, 1] == 1, 0])):
        row(f"{title}, {which}", len(own), *np.percentile(own, (50, 10, 90)))


if __name__ == "__main__":
    analyzer, simulated, real = Analyzer("pores"), [], []
    row("", "pores", "median ratio", "10th percentile", "90th")
    for seed in range(FIRST_SEED, FIRST_SEED + _EYES):
        eye = simulate_eye(seed, _LAMINA, changes=_IN_VIEW)
        pores = true_pores(eye)
        chosen = np.random.default_rng(seed).permutation(np.flatnonzero(pores.visible))[:_CLICKS]
        simulated.append(ratios(analyzer, eye.scan, pores.voxels[chosen], pores.area_um2[chosen]))
    show("simulated", simulated)
    for entry in find_scans(DATA / "laminae/clicked"):
        scan, ids = entry.read(), np.array(Image.open(DATA / "laminae/pores" / entry.path.name))
        numbers, counts = (part[1:] for part in np.unique(ids, return_counts=True))
        voxels = np.insert(ndimage.center_of_mass(ids > 0, ids, numbers), 1, 0, axis=1)
        real.append(ratios(analyzer, scan, voxels, counts * steps_um(scan)[::2].prod()))
    show("real laminae", real)
