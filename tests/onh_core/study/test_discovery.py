from dataclasses import replace

import numpy as np
import pytest
from format_writers.arrays import write_folder, write_npy
from format_writers.heidelberg import write_vol
from format_writers.samples import marked_scan, simulated_scan, tilted_sheet
from PIL import Image

from onh_core.errors import InputError
from onh_core.labels import find_surfaces, read_surfaces
from onh_core.study import read_study

SHEET = tilted_sheet()
TISSUE = (np.arange(64)[:, None] >= SHEET.device_ilm[:, None]).astype(np.uint8)


def placed(root, name):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    return root / name


def names(root):
    return sorted(entry.name for entry in read_study(root).entries)


def test_a_scan_with_a_labels_name_is_a_scan(tmp_path):
    for name in ("p2.vol", "p2_seg.vol", "Layers/p4.vol", "masks/p2.vol"):
        write_vol(placed(tmp_path, name), marked_scan())
    for name in ("p5_seg.npy", "Layers/p6.npy", "AB/od.npy", "GT/od.npy"):
        write_npy(placed(tmp_path, name), simulated_scan())
    write_folder(tmp_path / "Layers" / "p7", simulated_scan())
    assert names(tmp_path) == ["AB_od", "GT_od", "masks_p2", "p2", "p2_seg", "p4", "p5_seg", "p6", "p7"]
    assert read_study(tmp_path).remarks == []


@pytest.mark.parametrize("folder", ["p2_seg", "Layers/p2"])
def test_bscans_are_not_the_labels_of_any_others_with_their_names(tmp_path, folder):
    for name in ("p1", folder):
        write_folder(tmp_path / name, simulated_scan())
    assert names(tmp_path) == ["p1", folder.removeprefix("Layers/")]


def test_the_copies_that_monai_label_serves_are_no_scans(tmp_path):
    for name in ("p1", "labels/app/served/p1", "labels/app/sessions/upload"):
        write_folder(tmp_path / name, simulated_scan())
    (tmp_path / "labels/app/model").mkdir()
    (tmp_path / "labels/app/main.py").touch()
    assert names(tmp_path) == ["p1"]


def test_whatever_is_left_out_is_listed(tmp_path):
    write_vol(tmp_path / "a.vol", marked_scan())
    for name in ("b_mask.npy", "masks/c.npy", "masks/a.npy"):
        np.save(placed(tmp_path, name), TISSUE)
    Image.new("L", (9, 9)).save(tmp_path / "a_fundus.png")
    for name in ("lost.raw", "manifest.ods", "pressures.csv", "old/a/measures.json"):
        placed(tmp_path, name).write_text("1")
    (tmp_path / "self").symlink_to("self")
    (tmp_path / "up").symlink_to("..")
    (tmp_path / "latest").symlink_to("masks")
    study = read_study(tmp_path)
    assert [entry.name for entry in study.entries] == ["a"]
    assert {remark.split(": left out")[0] for remark in study.remarks} == {
        *("b_mask.npy", "masks/c.npy", "a_fundus.png", "lost.raw", "manifest.ods", "pressures.csv", "old/a"),
        *("self", "up", "latest"),
    }


def test_a_link_to_itself_with_a_scans_name_fails_alone(tmp_path):
    write_vol(tmp_path / "a.vol", marked_scan())
    (tmp_path / "b.vol").symlink_to("b.vol")
    (tmp_path / "manifest.csv").write_text("file\na.vol\n")
    assert names(tmp_path) == ["a", "b"]


def test_a_listed_folder_hides_no_other_scan(tmp_path):
    write_vol(write_folder(tmp_path / "p1", marked_scan()) / "star.vol", marked_scan())
    (tmp_path / "manifest.csv").write_text("file\np1\n")
    assert names(tmp_path) == ["p1", "star"]


@pytest.mark.parametrize(
    ("scan", "label"),
    [
        ("img/s1", "mask/s1"),
        ("train/s1", "train_labels/s1"),
        ("Images/s1", "Masks/s1_mask"),
        ("train_images/s1", "train_masks/s1"),
        ("images/train/s1", "annotations/train/s1"),
        ("test/imgs/s1", "test/ground_truth/s1"),
        ("imagesTs/s1_0000", "labelsTs/s1"),
        ("data/s1", "GT/s1"),
    ],
)
def test_layouts_of_training_sets(tmp_path, scan, label):
    Image.fromarray(SHEET.pixels[2]).save(placed(tmp_path, f"{scan}.png"))
    Image.fromarray(255 * TISSUE[2]).save(placed(tmp_path, f"{label}.png"))
    study = read_study(tmp_path)
    (entry,) = study.entries
    assert (entry.subject, study.remarks) == ("s1", [])
    np.testing.assert_array_equal(read_surfaces(find_surfaces(entry), entry.read()).ilm[0], SHEET.device_ilm[2])


def test_labels_for_training_do_not_serve_validation(tmp_path):
    for name in ("train/s1.npy", "val/s1.npy"):
        write_npy(placed(tmp_path, name), SHEET)
    np.save(placed(tmp_path, "train_labels/s1.npy"), TISSUE)
    assert [bool(find_surfaces(entry)) for entry in read_study(tmp_path).entries] == [True, False]


@pytest.mark.parametrize(("scan", "labels"), [("p1", "p1_masks"), ("p1", "masks/p1"), ("images/p1", "masks/p1")])
def test_a_folder_of_masks_for_a_folder_of_bscans(tmp_path, scan, labels):
    write_folder(tmp_path / scan, SHEET)
    for index, mask in enumerate(TISSUE):
        Image.fromarray(mask).save(placed(tmp_path, f"{labels}/b{index}.png"))
    (entry,) = read_study(tmp_path).entries
    np.testing.assert_array_equal(read_surfaces(find_surfaces(entry), entry.read()).ilm, SHEET.device_ilm)


@pytest.mark.parametrize(
    "name",
    ["eye.review (1).json", "eye.review(2).json", "eye (1).review.json", "eye.review-2.json", "eye.review.json.txt"],
)
def test_renamed_review_gets_advice_to_rename_it(tmp_path, name):
    write_vol(tmp_path / "eye.vol", marked_scan())
    (tmp_path / name).write_text("{}")
    (remark,) = read_study(tmp_path).remarks
    assert remark.startswith(name) and "rename it to eye.review.json" in remark
    with pytest.raises(InputError, match=r"rename it to eye\.review\.json"):
        read_study(tmp_path / name)


def test_numbered_images_that_are_not_joined_get_a_remark(tmp_path):
    images = np.zeros((8, 160, 50), np.uint8)
    for index, row in enumerate((10, 90, 30, 110, 50, 130, 70, 145)):
        images[index, row : row + 10] = 200
    write_folder(tmp_path / "unlike", replace(marked_scan(), pixels=images))
    study = read_study(tmp_path)
    assert len(study.entries) == 8 and study.remarks[0].startswith("unlike: ") and "--pattern" in study.remarks[0]
