"""These tests need a host's own environment. `make test-hosts` names their files, which nothing else collects."""

import time

import nibabel
import numpy as np
import pytest
from monai import bundle

from onh.hosts.export import open_bundle

collect_ignore_glob = ["test_*.py"]

_MASKS = {"ilm_bundle": "tissue.nii.gz", "lc_pore_bundle": "pores.nii.gz"}


@pytest.fixture(scope="session")
def runner_mask(tmp_path_factory):
    """What the bundle runner finds in a file, as a boolean (i, j, k) array."""

    def runner_mask(model, scan):
        model, out = open_bundle(model), tmp_path_factory.mktemp("runner")
        bundle.run(
            "inference", config_file=str(model.config("inference.json")), dataset_dir=str(scan), output_dir=str(out)
        )
        mask = np.asarray(nibabel.load(next(out.glob(f"*/{_MASKS[model.metadata['name']]}"))).dataobj) > 0
        assert mask.sum() > 1000
        return mask

    return runner_mask


@pytest.fixture(scope="session")
def agree():
    return lambda mask, expected: ((mask > 0) != expected).sum() <= 0.001 * expected.sum()


@pytest.fixture(scope="session")
def train():
    """Starts a training as 3D Slicer does, with the first of each offered choice, and returns how it ended."""

    def train(client, model, **changes):
        offered = client.info()["trainers"][model]["config"]
        client.train_start(
            model, {key: own[0] if isinstance(own, list) else own for key, own in offered.items()} | changes
        )
        deadline = time.monotonic() + 600
        while (task := client.train_status(False))["status"] in ("SUBMITTED", "RUNNING"):
            assert time.monotonic() < deadline, client.train_stop()
            time.sleep(0.3)
        return task["status"], "\n".join(task["details"])

    return train
