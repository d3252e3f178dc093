from dataclasses import replace

import numpy as np
import pytest
from format_writers.arrays import write_nifti
from format_writers.dicom import write_spectralis
from format_writers.every_format import FORMATS, name_of
from format_writers.heidelberg import write_vol
from format_writers.samples import raster_ends_um
from format_writers.topcon import VERTICAL_CUBE, write_fda

from lc_pore_bundle.preprocessing.lamina import why_no_pores
from onh import Analyzer
from onh_core.formats import read_scan
from onh_core.labels import read_surfaces
from onh_core.records.scan import ScanOptions, Spacing
from onh_core.simulator import Protocol

PROTOCOL = Protocol((40, 200, 128), 55.0, 8.0, 19.0)
SPACING = {"bscan_um": 55.0, "depth_um": 8.0, "ascan_um": 19.0}
# The cup lies high in the disc, and toward the temporal side.
THIN_ABOVE = {"cup_ratio": 0.55, "cup_centre": (-0.12, -0.25)}
# Other encodings of these formats are shown elsewhere to give the same pixels.
SAME_BUT_SLOWER = ("implicit.dcm", "rle.dcm", "jpeg2000.dcm", "eye.nii", "raw.nrrd", "deflated.mha", "eye.npz")
SAME_BUT_SLOWER += ("bzip2.nrrd", "text.nrrd")
HEIDELBERG = ("eye.vol", "eye.xml", "eye.e2e")


def known(analysis):
    return {key: value for key, value in analysis.measures.values.items() if value is not None}


def of_disc(measures):
    return {key: value for key, value in measures.items() if key.startswith(("bmo_area", "bmo_mrw"))}


def inferior_first(scan):
    return replace(scan, pixels=scan.pixels[::-1])


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(only="ilm", device="cpu")


@pytest.fixture(scope="module", params=["od", "os"])
def original(clear_eye, request):
    return clear_eye(0, PROTOCOL, request.param, **THIN_ABOVE).scan


@pytest.fixture(scope="module")
def expected(analyzer, original):
    measures = known(analyzer(original))
    assert measures["bmo_mrw_temporal_superior_um"] < 0.8 * measures["bmo_mrw_temporal_inferior_um"]
    assert measures["bmo_mrw_temporal_um"] < 0.9 * measures["bmo_mrw_nasal_um"]
    return measures


@pytest.mark.parametrize("form", [one for one in FORMATS if one.name not in SAME_BUT_SLOWER], ids=name_of)
def test_one_eye_in_each_format_gives_the_same_measures(tmp_path, form, analyzer, original, expected):
    options = {} if form.has_spacing else dict(SPACING)
    if not form.has_eye:
        options |= {"eye": original.eye, "bscan_order": "inferior-first"}
    saved = inferior_first(original) if form.name in HEIDELBERG or not form.has_eye else original
    scan = read_scan(form.save(tmp_path, saved), ScanOptions(**options))
    assert known(analyzer(scan)) == pytest.approx(expected, rel=1e-3, abs=1e-6)


def test_a_spectralis_dicom_goes_by_its_localizer(tmp_path, analyzer, original, expected):
    scan = read_scan(write_spectralis(tmp_path / "eye.dcm", [inferior_first(original)]))
    assert known(analyzer(scan)) == pytest.approx(expected, rel=1e-3, abs=1e-6)


def test_a_bare_array_has_no_directions_until_it_is_given_them(tmp_path, analyzer, original, expected):
    path = write_nifti(tmp_path / "eye.nii", replace(original, pixels=original.pixels[::-1, :, ::-1]))
    bare = analyzer(read_scan(path, ScanOptions(eye=original.eye)))
    directed = [key for key in expected if any(word in key for word in ("temporal", "nasal", "vertical"))]
    assert all("--bscan-order" in bare.measures.withheld[key] for key in directed)
    assert bare.measures.values["bmo_mrw_um"] == pytest.approx(expected["bmo_mrw_um"], rel=0.03)

    ends_um = raster_ends_um(original)[:, ::-1].reshape(-1, 4)
    header = "start_x_um,start_y_um,end_x_um,end_y_um"
    np.savetxt(tmp_path / "eye_positions.csv", ends_um, delimiter=",", header=header, comments="")
    placed = known(analyzer.measured(read_scan(path, ScanOptions(eye=original.eye)), bare.surfaces, None))
    assert placed["bmo_mrw_temporal_superior_um"] < 0.8 * placed["bmo_mrw_temporal_inferior_um"]
    assert placed["bmo_mrw_temporal_um"] < 0.9 * placed["bmo_mrw_nasal_um"]


def test_a_raster_that_is_denser_in_the_middle_gives_the_same_disc(tmp_path, analyzer, original, expected):
    kept = np.r_[0:14:2, 14:26, 26:40:2]
    saved = replace(original, pixels=original.pixels[::-1][kept])
    scan = read_scan(write_vol(tmp_path / "eye.vol", saved, raster_ends_um(original)[kept]))
    assert of_disc(known(analyzer(scan))) == pytest.approx(of_disc(expected), rel=0.05)
    assert "unevenly" in why_no_pores(scan)


@pytest.mark.parametrize("eye", ["od", "os"])
def test_a_topcon_cube_of_vertical_bscans_gives_the_same_disc(tmp_path, analyzer, clear_eye, eye):
    still = {"lateral_jitter_um": 0, "axial_jitter_um": 0}
    across = clear_eye(0, Protocol((72, 200, 80), 32.0, 8.0, 30.0), eye, **THIN_ABOVE, **still).scan
    down = replace(across, pixels=np.ascontiguousarray(across.pixels.T), spacing=Spacing(30.0, 8.0, 32.0))
    scan = read_scan(write_fda(tmp_path / "eye.fda", down, mode=VERTICAL_CUBE))
    found, expected = (of_disc(known(analyzer(one))) for one in (scan, across))
    for key in ("bmo_area_mm2", "bmo_mrw_um"):
        assert found[key] == pytest.approx(expected[key], rel=0.04)
    # A sector's BMO is known to one A-scan. A transposed or flipped eye would move a sector by over 100 um.
    assert found == pytest.approx(expected, abs=30)


def test_stored_predicted_and_reloaded_ilm_lie_on_one_tilted_retina(tmp_path, analyzer, clear_eye):
    eye = clear_eye(0, PROTOCOL, tilt=(0.12, -0.05))
    scan = read_scan(write_vol(tmp_path / "eye.vol", replace(eye.scan, device_ilm=eye.ilm)))
    predicted = analyzer(scan).surfaces.ilm
    np.savez(tmp_path / "surfaces.npz", ilm=predicted)
    np.testing.assert_array_equal(read_surfaces(tmp_path / "surfaces.npz", scan).ilm, predicted)
    assert np.nanmedian(np.abs(predicted - scan.device_ilm)) < 1.5
    for axis in (0, 1):
        assert np.nanmedian(np.abs(np.flip(predicted, axis) - scan.device_ilm)) > 3
