from dataclasses import replace

import numpy as np
import pytest

from onh.measures.quality import measure_quality
from onh_core.records.scan import Scan, Spacing
from onh_core.records.surfaces import Surfaces
from onh_core.simulator import Protocol, simulate_eye


@pytest.mark.parametrize("has_spacing", [True, False])
def test_one_row_more_or_less_leaves_the_signal_quality_alone(has_spacing):
    eye = simulate_eye(1, Protocol((2, 1000, 100), 900.0, 1.95, 30.0))
    scan = eye.scan if has_spacing else replace(eye.scan, spacing=Spacing())
    surfaces = Surfaces({"ilm": eye.ilm, "bm": eye.bm}, np.ones_like(eye.ilm), eye.disc, eye.rpe)
    short, full = (
        measure_quality(replace(scan, pixels=scan.pixels[:, :rows]), surfaces).values["signal_quality_ratio"]
        for rows in (999, 1000)
    )
    assert short == full > 2


@pytest.mark.parametrize(
    ("start", "height", "spacing", "count"),
    [(50, 25, Spacing(), 1), (50, 15, Spacing(), 0), (170, 90, Spacing(), 0), (50, 25, Spacing(30, 2, 30), 0)],
    ids=["onto a hyaloid", "a small step", "beside the disc", "a slope between far A-scans"],
)
def test_a_jump_is_counted_away_from_the_disc(start, height, spacing, count):
    ilm, disc = np.full((2, 300), 100.0), np.arange(300) * np.ones((2, 1)) >= 200
    ilm[1, start : start + 20] -= height
    surfaces = Surfaces({"ilm": ilm, "bm": np.where(disc, np.nan, 170)}, np.ones_like(ilm), disc, ~disc)
    assert measure_quality(Scan(np.zeros((2, 200, 300), np.uint8), spacing), surfaces).values["ilm_jump_count"] == count
