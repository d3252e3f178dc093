import re
import struct
from dataclasses import replace

import numpy as np
import pytest
from format_writers import heidelberg
from format_writers.samples import marked_scan, raster_ends_um, tilted_sheet

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.labels import find_surfaces, read_surfaces
from onh_core.records.axial_length import corrected_for_axial_length
from onh_core.records.scan import ScanOptions, Spacing
from onh_core.study import find_scans

WRITERS = {"eye.vol": heidelberg.write_vol, "eye.xml": heidelberg.write_xml, "eye.e2e": heidelberg.write_e2e}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("pattern", "bscans"), [("line", 1), ("circle", 1), ("radial", 6)])
def test_patterns_have_no_bscan_step(tmp_path, name, pattern, bscans):
    scan = read_scan(WRITERS[name](tmp_path / name, marked_scan((bscans, 7, 110), pattern=pattern)))
    assert scan.pattern == pattern
    assert (scan.spacing.bscan_um, scan.spacing.ascan_um) == (None, pytest.approx(12, rel=1e-4))
    assert scan.positions_um.shape == (bscans, 2, 2)


@pytest.mark.parametrize("name", WRITERS)
def test_positions_say_that_the_first_bscan_is_the_lowest(tmp_path, name):
    positions_um = read_scan(WRITERS[name](tmp_path / name, marked_scan())).positions_um
    np.testing.assert_allclose(np.diff(positions_um[:, 0, 1]), -30, atol=0.01)


@pytest.mark.parametrize("name", WRITERS)
def test_the_stored_ilm_lies_on_a_tilted_sheet_and_serves_as_labels(tmp_path, name):
    sheet = tilted_sheet()
    sheet.device_ilm[2, 3:6] = np.nan
    (entry,) = find_scans(WRITERS[name](tmp_path / name, sheet))
    scan = entry.read()
    ilm = read_surfaces(find_surfaces(entry), scan).ilm
    np.testing.assert_array_equal(ilm, np.where(np.isnan(sheet.device_ilm), np.nan, scan.pixels.argmax(axis=1)))


@pytest.mark.parametrize("name", WRITERS)
def test_no_stored_ilm_means_no_labels(tmp_path, name):
    (entry,) = find_scans(WRITERS[name](tmp_path / name, marked_scan()))
    assert find_surfaces(entry) is None
    with pytest.raises(InputError, match="stored no ILM"):
        read_surfaces(entry.path, entry.read())


@pytest.mark.parametrize("name", WRITERS)
def test_the_stored_nerve_fibre_layer(tmp_path, name):
    sheet = tilted_sheet()
    scan = read_scan(WRITERS[name](tmp_path / name, replace(sheet, device_rnfl=sheet.device_ilm + 7)))
    np.testing.assert_array_equal(scan.device_rnfl, sheet.device_ilm + 7)


@pytest.mark.parametrize("kind", [0x271C, 0x2726])
def test_e2e_alignment_moves_pixels_and_layers_alike(tmp_path, kind):
    """The stored B-scans are made from the aligned ones by the record's own map, about the image's centre."""
    x = np.arange(120) - 59.5
    alignments = [(1, 0, 0, 0), (1, 0, 0, 6), (1, 0, 0.1, -3), (1, -7, 0, 0), (1.1, 4, -0.05, 2)]

    def true_row(x):
        return 40 + 12 * np.sin(x / 20 + 1)

    aligned_x = np.array([(x - dx) / scale for scale, dx, _, _ in alignments])
    stored = np.array(
        [true_row(own) + shear * own + dy for own, (*_, shear, dy) in zip(aligned_x, alignments, strict=True)]
    )
    pixels = np.rint(200 * (np.arange(1, 91)[:, None] - stored[:, None]).clip(0, 1)).astype(np.uint8)
    original = replace(marked_scan(), pixels=pixels, device_ilm=stored)
    scan = read_scan(heidelberg.write_e2e(tmp_path / "eye.e2e", original, alignments=alignments, alignment_kind=kind))
    inner = np.s_[:, 12:-12]
    expected = np.tile(true_row(x), (5, 1))[inner]
    np.testing.assert_allclose(scan.device_ilm[inner], expected, atol=0.02)
    np.testing.assert_allclose(70 - scan.pixels[:, :70].sum(axis=1)[inner] / 200, expected, atol=0.1)
    assert np.isnan(scan.device_ilm[3, :6]).all()


