import pytest
import torch
from safetensors.torch import save_file

from ilm_bundle.networks.cace_net import CaceNet, load_imagenet_encoder
from ilm_bundle.networks.context import DenseAtrous, context_extractor
from onh_core.errors import InputError

NARROW = (16, 16, 32, 32)


def count(network):
    return sum(parameter.numel() for parameter in network.parameters())


def test_ce_net_has_the_published_size_and_cace_net_adds_four_attention_blocks():
    plain = count(CaceNet(attention=False))
    assert round(plain / 1e6, 1) == 29.0
    assert count(CaceNet()) - plain == 4 * (2 * 512 * 32 + 32 + 512)


def test_output_has_the_inputs_odd_size():
    assert CaceNet(NARROW).eval()(torch.rand(1, 1, 61, 97)).shape == (1, 1, 61, 97)


def test_context_extractor_adds_one_channel_for_each_pool():
    assert context_extractor(32)(torch.rand(1, 32, 14, 9)).shape == (1, 36, 14, 9)


def test_longest_dilation_chain_reaches_nine_pixels():
    block, x = DenseAtrous(1, attention=False), torch.ones(1, 1, 31, 31, requires_grad=True)
    for parameter in block.parameters():
        torch.nn.init.constant_(parameter, 0.1)
    block(x)[0, 0, 15, 15].backward()
    assert x.grad[0, 0, 15].nonzero()[[0, -1], 0].tolist() == [15 - 9, 15 + 9]


def test_imagenet_weights_reach_the_encoder(tmp_path):
    state = CaceNet(NARROW).encoder.to(memory_format=torch.contiguous_format).state_dict()
    save_file(state | {"fc.bias": torch.zeros(3)}, tmp_path / "resnet.safetensors")
    loaded = load_imagenet_encoder(CaceNet(NARROW), str(tmp_path / "resnet.safetensors"))
    assert torch.equal(loaded.encoder.conv1.weight, state["conv1.weight"])
    with pytest.raises(InputError, match="--imagenet False"):
        load_imagenet_encoder(CaceNet((16, 32, 32, 32)), str(tmp_path / "resnet.safetensors"))
    with pytest.raises(InputError, match="--imagenet_weights"):
        load_imagenet_encoder(loaded, str(tmp_path / "missing.safetensors"))
