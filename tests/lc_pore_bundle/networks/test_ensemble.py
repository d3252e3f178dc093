import torch

from lc_pore_bundle.networks.ensemble import averaged
from lc_pore_bundle.networks.pore_net import PoreNetwork


def test_each_plane_gets_the_mean_of_the_members_probabilities():
    def probability(scores):
        background, pore = scores.chunk(2, 1)
        return (pore - background).sigmoid()

    torch.manual_seed(0)
    network, planes = averaged(PoreNetwork(4, (4, 8), outputs=2), 2).eval(), torch.randn(1, 4, 16, 24)
    torch.nn.init.normal_(network.unet.members[0].head.bias, std=3)
    first, second = (probability(member(planes)) for member in network.unet.members)
    torch.testing.assert_close(probability(network(planes)), (first + second) / 2)
