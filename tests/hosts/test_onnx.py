"""`onnx_export`, with the options that docs/bundles.md gives."""

import onnxruntime
import pytest
import torch
from monai import bundle

from onh.hosts.export import BUNDLES, open_bundle


@pytest.mark.parametrize(("name", "key"), [*((name, "network_def") for name in BUNDLES), (BUNDLES[1], "locator")])
def test_one_graph_equals_the_network_at_two_sizes(name, key, tmp_path):
    model = open_bundle(name)
    network = bundle.load(name, bundle_dir=model.root.parent, workflow_type="inference", device="cpu").eval()
    network, channels = (network.locator, 1) if key == "locator" else (network, network.channels[0])
    bundle.onnx_export(
        key,
        filepath=str(tmp_path / "model.onnx"),
        ckpt_file=str(model.weights),
        config_file=str(model.config("inference.json")),
        input_shape=[1, channels, 100, 70],
        use_trace=True,
        converter_kwargs={"dynamo": False, "input_names": ["image"], "dynamic_axes": {"image": [0, 2, 3]}},
    )
    graph = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for count, size in ((1, (128, 96)), (2, (250, 333))):
        image = torch.rand(count, channels, *size)
        (found,) = graph.run(None, {"image": image.numpy()})
        torch.testing.assert_close(torch.from_numpy(found), network(image), atol=1e-3, rtol=1e-3)
