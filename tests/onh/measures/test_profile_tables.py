import csv

import numpy as np
import pytest

from onh.analysis import measure
from onh.results.tables import placed_voxels, write_profiles

SETTINGS = {"cup_offset_um": 200, "fovea_angle_deg": None}


@pytest.fixture
def measured(phantom):
    scan, surfaces = phantom.scanned(eye="os", size_um=(4000, 4400))
    return measure(scan, surfaces.with_rows(rnfl=surfaces.ilm + 20), None, SETTINGS)


def columns_of(path):
    with path.open(newline="") as file:
        lines = list(csv.DictReader(file))
    return {key: np.array([line[key] for line in lines], str if key == "sector" else float) for key in lines[0]}


def test_the_profiles_run_from_temporal_and_average_to_the_measures(measured, tmp_path):
    write_profiles(tmp_path, measured)
    for name, stem in (("rim_profile.csv", "bmo_mrw"), ("rnfl_profile.csv", "rnfl")):
        table = columns_of(tmp_path / name)
        assert (np.diff(table["angle_deg"]) > 0).all()
        assert table["x_um"][0] > 700  # temporal is to the right in a left eye
        part = table["sector"] == "nasal_superior"
        assert (table["y_um"][part] < 0).all()
        expected_um = measured.measures.values[f"{stem}_nasal_superior_um"]
        assert table[f"{stem}_um"][part].mean() == pytest.approx(expected_um, abs=0.01)


def test_bmo_points_lie_on_the_ellipse_about_the_origin(measured, phantom, tmp_path):
    write_profiles(tmp_path, measured)
    table = columns_of(tmp_path / "bmo_points.csv")
    own_um = np.column_stack([-table["x_um"], table["y_um"], table["z_um"]]) @ phantom.axes.T
    assert np.hypot(*(own_um[:, :2] / phantom.semi_axes_um).T) == pytest.approx(1, abs=0.01)
    assert table["below_bmo_um"] == pytest.approx(0, abs=2)


def test_a_voxel_is_placed_by_its_centre(measured, phantom):
    place = placed_voxels(measured, np.array([[48, 299.5, 199.5]]))  # the scan's middle, 1200 um down
    assert [place[key][0] for key in ("x_um", "y_um", "z_um")] == pytest.approx([130, 70, 300], abs=2)
    assert place["sector"].tolist() == ["temporal"]
