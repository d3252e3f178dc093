"""`make test-gpu` names these files, which nothing else collects, and the device."""

import os

import pytest
import torch

collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def device():
    name = os.environ.get("ONH_TEST_DEVICE", "cuda")
    if name != "cpu" and not torch.cuda.is_available():
        pytest.exit("PyTorch finds no CUDA GPU here. To rehearse without one: make test-gpu DEVICE=cpu", 1)
    return name
