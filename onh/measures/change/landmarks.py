"""Pictures of what lies around the disc and stays as it is when the disc changes."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from onh.measures.change.scanned_eye import ScannedEye

PIXEL_UM = 16.0
_REACH_UM = 2000.0  # from the BMO's centre
# The rim may move, so the pictures start this far outside the opening.
_MARGIN_UM = 120.0
# Slabs, in micrometres below Bruch's membrane. Vessels cast their shadows on the bright outer retina.
_OUTER_RETINA_UM, _CHOROID_UM = (-65.0, -5.0), (25.0, 95.0)
_SLAB_SAMPLES = 10
_VESSEL_DEPTH_UM = 50.0  # below the ILM
_BACKGROUND_UM = 350.0
# A place is shadowed if the outer retina is this many deviations darker than around it.
_SHADOWED = 0.8


@dataclass(frozen=True, eq=False)
class Landmark:
    """A square picture about the BMO's centre, with y down its rows, NaN where nothing shows.

    Attributes:
        values: without their slow changes, such as uneven light, and in units of their deviation.
        z_um: the depth of what each pixel shows. A shadow lies where its vessel does, however deep it falls.
    """

    corner_um: np.ndarray
    values: np.ndarray
    z_um: np.ndarray

    @property
    def xy_um(self) -> np.ndarray:
        return self.corner_um + PIXEL_UM * np.indices(self.values.shape)[::-1].transpose(1, 2, 0)

    def blurred(self, sigma_um: float) -> np.ndarray:
        known = np.isfinite(self.values)
        sums, counts = (
            ndimage.gaussian_filter(one, sigma_um / PIXEL_UM, truncate=2.5)
            for one in (np.nan_to_num(self.values), known.astype(np.float32))
        )
        return np.where(known, sums / np.maximum(counts, 1e-6), np.nan)

    def sample(self, picture: np.ndarray, xy_um: np.ndarray) -> np.ndarray:
        """A picture on this grid, at (n, 2) fundus points."""
        return ndimage.map_coordinates(picture, ((xy_um - self.corner_um) / PIXEL_UM).T[::-1], order=1, cval=np.nan)


def find_landmarks(eye: ScannedEye) -> dict[str, Landmark]:
    """The vessels' shadows, the choroid's pattern between them, and the relief of the retina's thickness."""
    along_um = np.arange(-_REACH_UM, _REACH_UM + 1, PIXEL_UM)
    xy_um = eye.bmo.outline.centre_um + np.stack(np.meshgrid(along_um, along_um), axis=-1)
    places, outside = eye.sweep.locate(xy_um), eye.outside_um(xy_um) > _MARGIN_UM

    def gridded(values: np.ndarray) -> np.ndarray:
        picture = ndimage.map_coordinates(eye.sweep.arranged(values), places, np.float32, order=1, cval=np.nan)
        return np.where(outside, picture, np.nan)

    ilm_um, bm_um = gridded(eye.z_um(eye.surfaces.ilm)), gridded(eye.z_um(eye.surfaces.bm))
    shadows, choroid = (_detail(gridded(_slab(eye, slab_um))) for slab_um in (_OUTER_RETINA_UM, _CHOROID_UM))
    lit = ~ndimage.maximum_filter(ndimage.uniform_filter(np.nan_to_num(shadows), 3) < -_SHADOWED, 3)
    choroid = _detail(np.where(lit, choroid, np.nan))
    if (both := np.isfinite(choroid + shadows)).any():
        # What is left of the shadows would tie the choroid's picture to the vessels' depth.
        choroid -= shadows * np.linalg.lstsq(shadows[both, None], choroid[both], rcond=None)[0]
    return {
        "shadows": Landmark(xy_um[0, 0], shadows, ilm_um + _VESSEL_DEPTH_UM),
        "choroid": Landmark(xy_um[0, 0], choroid, bm_um + np.mean(_CHOROID_UM)),
        "relief": Landmark(xy_um[0, 0], _detail(bm_um - ilm_um), ilm_um),
    }


def _slab(eye: ScannedEye, slab_um: tuple[float, float]) -> np.ndarray:
    """A map of a slab's mean grey level, less each B-scan's usual one, where there is pigment epithelium."""
    pixels, bm = eye.scan.pixels, eye.surfaces.bm
    bscans, rows, ascans = pixels.shape
    starts = np.arange(bscans)[:, None] * rows * ascans + np.arange(ascans)
    row, offsets = np.nan_to_num(bm).round().astype(int), np.linspace(*slab_um, _SLAB_SAMPLES) / eye.row_um
    flat, grey = pixels.reshape(-1), np.zeros(bm.shape, np.float32)
    for offset in np.round(offsets).astype(int):
        grey += flat.take(starts + (row + offset) * ascans, mode="clip")
    grey = ndimage.uniform_filter1d(grey, 2 * round(PIXEL_UM / 2 / eye.sweep.ascan_um) + 1, axis=1)
    shown = eye.surfaces.rpe.astype(bool) & (bm + offsets[0] >= 0) & (bm + offsets[-1] < rows - 1)
    usual = [np.median(line[seen]) if seen.any() else 0 for line, seen in zip(grey, shown, strict=True)]
    return eye.still(np.where(shown, grey - np.array(usual)[:, None], np.nan))


def _detail(picture: np.ndarray) -> np.ndarray:
    known, size = np.isfinite(picture), round(_BACKGROUND_UM / PIXEL_UM) | 1
    if not known.any():
        return picture
    # Twice, since one pass leaves a step where a slope meets the edge of the picture.
    counts = np.maximum(ndimage.uniform_filter(known.astype(np.float32), size, mode="constant"), 1e-6)
    for _ in range(2):
        picture = picture - ndimage.uniform_filter(np.nan_to_num(picture), size, mode="constant") / counts
    return np.clip(picture / max(float(picture[known].std()), 1e-6), -3, 3)
