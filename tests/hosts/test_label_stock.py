"""Both exported bundles in MONAI Label's own monaibundle app, over HTTP."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pytest
from label_server import serving
from monailabel.client import MONAILabelClient

from onh.hosts.export import BUNDLES, export_bundle, open_bundle
from onh_core.formats import write_nifti
from onh_core.inference.model_folder import BundleFolder
from onh_core.records.fingerprint import fingerprint
from onh_core.records.scan import Grid


@pytest.fixture(scope="module")
def root(tmp_path_factory, eye):
    """Two subjects, in files whose axes are in another order, with depth upward."""
    root = tmp_path_factory.mktemp("stock")
    shutil.copytree(Path(sys.prefix) / "monailabel/sample-apps/monaibundle", root / "app")
    for name in BUNDLES:
        model = BundleFolder(export_bundle(open_bundle(name), root / "app/model"))
        model.update("train.yaml", {"steps_per_epoch": 2, "batch_size": 2, "simulated_share": 0, "workers": 0})
    (root / "studies").mkdir()
    for name in ("a_od", "b_od"):
        scan = replace(eye.scan, grid=Grid(("bscan", "ascan", "depth"), ("depth",)))
        write_nifti(root / "studies" / f"{name}.nii", scan.pixels, scan)
    return root


@pytest.fixture(scope="module")
def client(root):
    command = "-m monailabel.main start_server --app app --studies studies --host 127.0.0.1"
    conf = f"--conf models {','.join(BUNDLES)} --conf zoo_source ngc --conf sam2 false"
    with serving(root, *command.split(), *conf.split()) as url:
        yield MONAILabelClient(url, tmpdir=str(root))


@pytest.mark.parametrize("name", BUNDLES)
def test_a_bundle_infers_as_the_runner_trains_and_infers_with_its_new_weights(
    name, root, client, train, runner_mask, agree, eye
):
    scan, model = root / "studies/a_od.nii", BundleFolder(root / "app/model" / name)
    file, _ = client.infer(name, "a_od", {})
    before = nibabel.load(file)
    assert agree(np.asarray(before.dataobj), runner_mask(name, scan))
    np.testing.assert_allclose(before.affine, nibabel.load(scan).affine, atol=1e-6)

    for image in ("a_od", "b_od"):
        client.save_label(image, file)
    status, log = train(client, name, max_epochs=1, val_split=0.5)
    assert status == "DONE", log
    assert model.metadata["trained_on"].endswith("1 scans of 1 subjects")
    assert fingerprint(eye.scan) in model.metadata["training_scans"]
    assert BundleFolder(next(model.root.glob("runs/before_*"))).checksum == open_bundle(name).checksum
    assert not model.torchscript.exists()

    after = np.asarray(nibabel.load(client.infer(name, "a_od", {})[0]).dataobj)
    assert (after != np.asarray(before.dataobj)).any()
    assert agree(after, runner_mask(model.root, scan))
