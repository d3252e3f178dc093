"""The examples of docs/python.md, run in their order."""

import json
import re
import shutil

import numpy as np
import pytest

from onh_core.records.fingerprint import fingerprint


def test_the_examples_of_the_python_api(checkout, study, eye, analysis, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(study / "a_od.nii.gz", "p01_od.nii.gz")
    pores = analysis.findings.pores
    review = {key: [] for key in ("confirmed", "added", "regions", "openings", "ilm", "left_out")}
    review["rejected"] = [pores.voxels[pores.pathway == np.bincount(pores.pathway).argmax()].tolist()]
    review |= {"format_version": 1, "scan": fingerprint(eye.scan)}
    (tmp_path / "saved.review.json").write_text(json.dumps(review))

    names = {}
    for example in re.findall(r"```python\n(.*?)```", (checkout / "docs/python.md").read_text("utf-8"), re.DOTALL):
        exec(example, names)

    values = names["analysis"].measures.values
    angle_deg, width_um = np.loadtxt("rim.csv", delimiter=",", skiprows=1).T
    assert width_um.mean() == pytest.approx(values["bmo_mrw_um"], rel=0.01)
    upper = (angle_deg >= 45) & (angle_deg < 85)
    assert width_um[upper].mean() == pytest.approx(values["bmo_mrw_temporal_superior_um"], rel=0.01)
    assert np.linalg.norm(names["points_um"][:, None] - names["ring_um"], axis=2).min(axis=1).mean() < 30
    assert names["reviewed"].measures.values["pathway_count"] == values["pathway_count"] - 1
    np.testing.assert_array_equal(names["surfaces"].ilm, names["ilm"])
