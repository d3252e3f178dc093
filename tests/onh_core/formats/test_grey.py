import numpy as np
import pytest
import tifffile
from format_writers.samples import simulated_scan, tilted_sheet
from PIL import Image

from onh_core.formats import read_scan
from onh_core.formats.grey import display_levels

PIXELS = simulated_scan().pixels
SAVERS = {
    "16.png": lambda path, image: Image.fromarray(image * np.uint16(257)).save(path),
    "shifted.tif": lambda path, image: tifffile.imwrite(path, image * np.uint16(256)),
    "unit.tif": lambda path, image: tifffile.imwrite(path, (image / 255).astype(np.float32)),
    "float.tif": lambda path, image: tifffile.imwrite(path, image.astype(np.float32)),
    "rgb.png": lambda path, image: Image.fromarray(image).convert("RGB").save(path),
    "rgba.png": lambda path, image: Image.fromarray(image).convert("RGBA").save(path),
    "rgb.tif": lambda path, image: Image.fromarray(image).convert("RGB").save(path),
    "lzw.tif": lambda path, image: Image.fromarray(image).save(path, compression="tiff_lzw"),
    "palette.bmp": lambda path, image: Image.fromarray(image).convert("P").save(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_bscans_in_any_lossless_form_give_the_same_pixels(tmp_path, name):
    for index, image in enumerate(PIXELS[:3]):
        SAVERS[name](tmp_path / f"{index}{name[-4:]}", image)
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, PIXELS[:3])
    np.testing.assert_array_equal(read_scan(tmp_path / f"1{name[-4:]}").pixels, PIXELS[1:2])


def test_jpeg_shows_the_same_surface(tmp_path):
    sheet = tilted_sheet()
    Image.fromarray(sheet.pixels[4]).save(tmp_path / "b.jpg", quality=90)
    np.testing.assert_array_equal((read_scan(tmp_path / "b.jpg").pixels > 110).argmax(axis=1), sheet.device_ilm[4:5])


@pytest.mark.parametrize(
    "store",
    [
        lambda levels: (levels * 16).astype(np.uint16),
        lambda levels: levels / 5 - 70,
        lambda levels: (levels - 80) / 50,
        lambda levels: (levels / 255) ** 4,
        lambda levels: (levels / 255) ** 4 * 1e7,
    ],
    ids=["12-bit", "decibels", "standardised", "linear", "linear counts"],
)
def test_other_scales_come_close(store):
    depth = np.arange(200)[:, None]
    speckle = np.random.default_rng(0).uniform(0.6, 1, (4, 200, 90))
    levels = 255 * speckle * np.where(depth > 60, np.exp((61 - depth) / 25), 0).clip(0.1)
    levels[:, :2] = 0
    assert np.abs(display_levels(store(levels)) - levels).mean() < 2


def test_empty_pixels_are_black():
    values = np.array([[0, 100, 255, np.nan, np.inf, np.finfo(np.float32).max]], np.float32)
    assert display_levels(values).tolist() == [[0, 100, 255, 0, 0, 0]]


def test_a_lone_mark_in_a_large_blank_volume_keeps_its_level():
    values = np.zeros((40, 90, 100), np.float32)
    values[3, 4, 5] = 1 / 255 * 200
    assert display_levels(values)[3, 4, 5] == 200
