import json
from dataclasses import replace

import nrrd
import numpy as np
import pytest
from format_writers.samples import tilted_sheet

from onh.hosts.label.native import NativeLabels
from onh.hosts.label.saved import SavedLabels
from onh.hosts.label.viewer import clicked_voxels, for_viewer, read_for_viewer, write_mask
from onh_core.errors import InputError
from onh_core.formats import affine_of, write_nifti
from onh_core.formats.entry import Entry
from onh_core.labels import read_points, read_surfaces
from onh_core.labels.masks import read_mask
from onh_core.records.scan import Grid

NONE = np.zeros((0, 3), int)


@pytest.fixture
def scan():
    """On a left-handed grid, with its axes in another order and depth upward."""
    affine = np.diag([0.03, -0.012, 0.004, 1])
    affine[:3, 3] = (1, 2, 3)
    return replace(tilted_sheet(), grid=Grid(("bscan", "ascan", "depth"), ("depth",), affine))


def save(labels, scan, mask, **info):
    file = write_mask(mask.astype(np.uint8), shown := for_viewer(scan), ".nrrd")
    try:
        labels.save(shown, "final", file, info, NONE)
    finally:
        file.unlink()


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz"])
def test_a_viewers_click_and_mask_lie_where_they_do_in_the_file(scan, suffix):
    shown, mask = for_viewer(scan), np.zeros_like(scan.pixels)
    assert np.linalg.det(shown.grid.affine) > 0
    mask[2, 50, 7] = 1
    assert clicked_voxels(np.argwhere(shown.grid.to_file(mask)).tolist(), shown).tolist() == [[2, 50, 7]]
    file = write_mask(mask, shown, suffix)
    assert np.array_equal(read_mask(file, scan), mask)
    file.unlink()


def test_an_axial_length_scales_the_networks_spacing_but_not_the_viewers_grid(monkeypatch, tmp_path):
    scan = tilted_sheet()
    scan = replace(scan, spacing=replace(scan.spacing, sources=("nominal",) * 3))
    monkeypatch.setattr(Entry, "read", lambda _: scan)
    shown = read_for_viewer(Entry(tmp_path, "scan", "", axial_length_mm=28.0))
    assert shown.spacing.ascan_um == pytest.approx(12 * (28 - 1.82) / (24.46 - 1.82))
    np.testing.assert_array_equal(affine_of(shown), affine_of(for_viewer(scan)))


def test_a_later_label_loses_nothing_of_an_earlier_one(scan, tmp_path):
    labels, mask = SavedLabels(tmp_path), (scan.pixels > 5).astype(int)
    mask[1:] = 0
    mask[4, 40:44, 20] = 2
    save(labels, scan, mask)
    ilm = read_surfaces(labels.for_training("scan", "tissue"), scan).ilm
    assert np.array_equal(ilm[0], scan.device_ilm[0]) and np.isnan(ilm[1:]).all()

    mask[:] = 0
    mask[5, 30, 10] = 1
    save(labels, scan, mask, label_info=[{"name": "pore", "idx": 1}])
    assert read_points(labels.for_training("scan", "pore"), scan).voxels.tolist() == [[5, 30, 10]]
    assert labels.for_training("scan", "tissue")
    assert len(read_points(next(tmp_path.glob("replaced/*/scan.points.csv")), scan)) == 4


def test_a_label_that_cannot_be_trained_on_is_refused_when_it_is_saved(scan, tmp_path):
    for mask, message in (
        (np.zeros(scan.pixels.shape), "marks no tissue"),
        (2 * (scan.pixels > 5), "not a tissue mask"),
    ):
        with pytest.raises(InputError, match=message):
            save(SavedLabels(tmp_path), scan, mask)
    assert not list(tmp_path.iterdir())


def draw_label(scan, tissue=0, pore=0):
    """Return a label map with these values: tissue below the sheet, and one pore of four planes."""
    mask = tissue * (scan.pixels > 5).astype(np.uint8)
    if pore:
        mask[4, 40:44, 20] = pore
    return mask


def list_as_slicer(*names):
    """Return the `label_info` of Slicer's plug-in, whose `idx` counts the segments that it does not save."""
    omitted = ("background", "foreground_scribbles", "background_scribbles")
    return [{"name": name, "idx": index} for index, name in enumerate(names, 1) if name not in omitted]


