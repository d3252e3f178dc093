import os
import shutil

import numpy as np
import pytest
from format_writers.arrays import with_fundus_panel
from format_writers.samples import simulated_protocol, simulated_scan
from PIL import Image

from onh_core.errors import InputError
from onh_core.formats import kinds, read_scan
from onh_core.formats.pictures import run_named, sort_pictures
from onh_core.records.scan import ScanOptions
from onh_core.study import find_scans, read_study

RIGHT = simulated_scan().pixels
LEFT = RIGHT[:, :, ::-1]
STAR = np.repeat(RIGHT[:24], 6, axis=2)[..., :384] * (np.arange(384) > 20).astype(np.uint8)


def save(folder, name, pixels, without=()):
    """`name` is a format string for a B-scan's index, or a function of it."""
    folder.mkdir(exist_ok=True)
    for index, bscan in enumerate(pixels):
        if index not in without:
            Image.fromarray(bscan).save(folder / (name(index) if callable(name) else name.format(index)))
    return folder


def circles(count):
    """B-scans whose ends meet."""
    angle, row = np.linspace(0, 2 * np.pi, 384, endpoint=False), np.arange(128)[:, None]
    tops = [45 + 14 * np.cos(2 * angle + 1) + 8 * np.sin(angle) + 2 * index for index in range(count)]
    grain = np.random.default_rng(0).uniform(0, 25, (count, 128, 384))
    return (np.array([200 * (row > top) * np.exp((top - row) / 40) for top in tops]) + grain).astype(np.uint8)


NAMINGS = {
    "plain": "b{:03}.png",
    "unpadded": "{}.png",
    "renamed by Windows": lambda i: f"Image ({i + 1}).png",
    "position after": lambda i: f"p1_{i:03}_{round(108.4 * i)}.png",
    "minute after": lambda i: f"p1_{i:03}_{1518 + i // 12}.png",
    "second after": lambda i: f"p1_{i:03}_15{18 + (40 + i) // 60}{(40 + i) % 60:02}.png",
    "time before": lambda i: f"p1_{151802 + i // 3}_{i:03}.png",
    "date and serial": "p1_2024.01.31_sn4711_{:02}.png",
    "millimetres": lambda i: f"y{0.25 * i:g}mm.png",
    "hash after": lambda i: f"b{i:02}_{(i + 7) * 2654435761 % 2**24:x}.png",
}


@pytest.mark.parametrize("name", NAMINGS.values(), ids=NAMINGS)
def test_a_volume_is_in_order_and_its_gap_is_named(tmp_path, name):
    (entry,) = find_scans(save(tmp_path / "whole", name, RIGHT))
    np.testing.assert_array_equal(entry.read().pixels, RIGHT)
    Image.fromarray(RIGHT[0]).save(save(tmp_path / "holed", name, RIGHT, without=(15, 16, 17)) / "overview.png")
    (entry,) = find_scans(tmp_path / "holed")
    with pytest.raises(InputError, match="there is a gap between"):
        entry.read()


def test_a_running_number_does_not_hide_a_gap(tmp_path):
    (entry,) = find_scans(save(tmp_path, lambda i: f"{i - (i > 9):03}_b{i}.png", RIGHT, without=(9,)))
    with pytest.raises(InputError, match=r"gap between 008_b8\.png and 009_b10\.png"):
        entry.read()


@pytest.mark.parametrize("copy", ["b{} - Copy", "b{} (1)", "Kopie von b{}", "b{} copy 2", "b{}_1", "b{}-副本"])
@pytest.mark.parametrize("copied", [[15], range(32)], ids=["one", "all"])
def test_copies_are_skipped_with_a_note(tmp_path, copy, copied):
    save(tmp_path, "b{}.png", RIGHT)
    for index in copied:
        shutil.copy(tmp_path / f"b{index}.png", tmp_path / f"{copy.format(index)}.png")
    study = read_study(tmp_path)
    assert f"{copy.format(15)}.png: left out, a copy of b15.png" in study.remarks
    (entry,) = study.entries
    np.testing.assert_array_equal(entry.read().pixels, RIGHT)


