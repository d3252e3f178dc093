import numpy as np
import pytest
import tifffile
from format_writers.samples import marked_scan
from PIL import Image

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.records.scan import Spacing

PIXELS = marked_scan().pixels


def by_pillow(path, **options):
    first, *rest = map(Image.fromarray, PIXELS)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_pages_with_a_printer_resolution_have_no_spacing(tmp_path, compression):
    scan = read_scan(by_pillow(tmp_path / "eye.tif", compression=compression, dpi=(300, 300)))
    np.testing.assert_array_equal(scan.pixels, PIXELS)
    assert scan.spacing == Spacing()


def test_pages_appended_one_by_one(tmp_path):
    for page in PIXELS:
        tifffile.imwrite(tmp_path / "eye.tif", page, append=True)
    np.testing.assert_array_equal(read_scan(tmp_path / "eye.tif").pixels, PIXELS)
    tifffile.imwrite(tmp_path / "eye.tif", np.zeros((9, 9), np.uint8), append=True)
    with pytest.raises(InputError, match="7 x 11 and 9 x 9"):
        read_scan(tmp_path / "eye.tif")


@pytest.mark.parametrize(("unit", "um"), [("\\u00B5m", 1), ("\\u03BCm", 1), ("mm", 1000), ("pixel", None)])
def test_imagej_units(tmp_path, unit, um):
    per_unit = um or 1
    metadata = {"unit": unit, "spacing": 30 / per_unit, "axes": "ZYX"}
    tifffile.imwrite(
        tmp_path / "e.tif", PIXELS, imagej=True, resolution=(per_unit / 12, per_unit / 4), metadata=metadata
    )
    assert read_scan(tmp_path / "e.tif").spacing == (Spacing(30, 4, 12, "file") if um else Spacing())


def test_a_file_cut_between_pages_is_no_thinner_volume(tmp_path):
    path = by_pillow(tmp_path / "eye.tif")
    with tifffile.TiffFile(path) as tiff:
        fourth = tiff.pages[3].offset
    path.write_bytes(path.read_bytes()[:fourth])
    with pytest.raises(InputError, match="breaks off after 3 pages"):
        read_scan(path)


def test_ome_sizes_are_micrometres_unless_a_unit_is_named(tmp_path):
    tifffile.imwrite(tmp_path / "e.ome.tif", PIXELS, metadata={"axes": "ZYX", "PhysicalSizeX": 12, "PhysicalSizeY": 4})
    assert read_scan(tmp_path / "e.ome.tif").spacing == Spacing(None, 4, 12, "file")


def test_ome_channels_are_not_stacked_as_bscans(tmp_path):
    tifffile.imwrite(tmp_path / "e.ome.tif", np.stack([PIXELS, PIXELS]), metadata={"axes": "CZYX"})
    with pytest.raises(InputError, match="channel"):
        read_scan(tmp_path / "e.ome.tif")


@pytest.mark.parametrize(
    ("resolution", "expected"), [((1 / 12, 1 / 4), Spacing(None, 4, 12, "file")), ((1, 1), Spacing())]
)
def test_default_calibration_of_one_micrometre_is_no_spacing(tmp_path, resolution, expected):
    metadata = {"spacing": 1, "unit": "micron", "axes": "ZYX"}
    tifffile.imwrite(tmp_path / "eye.tif", PIXELS, imagej=True, resolution=resolution, metadata=metadata)
    assert read_scan(tmp_path / "eye.tif").spacing == expected