def test_e2e_with_a_prefix(tmp_path):
    path = heidelberg.write_e2e(tmp_path / "eye.e2e", marked_scan())
    path.write_bytes(b"E2EMultipleVolumeFile".ljust(64, b"\0") + path.read_bytes())
    np.testing.assert_array_equal(read_scan(path).pixels, marked_scan().pixels)


@pytest.mark.parametrize("target", ["past the end", "other bytes", "a B-scan"])
def test_e2e_with_a_stale_entry(tmp_path, target):
    path = heidelberg.write_e2e(tmp_path / "eye.e2e", marked_scan())
    data = bytearray(path.read_bytes())
    localizer_entry = 88 + 52 + 44 * 6
    bscan_record = data.index(struct.pack("<I", 0x02200201)) - 64
    start = {"past the end": len(data) + 100, "other bytes": 500, "a B-scan": bscan_record}[target]
    struct.pack_into("<I", data, localizer_entry + 4, start)
    path.write_bytes(data)
    np.testing.assert_array_equal(read_scan(path).pixels, marked_scan().pixels)


@pytest.mark.parametrize("length_mm", [21, 27])
def test_e2e_and_an_axial_length_give_bennetts_scale(tmp_path, length_mm):
    path = heidelberg.write_e2e(tmp_path / "eye.e2e", marked_scan())
    spacing = corrected_for_axial_length(read_scan(path, ScanOptions(depth_um=4)), length_mm).spacing
    um_per_degree = 13.06 * (length_mm - 1.82)
    assert (spacing.bscan_um, spacing.ascan_um) == pytest.approx(np.array([30, 12]) / 289.6 * um_per_degree, rel=1e-3)


@pytest.mark.parametrize("length", [1000, 2100, -10], ids=["header", "localizer", "last B-scan"])
def test_a_cut_vol_reports_both_sizes_and_spares_its_cohort(tmp_path, length):
    for name in "abc":
        whole = heidelberg.write_vol(tmp_path / f"{name}.vol", marked_scan()).read_bytes()
    (tmp_path / "b.vol").write_bytes(whole[:length])
    first, cut, last = find_scans(tmp_path)
    expected = 2048 if length == 1000 else len(whole)
    with pytest.raises(InputError, match=f"b.vol: expected {expected} bytes.*found {len(whole[:length])}"):
        cut.read()
    assert first.read().pixels.shape == last.read().pixels.shape == (5, 7, 11)


def test_vol_with_invalid_pixels_and_trailing_bytes(tmp_path):
    path = heidelberg.write_vol(tmp_path / "eye.vol", marked_scan())
    path.write_bytes(path.read_bytes()[:-8] + struct.pack("<2f", 0.0625, heidelberg.INVALID) + bytes(132))
    assert read_scan(path).pixels[-1, -1, -2:].tolist() == [128, 0]


@pytest.mark.parametrize(
    ("offset", "length", "spacing", "eye"),
    [
        (24, 8, Spacing(30, 4, 12, "file"), "os"),
        (32, 8, Spacing(30, 4, 12, "file"), "os"),
        (40, 8, Spacing(30, None, 12, "file"), "os"),
        (84, 4, Spacing(30, 4, 12, "file"), None),
        (96, 4, Spacing(30, 4, 12, "file"), "os"),
    ],
)
def test_vol_with_each_field_blank(tmp_path, offset, length, spacing, eye):
    path = heidelberg.write_vol(tmp_path / "eye.vol", marked_scan())
    data = path.read_bytes()
    path.write_bytes(data[:offset] + bytes(length) + data[offset + length :])
    scan = read_scan(path)
    assert (scan.spacing, scan.eye, scan.pattern) == (spacing, eye, "raster")


@pytest.mark.parametrize(
    ("tag", "spacing", "eye"),
    [
        ("ScaleX", Spacing(30, 4, 12, "file"), "os"),
        ("ScaleY", Spacing(30, None, 12, "file"), "os"),
        ("Start", Spacing(None, 4, 12, "file"), "os"),
        ("Laterality", Spacing(30, 4, 12, "file"), None),
        ("AcquisitionTime", Spacing(30, 4, 12, "file"), "os"),
        ("StudyDate", Spacing(30, 4, 12, "file"), "os"),
    ],
)
def test_xml_with_each_field_missing(tmp_path, tag, spacing, eye):
    path = heidelberg.write_xml(tmp_path / "eye.xml", marked_scan())
    path.write_bytes(re.sub(f"<{tag}>.*?</{tag}>".encode(), b"", path.read_bytes()))
    scan = read_scan(tmp_path)
    assert (scan.spacing, scan.eye) == (spacing, eye)


