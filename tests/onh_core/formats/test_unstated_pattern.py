from dataclasses import replace

import numpy as np
import pytest
import tifffile
from format_writers import arrays
from format_writers.samples import simulated_protocol
from PIL import Image

import onh
from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.formats.similarity import looks_radial
from onh_core.records.scan import ScanOptions, Spacing

STAR, *CIRCLES = simulated_protocol()
SPACING = Spacing(100, 14, 17.2)


@pytest.mark.parametrize("step", [1, 2, 4])
def test_star_with_a_bscan_spacing_needs_its_pattern(tmp_path, step):
    path = arrays.write_nifti(tmp_path / "eye.nii", replace(STAR, pixels=STAR.pixels[::step], spacing=SPACING))
    with pytest.raises(InputError, match="--pattern radial, or --pattern raster"):
        read_scan(path)
    assert [read_scan(path, ScanOptions(pattern=name)).pattern for name in ("radial", "raster")] == ["radial", "raster"]


def test_star_without_a_bscan_spacing_is_read_with_a_note(tmp_path):
    path = arrays.write_npy(tmp_path / "eye.npy", STAR)
    assert "--pattern radial" in read_scan(path).notes[0]
    with pytest.raises(InputError, match="--pattern radial"):
        read_scan(path, ScanOptions(bscan_um=100))


@pytest.mark.parametrize("pattern", [None, "radial"])
def test_star_with_circles_in_one_array_is_refused(tmp_path, pattern):
    pixels = np.concatenate([scan.pixels for scan in (STAR, *CIRCLES)])
    path = arrays.write_nifti(tmp_path / "eye.nii", replace(STAR, pixels=pixels, spacing=SPACING))
    with pytest.raises(InputError, match="last 3 of its 27 B-scans are circles"):
        read_scan(path, ScanOptions(pattern=pattern))


def test_three_circles_in_one_tiff_get_advice_that_works(tmp_path):
    tifffile.imwrite(tmp_path / "eye.tif", np.concatenate([scan.pixels for scan in CIRCLES]), photometric="minisblack")
    analysis = onh.analyze(onh.read(tmp_path / "eye.tif", depth_um=14), device="cpu", only="ilm")
    assert analysis.scan.pattern == "line" and "a file of its own and give --pattern circle" in analysis.notes[0]
    assert "--pattern circle" in analysis.measures.withheld["rnfl_um"]
    assert not any("denser raster" in reason for reason in analysis.measures.withheld.values())


def test_real_star_looks_radial_and_real_cubes_do_not(shared_data):
    star = np.stack([Image.open(path) for path in sorted(shared_data.glob("spectralis_eye/radial/*.png"))])
    assert looks_radial(star) and looks_radial(star[::2])
    cubes = map(np.load, shared_data.glob("diagnosed_cubes/*.npy"))
    assert not any(looks_radial(cube) or looks_radial(cube[::5]) for cube in cubes)
