"""What training waits for, and what it holds in memory."""

import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np
from ignite.engine import Events
from monai.bundle import create_workflow

from benchmarks.reporting import row
from benchmarks.speed.timing import command, usual_eyes
from onh.hosts.export import BUNDLES, open_bundle
from onh_core.simulator.dataset import write_simulated_eye

VOLUMES = 100


def training(_):
    """A step's time, and the share of it that the network is not waiting for data."""
    for name in BUNDLES:
        marks = []
        with (
            tempfile.TemporaryDirectory() as runs,
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            settings = {"epochs": 1, "steps_per_epoch": 120, "simulated_eyes": 4, "output_dir": runs}
            config = str(open_bundle(name).config("train.yaml"))
            trainer = create_workflow(config_file=config, workflow_type="train", **settings).trainer
            for event in (Events.GET_BATCH_STARTED, Events.GET_BATCH_COMPLETED):
                trainer.add_event_handler(event, lambda _, marks=marks: marks.append(time.perf_counter()))
            trainer.run()
        waiting, working = np.diff(marks[40:-1]).reshape(-1, 2).mean(axis=0)
        row(name, "a step, s", waiting + working, "network busy, %", 100 * working / (waiting + working))


def training_memory(_):
    """One epoch on many subjects, each a link to one of five usual volumes, with every B-scan labelled."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "study").mkdir()
        for index, eye in enumerate(usual_eyes(5)):
            write_simulated_eye(root / f"eye{index}", eye, index)
        for index in range(VOLUMES):
            for path in root.glob(f"eye{index % 5}.*"):
                (root / "study" / f"s{index}_od{''.join(path.suffixes)}").hardlink_to(path)
        for name in BUNDLES:
            config = open_bundle(name).config("train.yaml")
            options = ("--config_file", config, "--dataset_dir", root / "study", "--output_dir", root, "--epochs", 1)
            took, peak = command("-m", "monai.bundle", "run", "training", *options)
            row(name, f"{VOLUMES} volumes, s", took, "peak GB", peak)
