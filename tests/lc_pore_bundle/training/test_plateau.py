import pytest
import torch

from lc_pore_bundle.training.plateau import SmoothedPlateau


@pytest.mark.parametrize(("fall", "rate"), [(0.0, 0.2), (0.0001, 0.2), (0.01, 1.0)])
def test_rate_drops_by_five_after_thirty_idle_epochs(fall, rate):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1.0)
    scheduler = SmoothedPlateau(optimizer)
    for epoch in range(32):
        assert optimizer.param_groups[0]["lr"] == 1
        scheduler.step(1 - fall * epoch)
    assert optimizer.param_groups[0]["lr"] == pytest.approx(rate)
