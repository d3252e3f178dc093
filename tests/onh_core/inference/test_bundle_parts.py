from dataclasses import replace

import numpy as np
import pytest
import torch
from monai.data import MetaTensor

from ilm_bundle.networks.small_net import SmallCaceNet
from onh.hosts.export import bare_network
from onh_core.errors import InputError
from onh_core.inference.adapters import Canonicald, LoadImageScand, ToFileGridd, scan_of, to_tensor
from onh_core.inference.devices import fused
from onh_core.inference.model_folder import BundleFolder, load_weights
from onh_core.records.scan import Grid, Scan, Spacing


def test_a_turned_and_flipped_file_comes_back_on_its_own_grid():
    pixels = np.random.default_rng(0).integers(256, size=(5, 7, 11), dtype=np.uint8)
    grid = Grid(("bscan", "ascan", "depth"), ("depth",))
    loaded = LoadImageScand("image")({"image": Scan(pixels, Spacing(15.0, 4.0, 6.0, "file"), grid=grid)})
    assert loaded["image"][0, 4, 10, 0] == pixels[4, 6, 10]
    canonical = Canonicald("image")(loaded)
    assert np.array_equal(scan_of(canonical["image"]).pixels, pixels)
    assert torch.equal(ToFileGridd("pred")(canonical | {"pred": canonical["image"]})["pred"], loaded["image"])


def test_a_tensor_from_a_host_takes_its_spacing_from_its_affine(eye):
    volume = torch.from_numpy(eye.scan.pixels.T.astype(np.float32))[None]
    image = MetaTensor(volume, affine=np.diag([0.008, 0.0044, 0.017, 1]))
    scan = scan_of(Canonicald("image")({"image": image})["image"])
    assert np.array_equal(scan.pixels, eye.scan.pixels)
    assert (scan.spacing.bscan_um, scan.spacing.ascan_um) == pytest.approx((17, 8))


def test_the_fused_copy_gives_what_the_network_gives(analyzer):
    network, bscan = bare_network(analyzer.ilm.bundle).eval(), torch.rand(1, 1, 64, 96)
    fast = fused(network, torch.float32)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in fast.modules())
    torch.testing.assert_close(fast(bscan), network(bscan), atol=1e-3, rtol=1e-3)


def test_a_scan_keeps_all_its_fields_as_a_tensor(eye):
    scan = replace(eye.scan, eye="os", notes=("turned",), positions_um=np.arange(504.0).reshape(126, 2, 2))
    back = scan_of(to_tensor(scan, canonical=True)[None])
    assert (back.eye, back.notes, back.spacing) == ("os", ("turned",), scan.spacing)
    assert np.array_equal(back.positions_um, scan.positions_um)


@pytest.mark.parametrize(
    ("content", "message"), [(None, "no such"), (b"", "damaged"), (b"text", "damaged"), ({}, "fit")]
)
def test_bad_weights_are_refused(tmp_path, content, message):
    (tmp_path / "models").mkdir()
    if isinstance(content, bytes):
        (tmp_path / "models/model.pt").write_bytes(content)
    elif content is not None:
        torch.save(content, tmp_path / "models/model.pt")
    with pytest.raises(InputError, match=message):
        load_weights(SmallCaceNet(), tmp_path)


def test_the_other_bundles_folder_is_refused(checkout, tmp_path):
    with pytest.raises(InputError, match="holds a model of lc_pore_bundle"):
        BundleFolder.open("ilm_bundle", checkout / "lc_pore_bundle")
    with pytest.raises(InputError, match="not a model folder"):
        BundleFolder.open("ilm_bundle", tmp_path)


def test_weights_saved_on_a_gpu_load_without_one(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    saved = SmallCaceNet().state_dict()
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(saved, tmp_path / "models/model.pt")
    assert b"cuda:0" in (tmp_path / "models/model.pt").read_bytes()
    assert torch.equal(load_weights(SmallCaceNet(), tmp_path).unet.head.weight, saved["unet.head.weight"])
