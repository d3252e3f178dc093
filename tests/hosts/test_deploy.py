"""Downloaded bundles in MONAI Deploy, and the SEG in other people's readers."""

import csv
import json
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import highdicom
import nibabel
import numpy as np
import pytest
from format_writers.dicom import dataset_of, save
from format_writers.samples import PATIENT
from monai import bundle
from monai.deploy.conditions import CountCondition
from monai.deploy.core import AppContext, Application, Image, IOType, Operator
from monai.deploy.operators.monai_bundle_inference_operator import IOMapping, MonaiBundleInferenceOperator

from onh import read
from onh.cli import main
from onh.hosts.export import BUNDLES, open_bundle
from onh.results.seg import write_seg
from onh_core.formats import write_nifti
from onh_core.inference.model_folder import BundleFolder
from onh_core.records.scan import Grid


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    archives, models = tmp_path_factory.mktemp("archives"), tmp_path_factory.mktemp("models")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archives)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in BUNDLES:
            assert main(["bundle", name, "--out", str(archives), "--zip"]) == 0
            bundle.download(name=name, url=f"http://127.0.0.1:{server.server_port}/{name}.zip", bundle_dir=models)
        server.shutdown()
    return models


def write_source(path, scan, placed=True):
    dataset = dataset_of(scan)
    dataset.StudyInstanceUID, dataset.PatientID = "1.2.826.0.1.3680043.8.498.1", "P17"
    dataset.SeriesInstanceUID = "1.2.826.0.1.3680043.8.498.2"
    if placed:
        dataset.FrameOfReferenceUID = "1.2.826.0.1.3680043.8.498.3"
    return save(path, dataset)


def run_app(folder, models):
    command = [sys.executable, "-m", "onh.deploy", "--input", "input", "--output", "output", "--model", models]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def read_seg(path, frames):
    """(segment, frame, row, column), in the order of the source's frames."""
    checked = subprocess.run(["dciodvfy", path], capture_output=True, text=True, check=False)
    assert "Segmentation" in checked.stderr
    assert not [line for line in checked.stderr.splitlines() if "Error" in line]
    seg = highdicom.seg.segread(path)
    ((_, _, source),) = seg.get_source_image_uids()
    return np.moveaxis(seg.get_pixels_by_source_frame(source, range(1, frames + 1)), -1, 0)


def results(folder, name):
    return np.asarray(nibabel.load(folder / "a_od" / f"{name}.nii.gz").dataobj) > 0


def test_the_app_passes_a_bad_file_and_gives_the_results_of_onh_analyze(models, tmp_path, eye, runner_mask, agree):
    (tmp_path / "input").mkdir()
    source = write_source(tmp_path / "input/a_od.dcm", eye.scan)
    (tmp_path / "input/0_cut.dcm").write_bytes(source.read_bytes()[:100_000])
    write_source(tmp_path / "input/b_od.dcm", replace(eye.scan, pixels=eye.scan.pixels[60:63]))
    done, out = run_app(tmp_path, models), tmp_path / "output"
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    with (out / "cohort.csv").open() as table:
        assert {line["scan"]: line["status"] for line in csv.DictReader(table)} == {
            "0_cut": "failed",
            "a_od": "ok",
            "b_od": "ok",
        }

    analysed = tmp_path / "analysed"
    assert main(["analyze", str(source), "--out", str(analysed), "--seg"]) == 0
    tissue, pores = masks = read_seg(out / "a_od/seg.dcm", len(eye.scan.pixels))
    assert np.array_equal(masks, read_seg(analysed / "a_od/seg.dcm", len(eye.scan.pixels)))
    assert np.array_equal(tissue.T, results(out, "tissue"))
    assert np.array_equal(pores.T, results(out, "pores"))
    assert agree(tissue.T, runner_mask("ilm_bundle", source))
    # Of the runner's pores, onh keeps those inside the disc.
    assert pores.sum() > 1000
    assert agree(pores.T, runner_mask("lc_pore_bundle", source) & results(analysed, "pores"))
    ours, theirs = (json.loads((folder / "a_od/measures.json").read_bytes()) for folder in (out, analysed))
    assert ours == theirs
    assert (out / "a_od/report.html").is_file()

    assert highdicom.seg.segread(out / "a_od/seg.dcm").PatientName == PATIENT
    naming = [path.name for path in out.rglob("*") if path.is_file() and b"Secret" in path.read_bytes()]
    assert set(naming) == {"seg.dcm"}
    assert "Secret" not in done.stdout + done.stderr


