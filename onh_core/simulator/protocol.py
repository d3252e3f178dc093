"""Where a device places its A-scans."""

from dataclasses import dataclass

import numpy as np

from onh_core.records.scan import Eye, Pattern, Spacing


@dataclass(frozen=True)
class Protocol:
    """A raster, radial or circle scan of `shape` (bscan, depth, ascan).

    `centre_um` is where it is aimed, as (nasal, inferior) of the centre of Bruch's membrane opening.
    The fovea lies at about (-4500, 500).
    """

    shape: tuple[int, int, int]
    bscan_um: float | None
    depth_um: float
    ascan_um: float
    pattern: Pattern = "raster"
    centre_um: tuple[float, float] = (0.0, 0.0)

    @property
    def spacing(self) -> Spacing:
        return Spacing(self.bscan_um, self.depth_um, self.ascan_um, "file")

    def ascan_positions_um(self, eye: Eye = "od") -> np.ndarray:
        """(bscan, ascan, 2): x and y of every A-scan, from the scan's centre.

        A circle starts temporal and runs through superior, in either eye. Its B-scans repeat the same circle.
        """
        bscans, _, ascans = self.shape
        if self.pattern == "circle":
            angles = np.tile(np.arange(ascans) * 2 * np.pi / ascans, (bscans, 1))
            temporal = -1 if eye == "od" else 1
            return ascans * self.ascan_um / (2 * np.pi) * np.stack([temporal * np.cos(angles), -np.sin(angles)], -1)
        along = (np.arange(ascans) - (ascans - 1) / 2) * self.ascan_um
        if self.bscan_um is None:
            angles = np.arange(bscans)[:, None] * np.pi / bscans
            return np.stack([along * np.cos(angles), along * np.sin(angles)], axis=-1)
        across = (np.arange(bscans) - (bscans - 1) / 2) * self.bscan_um
        return np.stack(np.meshgrid(along, across), axis=-1)

    def ends_um(self, eye: Eye) -> np.ndarray:
        """`Scan.positions_um`: each B-scan's first A-scan, and its last or, for a circle, its centre."""
        ends_um = self.ascan_positions_um(eye)[:, [0, -1]]
        if self.pattern == "circle":
            ends_um[:, 1] = 0
        return ends_um


SPECTRALIS_RASTER = Protocol((131, 496, 768), 15.0, 3.87, 5.7)
SPECTRALIS_RADIAL = Protocol((24, 496, 768), None, 3.87, 5.7, "radial")
SPECTRALIS_CIRCLE = Protocol((1, 496, 768), None, 3.87, 3500 * np.pi / 768, "circle")
CIRRUS_CUBE = Protocol((200, 1024, 200), 30.0, 1.95, 30.0)