def test_an_edited_copy_is_no_bscan(tmp_path):
    Image.fromarray(LEFT[15]).save(save(tmp_path, "b{}.png", RIGHT) / "b15 - Copy.png")
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, RIGHT)
    assert "b15 - Copy.png was skipped" in scan.notes[0]


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("p1_OD_{:03}.png", "p1_OS_{:03}.png", ["p1_OD", "p1_OS"]),
        ("p1-R-{}.png", "p1-L-{}.png", ["p1-R", "p1-L"]),
        ("p1_v1_{:03}.png", "p1_v2_{:03}.png", ["p1_v1", "p1_v2"]),
        ("p1_{:03}.png", lambda i: f"p2_{i + 32:03}.png", ["p1", "p2"]),
        ("{:03}_od.png", "{:03}_os.png", ["od", "os"]),
        ("b{:03}_visit1.png", "b{:03}_visit2.png", ["b_visit1", "b_visit2"]),
        ("b{:03}.png", "b{:03} (1).png", ["b", "b_(1)"]),
    ],
)
def test_two_volumes_in_one_folder(tmp_path, first, second, names):
    save(save(tmp_path, first, RIGHT), second, LEFT)
    found = {entry.name: entry.read().pixels for entry in find_scans(tmp_path, ScanOptions(bscan_um=90))}
    assert found.keys() == set(names)
    np.testing.assert_array_equal([found[name] for name in names], [RIGHT, LEFT])
    with pytest.raises(InputError, match="holds 2 volumes"):
        read_scan(tmp_path)


def test_a_manifest_names_one_of_two_volumes(tmp_path):
    save(save(tmp_path / "export", "p1_OD_{}.png", RIGHT), "p1_OS_{}.png", LEFT)
    (tmp_path / "manifest.csv").write_text("file,eye\nexport/p1_OS,os\n")
    assert [(e.name, e.read().eye) for e in find_scans(tmp_path)] == [("p1_OS", "os"), ("p1_OD", None)]
    np.testing.assert_array_equal(find_scans(tmp_path / "export" / "p1_OS")[0].read().pixels, LEFT)


def test_pictures_of_many_subjects_are_no_volumes_however_alike(tmp_path):
    save(save(tmp_path / "eyes", lambda i: f"p{i + 1}_od.png", RIGHT), lambda i: f"p{i + 1}_os.png", LEFT)
    save(tmp_path / "picked", lambda i: f"s{i // 8 + 1}_{i % 8}.png", RIGHT)
    assert [len(find_scans(tmp_path / name)) for name in ("eyes", "picked")] == [64, 32]


def test_random_names_give_no_order(tmp_path):
    save(tmp_path, lambda i: f"{(i + 7) * 2654435761 % 2**32:08X}.png", RIGHT)
    assert len(find_scans(tmp_path, ScanOptions(bscan_um=90))) == 32


@pytest.mark.parametrize("options", [ScanOptions(), ScanOptions(bscan_um=30), ScanOptions(pattern="circle")])
def test_three_circles_are_three_scans(tmp_path, options):
    entries = find_scans(save(tmp_path, "c{}.png", circles(3)), options)
    assert [entry.read().pattern for entry in entries] == [options.pattern or "line"] * 3
    assert read_scan(tmp_path, options).pattern != "raster"


def test_a_manifest_line_stands_for_a_folder_of_circles(tmp_path):
    save(tmp_path / "rings", "c{}.png", circles(3))
    (tmp_path / "manifest.csv").write_text("file,pattern,subject\nrings,circle,p1\n")
    assert [(entry.name, entry.subject) for entry in find_scans(tmp_path)] == [(f"c{n}", "p1") for n in range(3)]


def test_the_circles_after_a_star_are_no_radials(tmp_path):
    entries = find_scans(save(tmp_path, "b{}.png", [*STAR, *circles(3)]), ScanOptions(pattern="radial"))
    assert [len(entry.read().pixels) for entry in entries] == [24, 1, 1, 1]


def test_circles_are_known_beside_a_fundus_panel(tmp_path):
    pictures = with_fundus_panel(np.concatenate([STAR, circles(3)]))
    entries = find_scans(save(tmp_path / "protocol", "b{}.png", pictures), ScanOptions(pattern="radial"))
    assert [entry.read().pixels.shape for entry in entries] == [(24, 128, 384), *[(1, 128, 384)] * 3]
    assert len(find_scans(save(tmp_path / "circles", "c{}.png", pictures[24:]))) == 3


def test_a_stack_of_a_star_and_its_circles_is_no_star(tmp_path):
    np.save(tmp_path / "eye.npy", np.concatenate([STAR, circles(3)]))
    options = ScanOptions(pattern="radial", axes=("bscan", "depth", "ascan"))
    with pytest.raises(InputError, match="the last 3 of its 27 B-scans are circles"):
        read_scan(tmp_path / "eye.npy", options)
    np.save(tmp_path / "eye.npy", np.concatenate([STAR, STAR[:3]]))
    assert read_scan(tmp_path / "eye.npy", options).pixels.shape == (27, 128, 384)


