"""The overlays for several GPUs, with two CPU processes on loopback."""

import os
import re
import socket
import subprocess
import sys

import pytest
import torch
from monai import bundle

from onh_core.training import ranks

# Each rank leaves its weights, its first sample and its number of held-out scans for the test to compare.
DUMP = "$torch.save([@network.state_dict(), @train::dataset[0]['image'], len(@scans.validation)], f'{ranks.rank()}.pt')"


@pytest.mark.parametrize(("count", "expected"), [(2, ["ac", "b"]), (4, ["ab", "bc", "c", "a"])])
def test_every_rank_gets_a_scan_and_every_scan_counts_alike(count, expected, monkeypatch):
    monkeypatch.setattr(ranks.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(ranks.distributed, "get_world_size", lambda: count)
    monkeypatch.setattr(ranks.distributed, "get_rank", iter(range(count)).__next__)
    assert ["".join(ranks.own_share(list("abc"))) for _ in range(count)] == expected


@pytest.mark.parametrize("name", ["ilm_bundle", "lc_pore_bundle"])
def test_two_ranks_learn_from_different_samples_and_share_the_validation(name, checkout, study, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    configs = repr([str(checkout / name / "configs" / config) for config in ("train.yaml", "multi_gpu_train.yaml")])
    launcher = f"-m torch.distributed.run --nproc_per_node 2 --master_addr 127.0.0.1 --master_port {port}"
    settings = "--epochs 1 --steps_per_epoch 2 --batch_size 2 --simulated_eyes 1 --workers 0"
    command = [sys.executable, *launcher.split(), "-m", "monai.bundle", "run", "training", *settings.split()]
    command += ["--config_file", configs, "--validation_dir", study, "--train::handlers::2::exec_at_start", "False"]
    command += ["--finalize", repr([DUMP, "$ranks.leave()"])]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | loopback, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count("Epoch 1/1") == 1

    (run,) = (tmp_path / "runs").iterdir()
    saved, before = (torch.load(root / "models/model.pt") for root in (run, checkout / name))
    (first, first_sample, scans), (second, second_sample, _) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert not torch.equal(first_sample, second_sample)
    assert all(torch.equal(first[key], second[key]) and torch.equal(first[key], saved[key]) for key in first)
    assert any(not torch.equal(first[key], before[key]) for key in first)

    assert scans == 1
    bundle.run("evaluating", config_file=str(run / "configs/evaluate.yaml"), dataset_dir=str(study), device="cpu")
    pooled, alone = (re.search("Scores: (.*)", text)[1].split(", ") for text in (done.stdout, capsys.readouterr().out))
    for ours, theirs in zip(pooled, alone, strict=True):
        assert float(ours.split()[1]) == pytest.approx(float(theirs.split()[1]), rel=0.01, abs=0.001)
