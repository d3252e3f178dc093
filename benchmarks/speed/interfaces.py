"""A file's way through each interface, and a cohort's through `onh analyze`."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from format_writers.dicom import write_dicom

from benchmarks.reporting import row
from benchmarks.speed import CHECKOUT
from benchmarks.speed.timing import command, in_three_sizes, printed_numbers, usual_eyes
from onh.hosts.export import BUNDLES, export_bundle, open_bundle
from onh_core.formats import write_nifti

LONG_COHORT = 200


def imported_seconds():
    return min(command("-c", "import monai")[0] for _ in range(2))


def analyze(path):
    out = tempfile.mkdtemp(dir=path.parent.parent)
    return command("-m", "onh", "analyze", path, "--out", out, "--precision", "float32")


@contextmanager
def dicom_files():
    """A folder with the bundles in `models`, and the scan's three sizes as DICOM, which every interface takes."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "scans").mkdir()
        sizes = in_three_sizes(usual_eyes(1)[0].scan)
        files = [write_dicom(root / "scans" / f"{size}.dcm", sizes.pop(size)) for size in list(sizes)]
        for name in BUNDLES:
            export_bundle(open_bundle(name), root / "models")
        row(f"import monai: {imported_seconds():.3g} s", *(path.stem for path in files))
        yield root, files


def cold(name, files, run):
    row(name, *("{:.3g} s, {:.2f} GB".format(*run(path)) for path in files))


def interfaces(_):
    with dicom_files() as (root, files):
        cold("onh analyze, in float32", files, analyze)
        for name in BUNDLES:
            config = root / "models" / name / "configs" / "inference.json"
            runner = ("-m", "monai.bundle", "run", "inference", "--config_file", config, "--output_dir", root / name)
            cold(f"the runner, {name}", files, lambda path, runner=runner: command(*runner, "--dataset_dir", path))


def hosts(_):
    """They need the environments that `make test-hosts` builds, and run this checkout, not the copy in those."""
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    with dicom_files() as (root, files):
        if python := _host_python("deploy"):
            libraries = next(python.parents[1].glob("lib/*/site-packages/nvidia/cu13/lib"))
            options = {"python": python, "cwd": root, "env": environment | {"LD_LIBRARY_PATH": str(libraries)}}
            deploy = ("-m", "onh.deploy", "-m", root / "models")
            cold("Deploy", files, lambda path: command(*deploy, "-i", path, "-o", root / path.stem, **options))
        if python := _host_python("label"):
            numbers = printed_numbers(python, "-m", "benchmarks.speed.label", *files, env=environment)
            row("Label, ilm, s", *numbers[0:6:2])
            row("Label, pores, s", *numbers[1:6:2])
            row("Label, a click on the usual volume, s: median, longest", *numbers[6:8])
            row("Label, the server's peak, GB", numbers[8])


def _host_python(host):
    if (python := CHECKOUT / f".venv-{host}" / "bin" / "python").exists():
        return python
    row(host, "left out; `make test-hosts` builds its environment")
    return None


def cohort(_, count=5):
    """Five usual `.nii.gz` volumes in float32, and with a greater `count`, links to them."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "study", "scans")).mkdir(parents=True)
        for index, eye in enumerate(usual_eyes(5)):
            write_nifti(folder / f"{index}.nii.gz", eye.scan.pixels, eye.scan)
        for index in range(5, count):
            (folder / f"{index}.nii.gz").hardlink_to(folder / f"{index % 5}.nii.gz")
        imported = imported_seconds()
        first, peak = min(analyze(folder / "0.nii.gz") for _ in range(2))
        row("onh analyze", "s", f"over importing MONAI, {imported:.3g} s", "peak GB")
        row("one volume", first, first / imported, peak)
        took, peak = analyze(folder)
        row(f"each further volume of {count}", each := (took - first) / (count - 1), each / imported, peak)


def long_cohort(analyzer):
    cohort(analyzer, LONG_COHORT)
