import os

import pytest
import torch

from onh_core.training import simulation_cache
from onh_core.training.simulation_cache import get_cache_directory, load_simulated_items

ITEMS = [{"seed": seed} for seed in range(8)]


class ScaleSeed:
    def __init__(self, factor):
        self.factor, self.cache_key, self.call_count = factor, f"scale by {factor}", 0

    def __call__(self, item):
        self.call_count += 1
        return {"value": torch.tensor(self.factor * item["seed"]), "process": torch.tensor(os.getpid())}


def get_values(loaded):
    return [int(item["value"]) for item in loaded]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(simulation_cache, "_count_cores", lambda: 1)


def test_only_items_with_new_settings_or_seeds_are_simulated():
    load_simulated_items(ITEMS[:5], ScaleSeed(2))
    same, other = ScaleSeed(2), ScaleSeed(3)
    assert get_values(load_simulated_items(ITEMS, same)) == list(range(0, 16, 2))
    assert get_values(load_simulated_items(ITEMS, other)) == list(range(0, 24, 3))
    assert (same.call_count, other.call_count) == (3, 8)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_items_are_simulated_on_every_core_and_keep_their_order(monkeypatch):
    monkeypatch.setattr(simulation_cache, "_count_cores", lambda: 2)
    loaded = load_simulated_items(ITEMS, ScaleSeed(1))
    assert get_values(loaded) == list(range(8))
    assert len({int(item["process"]) for item in loaded} - {os.getpid()}) == 2


def test_filling_the_cache_leaves_the_global_generator_unchanged():
    state = torch.get_rng_state()
    load_simulated_items(ITEMS, ScaleSeed(1))
    assert torch.equal(torch.get_rng_state(), state)


def test_changed_source_gets_a_new_cache_and_a_long_unused_one_is_deleted(monkeypatch):
    load_simulated_items(ITEMS, ScaleSeed(1))
    (first_directory,) = get_cache_directory().iterdir()
    os.utime(first_directory, (0, 0))
    monkeypatch.setattr(simulation_cache, "_hash_source", lambda _: "other")
    load_simulated_items(ITEMS, load := ScaleSeed(1))
    assert load.call_count == 8
    assert [path.name for path in get_cache_directory().iterdir()] == ["other"]


def test_items_load_without_a_writable_cache(tmp_path):
    (tmp_path / "cache").write_text("a file, so no directory can be made here")
    assert get_values(load_simulated_items(ITEMS, ScaleSeed(1))) == list(range(8))
