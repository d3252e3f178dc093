"""Each step runs once for a scan, and the inferers run the network that they are handed."""

import cProfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from monai.bundle import ConfigParser

from onh.hosts.export import BUNDLES, bare_network, open_bundle
from onh.results import write_results
from onh_core.inference import adapters
from onh_core.records.pores import Findings
from onh_core.records.surfaces import Surfaces


def test_each_step_runs_once_for_a_scan(analyzer, eye, tmp_path):
    with cProfile.Profile() as profile:
        write_results(tmp_path, analyzer(eye.scan))
    calls = Counter()
    for entry in profile.getstats():
        calls[getattr(entry.code, "co_name", None)] += entry.callcount
    steps = "locate_lamina find_evidence detect_pores link_pores measure_pathways measure_disc measure_lamina"
    assert {step: calls[step] for step in steps.split()} == dict.fromkeys(steps.split(), 1)
    assert calls["predict"] == calls["postprocess"] == len(BUNDLES)
    assert calls["tissue_mask"] == 1
    assert calls["to_tensor"] == calls["scan_of"] == calls["fused"] == 0


@pytest.fixture(params=BUNDLES)
def name(request):
    return request.param


@pytest.fixture
def network(name):
    return bare_network(open_bundle(name))


@pytest.fixture
def infer(name, eye):
    """The config's inferer on a few B-scans, as a host calls it. Gives the ILM or the pores."""
    inferer = ConfigParser(open_bundle(name).read("inference.json")).get_parsed_content("inferer")
    scan = replace(eye.scan, pixels=eye.scan.pixels[62:64] if name == "ilm_bundle" else eye.scan.pixels[54:72])

    def infer(network):
        packed = inferer(adapters.to_tensor(replace(scan, positions_um=None), canonical=True)[None], network)[0]
        if name == "ilm_bundle":
            return ~np.isnan(adapters.unpack(Surfaces, packed).ilm)
        return adapters.unpack(Findings, packed).volume(scan.pixels.shape) > 0

    return infer


def alike(found, expected):
    """Up to half precision, which only the fused copy has."""
    return expected.any() and (found != expected).sum() < 0.1 * expected.sum()


class Spy(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network, self.calls = network, 0

    def forward(self, x):
        self.calls += 1
        return self.network(x)


def test_a_spy_is_called(infer, network):
    spy, seen = Spy(network), []
    assert alike(infer(spy), infer(network))
    network.register_forward_hook(lambda module, *_: seen.append(module))
    infer(network)
    assert spy.calls > 0
    assert seen == [network] * spy.calls


def test_a_compiled_network_is_called(infer, network):
    calls = []

    def backend(graph, _):
        return lambda *inputs: calls.append(1) or graph(*inputs)

    assert alike(infer(torch.compile(network, backend=backend)), infer(network))
    assert calls


class Silenced(torch.nn.Module):
    """Has the weights of the U-Net inside it, but finds nothing."""

    def __init__(self, unet):
        super().__init__()
        self.unet = unet

    def forward(self, x):
        logits = self.unet(x) * 0 - 50
        logits[:, logits.shape[1] // 2 :] -= 50
        return logits


@pytest.mark.filterwarnings("ignore:`torch.jit")
def test_torchscript_is_called(infer, network):
    assert alike(infer(torch.jit.script(network)), infer(network))
    network.unet = Silenced(network.unet)
    assert not infer(torch.jit.script(network)).any()


def test_a_network_is_fused_once_for_each_set_of_weights(infer, network, monkeypatch):
    fusions, fused = [], adapters.fused
    monkeypatch.setattr(adapters, "fused", lambda network: fusions.append(1) or fused(network))
    assert np.array_equal(infer(network), found := infer(network))
    assert len(fusions) == 1
    for weight in network.parameters():
        weight.data.zero_()
    assert not np.array_equal(infer(network), found)
    assert len(fusions) == 2