def save_positions(path, step_um):
    lines = [f"0,{step_um * index},3000,{step_um * index}" for index in range(len(RIGHT))]
    path.write_text("\n".join(["start_x_um,start_y_um,end_x_um,end_y_um", *lines]))


def test_each_of_two_volumes_takes_its_own_positions(tmp_path):
    save(save(tmp_path, "p1_OD_{}.png", RIGHT), "p1_OS_{}.png", LEFT)
    for name, step_um in (("p1_OD", 90), ("p1_OS", 60), ("p2_OD", 30)):
        save_positions(tmp_path / f"{name}_positions.csv", step_um)
    study = read_study(tmp_path)
    assert {entry.name: entry.read().spacing.bscan_um for entry in study.entries} == {"p1_OD": 90, "p1_OS": 60}
    assert study.remarks == ["p2_OD_positions.csv: left out, no folder of pictures or array takes these positions"]


def test_pictures_do_not_take_the_positions_of_an_array_beside_them(tmp_path):
    np.save(save(tmp_path, "b{}.png", RIGHT) / "eye.npy", LEFT)
    save_positions(tmp_path / "eye_positions.csv", 90)
    found = {entry.name: entry.read().spacing.bscan_um for entry in find_scans(tmp_path)}
    assert found == {"eye": 90, tmp_path.name: None}


def test_notes_do_not_repeat_a_zeiss_name(tmp_path):
    cube = "Q77Z_Optic Disc Cube 200x200_2-3-2020_4-5-6_OD_sn1_cube_z"
    save(tmp_path, lambda i: f"{cube}_{(1, 2, 30, 31)[i]}.png", RIGHT[:4])
    shutil.copy(tmp_path / f"{cube}_2.png", tmp_path / f"{cube}_2 - Copy.png")
    notes = " ".join(read_scan(tmp_path, ScanOptions(bscan_um=90)).notes)
    assert "it is a copy of Optic_Disc_Cube" in notes and "The numbering jumps" in notes
    assert "Q77Z" not in notes and "3-2020" not in notes


def test_similar_images_in_no_order_are_not_joined(tmp_path):
    """Different eyes whose retinas lie at one height correlate by over 0.7."""
    images = [simulated_scan(seed).pixels[2] for seed in range(1, 9)]
    images = [
        np.roll(image, 50 - int((image.mean(axis=1) > 0.6 * image.mean(axis=1).max()).argmax()), 0) for image in images
    ]
    assert len(find_scans(save(tmp_path, "p{}.png", images))) == 8
    assert "--pattern raster or radial" in sort_pictures(tmp_path, ScanOptions()).notes[0]
    assert len(find_scans(tmp_path, ScanOptions(pattern="raster"))) == 1


def test_images_picked_at_uneven_distances_are_no_raster_or_star(tmp_path):
    save(tmp_path, lambda i: f"b{(1, 2, 9, 12, 20, 23)[i]}.png", RIGHT[:6])
    assert read_scan(tmp_path, ScanOptions(bscan_um=90)).pattern == "line"
    with pytest.raises(InputError, match="expected evenly numbered B-scans for --pattern radial"):
        read_scan(tmp_path, ScanOptions(pattern="radial"))


def test_simulated_circles_are_split_from_their_star(tmp_path):
    bscans = np.concatenate([scan.pixels for scan in simulated_protocol()])
    entries = find_scans(save(tmp_path / "protocol", "b{}.png", bscans), ScanOptions(pattern="radial"))
    assert [len(entry.read().pixels) for entry in entries] == [24, 1, 1, 1]
    assert len(find_scans(save(tmp_path / "circles", "c{}.png", bscans[24:]))) == 3


def test_raster_of_27_bscans_keeps_its_last_three(tmp_path):
    """The ends of each B-scan meet, as they can in a bowl-shaped retina. The others' do not only by a black margin."""
    bscans = circles(27)
    bscans[:24, :, :3] = 0
    (entry,) = find_scans(save(tmp_path, "b{}.png", bscans))
    assert len(entry.read().pixels) == 27


def test_volumes_of_one_directory_are_listed_once(tmp_path, monkeypatch):
    for subject in range(20):
        save(tmp_path, f"p{subject}_od_{{}}.png", RIGHT[:8, :8, :8])
    os.utime(tmp_path, (0, 0))
    calls, list_children = [], kinds.visible_children
    monkeypatch.setattr(kinds, "visible_children", lambda path: calls.append(path) or list_children(path))
    assert [len(run_named(tmp_path / f"p{subject}_od")) for subject in range(20)] == [8] * 20
    assert len(calls) == 1
    (tmp_path / "p3_od_7.png").unlink()
    assert len(run_named(tmp_path / "p3_od")) == 7