def assert_segments(labels, scan, has_tissue=True, has_pore=True):
    tissue, pore = (labels.for_training("scan", segment) for segment in ("tissue", "pore"))
    assert (tissue is not None, pore is not None) == (has_tissue, has_pore)
    if tissue:
        np.testing.assert_array_equal(read_surfaces(tissue, scan).ilm, scan.device_ilm)
    if pore:
        assert read_points(pore, scan).voxels.tolist() == [[4, depth, 20] for depth in range(40, 44)]


@pytest.mark.parametrize(
    ("label_info", "tissue", "pore"),
    [
        (list_as_slicer("background", "tissue", "pore"), 1, 2),
        (list_as_slicer("background", "tissue", "pore"), 0, 2),
        (list_as_slicer("background", "tissue", "pore"), 1, 0),
        (list_as_slicer("pore", "foreground_scribbles", "background_scribbles", "Tissue"), 2, 1),
        (list_as_slicer("background", "vessel", "tissue", "pore"), 2, 3),
        ([{"name": "background", "idx": 0}, {"name": "pore", "idx": 2}, {"name": "tissue", "idx": 1}], 1, 2),
        ([{"name": "tissue", "idx": 5}, {"name": "pore", "idx": 9}], 5, 9),
    ],
)
def test_each_segment_is_stored_under_its_name(scan, tmp_path, label_info, tissue, pore):
    save(labels := SavedLabels(tmp_path), scan, draw_label(scan, tissue, pore), label_info=label_info)
    assert_segments(labels, scan, bool(tissue), bool(pore))
    assert not labels.has_misread_segments("scan")


def test_a_seg_nrrd_header_names_its_own_segment_values(scan, tmp_path):
    header = {"Segment0_Name": "tissue", "Segment0_LabelValue": "2", "Segment1_Name": "pore"}
    nrrd.write(str(path := tmp_path / "label.seg.nrrd"), scan.grid.to_file(draw_label(scan, 2, 1)), header)
    (labels := SavedLabels(tmp_path)).save(scan, "final", path, {"label_info": list_as_slicer("tissue", "pore")}, NONE)
    assert_segments(labels, scan)


@pytest.mark.parametrize("tissue", [0, 1])
def test_segments_that_version_0_2_0_mixed_up_are_repaired(scan, tmp_path, tissue):
    (final := tmp_path / "final").mkdir()
    write_nifti(final / "scan.drawn.nii.gz", draw_label(scan, tissue, 2), scan)
    (final / "scan.drawn.json").write_text(json.dumps({"label_info": list_as_slicer("background", "tissue", "pore")}))
    np.savez(final / "scan.surfaces.npz", ilm=np.full_like(scan.device_ilm, 40))
    labels = SavedLabels(tmp_path)
    assert labels.has_misread_segments("scan")
    labels.repair_segments(scan)
    assert_segments(labels, scan, has_tissue=bool(tissue))
    assert not labels.has_misread_segments("scan")
    assert len(list(tmp_path.glob("replaced/*/scan.surfaces.npz"))) == 1


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(("tissue", "pore"), [(1, 0), (0, 1), (1, 2), (2, 1)])
def test_another_apps_label_is_converted_and_not_modified(scan, tmp_path, tissue, pore, is_named):
    (tmp_path / "labels/final").mkdir(parents=True)
    write_nifti(tmp_path / "scan.nii", scan.pixels, scan)
    write_nifti(path := tmp_path / "labels/final/scan.nii.gz", draw_label(scan, tissue, pore), scan)
    if is_named:
        names = [name for value, name in sorted([(tissue, "tissue"), (pore, "pore")]) if value]
        label = {"ext": ".nii.gz", "info": {"label_info": list_as_slicer("background", *names)}}
        (tmp_path / "datastore_v2.json").write_text(json.dumps({"objects": {"scan": {"labels": {"final": label}}}}))
    native, content = NativeLabels(tmp_path, tmp_path / "cache"), path.read_bytes()
    entry = Entry(tmp_path / "scan.nii", "scan", "")
    assert_segments(native.convert_label(entry, native.find_mask("scan")), scan, bool(tissue), bool(pore))
    assert [file.read_bytes() for file in path.parent.iterdir()] == [content]


def test_pores_of_a_scan_cropped_to_the_lamina_are_refused_as_tissue(scan, tmp_path):
    mask = np.zeros_like(scan.pixels)
    mask[2:6, 30:50, 5:11] = mask[2:6, 30:50, 20:26] = 1
    with pytest.raises(InputError, match="scattered spots"):
        save(SavedLabels(tmp_path), scan, mask, label_info=list_as_slicer("tissue"))
