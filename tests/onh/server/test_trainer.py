import numpy as np
import torch

from onh.server.models import Models
from onh.server.trainer import train
from onh_core.inference.model_folder import BundleFolder
from onh_core.study.results import Store


def test_drawn_surfaces_train_the_locator_and_the_surface_network(analyse, save_review, eye, tmp_path, monkeypatch):
    # With one subject, the models would be compared on a full simulated volume.
    monkeypatch.setattr("onh_core.training.hosted.split_unseen", lambda entries, *_: (entries, entries))
    seen = np.flatnonzero(np.isfinite(eye.lamina[60]))
    lamina = [{"bscan": 60, "ascan": seen[0], "rows": np.full(len(seen), np.nanmean(eye.lamina[60]))}]
    save_review(format_version=2, lamina=lamina, ilm=[{"bscan": 5, "ascan": 30, "rows": eye.ilm[5, 30:90] + 8}])
    out, shares = analyse(), []
    trained = train(Store(out), Models(out, ()), tmp_path / "runs", 2, lambda _, share: shares.append(share))

    assert [share for share in shares if share] == [0.5, 1, 0.5, 1]
    locator, surfaces = (trial["scores"][0] for trial in trained["trials"])
    assert "drawn lamina" in locator[0] and "drawn ILM" in surfaces[0] and 5 < surfaces[1] < 11
    shipped, new = BundleFolder.open("lc_pore_bundle"), BundleFolder.open("lc_pore_bundle", trained["models"]["pore"])
    before, after = (torch.load(one.weights, weights_only=True) for one in (shipped, new))
    assert {key.split(".")[0] for key in before if not torch.equal(before[key], after[key])} == {"locator"}
    assert new.read("train.yaml")["scans"]["labels"] == "points"
