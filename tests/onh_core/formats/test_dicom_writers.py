"""DICOM as devices and converters write it, where that differs from what the standard suggests."""

from dataclasses import replace

import numpy as np
import pytest
from format_writers import dicom
from format_writers.dicom import dataset_of, item, save
from format_writers.samples import marked_scan, simulated_protocol, simulated_scan, star_ends_um
from pydicom import uid

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.records.axial_length import corrected_for_axial_length
from onh_core.records.fundus import circle_diameter_um, fundus_positions_um, is_evenly_spaced
from onh_core.records.scan import ScanOptions, Spacing
from onh_core.study import find_scans

SCAN = marked_scan((9, 7, 11))
HEIDELBERG = "Heidelberg Engineering"


def make_dense_scan(step_um, bscans=45):
    return marked_scan((bscans, 7, 40), Spacing(step_um, 2.6, 150))


@pytest.mark.parametrize("has_thickness", [True, False])
@pytest.mark.parametrize("step_um", [6000 / 360, 4500 / 320, 3000 / 320, 3000 / 512, 6000 / 256, 9000 / 128])
def test_locations_in_whole_pixels_give_an_even_raster(tmp_path, step_um, has_thickness):
    dataset = dicom.make_maestro_dataset(make_dense_scan(step_um))
    if not has_thickness:
        del dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness
    scan = read_scan(save(tmp_path / "eye.dcm", dataset))
    assert scan.spacing.bscan_um == pytest.approx(step_um, rel=1e-5 if has_thickness else 0.01)
    assert (scan.bscan_order, is_evenly_spaced(scan), scan.notes) == ("superior-first", True, ())
    np.testing.assert_allclose(np.diff(scan.positions_um[:, 0, 1]), step_um, rtol=0.01)


def test_slice_thickness_that_differs_from_the_locations_is_ignored(tmp_path):
    dataset = dicom.make_maestro_dataset(make_dense_scan(19.3))
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness = 0.02
    assert read_scan(save(tmp_path / "eye.dcm", dataset)).spacing.bscan_um == pytest.approx(19.3, rel=0.01)


@pytest.mark.parametrize("missing", [1, 17, 30, 44])
@pytest.mark.parametrize("step_um", [6000 / 360, 4500 / 320, 6000 / 128])
def test_missing_frame_is_named_despite_the_rounding(tmp_path, step_um, missing):
    dataset = dicom.make_maestro_dataset(make_dense_scan(step_um), np.delete(np.arange(46), missing))
    with pytest.raises(InputError, match=f"Frame {missing} is missing"):
        read_scan(save(tmp_path / "eye.dcm", dataset))


def test_image_positions_with_two_decimals_give_an_even_raster(tmp_path):
    indices = np.round(np.arange(45) * 14.06, -1) / 14.06
    scan = read_scan(dicom.write_dicom(tmp_path / "eye.dcm", make_dense_scan(14.06), places=indices))
    assert is_evenly_spaced(scan) and scan.spacing.bscan_um == pytest.approx(14.06, rel=0.01)
    with pytest.raises(InputError, match="Frame 20 is missing"):
        read_scan(dicom.write_dicom(tmp_path / "eye.dcm", make_dense_scan(10), places=np.delete(np.arange(46), 20)))


def test_volumes_of_one_series_with_their_own_concatenations_stay_apart(tmp_path):
    for name in "ab":
        save(tmp_path / f"{name}.dcm", dicom.make_maestro_dataset(make_dense_scan(20)))
    assert [len(entry.read().pixels) for entry in find_scans(tmp_path)] == [45, 45]


