"""`onh label` over HTTP, through the client that 3D Slicer's plug-in uses, and with what that plug-in sends."""

import time
from dataclasses import replace

import numpy as np
import pytest
import requests
import SimpleITK
from format_writers.dicom import write_dicom
from format_writers.samples import PATIENT
from label_server import serving
from monailabel.client.client import MONAILabelClient, MONAILabelClientException
from PIL import Image

from onh import analyze, read
from onh.hosts.export import open_bundle
from onh_core.formats import write_nifti
from onh_core.inference.model_folder import BundleFolder
from onh_core.labels import read_points, read_surfaces

SLICER = {"result_extension": ".nrrd", "result_dtype": "uint8"}
BRIEF = {"max_epochs": 1, "steps_per_epoch": 2, "simulated_share": 0}


@pytest.fixture(scope="module")
def root(tmp_path_factory, eye):
    root = tmp_path_factory.mktemp("app")
    (studies := root / "studies").mkdir()
    write_dicom(studies / "a_od.dcm", eye.scan)
    noise = np.random.default_rng(0).integers(0, 256, eye.scan.pixels.shape, np.uint8)
    write_nifti(studies / "b_od.nii", eye.scan.pixels[::-1], eye.scan)
    write_nifti(studies / "c_od.nii", eye.scan.pixels[:, :, ::-1], eye.scan)
    write_dicom(studies / "noise.dcm", replace(eye.scan, pixels=noise[:4]))
    (studies / "broken.vol").write_bytes(b"HSF-OCT-103 cut short")
    return root


@pytest.fixture(scope="module")
def url(root):
    with serving(root, "-m", "onh", "label", "studies") as url:
        yield url


@pytest.fixture(scope="module")
def client(url, root):
    return MONAILabelClient(url, tmpdir=str(root))


def infer(client, model, image="a_od", **params):
    """The mask as ITK reads it, which for these scans is (bscan, depth, ascan)."""
    return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(client.infer(model, image, SLICER | params)[0]))


def ijk(*voxels):
    return [[int(index) for index in voxel[::-1]] for voxel in voxels]


def test_info_is_what_slicer_reads(client):
    info = client.info()
    assert "config" not in info
    assert info["labels"] == ["tissue", "pore"]
    assert {name: (model["type"], model["dimension"]) for name, model in info["models"].items()} == {
        "ilm": ("segmentation", 3),
        "pores": ("segmentation", 3),
        "pore_clicks": ("deepgrow", 3),
    }
    assert set(info["trainers"]) == {"ilm", "pores"}
    assert set(client.datastore()["objects"]) == {"a_od", "b_od", "c_od", "noise", "broken"}


def test_masks_equal_those_of_the_runner_and_of_onh_analyze(client, root, runner_mask, agree):
    scan = root / "studies/a_od.dcm"
    assert agree(infer(client, "ilm").T, runner_mask("ilm_bundle", scan))
    assert agree((pores := infer(client, "pores")).T, runner_mask("lc_pore_bundle", scan))
    assert agree(pores, analyze(scan, only="pores").findings.volume(pores.shape) > 0)


def test_a_dicom_scan_is_served_on_the_grid_of_its_masks(client, url, root, eye):
    (root / "served.nii").write_bytes(requests.get(f"{url}/datastore/image?image=a_od").content)
    image, mask = (SimpleITK.ReadImage(path) for path in (root / "served.nii", client.infer("ilm", "a_od", SLICER)[0]))
    assert np.array_equal(SimpleITK.GetArrayFromImage(image), eye.scan.pixels)
    assert image.IsSameImageGeometryAs(mask)


def test_clicks_add_and_remove_pathways(client):
    found = infer(client, "pores")
    inside = np.argwhere(found)[np.count_nonzero(found) // 2]
    without = infer(client, "pore_clicks", label="pore", foreground=[], background=ijk(inside))
    alone = infer(client, "pore_clicks", label="pore", foreground=ijk(inside), background=[], start_from="nothing")
    assert alone[tuple(inside)] and not without[tuple(inside)]
    assert np.array_equal(without + alone, found)

    beside = next(voxel for voxel in inside + np.outer(np.arange(30), (0, 0, 1)) if not found[tuple(voxel)])
    grown = infer(client, "pore_clicks", label="pore", foreground=ijk(beside), background=[])
    assert grown[tuple(beside)] and (grown >= found).all()


def test_a_clients_own_volume_is_segmented_in_a_session(client, root):
    session = client.create_session(str(root / "studies/b_od.nii"))["session_id"]
    file, _ = client.infer("pores", "own", SLICER, session_id=session)
    assert np.array_equal(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(file)), infer(client, "pores", "b_od"))


