from dataclasses import replace

import numpy as np
import pytest
from format_writers import arrays, dicom, heidelberg
from format_writers.samples import glaucoma_protocol, marked_scan

from onh_core.formats import list_series, read_scan
from onh_core.records.axial_length import corrected_for_axial_length
from onh_core.records.fundus import circle_diameter_um, get_protocol_diameter_um
from onh_core.records.scan import ScanOptions, Spacing

WRITERS = {
    "eye.vol": heidelberg.write_vol,
    "eye.xml": heidelberg.write_xml,
    "eye.dcm": lambda path, scans, um_per_degree: dicom.write_spectralis(path, scans, um_per_degree * 30 / 768),
    "high_resolution.dcm": lambda path, scans, um_per_degree: dicom.write_spectralis(
        path, scans, um_per_degree * 30 / 1536
    ),
}


def make_circle(diameter_um):
    return marked_scan((1, 7, 110), Spacing(None, 4, np.pi * diameter_um / 110), pattern="circle")


@pytest.mark.parametrize("um_per_degree", [255, 318, 341.7])
@pytest.mark.parametrize("name", WRITERS)
def test_standard_circle_has_one_protocol_in_eyes_of_any_length(tmp_path, name, um_per_degree):
    scan = read_scan(WRITERS[name](tmp_path / name, [make_circle(12 * um_per_degree)], um_per_degree=um_per_degree))
    assert scan.circle_diameter_deg == 12
    assert (circle_diameter_um(scan), get_protocol_diameter_um(scan)) == pytest.approx(
        (12 * um_per_degree, 3475.2), 1e-4
    )


@pytest.mark.parametrize("name", WRITERS)
def test_glaucoma_protocol_circles_are_identified_in_millimetres(tmp_path, name):
    path = WRITERS[name](tmp_path / name, glaucoma_protocol(), um_per_degree=4100 / 12)
    diameters_um = [get_protocol_diameter_um(series.read()) for series in list_series(path)[1:]]
    assert diameters_um == pytest.approx([3500, 4100, 4700], rel=1e-4)
    alone = read_scan(WRITERS[name](tmp_path / name, [make_circle(3500)], um_per_degree=3500 / 11))
    assert get_protocol_diameter_um(alone) == pytest.approx(3500, rel=1e-4)


def test_axial_length_changes_the_diameter_but_not_the_protocol(tmp_path):
    scan = read_scan(heidelberg.write_e2e(tmp_path / "eye.e2e", make_circle(3475.2)))
    assert scan.circle_diameter_deg == 12
    for circle in (scan, replace(scan, circle_diameter_deg=None)):
        corrected = corrected_for_axial_length(circle, 28)
        assert circle_diameter_um(corrected) > 4000
        assert get_protocol_diameter_um(corrected) == pytest.approx(3475.2, rel=1e-4)


def test_circle_of_unstated_size_has_no_protocol(tmp_path):
    path = arrays.write_npy(tmp_path / "eye.npy", make_circle(4700))
    assert get_protocol_diameter_um(read_scan(path, ScanOptions(pattern="circle"))) is None


@pytest.mark.parametrize(("name", "diameter_um"), [("circle.vol", 3599), ("circle2.vol", 3817)])
def test_real_circles_span_twelve_degrees(shared_data, name, diameter_um):
    scan = read_scan(shared_data / "heidelberg" / name)
    assert (scan.circle_diameter_deg, round(circle_diameter_um(scan))) == (12, diameter_um)
