from dataclasses import replace

import nibabel
import numpy as np
import pytest
from format_writers.arrays import save_nifti, write_folder, write_nifti
from format_writers.samples import tilted_sheet
from PIL import Image

from onh_core import formats
from onh_core.errors import InputError
from onh_core.labels import find_surfaces, read_surfaces
from onh_core.study import find_scans

SHEET = tilted_sheet()
ILM = SHEET.device_ilm
TISSUE = (np.arange(64)[:, None] >= ILM[:, None]).astype(np.uint8)
ONE = replace(SHEET, pixels=SHEET.pixels[:1])


def as_table(path, scan):
    path.write_text("bscan,ascan,ilm\n" + "".join(f"{b},{a},{row}\n" for (b, a), row in np.ndenumerate(ILM)))


def reoriented(path, scan):
    image = nibabel.Nifti1Image(TISSUE.T, scan.grid.affine)
    nibabel.save(image.as_reoriented([[2, -1], [0, -1], [1, 1]]), path)


SAVERS = {
    "eye.surfaces.csv": as_table,
    "surfaces/eye.CSV": as_table,
    "eye.surfaces.npz": lambda path, scan: np.savez(path, ilm=ILM),
    "eye_mask.nii.gz": lambda path, scan: formats.write_nifti(path, TISSUE, scan),
    "labels/final/eye.nii.gz": reoriented,
    "masks/eye.npy": lambda path, scan: np.save(path, np.diff(TISSUE, axis=1, prepend=0)),
}


@pytest.mark.parametrize("name", SAVERS)
def test_saved_labels_lie_on_a_tilted_sheet(tmp_path, name):
    scan = formats.read_scan(write_nifti(tmp_path / "eye.nii.gz", SHEET))
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    SAVERS[name](tmp_path / name, scan)
    (entry,) = find_scans(tmp_path)
    labels = read_surfaces(find_surfaces(entry), scan)
    np.testing.assert_array_equal(labels.ilm, scan.pixels.argmax(axis=1))
    assert (labels.ilm.dtype, labels.bm) == (np.float32, None)


def test_a_table_with_gaps_and_flags(tmp_path):
    (tmp_path / "a.csv").write_text("ascan;ILM;bm;disc;rnfl\n1;3,5;;TRUE;7\n3;NA;9;0;7\n")
    labels = read_surfaces(tmp_path / "a.csv", ONE)
    np.testing.assert_array_equal(labels.ilm[0, :4], [np.nan, 3.5, np.nan, np.nan])
    np.testing.assert_array_equal(labels.bm[0, :4], [np.nan, np.nan, np.nan, 9])
    np.testing.assert_array_equal(labels.disc[0, :4], [np.nan, 1, np.nan, 0])


@pytest.mark.parametrize(
    ("text", "scan", "message"),
    [
        ("ascan,ilm\n0,3\n", SHEET, "no column bscan"),
        ("ascan,ilm\n40,3\n", ONE, "line 2: ascan is '40'; expected 0 to 39"),
        ("ascan,ilm\n1,3\n1,4\n", ONE, "line 3: .*each A-scan once"),
        ("ascan,ilm\n1,300\n", ONE, "a row from 0 to 64"),
        ("ascan,ilm,disc\n1,3,2\n", ONE, "0, 1 or nothing"),
    ],
)
def test_wrong_tables(tmp_path, text, scan, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_surfaces(tmp_path / "a.csv", scan)


def test_transposed_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", ilm=ILM.T)
    with pytest.raises(InputError, match="40 x 9; expected 9 x 40"):
        read_surfaces(tmp_path / "a.npz", SHEET)


@pytest.mark.parametrize("shape", [(64, 40), (64, 40, 1), (1, 64, 40)])
def test_masks_with_a_spare_axis_are_aligned(tmp_path, shape):
    np.save(tmp_path / "a.npy", TISSUE[0].reshape(shape))
    np.testing.assert_array_equal(read_surfaces(tmp_path / "a.npy", ONE).ilm, ILM[:1])


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (TISSUE[0].T, "are 1 x 40 x 64, but scan is 1 x 64 x 40"),
        (1 - TISSUE[0], "Invert it"),
        (TISSUE[0] * (np.arange(40) % 9 == 0), "scattered spots"),
    ],
)
def test_wrong_masks(tmp_path, mask, message):
    np.save(tmp_path / "a.npy", mask)
    with pytest.raises(InputError, match=message):
        read_surfaces(tmp_path / "a.npy", ONE)


@pytest.mark.parametrize(("background", "first"), [(240, 0), (1, 2), (0, 1)])
def test_layers_on_any_background(tmp_path, background, first):
    below = np.arange(64)[:, None] - SHEET.device_ilm[0]
    mask = np.where((below >= 0) & (below < 24), first + below // 3, background).astype(np.uint8)
    mask[:, :4] = 0
    np.save(tmp_path / "a.npy", mask)
    expected = np.where(np.arange(40) < 4, np.nan, SHEET.device_ilm[0])
    np.testing.assert_array_equal(read_surfaces(tmp_path / "a.npy", ONE).ilm[0], expected)


def test_a_mask_from_elsewhere_in_space_is_refused(tmp_path):
    scan = formats.read_scan(write_nifti(tmp_path / "eye.nii", SHEET))
    shifted = scan.grid.affine.copy()
    shifted[1, 3] = 0.02
    with pytest.raises(InputError, match="another origin"):
        read_surfaces(save_nifti(tmp_path / "mask.nii", TISSUE.T, shifted), scan)


def test_a_folder_of_bscans_with_a_mask_for_some(tmp_path):
    write_folder(tmp_path / "eye", SHEET)
    for index in (2, 5):
        Image.fromarray(255 * TISSUE[index]).save(tmp_path / "eye" / f"b{index}_mask.png")
    (entry,) = find_scans(tmp_path)
    ilm = read_surfaces(find_surfaces(entry), entry.read()).ilm
    np.testing.assert_array_equal(ilm[[2, 5]], ILM[[2, 5]])
    assert np.isfinite(ilm).sum() == 80


def test_real_tables_agree_with_their_layer_masks(shared_data):
    for entry in find_scans(shared_data / "disc" / "train")[::10]:
        scan = entry.read()
        from_table = read_surfaces(find_surfaces(entry), scan).ilm
        from_mask = read_surfaces(shared_data / "disc" / "train" / "layers" / entry.path.name, scan).ilm
        assert np.nanmean(np.abs(from_table - from_mask)) < 0.1
