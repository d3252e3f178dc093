"""The installed distribution, from another folder."""

import hashlib
import subprocess
import sys
from importlib import resources
from pathlib import Path

PACKAGES = ("onh", "onh_core", "ilm_bundle", "lc_pore_bundle")
BRIEF = "--epochs 1 --steps_per_epoch 2 --batch_size 2 --simulated_share 0"
# One process for all runs of the runner's command line, since importing MONAI takes longer than they do.
RUNNER = """import runpy, sys
for line in sys.argv[1:]:
    sys.argv = ["monai.bundle", "run", *line.split("\\n")]
    runpy.run_module("monai.bundle", run_name="__main__")"""


def installed_files():
    """Without the caches that Python and numba keep of compiled code."""
    files = (path for name in PACKAGES for path in Path(resources.files(name)).rglob("*"))
    return {
        path: path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
        if "__pycache__" not in path.parts
    }


def test_analysis_training_and_inference_work_and_leave_the_package_alone(study, tmp_path):
    before, scan = installed_files(), study / "a_od.nii.gz"
    assert all(path.is_relative_to(sys.prefix) for path in before)
    subprocess.run([Path(sys.executable).with_name("onh"), "analyze", scan, "--out", "out"], cwd=tmp_path, check=True)
    assert (tmp_path / "out/a_od/report.html").is_file()

    runs = []
    for name in PACKAGES[2:]:
        configs = resources.files(name) / "configs"
        runs.append(["training", f"--config_file={configs / 'train.yaml'}", f"--dataset_dir={study}", *BRIEF.split()])
        runs.append(["inference", f"--config_file={configs / 'inference.json'}", f"--dataset_dir={scan}"])
    subprocess.run([sys.executable, "-c", RUNNER, *map("\n".join, runs)], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("runs/*/models/model.pt"))) == 2
    assert {path.name for path in tmp_path.glob("results/*/a_od/*.nii.gz")} == {"tissue.nii.gz", "pores.nii.gz"}
    assert installed_files() == before
