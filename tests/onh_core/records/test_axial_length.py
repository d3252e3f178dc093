from dataclasses import replace

import numpy as np
import pytest

from onh_core.records.axial_length import corrected_for_axial_length
from onh_core.records.scan import Scan, Spacing

RASTER = Scan(np.zeros((3, 4, 5), np.uint8), Spacing(30.0, 2.0, 10.0, "nominal"))
FACTOR = 25.18 / 22.64


def test_a_long_eye_widens_a_nominal_scan_but_not_its_depth():
    scan = corrected_for_axial_length(replace(RASTER, positions_um=np.ones((3, 2, 2))), 27.0)
    spacing = scan.spacing
    assert (spacing.bscan_um, spacing.depth_um, spacing.ascan_um) == pytest.approx((30 * FACTOR, 2, 10 * FACTOR))
    assert (spacing.axial_length_factor, spacing.source) == (pytest.approx(FACTOR), "user")
    assert scan.positions_um == pytest.approx(FACTOR)
    assert "1.112" in scan.notes[-1]
    assert corrected_for_axial_length(scan, 27.0) is scan


@pytest.mark.parametrize(
    ("sources", "factors"),
    [
        (("nominal", "user", "nominal"), (FACTOR, FACTOR)),
        (("nominal", "file", "user"), (FACTOR, 1)),
        (("user", "file", "nominal"), (1, FACTOR)),
    ],
)
def test_each_axis_goes_by_its_own_source(sources, factors):
    spacing = corrected_for_axial_length(replace(RASTER, spacing=Spacing(30, 2, 10, sources)), 27.0).spacing
    assert (spacing.bscan_um / 30, spacing.ascan_um / 10) == pytest.approx(factors)


@pytest.mark.parametrize("sources", ["file", "user", "unknown", ("nominal", "file", "file")])
def test_other_spacings_stay_and_a_note_says_so(sources):
    scan = replace(RASTER, spacing=Spacing(30, 2, 10, sources))
    after = corrected_for_axial_length(scan, 27.0)
    assert after.spacing == scan.spacing
    assert "not used" in after.notes[-1]


def test_no_length_changes_nothing():
    assert corrected_for_axial_length(RASTER, None) is RASTER
