import os
import shutil
import tempfile
from pathlib import Path

import pytest
from stored_release import extract_release

from onh_core.simulator import Protocol, simulate_eye

ROOT = Path(__file__).resolve().parent.parent

# A whole disc in few voxels. Its three sides and three spacings all differ.
SMALL_RASTER = Protocol((126, 380, 300), 17.0, 4.4, 8.0)
CLEAR_EYE = {"bmo_radius_um": 700, "cup_ratio": 0.6, "prelaminar_um": 60, "lamina_depth_um": 400, "noise": 0.004}
CLEAR_EYE |= {"diameter_um": 46, "elongation": 1.2, "crowding": 1.4, "pore_ratio": 0.15, "frames": 20, "white": 1.8}


def pytest_configure(config):
    """Keep caches out of the home directory. The workers of pytest-xdist inherit the controller's directory."""
    if not hasattr(config, "workerinput"):
        directory = tempfile.TemporaryDirectory(prefix="onh_test_cache_", ignore_cleanup_errors=True)
        config.add_cleanup(directory.cleanup)
        os.environ["XDG_CACHE_HOME"] = directory.name


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("ONH_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real scans are not at hand; set ONH_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def checkout():
    return ROOT


@pytest.fixture(scope="session")
def clear_eye():
    """Makes eyes that no shipped weights have seen, with a well-lit lamina."""
    return lambda index, protocol=SMALL_RASTER, eye="od", **changes: simulate_eye(
        3_000_000 + index, protocol, eye=eye, changes=CLEAR_EYE | changes
    )


@pytest.fixture(scope="session")
def eye(clear_eye):
    return clear_eye(0)


@pytest.fixture(scope="session")
def study(tmp_path_factory, eye, clear_eye):
    """Two labelled subjects, `a_od` (which is `eye`) and `b_od`. Tests must not write here."""
    from onh_core.simulator.dataset import write_simulated_eye

    folder = tmp_path_factory.mktemp("study")
    write_simulated_eye(folder / "a_od", eye, 0)
    write_simulated_eye(folder / "b_od", clear_eye(1), 1)
    return folder


@pytest.fixture(scope="session")
def analyzer():
    from onh import Analyzer

    return Analyzer(device="cpu")


@pytest.fixture(scope="session")
def analysis(analyzer, eye):
    return analyzer(eye.scan)


@pytest.fixture
def first_release(tmp_path):
    """What version 0.1.0 wrote from simulated eyes, less logs and pictures. It must never be written again.

    `runs` has a small training run of each bundle, and `found_by_runs.npz` what those found in the scan in `scans`.
    `results` has that scan's folder with and without its review. `overlays` are the recipes of `configs/`.
    """
    shutil.unpack_archive(ROOT / "tests/stored/version_0_1_0.zip", tmp_path / "old")
    return tmp_path / "old"


@pytest.fixture
def second_release(tmp_path):
    """A writable copy of what version 0.2.0 stored. `stored_release.py` lists its content."""
    return extract_release(tmp_path / "release")
