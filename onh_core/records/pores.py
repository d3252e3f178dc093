"""The lamina cribrosa and its pores, as they are found in a scan."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from onh_core.records.scan import Scan

Box = tuple[slice, slice, slice]  # (bscan, depth, ascan)

# Pores only begin within this depth below the anterior surface, so their area is counted from there on.
_ONSET_UM = 12.0


@dataclass(frozen=True, eq=False)
class Lamina:
    """Float32 (bscan, ascan) rows, NaN where no lamina is visible."""

    anterior: np.ndarray
    floor: np.ndarray  # the first row below the visible part
    drawn: np.ndarray | None = None  # bool: where a person placed the anterior surface

    @classmethod
    def everywhere(cls, scan: Scan) -> "Lamina":
        """One that fills the scan, and so rules no pore out."""
        top = np.zeros(scan.pixels.shape[::2], np.float32)
        return cls(top, top + scan.pixels.shape[1])

    def shifted(self, rows: np.ndarray) -> "Lamina":
        """With each B-scan's rows moved down by its own number."""
        return Lamina(*(sheet + rows[:, None].astype(np.float32) for sheet in (self.anterior, self.floor)))

    def corners(self) -> np.ndarray:
        """The least and the greatest voxel of the visible lamina, (2, 3), or (0, 3) if there is none."""
        bscans, ascans = np.nonzero(~np.isnan(self.anterior))
        if not len(bscans):
            return np.zeros((0, 3))
        top, bottom = np.nanmin(self.anterior), np.nanmax(self.floor)
        return np.array([(bscans.min(), top, ascans.min()), (bscans.max(), bottom, ascans.max())])


@dataclass(frozen=True, eq=False)
class Pores:
    """One line for each pore in each plane, ordered by depth. Without a spacing, sizes are NaN."""

    voxels: np.ndarray  # (n, 3) centroids as (bscan, depth, ascan)
    confidence: np.ndarray  # the highest probability in it
    area_um2: np.ndarray
    elongation: np.ndarray  # long over short axis of the ellipse with its second moments
    orientation_deg: np.ndarray  # of the long axis, from the A-scan axis toward the B-scan axis, in 0..180
    pathway: np.ndarray  # 0 until linked

    def __len__(self) -> int:
        return len(self.voxels)

    def where(self, kept: np.ndarray) -> Self:
        return replace(self, **{field.name: getattr(self, field.name)[kept] for field in fields(self)})

    def middle_bscans(self) -> np.ndarray:
        """For each pore, the B-scan nearest its pathway's mean position."""
        sums, counts = np.bincount(self.pathway, self.voxels[:, 0]), np.bincount(self.pathway)
        return np.round(sums[self.pathway] / counts[self.pathway]).astype(int)

    @property
    def diameter_um(self) -> np.ndarray:
        """Of the circle with its area."""
        return 2 * np.sqrt(self.area_um2 / np.pi)


@dataclass(frozen=True, eq=False)
class Findings:
    """All that the pore bundle finds in a scan.

    Attributes:
        ids: covers `box` in the scan's own voxels, with a pathway's id in each of its voxels.
        withheld: the reason why no pores were sought, if so.
        shifts: how many rows each B-scan lay too deep, where that was taken out before pores were sought.
            A pathway's pores all have their depth as it is in the B-scan at the pathway's middle.
        bridged: the blank B-scans, in place of which their neighbours were blended.
        contrast_to_noise: how far the fainter pores stand out of the noise, where that could be measured.
        outlined_share: how much of the pore area that the network expects it could also outline.
        too_faint: one of these is too low for the pores to be measured. They can still be looked at and corrected.
    """

    lamina: Lamina
    pores: Pores
    box: Box
    ids: np.ndarray
    withheld: str | None
    shifts: np.ndarray | None = None
    bridged: tuple[int, ...] = ()
    contrast_to_noise: float | None = None
    too_faint: bool = False
    outlined_share: float | None = None

    @property
    def why_unmeasured(self) -> str | None:
        """The reason, if the pores give no measures."""
        faint = "too few pores can be told from the scan's noise; more averaging or a better signal may show them"
        return self.withheld or (faint if self.too_faint else None)

    def volume(self, shape: tuple[int, ...]) -> np.ndarray:
        """`ids` over the whole scan, in the narrowest type that holds them."""
        volume = np.zeros(shape, np.uint16 if self.ids.max() < 2**16 else np.uint32)
        volume[self.box] = self.ids
        return volume

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """uint8 over the whole scan: 1 in every pathway."""
        mask = np.zeros(shape, np.uint8)
        mask[self.box] = self.ids > 0
        return mask

    def lamina_at_pores(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the anterior surface and of the floor above and below each pore, as its own depth is counted."""
        bscan, _, ascan = np.round(self.pores.voxels).astype(int).T
        moved = 0 if self.shifts is None else self.shifts[self.pores.middle_bscans()] - self.shifts[bscan]
        return self.lamina.anterior[bscan, ascan] + moved, self.lamina.floor[bscan, ascan] + moved

    def below_surface_um(self, scan: Scan) -> np.ndarray:
        """Each pore's depth below the anterior surface, NaN where that or the spacing is unknown."""
        step_um = np.nan if scan.en_face else scan.spacing.depth_um or np.nan
        return (self.pores.voxels[:, 1] + 0.5 - self.lamina_at_pores()[0]) * step_um

    def keeping(self, pathways: np.ndarray) -> "Findings":
        """Only the pathways marked in a boolean array, whose first element is pathway 1, numbered anew."""
        numbers = numbers_of(pathways)
        pores = replace(self.pores, pathway=numbers[self.pores.pathway - 1])
        return replace(self, pores=pores.where(pores.pathway > 0), ids=renumber(self.ids, numbers))


def onset_rows(scan: Scan) -> float:
    """How many rows below the anterior surface pores begin to be counted."""
    return 0 if scan.en_face else _ONSET_UM / (scan.spacing.depth_um or np.inf)


def numbers_of(kept: np.ndarray) -> np.ndarray:
    """1, 2 and so on for the marked elements of a boolean array, and 0 for the rest."""
    return np.cumsum(kept) * kept


def renumber(regions: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Region n becomes `numbers[n - 1]`; the background stays 0."""
    renumbered, inside = np.zeros(regions.shape, np.int32), regions > 0
    renumbered[inside] = numbers[regions[inside] - 1]
    return renumbered
