from dataclasses import replace

import numpy as np
import pytest
from format_writers.arrays import with_fundus_panel, write_folder
from format_writers.samples import simulated_scan
from PIL import Image

from onh_core.formats import read_scan
from onh_core.formats.fundus_panel import find_panel
from onh_core.labels import read_points, read_surfaces
from onh_core.records.fingerprint import fingerprint
from onh_core.records.scan import Scan, ScanOptions

PIXELS = simulated_scan().pixels[12:20].repeat(2, axis=2)


@pytest.mark.parametrize("band", [0, 40])
@pytest.mark.parametrize(("suffix", "error"), [(".png", 0), (".jpg", 8)])
def test_the_panel_is_cut_off(tmp_path, suffix, error, band):
    pictures = replace(simulated_scan(), pixels=with_fundus_panel(PIXELS, band))
    scan = read_scan(write_folder(tmp_path / "star", pictures, suffix), ScanOptions(pattern="radial"))
    assert np.abs(scan.pixels.astype(int) - PIXELS).mean() <= error
    assert "fundus panel of 128 columns" in " ".join(scan.notes)


def test_labels_that_were_made_on_the_whole_picture_keep_their_place(tmp_path):
    picture = with_fundus_panel(PIXELS)[0]
    Image.fromarray(picture).save(tmp_path / "b.png")
    mask = np.zeros_like(picture)
    mask[30:, 128:150] = mask[50:, 150:] = 255
    Image.fromarray(mask).save(tmp_path / "b.mask.png")
    (tmp_path / "b.points.csv").write_text("X_px,Y_px\n138,60\n")
    scan = read_scan(tmp_path / "b.png")
    assert read_surfaces(tmp_path / "b.mask.png", scan).ilm[0, 21:23].tolist() == [30, 50]
    assert read_points(tmp_path / "b.points.csv", scan).voxels.tolist() == [[0, 60, 10]]


def test_no_real_bscan_is_taken_for_one(shared_data):
    for path in [*shared_data.glob("*/val/images/*"), *shared_data.glob("spectralis_eye/*/*.png")]:
        panel = find_panel(np.array(Image.open(path).convert("L"))[None])
        assert panel is None or not panel.is_fundus, path


def make_tinted_bscan(first_column):
    """A screen capture whose overlay ends where a square panel would."""
    image = simulated_scan().pixels[16].repeat(3, axis=1)
    image[:, first_column:128] = 0.6 * image[:, first_column:128] + 45
    return image


@pytest.mark.parametrize("first_column", [0, 40])
def test_tinted_overlay_is_not_cropped(tmp_path, first_column):
    image = make_tinted_bscan(first_column)
    Image.fromarray(image).save(tmp_path / "b.png")
    scan = read_scan(tmp_path / "b.png")
    np.testing.assert_array_equal(scan.pixels[0], image)
    # Reviews that 0.2.0 saved on the cropped image move to the whole one.
    assert scan.earlier.fingerprint == fingerprint(Scan(image[None, :, 128:]))
    assert scan.earlier.to_present[0] @ (0, 5, 7, 1) == pytest.approx((0, 5, 135))


def test_real_screen_captures_are_not_cropped_at_any_offset(shared_data):
    panels = [
        find_panel(np.array(Image.open(path).convert("L"))[None, :, offset:])
        for path in shared_data.glob("topcon/val/images/*")
        for offset in range(0, 260, 6)
    ]
    assert any(panels)
    assert not any(panel.is_fundus for panel in filter(None, panels))


def test_real_fundus_images_are_cropped(shared_data):
    bscan = np.array(Image.open(shared_data / "spectralis_eye/radial/radial_03.png"))
    for path in shared_data.glob("heidelberg/*.vol"):
        fundus = Image.frombytes("L", (768, 768), path.read_bytes()[2048:]).resize((496, 496))
        panel = find_panel(np.pad(np.hstack([fundus, bscan]), ((0, 100), (0, 0)))[None])
        assert (panel.columns, panel.rows_below, panel.is_fundus) == (496, 100, True), path.name


def test_option_decides_an_inconclusive_panel_and_overrides_a_conclusive_one(tmp_path):
    image = with_fundus_panel(PIXELS)[0]
    Image.fromarray(image).save(tmp_path / "b.png")
    assert read_scan(tmp_path / "b.png", ScanOptions(fundus_panel="keep", axes="depth,ascan")).pixels.shape == (
        1,
        *image.shape,
    )
    image[:128, :128] = 90
    Image.fromarray(image).save(tmp_path / "b.png")
    scan = read_scan(tmp_path / "b.png", ScanOptions(axes="depth,ascan"))
    assert scan.pixels.shape == (1, *image.shape) and "--fundus-panel crop" in scan.notes[0]
    np.testing.assert_array_equal(read_scan(tmp_path / "b.png", ScanOptions(fundus_panel="crop")).pixels, PIXELS[:1])