@pytest.mark.parametrize(
    ("model", "image", "params", "message"),
    [
        ("pores", "broken", {}, "broken.vol"),
        ("pores", "absent", {}, "no scan called absent"),
        ("vessels", "a_od", {}, "no model called vessels"),
        ("pore_clicks", "a_od", {"foreground": [[1, 2, 999]]}, "is outside a_od"),
        ("pore_clicks", "a_od", {"label": "tissue"}, "Select the label pore"),
    ],
)
def test_a_bad_request_gets_a_message_and_the_server_lives_on(client, model, image, params, message):
    with pytest.raises(MONAILabelClientException) as caught:
        client.infer(model, image, params)
    assert "400" in caught.value.msg and message in caught.value.msg
    assert client.info()["datastore"]["total"] == 5


def test_scans_are_neither_deleted_nor_replaced_nor_given_to_a_web_page(url, root):
    before = (scan := root / "studies/b_od.nii").read_bytes()
    assert requests.delete(f"{url}/datastore/image?id=b_od").status_code == 400
    other = {"file": ("other.nii", (root / "studies/c_od.nii").read_bytes())}
    assert requests.put(f"{url}/datastore/image?image=b_od", files=other).status_code == 400
    assert scan.read_bytes() == before
    assert requests.get(f"{url}/datastore/image?image=b_od", headers={"Origin": "null"}).status_code == 403


def test_the_least_certain_scan_is_offered_first_and_a_passed_one_last(client):
    offers = [client.next_sample("least_certain_ilm", {}) for _ in range(4)]
    assert offers[0]["id"] == "noise"
    assert {offer["id"] for offer in offers} == {"noise", "a_od", "b_od", "c_od"}
    assert (scores := [offer["uncertainty"] for offer in offers]) == sorted(scores, reverse=True)
    assert SimpleITK.ReadImage(offers[-1]["path"]).GetSize() == (300, 380, 126)


def test_saved_labels_train_both_models_which_then_answer_with_their_new_weights(
    client, url, root, train, eye, runner_mask, agree
):
    assert "No scan has a label yet" in requests.post(f"{url}/train/pores?run_sync=true", json=BRIEF).text

    for image in ("b_od", "a_od"):
        before = infer(client, "pores", image)
        wrong = np.argwhere(before)[0]
        pores = infer(client, "pore_clicks", image, background=ijk(wrong))
        label = SimpleITK.GetImageFromArray(np.where(pores, 1, 2 * infer(client, "ilm", image)).astype(np.uint8))
        label.CopyInformation(SimpleITK.ReadImage(client.infer("ilm", image, SLICER)[0]))
        SimpleITK.WriteImage(label, file := str(root / "label.nii.gz"))
        # Slicer's first segment is `background`, which it counts and does not save.
        client.save_label(
            image, file, params={"label_info": [{"name": "pore", "idx": 2}, {"name": "tissue", "idx": 3}]}
        )
    points = read_points(root / "studies/labels/final/a_od.points.csv", eye.scan)
    assert points.voxels[~points.is_pore].tolist() == [wrong.tolist()]
    assert client.info()["datastore"]["completed"] == 2

    status, log = train(client, "pores", **BRIEF)
    assert status == "DONE", log
    assert requests.post(f"{url}/train/ilm?run_sync=true", json=BRIEF).ok
    for key, name in (("pores", "lc_pore_bundle"), ("ilm", "ilm_bundle")):
        model = BundleFolder(root / "studies/labels/app/model" / name)
        assert (
            BundleFolder(next(model.root.glob("runs/before_*"))).checksum
            == open_bundle(name).checksum
            != model.checksum
        )
        assert client.info()["train_stats"][key]["trained_on"].endswith("1 scans of 1 subjects")
    after = infer(client, "pores")
    assert (after != before).any()
    assert agree(after.T, runner_mask(root / "studies/labels/app/model/lc_pore_bundle", root / "studies/a_od.dcm"))

    assert client.next_sample("least_certain_pores", {})["id"] == "c_od"
    assert PATIENT not in (root / "server.log").read_text()


