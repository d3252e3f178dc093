"""The shipped models on the device, in its own precision, against float32 on the CPU."""

import nibabel
import numpy as np
import pytest
from monai import bundle

from lc_pore_bundle.training.metrics import Reference, tally_pores
from onh import Analyzer
from onh.hosts.export import open_bundle
from onh_core.records.surfaces import tissue_mask


@pytest.fixture(scope="module")
def on_device(device, eye):
    return Analyzer(device=device)(eye.scan)


@pytest.fixture(scope="module")
def on_cpu(eye):
    return Analyzer(device="cpu", precision="float32")(eye.scan)


def test_the_results_say_where_they_were_made(device, on_device, on_cpu):
    assert on_device.settings["device"].startswith(device)
    assert (on_cpu.settings["device"], on_cpu.settings["precision"]) == ("cpu", "float32")


def test_the_surfaces_agree(on_device, on_cpu, eye):
    ours, theirs = on_device.surfaces, on_cpu.surfaces
    for name, rows in theirs.rows.items():
        assert np.nanmedian(np.abs(ours.rows[name] - rows)) < 0.05
        assert np.mean(np.isnan(ours.rows[name]) != np.isnan(rows)) < 0.005
    first, second = (np.nanmean(np.abs(one.ilm - eye.ilm)) for one in (ours, theirs))
    assert first == pytest.approx(second, abs=0.02)


def test_the_pores_agree(on_device, on_cpu, eye):
    truth = Reference.of_eye(eye)
    first, second = (tally_pores(one.findings.pores.voxels, truth, eye.scan.spacing).f1 for one in (on_device, on_cpu))
    assert second > 0.6
    assert first == pytest.approx(second, abs=0.005)


@pytest.mark.parametrize("key", ["bmo_area_mm2", "bmo_mrw_um", "cup_volume_mm3", "lamina_depth_um"])
def test_the_measures_agree(on_device, on_cpu, key):
    assert on_cpu.measures.values[key] > 0
    assert on_device.measures.values[key] == pytest.approx(on_cpu.measures.values[key], rel=0.01)


@pytest.mark.parametrize(("name", "file"), [("ilm_bundle", "tissue"), ("lc_pore_bundle", "pores")])
def test_the_runner_finds_the_same(name, file, device, on_device, study, tmp_path):
    config, scan = open_bundle(name).config("inference.json"), study / "a_od.nii.gz"
    bundle.run("inference", config_file=str(config), dataset_dir=str(scan), output_dir=str(tmp_path), device=device)
    mask = np.asarray(nibabel.load(tmp_path / f"a_od/{file}.nii.gz").dataobj).T > 0
    pores = on_device.predicted.volume(mask.shape)
    expected = (tissue_mask(on_device.surfaces.ilm, mask.shape[1]) if file == "tissue" else pores) > 0
    assert (mask != expected).sum() < 0.01 * expected.sum()
