from itertools import permutations

import numpy as np
import pytest
from format_writers.arrays import save_nifti
from format_writers.samples import simulated_scan
from PIL import Image

import onh
from onh_core.errors import InputError
from onh_core.formats import read_scan, scan_from_volume
from onh_core.records.scan import AXES, ScanOptions, Spacing

ORDERS = list(permutations(AXES))


def stored(pixels, axes, upward=False):
    return (pixels[:, ::-1] if upward else pixels).transpose([AXES.index(axis) for axis in axes])


def affine_for(spacing, axes):
    return np.diag([*(getattr(spacing, f"{axis}_um") / 1000 for axis in axes), 1])


@pytest.mark.parametrize("upward", [False, True])
@pytest.mark.parametrize("axes", ORDERS, ids=",".join)
def test_all_orders_and_directions_give_the_clean_scan(tmp_path, axes, upward):
    for seed in (1, 2, 3):
        clean = simulated_scan(seed)
        volume = stored(clean.pixels, axes, upward)
        scan = read_scan(save_nifti(tmp_path / "eye.nii", volume, affine_for(clean.spacing, axes)))
        np.testing.assert_array_equal(scan.pixels, clean.pixels)
        np.testing.assert_array_equal(scan.grid.to_file(scan.pixels), volume)
        assert scan.spacing == clean.spacing
        assert bool(scan.notes) == (upward or axes != AXES[::-1])
        np.testing.assert_array_equal(scan_from_volume(volume, None).pixels, clean.pixels)


def test_real_volumes_are_read_right_or_refused_in_all_orders(shared_data):
    groups = [sorted((shared_data / "spectralis_eye" / "radial").iterdir())[::3]]
    groups += [sorted((shared_data / "macula" / "train" / "images").glob(f"s0{n}_*"))[:6] for n in range(1, 8)]
    refused = 0
    for paths in groups:
        pixels = np.stack([np.array(Image.open(path))[:, :500:2] for path in paths])
        np.testing.assert_array_equal(scan_from_volume(pixels.T, None).pixels, pixels)
        for axes, upward in ((axes, upward) for axes in ORDERS for upward in (False, True)):
            try:
                assert np.array_equal(scan_from_volume(stored(pixels, axes, upward), None).pixels, pixels)
            except InputError as error:
                assert "--axes" in str(error)
                refused += 1
    assert refused <= 0.2 * 12 * len(groups)


def test_no_real_bscan_is_turned_even_with_white_wedges(shared_data):
    for path in [*shared_data.glob("disc/train/images/*"), *shared_data.glob("macula/train/images/*")][::2]:
        image = np.array(Image.open(path))
        row, column = np.ogrid[: image.shape[0], : image.shape[1]]
        for wedge in (False, row < 30 - column / 40, row > len(image) - column / 20):
            assert scan_from_volume(np.where(wedge, np.uint8(255), image).T, None).notes == (), path.name


def test_a_white_border_above_the_retina_is_no_surface():
    pixels = simulated_scan().pixels.copy()
    pixels[:, :4] = 255
    pixels[:, 80:] = 0
    np.testing.assert_array_equal(scan_from_volume(pixels.T, None).pixels, pixels)


def test_one_bscan_upside_down_is_turned():
    clean = simulated_scan().pixels[5:6]
    np.testing.assert_array_equal(scan_from_volume(clean[0, ::-1].T, None).pixels, clean)


@pytest.mark.parametrize("upward", [False, True])
def test_one_bscan_on_its_side_is_refused_with_the_axes_that_read_it(tmp_path, upward):
    clean = simulated_scan().pixels[5:6]
    Image.fromarray((clean[0, ::-1] if upward else clean[0]).T).save(tmp_path / "b.png")
    with pytest.raises(InputError, match=r"on its side.*for example --axes bscan,ascan,depth;"):
        read_scan(tmp_path / "b.png")
    np.testing.assert_array_equal(read_scan(tmp_path / "b.png", ScanOptions(axes="bscan,ascan,depth")).pixels, clean)


def test_cropped_real_bscans_and_en_face_images_are_never_turned(shared_data):
    images = [np.array(Image.open(path)) for path in shared_data.glob("disc/val/images/*")]
    images = [part for image in images for part in (image[:496], image[400:])]
    images += [np.array(Image.open(path)) for path in shared_data.glob("cones/val/images/*")]
    for image in images:
        try:
            np.testing.assert_array_equal(scan_from_volume(image.T, None).pixels[0], image)
        except InputError as error:
            assert "--axes" in str(error)


def sheet():
    pixels = np.zeros((30, 64, 50), np.uint8)
    pixels[:, 20:30] = 200
    return pixels


@pytest.mark.parametrize("axes", [axes for axes in ORDERS if axes[1] != "depth"], ids=",".join)
def test_a_sheet_with_no_top_side_asks_for_axes_and_takes_them(axes):
    with pytest.raises(InputError, match="--axes"):
        scan_from_volume(stored(sheet(), axes), None)
    np.testing.assert_array_equal(scan_from_volume(stored(sheet(), axes), None, ScanOptions(axes=axes)).pixels, sheet())


def test_spacing_that_contradicts_the_default_order_asks_for_axes():
    noise = np.random.default_rng(0).integers(0, 256, (30, 40, 50), dtype=np.uint8)
    with pytest.raises(InputError, match="--axes"):
        scan_from_volume(noise, np.diag([0.03, 0.03, 0.002, 1]))