def test_an_uploaded_picture_is_scored_segmented_in_a_batch_and_its_label_fetched(client, url, root, eye):
    Image.fromarray(eye.scan.pixels[63]).save(root / "picture.png")
    with pytest.raises(MONAILabelClientException, check=lambda error: "Upload it as NIfTI" in error.msg):
        client.upload_image(str(root / "picture.png"), "picture")
    bscan = replace(eye.scan, pixels=eye.scan.pixels[63:64])
    write_nifti(root / "picture.nii", bscan.pixels, bscan)
    client.upload_image(str(root / "picture.nii"), "picture")
    assert 0 <= requests.post(f"{url}/scoring/ilm?run_sync=true").json()["picture"] < 0.9
    batch = {"images": ["picture"], "multi_gpu": False}
    assert requests.post(f"{url}/batch/infer/ilm?run_sync=true", json=batch).ok
    assert client.datastore()["objects"]["picture"]["labels"]["original"]["info"]["model"] == "ilm"
    (root / "got.nii.gz").write_bytes(requests.get(f"{url}/datastore/label?label=picture&tag=original").content)
    got = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(root / "got.nii.gz"))
    assert got.any()
    assert np.array_equal(got, infer(client, "ilm", "picture"))
    assert requests.delete(f"{url}/datastore/label?id=picture&tag=original").ok
    assert not client.datastore()["objects"]["picture"]["labels"]
    assert list(root.glob("studies/labels/replaced/*/picture.drawn.nii.gz"))


def poll_progress(client):
    """Yield the fraction that Slicer's progress bar shows, for as long as a training runs."""
    deadline = time.monotonic() + 600
    while client.train_status(False)["status"] in ("SUBMITTED", "RUNNING"):
        assert time.monotonic() < deadline, client.train_stop()
        stats = next(iter(client.info()["train_stats"].values()))
        if not stats.get("total_time"):
            yield stats.get("epoch", 1) / stats.get("total_epochs", 1)
        time.sleep(0.1)


def test_another_apps_labels_are_counted_trained_on_with_true_progress_and_replaced(tmp_path, eye):
    (final := tmp_path / "studies/labels/final").mkdir(parents=True)
    ilm = np.round(eye.ilm[:8])
    tissue = (np.arange(380)[:, None] >= ilm[:, None]).astype(np.uint8)
    for index, name in enumerate(("a_od", "b_od", "c_od")):
        scan = replace(eye.scan, pixels=eye.scan.pixels[index : index + 8])
        write_nifti(tmp_path / f"studies/{name}.nii", scan.pixels, scan)
        if name != "c_od":
            write_nifti(final / f"{name}.nii.gz", tissue, scan)
    with serving(tmp_path, "-m", "onh", "label", "studies") as url:
        client = MONAILabelClient(url, tmpdir=str(tmp_path))
        assert client.info()["datastore"]["completed"] == 2
        assert (
            requests.get(f"{url}/datastore/label?label=a_od&tag=final").content == (final / "a_od.nii.gz").read_bytes()
        )
        assert {client.next_sample(strategy, {})["id"] for strategy in ("random", "least_certain_ilm")} == {"c_od"}

        client.train_start("ilm", BRIEF | {"max_epochs": 2, "steps_per_epoch": 5})
        fractions = list(poll_progress(client))
        assert client.train_status(False)["status"] == "DONE"
        assert fractions == sorted(fractions) and fractions[0] == 0 and any(0 < value < 1 for value in fractions)
        stats = client.info()["train_stats"]["ilm"]
        assert (stats["epoch"], stats["total_epochs"]) == (2, 2) and stats["metrics"]["ilm_error_px"] > 0
        assert stats["trained_on"].endswith("1 scans of 1 subjects")

        pores = np.zeros_like(tissue)
        pores[4, 200:204, 150] = 1
        write_nifti(file := tmp_path / "pores.nii.gz", pores, scan)
        client.save_label("a_od", str(file), params={"label_info": [{"name": "pore", "idx": 2}]})
        assert client.info()["datastore"]["completed"] == 2
    scan = read(tmp_path / "studies/a_od.nii")
    np.testing.assert_array_equal(read_surfaces(final / "a_od.surfaces.npz", scan).ilm, ilm)
    assert len(read_points(final / "a_od.points.csv", scan)) == 4
    assert not (final / "a_od.nii.gz").exists() and list(final.parent.glob("replaced/*/a_od.nii.gz"))