def write_files(directory, frames_per_file, make_fields):
    """`SCAN` in files without positions, named against their order. `make_fields` takes a file's index."""
    for index, pixels in enumerate(np.split(SCAN.pixels, len(SCAN.pixels) // frames_per_file)):
        dataset = dataset_of(replace(SCAN, pixels=pixels))
        del dataset.PerFrameFunctionalGroupsSequence
        dataset.update(item(**make_fields(index)))
        save(directory / f"{9 - index}.dcm", dataset)


FIXED = {"ConcatenationFrameOffsetNumber": 0, "InConcatenationNumber": 1, "InConcatenationTotalNumber": 1}
NUMBERINGS = {
    "fixed offset": lambda i: FIXED | {"InstanceNumber": i + 1},
    "own uid": lambda i: FIXED | {"InstanceNumber": i + 1, "ConcatenationUID": uid.generate_uid()},
    "shared uid": lambda i: FIXED | {"InstanceNumber": i + 1, "ConcatenationUID": "1.2.9"},
    "true offset": lambda i: {"InstanceNumber": 1, "ConcatenationUID": "1.2.9", "ConcatenationFrameOffsetNumber": i},
    "stack": lambda i: {
        "PerFrameFunctionalGroupsSequence": [item(FrameContentSequence=[item(InStackPositionNumber=i + 1)])]
    },
}


@pytest.mark.parametrize("make_fields", NUMBERINGS.values(), ids=NUMBERINGS)
def test_single_frame_files_are_one_volume_and_a_missing_one_is_named(tmp_path, make_fields):
    write_files(tmp_path, 1, make_fields)
    (entry,) = find_scans(tmp_path)
    np.testing.assert_array_equal(entry.read().pixels, SCAN.pixels)
    (tmp_path / "5.dcm").unlink()
    with pytest.raises(InputError, match="frame 5 is missing"):
        read_scan(tmp_path)


def test_concatenation_of_multi_frame_files_needs_its_last_file(tmp_path):
    fields = {"ConcatenationUID": "1.2.9", "ConcatenationFrameOffsetNumber": 0, "InConcatenationTotalNumber": 3}
    write_files(tmp_path, 3, lambda i: fields | {"InConcatenationNumber": i + 1})
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, SCAN.pixels)
    (tmp_path / "7.dcm").unlink()
    with pytest.raises(InputError, match="has 2 files; expected 3"):
        read_scan(tmp_path)


def test_file_names_never_give_the_order_of_frames(tmp_path):
    write_files(tmp_path, 1, lambda _: {"InstanceNumber": 1})
    with pytest.raises(InputError, match="neither positions nor different Instance Numbers"):
        read_scan(tmp_path)


def test_frames_of_different_patients_are_not_joined(tmp_path):
    write_files(tmp_path, 1, lambda i: {"InstanceNumber": i + 1, "PatientID": f"p{i}"})
    assert len(find_scans(tmp_path)) == 9


@pytest.mark.parametrize("is_top_level", [True, False])
def test_one_location_sequence_for_all_frames(tmp_path, is_top_level):
    dataset = dataset_of(SCAN)
    dataset.Manufacturer = HEIDELBERG
    del dataset.PerFrameFunctionalGroupsSequence
    owner = dataset if is_top_level else dataset.SharedFunctionalGroupsSequence[0]
    ends_px = np.array([[[0, y], [132, y]] for y in 70.3 * np.arange(9)]) / 11.4 + 200
    owner.OphthalmicFrameLocationSequence = list(map(dicom.make_location, ends_px))
    scan = read_scan(save(tmp_path / "eye.dcm", dataset))
    assert (scan.spacing.bscan_um, scan.bscan_order) == (pytest.approx(70.3, rel=1e-4), "superior-first")


@pytest.mark.parametrize(
    ("thickness_um", "bscans", "expected"), [(14, 9, None), (14.667, 9, 14.667), (20, 30, None), (47, 9, 47)]
)
def test_slice_thickness_that_may_be_the_beam_width_is_no_step(tmp_path, thickness_um, bscans, expected):
    dataset = dataset_of(marked_scan((bscans, 7, 12)), places=[0] * bscans)
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness = thickness_um / 1000
    scan = read_scan(save(tmp_path / "eye.dcm", dataset))
    assert scan.spacing.bscan_um == expected and "--bscan-um" in scan.notes[0]


@pytest.mark.parametrize(
    ("stored_mm", "given_mm", "used_mm"), [(27, None, 27), (27, 22, 22), (0, None, 24.46), (None, None, 24.46)]
)
def test_axial_length_in_the_file_is_used_unless_one_is_given(tmp_path, stored_mm, given_mm, used_mm):
    dataset = dicom.make_maestro_dataset(make_dense_scan(20))
    dataset.AxialLengthOfTheEye = stored_mm
    scan = corrected_for_axial_length(read_scan(save(tmp_path / "eye.dcm", dataset)), given_mm)
    assert scan.spacing.ascan_um == pytest.approx(150 * (used_mm - 1.82) / (24.46 - 1.82))


@pytest.mark.parametrize("maker", ["Topcon", HEIDELBERG])
def test_converted_star_without_locations_is_no_raster(tmp_path, maker):
    path = dicom.write_converted(tmp_path / "eye.dcm", simulated_protocol()[0], (190, 14, 17.2), maker=maker)
    with pytest.raises(InputError, match="--pattern radial"):
        read_scan(path)
    scan = read_scan(path, ScanOptions(pattern="radial"))
    assert (scan.pattern, scan.spacing.ascan_um, scan.conflicts) == ("radial", 17.2, ())
    assert read_scan(dicom.write_converted(path, simulated_scan(), maker=maker)).pattern == "raster"


@pytest.mark.parametrize("scale", [1, 0.9], ids=["model eye", "long eye"])
@pytest.mark.parametrize(("eye", "temporal"), [("od", -1), ("os", 1)])
def test_converted_star_with_linear_circles_is_split(tmp_path, eye, temporal, scale):
    circles_um = [[[4000 + temporal * radius, 4000], [4000, 4000]] for radius in (1750, 2050, 2350)]
    ends_px = np.concatenate([star_ends_um(24, 4400, -90), circles_um]) / 11.4
    original = marked_scan((27, 7, 110), eye=eye)
    path = dicom.write_converted(
        tmp_path / "eye.dcm", original, (100, 4, 40 * scale), maker=HEIDELBERG, ends_px=ends_px
    )
    star, *circles = (entry.read() for entry in find_scans(path))
    assert (star.pattern, len(star.pixels), star.spacing.ascan_um) == ("radial", 24, pytest.approx(40, rel=1e-4))
    assert list(map(circle_diameter_um, circles)) == pytest.approx([3500, 4100, 4700], rel=1e-4)
    xy_um = fundus_positions_um(circles[0])[0] - star.positions_um.mean(axis=(0, 1))
    assert xy_um[[0, 27]] == pytest.approx(np.array([[temporal * 1750, 0], [temporal * 50, -1750]]), abs=30)


@pytest.mark.parametrize(
    ("maker", "ascan_um", "expected_um"),
    [("Topcon", 3500 / 110, 3500), (HEIDELBERG, np.pi * 3500 / 110, 3500), ("", 3500 / 110, None)],
)
def test_converted_circle_has_its_true_diameter_or_none(tmp_path, maker, ascan_um, expected_um):
    path = dicom.write_converted(
        tmp_path / "eye.dcm", marked_scan((1, 7, 110)), (1, 4, round(ascan_um, 5)), maker=maker
    )
    scan = read_scan(path, ScanOptions(pattern="circle"))
    assert circle_diameter_um(scan) == (expected_um and pytest.approx(expected_um, rel=1e-4))
    assert read_scan(path).spacing.ascan_um == pytest.approx(ascan_um, rel=1e-4)
