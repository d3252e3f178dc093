from dataclasses import replace

import numpy as np
import pytest
from format_writers.arrays import write_folder
from format_writers.samples import marked_scan, simulated_scan, star_ends_um
from PIL import Image

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.records.scan import ScanOptions
from onh_core.study import find_scans

SCAN = marked_scan()


@pytest.mark.parametrize("stray", ["localizer.png", "overview.png"])
def test_natural_order_and_strays(tmp_path, stray):
    for name, pixels in zip(["b1.png", "b2.PNG", "b10.png"], SCAN.pixels, strict=False):
        Image.fromarray(pixels).save(tmp_path / name)
    Image.new("L", (20, 20)).save(tmp_path / stray)
    for name in ("Thumbs.db", "._b1.png", ".DS_Store"):
        (tmp_path / name).write_bytes(b"litter")
    (entry,) = find_scans(tmp_path)
    scan = entry.read()
    np.testing.assert_array_equal(scan.pixels, SCAN.pixels[:3])
    assert f"{stray} was skipped" in scan.notes[0]


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.unlink(), "gap between b1.png and b3.png"),
        (lambda path: path.write_bytes(b""), "b2.png: the file is empty"),
        (lambda path: Image.new("L", (9, 7)).save(path), "b2.png: is 7 x 9; expected 7 x 11"),
        (lambda path: Image.open(path).save(path.with_suffix(".bmp")), "b2.bmp and b2.png are one B-scan twice"),
    ],
)
def test_a_volume_never_loses_or_gains_a_frame(tmp_path, harm, message):
    harm(write_folder(tmp_path, SCAN) / "b2.png")
    (entry,) = find_scans(tmp_path)
    with pytest.raises(InputError, match=message):
        entry.read()


def test_images_that_do_not_resemble_their_neighbours_stay_apart(tmp_path):
    bscan = simulated_scan().pixels[3]
    unrelated = replace(SCAN, pixels=np.stack([np.roll(bscan, shift, axis=0) for shift in (0, 40, -25, 25)]))
    assert [entry.name for entry in find_scans(write_folder(tmp_path, unrelated))] == ["b0", "b1", "b2", "b3"]
    assert read_scan(tmp_path).pattern == "line"
    (entry,) = find_scans(tmp_path, ScanOptions(pattern="radial"))
    assert (entry.read().pattern, entry.read().positions_um) == ("radial", None)


def test_a_blink_does_not_break_up_a_volume(tmp_path):
    pixels = simulated_scan().pixels.copy()
    pixels[15] = 0
    (entry,) = find_scans(write_folder(tmp_path, replace(SCAN, pixels=pixels)))
    np.testing.assert_array_equal(entry.read().pixels, pixels)


def test_en_face_images(tmp_path):
    write_folder(tmp_path, SCAN)
    stack = read_scan(tmp_path, ScanOptions(axes=("depth", "bscan", "ascan")))
    np.testing.assert_array_equal(stack.pixels, SCAN.pixels.transpose(1, 0, 2))
    assert stack.en_face
    assert len(find_scans(tmp_path, ScanOptions(axes=("bscan", "ascan")))) == 5


@pytest.mark.parametrize("place", ["star/positions.csv", "star_positions.csv"])
def test_positions_table(tmp_path, place):
    folder = write_folder(tmp_path / "star", SCAN)
    ends_um = star_ends_um(5, 120)
    lines = [f"b{index}," + ",".join(map(str, ends.ravel())) for index, ends in enumerate(ends_um)]
    (tmp_path / place).write_text("\n".join(["scan,start_x_um,start_y_um,end_x_um,end_y_um", *lines[::-1]]))
    scan = read_scan(folder)
    np.testing.assert_allclose(scan.positions_um, ends_um)
    assert (scan.pattern, scan.spacing.ascan_um) == ("radial", 12)
    (folder / "b4.png").unlink()
    with pytest.raises(InputError, match="has 5 lines; expected one for each of 4"):
        read_scan(folder)


def test_real_folders(shared_data):
    for folder in ("disc/val", "disc/val/images"):
        entries = find_scans(shared_data / folder)
        assert (len(entries), len({entry.subject for entry in entries})) == (24, 12)
    assert len(find_scans(shared_data / "macula")) == 94
    (entry,) = find_scans(shared_data / "spectralis_eye" / "radial", ScanOptions(pattern="radial"))
    assert entry.read().spacing.ascan_um == pytest.approx(5.863, abs=0.01)
