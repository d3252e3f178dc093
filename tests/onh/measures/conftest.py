from dataclasses import dataclass, replace

import numpy as np
import pytest

from onh_core.records.fundus import fundus_positions_um
from onh_core.records.scan import Scan, Spacing
from onh_core.records.surfaces import Surfaces


@dataclass(frozen=True)
class Phantom:
    """A flat membrane with an elliptical opening, under a flat ILM with a conical cup, all turned as one body.

    Lengths are micrometres in the membrane's plane. The cone's apex lies `apex_um` below that plane, `cup_at_um` from
    the opening's centre, and its wall rises `slope` per micrometre.
    """

    semi_axes_um: tuple[float, float] = (760.0, 880.0)
    centre_um: tuple[float, float] = (130.0, -70.0)
    tilt: tuple[float, float] = (0.15, -0.08)
    retina_um: float = 320.0
    apex_um: float = 400.0
    slope: float = 1.3
    cup_at_um: tuple[float, float] = (-110.0, 60.0)

    @property
    def axes(self):
        """Rows: the membrane's own x, y and normal. Its y has no part along the picture's x."""
        normal, y = np.array([-self.tilt[0], -self.tilt[1], 1]), np.array([0, 1, self.tilt[1]])
        axes = np.array([np.cross(y, normal), y, normal])
        return axes / np.linalg.norm(axes, axis=1, keepdims=True)

    def rim_width_um(self, xy_um):
        """From the opening's edge over these fundus points to the nearer of the flat ILM and the cone."""
        offsets = xy_um - self.centre_um
        own = np.column_stack([offsets, offsets @ self.tilt]) @ self.axes[:2].T
        from_axis = np.linalg.norm(own - self.cup_at_um, axis=1)
        return np.minimum(self.retina_um, (self.slope * from_axis - self.apex_um) / np.hypot(1, self.slope))

    def offsets_um(self, scan):
        """Each A-scan's place about the opening's centre, as in a right eye."""
        return fundus_positions_um(scan) * (-1 if scan.eye == "os" else 1, 1) - self.centre_um

    def scanned(self, pattern="raster", bscans=None, rows=500, eye="od", size_um=(2400, 3600)):
        bscans = bscans or {"raster": 97, "radial": 24}[pattern]
        spacing = Spacing(size_um[0] / (bscans - 1) if pattern == "raster" else None, 4.0, size_um[1] / 400, "file")
        scan = Scan(np.broadcast_to(np.uint8(0), (bscans, rows, 400)), spacing, eye, pattern)
        xy_um, offsets = fundus_positions_um(scan), self.offsets_um(scan)
        bm_um = offsets @ self.tilt
        own = np.dstack([offsets, bm_um]) @ self.axes[:2].T
        disc = np.sum((own / self.semi_axes_um) ** 2, axis=-1) <= 1
        # Where each A-scan meets the cone, below the membrane: a contraction, since the tilt is small.
        beam, below_um = self.axes[:, 2], np.zeros(disc.shape)
        for _ in range(12):
            from_axis = np.linalg.norm(own + below_um[..., None] * beam[:2] - self.cup_at_um, axis=-1)
            below_um = np.maximum(self.apex_um - self.slope * from_axis, -self.retina_um) / beam[2]
        ilm, bm = ((z_um + 900) / spacing.depth_um for z_um in (bm_um + below_um, np.where(disc, np.nan, bm_um)))
        ilm[ilm > rows - 1] = np.nan
        surfaces = Surfaces(
            {"ilm": ilm.astype(np.float32), "bm": bm.astype(np.float32)}, np.ones_like(ilm), disc, ~disc
        )
        return replace(scan, positions_um=xy_um[:, [0, -1]]), surfaces


@pytest.fixture
def phantom():
    return Phantom()


@pytest.fixture(params=["raster", "radial"])
def pattern(request):
    return request.param


@pytest.fixture
def assert_alike():
    def check(disc, expected, rel):
        assert disc.measures.withheld == {}
        assert disc.measures.values == pytest.approx(expected.measures.values, rel=rel)

    return check