def test_frames_that_only_grow_brighter_are_read_as_stored():
    pixels = np.arange(0, 250, 10, dtype=np.uint8)[:, None, None] * np.ones((61, 97), np.uint8)
    np.testing.assert_array_equal(scan_from_volume(pixels.T, None).pixels, pixels)


def test_a_square_cube_is_settled_by_the_jumps_between_bscans():
    column = simulated_scan().pixels[3, :, :8].mean(axis=1).astype(np.uint8)
    smooth = np.tile(column[None, :, None], (40, 1, 40))
    with pytest.raises(InputError, match="cannot be told apart"):
        scan_from_volume(smooth.transpose(0, 2, 1), None)
    jumpy = np.stack([np.roll(bscan, index % 3, axis=0) for index, bscan in enumerate(smooth)])
    for axes in ORDERS:
        np.testing.assert_array_equal(scan_from_volume(stored(jumpy, axes), None).pixels, jumpy)


@pytest.mark.parametrize(("word", "turned"), [("depth", True), ("depth-up", True), ("depth-down", False)])
def test_the_direction_of_depth_can_be_fixed(word, turned):
    volume = stored(simulated_scan().pixels, AXES, upward=True)
    scan = scan_from_volume(volume, None, ScanOptions(axes=("bscan", word, "ascan")))
    np.testing.assert_array_equal(scan.pixels, volume[:, ::-1] if turned else volume)


def test_en_face_stacks_and_images(tmp_path):
    clean = simulated_scan()
    options = ScanOptions(axes=("depth", "bscan", "ascan"), depth_um=14)
    for pixels, en_face in ((clean.pixels[:, 80:110], True), (clean.pixels, False)):
        np.save(tmp_path / "stack.npy", pixels.transpose(1, 0, 2))
        scan = read_scan(tmp_path / "stack.npy", options)
        np.testing.assert_array_equal(scan.pixels, pixels)
        assert scan.en_face == en_face
    Image.fromarray(clean.pixels[:, 90]).save(tmp_path / "slab.png")
    scan = read_scan(tmp_path / "slab.png", ScanOptions(axes=("bscan", "ascan"), bscan_um=3, ascan_um=2))
    np.testing.assert_array_equal(scan.pixels, clean.pixels[:, 90:91])
    assert (scan.en_face, scan.spacing) == (True, Spacing(3, None, 2, "user"))


@pytest.mark.parametrize("axes", ["x,y,z", "bscan,bscan,ascan", "ascan", "bscan,depth", "bscan,ascan"])
def test_axes_that_do_not_fit(axes):
    with pytest.raises(InputError, match="--axes"):
        scan_from_volume(sheet(), None, ScanOptions(axes=tuple(axes.split(","))))


def test_a_scan_passed_through_again_is_unchanged():
    clean = simulated_scan()
    axes = ("depth", "ascan", "bscan")
    first = scan_from_volume(stored(clean.pixels, axes, True).astype(np.float32), affine_for(clean.spacing, axes))
    again = scan_from_volume(first.grid.to_file(first.pixels), first.grid.affine)
    np.testing.assert_array_equal(again.pixels, clean.pixels)
    assert (again.spacing, again.grid.axes, again.grid.flipped) == (clean.spacing, axes, ("depth",))


@pytest.mark.parametrize("bscans", [slice(None), slice(3, 4)], ids=["volume", "one B-scan"])
def test_black_on_white_is_inverted(bscans):
    pixels = simulated_scan().pixels[bscans]
    scan = scan_from_volume(255 - pixels.T, None)
    np.testing.assert_array_equal(scan.pixels, pixels)
    assert "black on white" in scan.notes[0]


def test_a_white_frame_or_a_bright_slab_is_not_inverted():
    framed = np.pad(simulated_scan().pixels[3:4], ((0, 0), (150, 150), (20, 20)), constant_values=255)
    slab = np.random.default_rng(0).normal(200, 15, (30, 60, 70)).astype(np.uint8)
    for pixels in (framed, slab):
        np.testing.assert_array_equal(scan_from_volume(pixels.T, None).pixels, pixels)


@pytest.mark.parametrize(
    "folder", ["disc/val/images", "macula/val/images", "topcon/val/images", "spectralis_eye/circle"]
)
def test_single_real_bscans_saved_any_way_round(shared_data, folder):
    for path in sorted((shared_data / folder).iterdir())[:10]:
        upright = np.array(Image.open(path).convert("L"))
        for saved in (upright, 255 - upright):
            np.testing.assert_array_equal(scan_from_volume(saved.T, None).pixels[0], upright, path.name)
        for saved in (upright[::-1], upright.T, upright.T[:, ::-1]):
            try:
                np.testing.assert_array_equal(scan_from_volume(saved.T, None).pixels[0], upright, path.name)
            except InputError as error:
                assert "--axes" in str(error)


@pytest.mark.parametrize("axes", ["bscan,ascan", "bscan, ascan", ["bscan", "ascan"]])
def test_axes_from_python_may_be_a_string_or_a_list(tmp_path, axes):
    Image.fromarray(simulated_scan().pixels[:, 90]).save(tmp_path / "slab.png")
    scan = onh.read(tmp_path / "slab.png", axes=axes)
    assert (scan.en_face, scan.pixels.shape) == (True, (32, 1, 72))
