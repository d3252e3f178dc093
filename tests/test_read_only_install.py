"""An analysis in a new process, where nothing can be cached and our own code cannot use TorchScript."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

from onh_core.formats import write_nifti

PACKAGES = ("onh", "onh_core", "ilm_bundle", "lc_pore_bundle")
# MONAI needs `torch.jit` itself, so it is withheld from our packages alone. Every kernel's module is imported.
SCRIPT = f"""
import importlib, pathlib, sys, types
import torch

class GuardedModule(types.ModuleType):
    def __getattribute__(self, name):
        assert sys._getframe(1).f_globals["__name__"].partition(".")[0] not in {PACKAGES}, f"torch.jit.{{name}}"
        return super().__getattribute__(name)

torch.jit.__class__ = GuardedModule
for path in pathlib.Path().rglob("*.py"):
    if "njit" in path.read_text("utf-8") or "compile_kernel" in path.read_text("utf-8"):
        module = importlib.import_module(".".join(path.with_suffix("").parts))
        assert pathlib.Path(module.__file__).samefile(path)
import onh.cli
sys.exit(onh.cli.main())
"""


def test_analysis_needs_no_writable_cache_and_no_torchscript(checkout, eye, tmp_path):
    for name in PACKAGES:
        shutil.copytree(checkout / name, tmp_path / "site" / name, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but no directory can be created in place of a file or under one.
    for directory in {path.parent for path in tmp_path.glob("site/**/*.py")}:
        (directory / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    scan = replace(eye.scan, pixels=eye.scan.pixels[50:76])
    write_nifti(tmp_path / "a_od.nii", scan.pixels, scan)

    command = [sys.executable, "-c", SCRIPT, "analyze", tmp_path / "a_od.nii", "--out", tmp_path / "out"]
    process = subprocess.run(
        command, cwd=tmp_path / "site", env=environment | {"HOME": str(home)}, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert json.loads((tmp_path / "out/a_od/measures.json").read_bytes())["traced_fraction"] > 0.9
