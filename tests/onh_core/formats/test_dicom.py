from dataclasses import replace

import numpy as np
import pytest
from format_writers import dicom
from format_writers.dicom import dataset_of, item, save
from format_writers.samples import marked_scan, simulated_scan
from pydicom import uid
from pydicom.encaps import encapsulate

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.records.scan import Spacing
from onh_core.study import find_scans

SCAN = marked_scan()


def without(dataset, *keywords):
    dataset.walk(lambda owner, element: owner.__delitem__(element.tag) if element.keyword in keywords else None)
    return dataset


@pytest.mark.parametrize(
    ("keyword", "spacing", "eye"),
    [
        ("PixelSpacing", Spacing(30, None, None, "file"), "os"),
        ("PlanePositionSequence", Spacing(None, 4, 12, "file"), "os"),
        ("PlaneOrientationSequence", Spacing(30, 4, 12, "file"), "os"),
        ("PerFrameFunctionalGroupsSequence", Spacing(None, 4, 12, "file"), "os"),
        ("SharedFunctionalGroupsSequence", Spacing(30, None, None, "file"), "os"),
        ("ImageLaterality", Spacing(30, 4, 12, "file"), None),
        ("Modality", Spacing(30, 4, 12, "file"), "os"),
    ],
)
def test_each_optional_field_missing(tmp_path, keyword, spacing, eye):
    scan = read_scan(save(tmp_path / "eye.dcm", without(dataset_of(SCAN), keyword)))
    np.testing.assert_array_equal(scan.pixels, SCAN.pixels)
    assert (scan.spacing, scan.eye) == (spacing, eye)


@pytest.mark.parametrize(("keyword", "source"), [("SpacingBetweenSlices", "file"), ("SliceThickness", "nominal")])
def test_step_without_positions(tmp_path, keyword, source):
    dataset = dataset_of(SCAN, places=[0] * 5)
    setattr(dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0], keyword, 0.05)
    assert read_scan(save(tmp_path / "eye.dcm", dataset)).spacing == Spacing(50, 4, 12, (source, "file", "file"))


def test_step_from_places_on_the_localizer(tmp_path):
    dataset = dataset_of(SCAN)
    dataset.PerFrameFunctionalGroupsSequence = [
        item(OphthalmicFrameLocationSequence=[item(ReferenceCoordinates=[row, 100.0, row, 120.0])])
        for row in (90.0, 85.0, 80.0, 75.0, 70.0)
    ]
    scan = read_scan(save(tmp_path / "eye.dcm", dataset))
    assert scan.spacing == SCAN.spacing
    np.testing.assert_allclose(np.diff(scan.positions_um[:, 0, 1]), -30)


@pytest.mark.parametrize(("letter", "eye"), [("R", "od"), ("B", None)])
def test_eye_in_frame_anatomy(tmp_path, letter, eye):
    dataset = without(dataset_of(SCAN), "ImageLaterality")
    dataset.SharedFunctionalGroupsSequence[0].FrameAnatomySequence = [item(FrameLaterality=letter)]
    assert read_scan(save(tmp_path / "eye.dcm", dataset)).eye == eye


def test_patterns_from_positions_or_from_their_code(tmp_path):
    star = read_scan(dicom.write_dicom(tmp_path / "star.dcm", replace(SCAN, pattern="radial")))
    assert (star.pattern, star.spacing.bscan_um) == ("radial", None)
    np.testing.assert_allclose(star.positions_um.mean(axis=1), 4000, atol=0.01)
    dataset = dataset_of(marked_scan((1, 7, 11)))
    dataset.ScanPatternTypeCodeSequence = [item(CodeValue="128284")]
    assert read_scan(save(tmp_path / "circle.dcm", dataset)).pattern == "circle"


@pytest.mark.parametrize(("places", "message"), [([0, 1, 3, 4], "Frame 2 is missing"), ([0, 1, 1, 2], "one position")])
def test_uneven_frames(tmp_path, places, message):
    with pytest.raises(InputError, match=message):
        read_scan(dicom.write_dicom(tmp_path / "eye.dcm", marked_scan((4, 7, 11)), places=places))


def test_shuffled_frames_are_put_in_order(tmp_path):
    places = [2, 0, 4, 1, 3]
    scan = read_scan(dicom.write_dicom(tmp_path / "eye.dcm", replace(SCAN, pixels=SCAN.pixels[places]), places=places))
    np.testing.assert_array_equal(scan.pixels, SCAN.pixels)
    assert "order of their positions" in scan.notes[0]


def test_folder_with_a_frame_missing_or_damaged(tmp_path):
    folder = dicom.write_dicom_frames(tmp_path / "eye", SCAN)
    (folder / "IM1_3").unlink()
    with pytest.raises(InputError, match="gap"):
        read_scan(folder)
    folder = dicom.write_dicom_frames(folder, SCAN)
    whole = (folder / "IM1_1").read_bytes()
    for length in range(140, len(whole), 37):
        (folder / "IM1_1").write_bytes(whole[:length])
        with pytest.raises(InputError, match="IM1_1"):
            find_scans(folder)[0].read()


