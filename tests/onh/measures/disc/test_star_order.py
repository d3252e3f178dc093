import numpy as np
import pytest

from onh.measures.disc.star_order import is_in_order
from onh_core.simulator import Protocol, simulate_eye

ORDERS = {
    "sorted as text": lambda ilm: ilm[sorted(range(24), key=str)],
    "a full turn": lambda ilm: np.concatenate([ilm[::2], ilm[::2, ::-1]]),
    "second half mirrored": lambda ilm: np.concatenate([ilm[:12], ilm[12:, ::-1]]),
}


@pytest.fixture(scope="module")
def ilm_um():
    return 9.6 * simulate_eye(7003, Protocol((24, 200, 192), None, 9.6, 23.0, "radial")).ilm


@pytest.mark.parametrize("step", [1, 2, 4])
def test_half_a_turn_in_order_passes(ilm_um, step):
    assert is_in_order(ilm_um[::step])


@pytest.mark.parametrize("reorder", ORDERS.values(), ids=ORDERS)
def test_one_break_in_the_order_fails(ilm_um, reorder):
    assert not is_in_order(reorder(ilm_um))