def test_the_app_runs_models_of_the_first_release_once_they_are_upgraded(first_release):
    (first_release / "scans").rename(first_release / "input")
    assert "Run: onh upgrade" in run_app(first_release, "runs").stderr
    assert main(["upgrade", *(str(first_release / "runs" / name) for name in BUNDLES)]) == 0
    done = run_app(first_release, "runs")
    assert done.returncode == 0, done.stderr
    assert results(first_release / "output", "tissue").any()


def test_the_app_refuses_torchscript_of_other_weights(models, tmp_path, study):
    for name in BUNDLES:
        copy = open_bundle(name).copy_to(tmp_path / "models" / name)
        copy.torchscript.write_bytes(BundleFolder(models / BUNDLES[0]).torchscript.read_bytes())
    (tmp_path / "input").symlink_to(study)
    done = run_app(tmp_path, "models")
    assert done.returncode == 1
    assert "lc_pore_bundle/models/model.ts: is damaged, or holds other weights" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("written_as", "pattern", "placed"), [("raster", None, False), ("radial", None, True), ("raster", "radial", True)]
)
def test_a_seg_is_valid_without_positions_and_for_radial_scans(written_as, pattern, placed, tmp_path, eye, analyzer):
    scan = replace(eye.scan, pixels=eye.scan.pixels[58:64, :377, :299], pattern=written_as)
    analysis = analyzer(read(source := write_source(tmp_path / "scan.dcm", scan, placed), pattern=pattern))
    write_seg(tmp_path / "seg.dcm", analysis, source)
    tissue = read_seg(tmp_path / "seg.dcm", 6)[0]
    assert tissue.any()
    assert np.array_equal(tissue, np.arange(377)[:, None] >= np.round(analysis.surfaces.ilm)[:, None])


@pytest.mark.parametrize("name", BUNDLES)
def test_the_stock_operator_gives_the_runners_mask_from_a_plain_image(name, models, tmp_path, eye, runner_mask, agree):
    scan = replace(eye.scan, grid=Grid(("bscan", "ascan", "depth"), ("depth",)))
    write_nifti(path := tmp_path / "a_od.nii", scan.pixels, scan)
    file, outputs, received = nibabel.load(path), open_bundle(name).metadata["network_data_format"]["outputs"], {}

    class Source(Operator):
        def setup(self, spec):
            spec.output("image")

        def compute(self, op_input, op_output, context):
            op_output.emit(Image(np.asarray(file.dataobj), {"affine": file.affine}), "image")

    class Sink(Operator):
        def setup(self, spec):
            for port in outputs:
                spec.input(port)

        def compute(self, op_input, op_output, context):
            received.update({port: op_input.receive(port) for port in outputs})

    class App(Application):
        def compose(self):
            operator = MonaiBundleInferenceOperator(
                self,
                app_context=AppContext({"model": str(tmp_path / "none")}),
                bundle_path=models / name / "models/model.ts",
                input_mapping=[IOMapping("image", Image, IOType.IN_MEMORY)],
                output_mapping=[IOMapping(port, Image, IOType.IN_MEMORY) for port in outputs],
            )
            self.add_flow(Source(self, CountCondition(self, 1), name="source"), operator, {("image", "image")})
            self.add_flow(operator, Sink(self, name="sink"), {(port, port) for port in outputs})

    App().run()
    assert agree(received["pred"].asnumpy().T, runner_mask(name, path))