def test_e2e_without_its_bscan_records_has_no_spacing(tmp_path):
    scan = read_scan(heidelberg.write_e2e(tmp_path / "eye.e2e", marked_scan(), keep=lambda kind, _: kind != 10004))
    assert (scan.spacing.source, scan.pixels.shape) == ("unknown", (5, 7, 11))


def test_e2e_lateral_spacing_is_nominal(tmp_path):
    assert read_scan(heidelberg.write_e2e(tmp_path / "eye.e2e", marked_scan())).spacing.source == "nominal"


@pytest.mark.parametrize(("lost", "message"), [(2, "frame 2 is missing"), (0, "expected 5"), (4, "expected 5")])
def test_e2e_with_a_frame_missing(tmp_path, lost, message):
    with pytest.raises(InputError, match=message):
        read_scan(heidelberg.write_e2e(tmp_path / "eye.e2e", marked_scan(), keep=lambda _, index: index != lost))


def test_e2e_codes_decode_by_their_formula_and_empty_is_black(tmp_path):
    path = heidelberg.write_e2e(tmp_path / "eye.e2e", marked_scan())
    path.write_bytes(path.read_bytes()[:-6] + struct.pack("<3H", 59 << 10, 59 << 10 | 512, 0xFFFF))
    assert read_scan(path).pixels[-1, -1, -3:].tolist() == [128, round(255 * (1.5 / 16) ** 0.25), 0]


@pytest.mark.parametrize(("places", "message"), [([0, 1, 3, 4], "gap .* 1 and 2"), ([0, 1, 1, 2], "one position")])
def test_vol_with_uneven_frames(tmp_path, places, message):
    ends = raster_ends_um(marked_scan())[places]
    with pytest.raises(InputError, match=message):
        read_scan(heidelberg.write_vol(tmp_path / "eye.vol", marked_scan((4, 7, 11)), ends))


def test_xml_with_a_frame_or_its_image_missing(tmp_path):
    path = heidelberg.write_xml(tmp_path / "eye.xml", marked_scan())
    lines = path.read_bytes().splitlines()
    third = [line for line in lines if b">OCT<" in line][2]
    (tmp_path / "gap.xml").write_bytes(b"\n".join(line for line in lines if line != third))
    with pytest.raises(InputError, match="Frame 2 is missing"):
        read_scan(tmp_path / "gap.xml")
    (tmp_path / re.search(rb"\\(\w+\.tif)", third)[1].decode()).unlink()
    with pytest.raises(InputError, match=r"image of B-scan 2, .*, is missing"):
        read_scan(path)


def test_images_of_an_emptied_xml_export_are_not_stacked_by_name(tmp_path):
    heidelberg.write_xml(tmp_path / "eye.xml", marked_scan()).write_bytes(b"")
    (entry,) = find_scans(tmp_path)
    with pytest.raises(InputError, match=r"eye\.xml: the file is empty"):
        entry.read()


def test_xml_export_is_one_scan_in_a_study(tmp_path):
    (tmp_path / "p1").mkdir()
    heidelberg.write_xml(tmp_path / "p1" / "eye.xml", replace(marked_scan(), eye="od"))
    assert [(entry.subject, entry.read().eye) for entry in find_scans(tmp_path)] == [("p1", "od")]


@pytest.mark.parametrize(("pattern", "ascan_um"), [("line", 11.82), ("circle", 14.72)])
def test_real_vol_files(shared_data, pattern, ascan_um):
    scan = read_scan(shared_data / "heidelberg" / f"{pattern}.vol")
    assert (scan.pixels.shape, scan.pattern, scan.eye) == ((1, 496, 768), pattern, "od")
    assert (scan.spacing.depth_um, scan.spacing.ascan_um) == pytest.approx((3.87, ascan_um), abs=0.01)
    (columns,) = np.nonzero(np.isfinite(scan.device_ilm[0]))
    rows = np.rint(scan.device_ilm[0, columns]).astype(int)
    assert scan.pixels[0, rows + 3, columns].mean() > 2 * scan.pixels[0, rows - 4, columns].mean()
