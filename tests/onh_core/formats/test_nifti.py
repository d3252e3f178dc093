import nibabel
import numpy as np
import pytest
from format_writers.arrays import save_nifti
from format_writers.samples import marked_scan, simulated_scan

from onh_core.errors import InputError
from onh_core.formats import read_scan, scan_from_volume, write_nifti
from onh_core.records.scan import Spacing

SCAN = marked_scan()


@pytest.mark.parametrize(
    ("steps_mm", "spacing", "note"),
    [
        ((1, 1, 1), Spacing(), "a placeholder"),
        ((0, 0, 0), Spacing(), "--depth-um"),
        ((np.nan, np.nan, np.nan), Spacing(), "--depth-um"),
        ((11, 3.87, 30), Spacing(), "3.87 mm is probably micrometres"),
        ((0.012, 0.004, 1), Spacing(None, 4, 12, "file"), "--bscan-um"),
    ],
)
def test_impossible_spacing_is_unknown_with_the_cause(tmp_path, steps_mm, spacing, note):
    image = nibabel.Nifti1Image(SCAN.pixels.T, None)
    image.header["pixdim"][1:4] = steps_mm
    (tmp_path / "eye.nii").write_bytes(image.header.binaryblock + bytes(4) + SCAN.pixels.tobytes())
    for scan in (read_scan(tmp_path / "eye.nii"), scan_from_volume(SCAN.pixels.T, np.diag([*steps_mm, 1]))):
        assert scan.spacing == spacing
        assert note in " ".join(scan.notes)
        write_nifti(tmp_path / "result.nii.gz", scan.pixels, scan)
        assert read_scan(tmp_path / "result.nii.gz").spacing == spacing


def test_micrometres_as_the_stated_unit(tmp_path):
    image = nibabel.Nifti2Image(SCAN.pixels.T, np.diag([12, 4, 30, 1]))
    image.header.set_xyzt_units("micron")
    nibabel.save(image, tmp_path / "eye.nii")
    assert read_scan(tmp_path / "eye.nii").spacing == SCAN.spacing


def test_scaled_big_endian_values(tmp_path):
    image = nibabel.Nifti1Image((SCAN.pixels.T * 2.0).astype(">i2"), np.eye(4), nibabel.Nifti1Header(endianness=">"))
    image.header.set_slope_inter(0.5, 0)
    nibabel.save(image, tmp_path / "eye.nii.gz")
    np.testing.assert_array_equal(read_scan(tmp_path / "eye.nii.gz").pixels, SCAN.pixels)


def test_results_lie_on_the_grid_of_the_input(tmp_path):
    volume = simulated_scan().pixels[:, ::-1].transpose(2, 0, 1)
    affine = np.array([[0, -0.09, 0, 1], [0.045, 0, 0, 2], [0, 0, 0.014, 3], [0, 0, 0, 1]])
    scan = read_scan(save_nifti(tmp_path / "eye.nii", volume, affine))
    write_nifti(tmp_path / "mask.nii.gz", scan.pixels > 99, scan)
    written = nibabel.load(tmp_path / "mask.nii.gz")
    np.testing.assert_array_equal(written.dataobj, volume > 99)
    np.testing.assert_allclose(written.affine, affine, atol=1e-7)


@pytest.mark.parametrize("spacing", [SCAN.spacing, Spacing(), Spacing(None, 4, 12, "file")])
def test_a_scan_with_no_affine_reads_back_as_it_was(tmp_path, spacing):
    write_nifti(tmp_path / "eye.nii.gz", SCAN.pixels, marked_scan(spacing=spacing))
    scan = read_scan(tmp_path / "eye.nii.gz")
    np.testing.assert_array_equal(scan.pixels, SCAN.pixels)
    assert scan.spacing == spacing


def test_a_fourth_axis(tmp_path):
    one = save_nifti(tmp_path / "one.nii", SCAN.pixels.T[..., None], np.eye(4))
    np.testing.assert_array_equal(read_scan(one).pixels, SCAN.pixels)
    with pytest.raises(InputError, match="11 x 7 x 5 x 2"):
        read_scan(save_nifti(tmp_path / "two.nii", np.stack([SCAN.pixels.T] * 2, axis=-1), np.eye(4)))