def test_frames_with_no_positions_go_by_their_numbers(tmp_path):
    for number in (1, 2, 4):
        dataset = without(dataset_of(marked_scan((1, 7, 11))), "PlanePositionSequence")
        dataset.InstanceNumber = number
        save(tmp_path / f"{number}.dcm", dataset)
    with pytest.raises(InputError, match="frame 3 is missing"):
        read_scan(tmp_path)


def test_folder_with_two_series_and_a_photograph(tmp_path):
    dicom.write_dicom_frames(tmp_path, marked_scan((3, 7, 11), eye="od"), series=2)
    dicom.write_dicom_frames(tmp_path, SCAN, series=1)
    photograph = dataset_of(marked_scan((1, 9, 9)))
    photograph.Modality, photograph.SOPClassUID = "OP", "1.2.840.10008.5.1.4.1.1.77.1.5.1"
    save(tmp_path / "fundus.dcm", photograph)
    scans = [entry.read() for entry in find_scans(tmp_path)]
    assert [(scan.eye, len(scan.pixels)) for scan in scans] == [("os", 5), ("od", 3)]
    with pytest.raises(InputError, match="modality OP; expected OPT"):
        read_scan(tmp_path / "fundus.dcm")


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEG2000Lossless])
def test_sixteen_bits(tmp_path, syntax):
    path = dicom.write_dicom(tmp_path / "eye.dcm", replace(SCAN, pixels=SCAN.pixels * np.uint16(257)), syntax)
    np.testing.assert_array_equal(read_scan(path).pixels, SCAN.pixels)


def test_baseline_jpeg(tmp_path):
    scan = read_scan(dicom.write_dicom(tmp_path / "eye.dcm", SCAN, uid.JPEGBaseline8Bit))
    np.testing.assert_allclose(scan.pixels.astype(int), SCAN.pixels, atol=2)


def test_inverted_or_upside_down_frames(tmp_path):
    original = simulated_scan()
    dataset = dataset_of(replace(original, pixels=255 - original.pixels[:, ::-1]))
    dataset.PhotometricInterpretation = "MONOCHROME1"
    np.testing.assert_array_equal(read_scan(save(tmp_path / "eye.dcm", dataset)).pixels, original.pixels)


@pytest.mark.parametrize("private", [False, True], ids=["scrambled", "private"])
def test_zeiss_frames_that_cannot_be_decoded(tmp_path, private):
    dataset = dataset_of(SCAN, uid.JPEG2000Lossless)
    dataset.Manufacturer = "Carl Zeiss Meditec"
    dataset.PixelData = encapsulate([bytes(range(100))] * 5)
    if private:
        dataset.private_block(0x0407, "99CZM", create=True).add_new(6, "OB", dataset.PixelData)
        del dataset.PixelData
    with pytest.raises(InputError, match=r"Zeiss DICOM.*Export the cube as \.img"):
        read_scan(save(tmp_path / "eye.dcm", dataset))


@pytest.mark.parametrize(
    ("maker", "source"), [("Carl Zeiss Meditec", "nominal"), ("TOPCON", "nominal"), ("Heidelberg Engineering", "file")]
)
def test_whose_lateral_scale_is_nominal(tmp_path, maker, source):
    dataset = dataset_of(SCAN)
    dataset.Manufacturer = maker
    assert read_scan(save(tmp_path / "eye.dcm", dataset)).spacing.sources == (source, "file", source)


@pytest.mark.parametrize("version", ["0.7.0", "rewritten by an anonymiser"])
@pytest.mark.parametrize(
    ("written_um", "real_um"),
    [((30, 4, 12), (30, 4, 12)), ((50, 4, 12), (50, 4, 12)), ((50, 4, 10), (None, 4, None)), ((4, 2, 2), (None,) * 3)],
    ids=["FDA", "FDA of 50 um", "E2E", "IMG"],
)
def test_a_converters_made_up_geometry_is_ignored(tmp_path, written_um, real_um, version):
    scan = read_scan(dicom.write_converted(tmp_path / "eye.dcm", SCAN, written_um, version))
    assert scan.spacing == Spacing(*real_um, ("nominal", "file", "nominal"))
    assert not scan.knows_directions


def test_a_converters_grey_levels_are_brought_to_the_full_range(tmp_path):
    scan = read_scan(dicom.write_converted(tmp_path / "eye.dcm", SCAN))
    np.testing.assert_allclose(scan.pixels.astype(int), SCAN.pixels, atol=2)


def test_a_converted_zeiss_cube_is_turned_as_the_cube_itself_would_be(tmp_path):
    original = simulated_scan()
    stored = replace(original, pixels=original.pixels[:, ::-1, ::-1])
    scan = read_scan(dicom.write_converted(tmp_path / "eye.dcm", stored, (4, 2, 2)))
    np.testing.assert_allclose(scan.pixels.astype(int), original.pixels, atol=2)


def test_a_devices_own_positions_that_climb_from_the_origin_are_believed(tmp_path):
    scan = read_scan(dicom.write_dicom(tmp_path / "eye.dcm", SCAN, places=-np.arange(5)))
    assert (scan.bscan_order, scan.spacing) == ("inferior-first", SCAN.spacing)
