"""The record that every reader returns and every analysis takes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from onh_core.records.motion import Saccade

AXES = ("bscan", "depth", "ascan")

Eye = Literal["od", "os"]
Pattern = Literal["raster", "radial", "circle", "line"]
SpacingSource = Literal["file", "nominal", "user", "unknown"]
FundusPanel = Literal["crop", "keep"]
BScanOrder = Literal["superior-first", "inferior-first"]

# The model eye for which a nominal scan width holds, unless a reader knows of another.
REFERENCE_EYE_MM = 24.46
# Length on the retina of one degree of scan angle in an eye of 24.0 mm (Bennett's formula).
UM_PER_DEGREE = 289.6
# Diameters of the circles of the Spectralis glaucoma protocol.
GLAUCOMA_CIRCLES_UM = (3500.0, 4100.0, 4700.0)
AXIAL_LENGTH_RANGE_MM = (10, 45)
FOVEA_ANGLE_RANGE_DEG = (-45, 45)
_NO_MARGINS = ((0, 0), (0, 0), (0, 0))


@dataclass(frozen=True)
class Spacing:
    """Distance between neighbouring samples along each axis, or None where it is unknown or has no meaning.

    Attributes:
        sources: where each axis's distance comes from, in the order of `AXES`. One word stands for all three.
        reference_eye_mm: the axial length for which a nominal lateral distance holds.
        axial_length_factor: by how much the eye's own length has scaled it since, if it has.
    """

    bscan_um: float | None = None
    depth_um: float | None = None
    ascan_um: float | None = None
    sources: SpacingSource | tuple[SpacingSource, ...] = "unknown"
    reference_eye_mm: float = REFERENCE_EYE_MM
    axial_length_factor: float | None = None

    def __post_init__(self) -> None:
        steps = (self.bscan_um, self.depth_um, self.ascan_um)
        sources = ("unknown" if step is None else self.source_of(axis) for axis, step in zip(AXES, steps, strict=True))
        object.__setattr__(self, "sources", tuple(sources))

    def source_of(self, axis: str) -> SpacingSource:
        return self.sources if isinstance(self.sources, str) else self.sources[AXES.index(axis)]

    @property
    def source(self) -> SpacingSource:
        """One word for all axes: nominal if a lateral one is, and else the first of user, file and nominal."""
        if "nominal" in (self.source_of("bscan"), self.source_of("ascan")):
            return "nominal"
        ranked: tuple[SpacingSource, ...] = ("user", "file", "nominal")
        return next((source for source in ranked if source in self.sources), "unknown")


@dataclass(frozen=True, eq=False)
class Grid:
    """How a scan lies in its file, so that results can be put back on the file's own voxels.

    `axes` names the file's i, j and k. `flipped` names the axes that run the other way in the file.
    `affine` takes (i, j, k) to RAS millimetres, if the file has one. `margins` counts the file's voxels before and
    after the scan along (bscan, depth, ascan), as where a picture has a fundus panel beside its B-scan.
    """

    axes: tuple[str, ...] = ("ascan", "depth", "bscan")
    flipped: tuple[str, ...] = ()
    affine: np.ndarray | None = None
    margins: tuple[tuple[int, int], ...] = _NO_MARGINS

    def from_file(self, volume_ijk: np.ndarray) -> np.ndarray:
        """View an (i, j, k) array as (bscan, depth, ascan)."""
        volume = volume_ijk.transpose([self.axes.index(axis) for axis in AXES])
        return self._flip(volume[tuple(slice(before, -after or None) for before, after in self.margins)])

    def to_file(self, volume: np.ndarray) -> np.ndarray:
        """A (bscan, depth, ascan) array as (i, j, k): a view, unless there are margins to fill with 0."""
        volume = self._flip(volume) if self.margins == _NO_MARGINS else np.pad(self._flip(volume), self.margins)
        return volume.transpose([AXES.index(axis) for axis in self.axes])

    def voxels_from_file(self, voxels_ijk: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """(n, 3) places in the file as (bscan, depth, ascan) in a scan of this shape."""
        voxels = voxels_ijk[:, [self.axes.index(axis) for axis in AXES]] - [before for before, _ in self.margins]
        return np.where([axis in self.flipped for axis in AXES], np.array(shape) - 1 - voxels, voxels)

    def _flip(self, volume: np.ndarray) -> np.ndarray:
        return np.flip(volume, tuple(AXES.index(axis) for axis in self.flipped))


@dataclass(frozen=True, eq=False)
class EarlierReading:
    """A file as an earlier version read it. `to_present` (bscan, 3, 4) maps each B-scan's voxels to today's."""

    fingerprint: str
    to_present: np.ndarray


@dataclass(frozen=True, eq=False)
class Scan:
    """One OCT series. It holds no patient field.

    Attributes:
        pixels: uint8 display grey levels, (bscan, depth, ascan), depth growing away from the vitreous.
        pattern: "line" also stands for B-scans that have no known relation to each other.
        positions_um: (bscan, 2, 2), the (x, y) of each B-scan's first and last A-scan on a fundus picture,
            x to the right and y downward (inferior). For a circle, its first A-scan and its centre.
        bscan_order: which end of a raster comes first, its A-scans running left to right; None if that is unknown
            or the B-scans are vertical. For a circle without positions, "superior-first" says that it starts temporal
            and passes superior first.
        clockwise: which way a circle runs on the fundus picture, if the file says. Otherwise it is Heidelberg's way:
            clockwise in a right eye and anticlockwise in a left one.
        protocol_axis_deg: the slope of the fovea-disc axis along which the device laid the scan, clockwise from x.
        fovea_angle_deg: the user's or else the protocol's; negative where the fovea is inferior to the disc.
        en_face: the file holds en-face images, which show no retinal surface; only pores are sought.
        device_ilm: float32 (bscan, ascan), the ILM row stored by the device, NaN where it has none.
        device_rnfl: the same for the lower edge of the nerve fibre layer.
        saccades: where the eye moved during a raster; None if that has not been, or cannot be, sought.
        name: the name of the scan's results, which tells the series of one file apart.
        frames: the image file of each B-scan, where the scan is a folder of them.
        notes: what the reader assumed, turned, ignored or skipped, as sentences to show to the user.
        conflicts: those of the notes which say that an option contradicts the file.
        circle_diameter_deg: the angle across a circle that the device laid out in degrees. None for one that it laid
            out in millimetres, as in the Spectralis glaucoma protocol, and where the file has no angle.
        axial_length_mm: the eye's length according to the file. One that the user gives takes precedence.
        earlier: set where reviews may exist that were saved for another reading of the same file.
    """

    pixels: np.ndarray
    spacing: Spacing = Spacing()
    eye: Eye | None = None
    pattern: Pattern = "raster"
    positions_um: np.ndarray | None = None
    en_face: bool = False
    grid: Grid = field(default_factory=Grid)
    device_ilm: np.ndarray | None = None
    name: str = "scan"
    path: Path | None = None
    frames: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    bscan_order: BScanOrder | None = None
    bscan_order_source: Literal["file", "user", "unknown"] = "unknown"
    clockwise: bool | None = None
    protocol_axis_deg: float | None = None
    fovea_angle_deg: float | None = None
    device_rnfl: np.ndarray | None = None
    saccades: tuple[Saccade, ...] | None = None
    earlier: EarlierReading | None = None
    circle_diameter_deg: float | None = None
    axial_length_mm: float | None = None

    @property
    def knows_directions(self) -> bool:
        """Whether it is known how the scan lies on the fundus. Bare B-scans may be reversed, mirrored or vertical."""
        return self.positions_um is not None or self.bscan_order is not None


@dataclass(frozen=True)
class ScanOptions:
    """What a user says of a scan, on the command line or in a manifest. It overrides the file.

    `series` counts a file's series from 1. `axes` names the file's own axes, slowest first for images and arrays and
    as i, j, k for NIfTI, NRRD and MHA; "depth-down" or "depth-up" in place of "depth" also fixes its direction.
    It may also be one string with commas, as on the command line.
    `fundus_panel` says whether a square region at the left of an image is cropped.
    """

    series: str | None = None
    eye: Eye | None = None
    pattern: Pattern | None = None
    bscan_um: float | None = None
    depth_um: float | None = None
    ascan_um: float | None = None
    axes: tuple[str, ...] | None = None
    bscan_order: BScanOrder | None = None
    fovea_angle_deg: float | None = None
    fundus_panel: FundusPanel | None = None

    def __post_init__(self) -> None:
        axes: Iterable[str] | None = self.axes
        if axes is not None:
            names = axes.split(",") if isinstance(axes, str) else axes
            object.__setattr__(self, "axes", tuple(name.strip() for name in names))


NO_OPTIONS = ScanOptions()
