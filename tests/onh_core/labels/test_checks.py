import numpy as np
import pytest
from format_writers.samples import tilted_sheet

from onh_core.errors import InputError
from onh_core.labels import Points, write_points
from onh_core.labels.checks import in_vitreous, points_for_training, surfaces_for_training
from onh_core.records.scan import Scan
from onh_core.simulator.pores import true_pores


def above_the_ilm(eye, count):
    bscan, ascan = np.linspace(5, 120, count).astype(int), np.linspace(10, 60, count).astype(int)
    return np.column_stack([bscan, (eye.ilm[bscan, ascan] - 15).clip(0), ascan])


def test_no_pore_is_in_the_vitreous_even_in_a_slab(eye):
    pores = true_pores(eye).voxels
    assert not in_vitreous(pores, eye.scan).any()
    top = int(np.median(pores[:, 1]))
    assert not in_vitreous(pores[pores[:, 1] >= top] - (0, top, 0), Scan(eye.scan.pixels[:, top:])).any()


def test_clicks_in_the_vitreous_are_named_and_left_out(eye, tmp_path, capsys):
    def read(voxels):
        write_points(tmp_path / "a.csv", Points(voxels, np.zeros(len(voxels), int), np.ones(len(voxels), bool)))
        return points_for_training(tmp_path / "a.csv", eye.scan).voxels

    pores = true_pores(eye).voxels[:20]
    np.testing.assert_allclose(read(np.concatenate([pores, above_the_ilm(eye, 4)])), pores, atol=0.01)
    assert "a.csv: 4 of 24 points lie in the vitreous, at (bscan, depth, ascan) (5, " in capsys.readouterr().out
    with pytest.raises(InputError, match="9 of 9 points lie in the vitreous"):
        read(above_the_ilm(eye, 9))


def test_an_ilm_at_row_0_is_named_and_left_out(tmp_path, capsys):
    scan = tilted_sheet()
    missing = np.arange(40) < 5
    np.savez(tmp_path / "a.npz", ilm=np.where(missing, 0, scan.device_ilm))
    expected = np.where(missing, np.nan, scan.device_ilm)
    np.testing.assert_array_equal(surfaces_for_training(tmp_path / "a.npz", scan).ilm, expected)
    assert "a.npz: the ILM is at row 0 in 45 A-scans" in capsys.readouterr().out
    np.savez(tmp_path / "a.npz", ilm=0 * scan.device_ilm)
    with pytest.raises(InputError, match="row 0 in 360 A-scans, and nowhere else"):
        surfaces_for_training(tmp_path / "a.npz", scan)
