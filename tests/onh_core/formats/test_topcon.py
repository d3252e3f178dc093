import math

import numpy as np
import pytest
from format_writers.samples import marked_scan, tilted_sheet
from format_writers.topcon import write_fda, write_fds

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.records.scan import Spacing


@pytest.mark.parametrize("write", [write_fda, write_fds])
@pytest.mark.parametrize(
    ("chunk", "spacing", "eye"),
    [
        ("@PARAM_SCAN_04", Spacing(), "os"),
        ("@CAPTURE_INFO_02", Spacing(30, 4, 12, ("nominal", "file", "nominal")), None),
    ],
)
def test_each_optional_chunk_missing(tmp_path, write, chunk, spacing, eye):
    scan = read_scan(write(tmp_path / "eye.fda", marked_scan(), without=chunk))
    assert (scan.spacing, scan.eye) == (spacing, eye)


@pytest.mark.parametrize(("pattern", "ascan_um"), [("line", 12), ("radial", 12), ("circle", 12 * math.pi)])
def test_only_a_volume_has_a_bscan_step(tmp_path, pattern, ascan_um):
    scan = read_scan(write_fda(tmp_path / "eye.fda", marked_scan(pattern=pattern)))
    assert (scan.pattern, scan.spacing.bscan_um) == (pattern, None)
    assert scan.spacing.ascan_um == pytest.approx(ascan_um, rel=1e-5)


def test_no_image_chunk(tmp_path):
    with pytest.raises(InputError, match="no B-scans"):
        read_scan(write_fda(tmp_path / "eye.fda", marked_scan(), without="@IMG_JPEG"))


def test_the_stored_ilm_lies_on_a_tilted_sheet(tmp_path):
    sheet = tilted_sheet()
    sheet.device_ilm[2, 3:6] = np.nan
    np.testing.assert_array_equal(read_scan(write_fda(tmp_path / "eye.fda", sheet)).device_ilm, sheet.device_ilm)


def test_the_real_file(shared_data):
    scan = read_scan(shared_data / "topcon" / "one_bscan.fda")
    assert (scan.pixels.shape, scan.eye, scan.spacing.depth_um) == ((1, 650, 512), "os", 3.5)
    rows, columns = scan.device_ilm[0].astype(int), np.arange(512)
    assert scan.pixels[0, rows + 3, columns].mean() > 3 * scan.pixels[0, rows - 4, columns].mean()


def test_header_without_a_type(tmp_path):
    original = marked_scan((9, 64, 40))
    scan = read_scan(write_fds(tmp_path / "eye.fds", original, kind=b""))
    np.testing.assert_array_equal(scan.pixels, original.pixels)
    assert (scan.eye, scan.spacing.bscan_um) == ("os", 30)
