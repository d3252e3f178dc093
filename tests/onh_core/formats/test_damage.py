"""Whatever is done to a file, the outcome is a scan or an InputError, with little memory taken."""

import gzip
import struct
import tracemalloc
import zlib
from contextlib import contextmanager

import numpy as np
import pytest
from format_writers import arrays, dicom, heidelberg, topcon
from format_writers.every_format import SINGLE_FILES, Format, name_of
from format_writers.samples import marked_scan
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from onh_core.errors import InputError
from onh_core.formats import limits, read_scan
from onh_core.study import find_scans

SCAN = marked_scan(device_ilm=np.full((5, 11), 3, np.float32))
WORDS = [b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\x00\x00\x00\x00", b"\x00\x00\x00\x40", b"\xff\x7f", b"9999"]
EDITS = st.lists(
    st.tuples(st.integers(0, 2**16), st.sampled_from(WORDS) | st.binary(min_size=1, max_size=4)), max_size=4
)


def write_picture(path, scan):
    Image.fromarray(scan.pixels[0]).save(path)
    return path


FILES = [*SINGLE_FILES, Format("eye.png", write_picture), Format("eye.jpg", write_picture)]


@contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def outcome(path):
    try:
        return [entry.read() for entry in find_scans(path)]
    except InputError as error:
        assert path.name in str(error) or path.suffix == ".xml"
        assert "Secret" not in str(error)
        return []


@pytest.mark.parametrize("form", FILES, ids=name_of)
def test_corrupt_bytes(tmp_path, form, capfd):
    path = form.save(tmp_path, SCAN)
    whole = path.read_bytes()
    read_scan(path)
    # Runs of zeros are padding, so edits go to the bytes around what is written.
    places = np.flatnonzero(np.convolve(np.frombuffer(whole, np.uint8) > 0, np.ones(5), "same"))

    @settings(max_examples=40, derandomize=True, deadline=None, database=None)
    @given(EDITS)
    def corrupt(edits):
        data = bytearray(whole)
        for choice, word in edits:
            place = places[choice * 7919 % len(places)]
            data[place : place + len(word)] = word
        path.write_bytes(data)
        with little_memory():
            scans = outcome(path)
        assert all(scan.pixels.ndim == 3 and scan.pixels.dtype == np.uint8 for scan in scans)

    corrupt()
    # ITK reports a header that it cannot parse on the standard error too.
    assert capfd.readouterr() == ("", "") or path.suffix == ".mha"


@pytest.mark.parametrize("form", FILES, ids=name_of)
def test_a_cut_file_never_reads_as_another_scan(tmp_path, form):
    path = form.save(tmp_path, SCAN)
    whole, pixels = path.read_bytes(), read_scan(path).pixels
    for length in [*np.random.default_rng(0).integers(len(whole), size=25), len(whole) - 1]:
        path.write_bytes(whole[:length])
        for scan in outcome(path):
            # A Zeiss cube has no header, so one cut at a whole number of rows can only be remarked on.
            assert np.array_equal(scan.pixels, pixels) or "Check that it is whole" in scan.notes[0]


def patched(path, offset, layout, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, offset, *values)
    path.write_bytes(data)
    return path


def replaced(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    return path


def claiming(folder, name, side):
    """A small file whose header claims `side` voxels along each axis."""
    path, sides = folder / name, f"{side} {side} {side}".encode()
    if name.endswith(".vol"):
        return patched(heidelberg.write_vol(path, SCAN), 12, "<3i", side, side, side)
    if name.endswith(".e2e"):
        size = struct.pack("<2I", side * 16, side * 16)
        return replaced(heidelberg.write_e2e(path, SCAN), struct.pack("<3I", 77, 7, 11), struct.pack("<I", 77) + size)
    if name.endswith((".fda", ".fds")):
        write, offset, layout = (
            (topcon.write_fda, 18, "<3I") if name.endswith("a") else (topcon.write_fds, 13, "<2I4xI")
        )
        return patched(write(path, SCAN), path.read_bytes().index(b"@IMG_") + offset + 4, layout, side, side, side)
    if name.endswith(".dcm"):
        dataset = dicom.dataset_of(SCAN)
        dataset.NumberOfFrames = dataset.Rows = dataset.Columns = side
        return dicom.save(path, dataset)
    if ".nii" in name:
        data = patched(arrays.write_nifti(folder / "plain.nii", SCAN), 42, "<3h", side, side, side).read_bytes()
        # Enough noise that the claim is within what deflate could pack into the file.
        path.write_bytes(gzip.compress(data + np.random.default_rng(0).bytes(2**21), 1) if "gz" in name else data)
        return path
    if name.endswith(".npy"):
        return replaced(
            arrays.write_npy(path, SCAN), b"(5, 7, 11), }" + b" " * 12, f"{(side,) * 3}}}".encode().ljust(25)
        )
    return replaced((arrays.write_nrrd if name.endswith("nrrd") else arrays.write_mha)(path, SCAN), b"11 7 5", sides)


@pytest.mark.parametrize("side", [1200, 30000])
@pytest.mark.parametrize("suffix", ["vol", "e2e", "fda", "fds", "dcm", "nii", "nii.gz", "npy", "nrrd", "mha"])
def test_a_header_that_claims_too_much_takes_no_memory(tmp_path, suffix, side):
    path = claiming(tmp_path, f"eye.{suffix}", side)
    with little_memory(), pytest.raises(InputError, match=r"expected (at least )?\d+ bytes|header claims"):
        read_scan(path)


def test_a_stream_that_unpacks_to_far_more_than_its_header_says(tmp_path):
    path = arrays.write_mha(tmp_path / "eye.mha", SCAN, compressed=True)
    packer = zlib.compressobj(1)
    flood = b"".join(packer.compress(bytes(2**20)) for _ in range(80)) + packer.flush()
    path.write_bytes(path.read_bytes().split(b"LOCAL\n")[0] + b"LOCAL\n" + flood)
    with little_memory(), pytest.raises(InputError, match="found more"):
        read_scan(path)


def test_a_header_that_claims_too_little_does_not_scramble_the_voxels(tmp_path):
    with pytest.raises(InputError, match="10 x 7 x 5 voxels, found more"):
        read_scan(replaced(arrays.write_mha(tmp_path / "eye.mha", SCAN), b"11 7 5", b"10 7 5"))


def test_a_length_field_sets_no_memory_aside(tmp_path):
    picture = write_picture(tmp_path / "eye.png", SCAN)
    patched(picture, picture.read_bytes().index(b"IDAT") - 4, ">I", 2**31)
    array = patched(arrays.write_npy(tmp_path / "eye.npy", SCAN), 6, "<2BI", 2, 0, 2**31)
    with little_memory():
        assert len(outcome(picture)) <= 1
        assert outcome(array) == []


def test_a_wrong_checksum_is_noticed(tmp_path):
    path = arrays.write_nifti(tmp_path / "eye.nii.gz", SCAN)
    with pytest.raises(InputError, match="damaged"):
        read_scan(patched(path, -8, "<I", 1))


def test_limits_lie_well_above_the_largest_scans(tmp_path, monkeypatch):
    assert limits.check_shape(tmp_path, (1024, 2048, 1024)) * 4 <= limits.MAX_VOXELS
    assert 4 * limits.MAX_VOXELS < limits.MAX_FILE_BYTES
    monkeypatch.setattr("onh_core.formats.reader.MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="over the limit of 100"):
        read_scan(arrays.write_npy(tmp_path / "eye.npy", SCAN))


def test_damaged_compressed_metaimage_is_never_read_as_stray_memory(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        read_scan(patched(arrays.write_mha(tmp_path / "eye.mha", SCAN, compressed=True), -60, "<I", 1))


@pytest.mark.parametrize("fault", [KeyError, ValueError, AttributeError])
def test_a_fault_of_ours_is_not_called_damage(tmp_path, monkeypatch, fault):
    def faulty(*_):
        raise fault("ours")

    monkeypatch.setattr("onh_core.formats.patterns.layout_of", faulty)
    for write in (heidelberg.write_vol, dicom.write_dicom):
        with pytest.raises(fault, match="ours"):
            read_scan(write(tmp_path / "eye", SCAN))
