"""A labelled B-scan, as training sees it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from onh_core.kernels import compile_kernel
from onh_core.labels import SurfaceLabels
from onh_core.nn.augmentation.noise import random_bytes
from onh_core.nn.columns import ABSENT
from onh_core.nn.resampling import sample_columns
from onh_core.simulator import SimulatedEye

SURFACES = ("ilm", "bm", "rpe", "lamina", "lamina_floor", "rnfl")
ILM, BM, RNFL = 0, 1, 5

# Where only the RPE's ends are marked, Bruch's membrane may run on into this share of the gap from either side.
_ATROPHY_SHARE = 0.3
# Rows below the ILM, for drawing on a B-scan in which the surface is not labelled.
_USUAL_DEPTH = {BM: 60, RNFL: 15}


@dataclass(frozen=True, eq=False)
class LabelledBScan:
    """`image` is float32 (rows, columns) in 0..1. `surfaces` is (SURFACES, columns): a row, ABSENT, or NaN."""

    image: np.ndarray
    surfaces: np.ndarray

    def outline(self, surface: int) -> np.ndarray:
        """One surface with its gaps bridged, for drawing things on or near it."""
        rows = self.surfaces[surface]
        known = np.flatnonzero(rows >= 0)
        if not len(known):
            return (
                np.full(len(rows), len(self.image) / 2) if surface == ILM else self.outline(ILM) + _USUAL_DEPTH[surface]
            )
        return np.interp(np.arange(len(rows)), known, rows[known])

    def vitreous(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """Noise with the grey levels of this B-scan's vitreous."""
        columns = rng.integers(self.image.shape[1], size=512)
        ilm = self.surfaces[ILM, columns]
        columns, ilm = columns[ilm > 12], ilm[ilm > 12]
        greys = self.image[(rng.random(len(ilm)) * (ilm - 8)).astype(int), columns] if len(ilm) else self.image[-1]
        return np.resize(greys, 256).take(random_bytes(rng, shape), mode="clip")

    def warped(
        self, rng: np.random.Generator, rows: int, columns: np.ndarray, top: np.ndarray, step: float
    ) -> "LabelledBScan":
        """Column j of the result is column `columns[j]`, read from row `top[j]` down in steps of `step`."""
        image = self.vitreous(rng, (rows, len(columns)))
        _sample(self.image, columns.astype(np.float32), top.astype(np.float32), float(step), image)
        surfaces = sample_columns(self.surfaces, columns)
        # A surface's row is the upper edge of a pixel, half a row above the pixel's centre.
        moved = (surfaces - 0.5 - top) / step + 0.5
        lost = (surfaces < 0) | (moved < 0.5) | (moved > rows - 1)
        return LabelledBScan(image, np.where(lost, ABSENT, moved).astype(np.float32))

    def with_image(self, image: np.ndarray) -> "LabelledBScan":
        return replace(self, image=np.clip(image, 0, 1).astype(np.float32, copy=False))


@compile_kernel(fastmath=True)
def _sample(image: np.ndarray, columns: np.ndarray, top: np.ndarray, step: float, out: np.ndarray) -> None:
    height, width = image.shape
    # Unsigned indices spare numba its checks for negative ones.
    left, one = columns.astype(np.uint32), np.uint32(1)
    right, share = np.minimum(left + one, np.uint32(width - 1)), columns % np.float32(1)
    for row in range(out.shape[0]):
        down = np.float32(row * step)
        for column in range(out.shape[1]):
            y = top[column] + down
            if 0 <= y < height - 1:
                i, j, k = np.uint32(y), left[column], right[column]
                upper = image[i, j] + share[column] * (image[i, k] - image[i, j])
                lower = image[i + one, j] + share[column] * (image[i + one, k] - image[i + one, j])
                out[row, column] = upper + (y - np.float32(i)) * (lower - upper)


def simulated_targets(eye: SimulatedEye) -> np.ndarray:
    """(SURFACES, bscan, ascan), with nothing unlabelled."""
    stack = np.stack([eye.ilm, eye.bm, np.where(eye.rpe, eye.bm, np.nan), eye.lamina, eye.lamina_floor, eye.rnfl])
    return np.nan_to_num(stack, nan=ABSENT)


def labelled_targets(labels: SurfaceLabels) -> np.ndarray:
    """(SURFACES, bscan, ascan) from what a label file says.

    Labels without an `rpe` column are taken to trace Bruch's membrane only as far as the RPE goes, as most do.
    """
    unknown = np.full_like(labels.ilm, np.nan)
    bm = unknown if labels.bm is None else labels.bm
    lamina = unknown if labels.lamina is None else labels.lamina
    disc = np.zeros(bm.shape, bool) if labels.disc is None else (labels.disc == 1) & np.isnan(bm)
    if labels.rpe is None:
        rpe, opening = np.where(disc, ABSENT, bm), np.stack([_middle_of_runs(line) for line in disc])
    else:
        rpe, opening = np.where(labels.rpe == 0, ABSENT, bm), disc
    under_retina = bm >= 0
    return np.stack(
        [
            labels.ilm,
            np.where(opening, ABSENT, bm),
            rpe,
            np.where(under_retina, ABSENT, lamina),
            np.where(under_retina, ABSENT, unknown),
            np.where(opening, ABSENT, unknown if labels.rnfl is None else labels.rnfl),
        ]
    ).astype(np.float32)


def _middle_of_runs(line: np.ndarray) -> np.ndarray:
    middle = np.zeros_like(line)
    for (run,) in ndimage.find_objects(ndimage.label(line)[0]):
        margin = int(_ATROPHY_SHARE * (run.stop - run.start))
        middle[run.start + margin : run.stop - margin] = True
    return middle
