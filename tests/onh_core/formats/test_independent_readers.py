"""Our test files must be what other programs take these formats to be, and theirs must read here."""

import eyepy
import itk
import numpy as np
import pytest
from eyepy.io.he import HeE2eReader, HeVolReader
from format_writers import dicom, heidelberg
from format_writers.samples import marked_scan, tilted_sheet
from pydicom import uid

from onh_core.formats import read_scan

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_eyepy_reads_our_vol(tmp_path):
    sheet = tilted_sheet()
    reader = HeVolReader(heidelberg.write_vol(tmp_path / "eye.vol", sheet, patient="ascii only"))
    np.testing.assert_array_equal([one.data for one in reader.parsed_file.bscans], heidelberg.linear(sheet.pixels))
    np.testing.assert_array_equal(reader.layers[0], sheet.device_ilm)
    assert [reader.meta[key] for key in ("scale_z", "scale_y", "scale_x", "laterality")] == [0.03, 0.004, 0.012, "OD"]


@pytest.mark.parametrize("name", ["line.vol", "circle.vol"])
def test_eyepy_agrees_on_the_real_vol_files(shared_data, name):
    path = shared_data / "heidelberg" / name
    reader, scan = HeVolReader(path), read_scan(path)
    theirs = reader.parsed_file.bscans[0].data
    assert np.abs(255 * np.where(theirs > 1e30, 0, theirs).clip(0, 1) ** 0.25 - scan.pixels[0]).max() < 0.75
    np.testing.assert_array_equal(reader.layers[0], scan.device_ilm)


def test_eyepy_reads_our_xml(tmp_path):
    sheet = tilted_sheet()
    volume = eyepy.import_heyex_xml(heidelberg.write_xml(tmp_path / "eye.xml", sheet))
    np.testing.assert_array_equal(volume.data, sheet.pixels)
    np.testing.assert_array_equal(volume.layers["ILM"].data, sheet.device_ilm)
    assert (volume.scale_z, volume.scale_y, volume.scale_x) == pytest.approx((0.03, 0.004, 0.012))


def test_eyepy_reads_our_e2e_but_for_its_reversed_mantissa(tmp_path):
    sheet = tilted_sheet()
    with HeE2eReader(heidelberg.write_e2e(tmp_path / "eye.e2e", sheet)) as reader:
        (series,) = reader.series
        fraction, exponent = np.frexp(series.get_bscans())
        np.testing.assert_array_equal(series.get_layers()[0], sheet.device_ilm)
        assert series.laterality() == str(ord("R"))
    reverse = np.array([int(f"{bits:010b}"[::-1], 2) for bits in range(1024)])
    codes = (exponent + 62) * 1024 + reverse[((2 * fraction - 1) * 1024).astype(int)]
    np.testing.assert_array_equal(codes, heidelberg.e2e_codes(sheet.pixels))


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEG2000Lossless])
def test_gdcm_reads_our_dicom(tmp_path, syntax):
    image = itk.imread(dicom.write_dicom(tmp_path / "eye.dcm", marked_scan(), syntax), imageio=itk.GDCMImageIO.New())
    np.testing.assert_array_equal(itk.array_from_image(image), marked_scan().pixels)


@pytest.mark.parametrize("compression", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("suffix", ["nrrd", "nhdr", "mha", "mhd", "nii.gz"])
def test_itk_files_keep_their_place_in_space(tmp_path, suffix, dtype, compression):
    original = marked_scan()
    image = itk.image_from_array(original.pixels.astype(dtype))
    image.SetSpacing([0.012, 0.004, 0.03])
    image.SetOrigin([1, 2, 3])
    image.SetDirection(itk.matrix_from_array(np.array([[0, 0, 1], [1, 0, 0], [0, -1, 0]], float)))
    itk.imwrite(image, tmp_path / f"eye.{suffix}", compression)
    scan = read_scan(tmp_path / f"eye.{suffix}")
    np.testing.assert_array_equal(scan.pixels, original.pixels)
    assert scan.spacing == original.spacing
    left, posterior, superior = image.TransformIndexToPhysicalPoint([9, 5, 2])
    np.testing.assert_allclose(scan.grid.affine @ (9, 5, 2, 1), (-left, -posterior, superior, 1), atol=1e-6)
