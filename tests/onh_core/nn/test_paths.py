import numpy as np
import pytest
import torch

from onh_core.nn.paths import ColumnOdds


def logits_of(*edges, rows=150):
    """Each edge is a row and a logit for each column. A sub-pixel row is shared between its two neighbours."""
    down = np.arange(rows)[:, None]
    odds = sum(np.maximum(1 - np.abs(down - row), 0) * np.exp(logit) for row, logit in edges)
    return torch.from_numpy(np.log(odds + 1e-9)).float()[None]


def read(logits, cost, **bounds):
    across = {key: torch.full((1, logits.shape[2]), float(value)) for key, value in bounds.items()}
    return ColumnOdds(logits).read(torch.full((1, logits.shape[2]), cost), **across)


def test_a_slope_is_read_to_a_fraction_of_a_row():
    rows = np.linspace(10.3, 131.8, 90)
    reading = read(logits_of((rows, 8)), 2.0)
    assert reading.row[0].numpy() == pytest.approx(rows, abs=0.1)
    assert reading.confidence.min() > 0.99


def test_the_path_stays_off_a_likelier_edge_that_it_would_have_to_jump_to():
    hyaloid = np.where((np.arange(90) > 30) & (np.arange(90) < 55), 10, -20)
    logits = logits_of((np.full(90, 100), 8), (np.full(90, 60), hyaloid))
    assert read(logits, 0.0).row[0, 40] == pytest.approx(60, abs=0.1)
    reading = read(logits, 2.0)
    assert reading.row[0].numpy() == pytest.approx(100, abs=0.1)
    assert reading.confidence[0, 40] == pytest.approx(1 / (1 + np.e**2), abs=0.01)


def test_a_vertical_wall_is_followed():
    rows = np.where(np.abs(np.arange(90) - 40) < 5, 140, 20)
    assert read(logits_of((rows, 8)), 0.1).row[0].numpy() == pytest.approx(rows, abs=0.1)


def test_the_path_keeps_between_its_bounds():
    logits = logits_of(*((np.full(40, row), logit) for row, logit in ((20, 9), (70, 5), (120, 9))))
    assert read(logits, 0.5, top=25, bottom=110).row[0].numpy() == pytest.approx(70, abs=0.1)
