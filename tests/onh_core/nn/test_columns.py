import math

import pytest
import torch

from onh_core.nn.columns import ABSENT, ColumnLoss, read_columns


def logits_of(odds, rows=37):
    logits = torch.full((1, 1, rows, 1), -50.0)
    for row, value in odds.items():
        logits[0, 0, row] = math.log(value)
    return logits


def test_reading_by_hand():
    row, presence, confidence = (value.item() for value in read_columns(logits_of({3: 1, 15: 2, 16: 6})))
    assert (row, presence, confidence) == pytest.approx((15.75, 0.9, 0.8))


def test_loss_by_hand():
    logits = logits_of({4: 1, 5: 2}).repeat(1, 1, 1, 3)
    loss = ColumnLoss([1.0], [2.0])(logits, torch.tensor([[[4.25, ABSENT, math.nan]]]))
    present = -(0.75 * math.log(1 / 4) + 0.25 * math.log(2 / 4)) - 2 * math.log(3 / 4)
    assert loss.item() == pytest.approx((present - 3 * math.log(1 / 4)) / 3)


def test_minimising_the_loss_recovers_sub_pixel_rows_and_absence():
    logits, target = torch.zeros(1, 1, 20, 3, requires_grad=True), torch.tensor([[[7.3, 12.0, ABSENT]]])
    optimizer = torch.optim.Adam([logits], 0.3)
    for _ in range(200):
        optimizer.zero_grad()
        ColumnLoss([1.0], [1.0])(logits, target).backward()
        optimizer.step()
    reading = read_columns(logits.detach())
    assert reading.row[0, 0, :2].tolist() == pytest.approx([7.3, 12], abs=0.1)
    assert reading.presence[0, 0].tolist() == pytest.approx([1, 1, 0], abs=0.02)
