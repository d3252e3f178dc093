import copy
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from lc_pore_bundle.postprocessing.detection import Evidence
from lc_pore_bundle.postprocessing.findings import postprocess
from lc_pore_bundle.preprocessing.lamina import box_around
from lc_pore_bundle.preprocessing.view import native_planes
from onh import read
from onh.cohort import analyze_cohort
from onh_core.records.fingerprint import fingerprint
from onh_core.records.pores import Lamina
from onh_core.records.surfaces import Surfaces
from onh_core.study import find_scans


@pytest.fixture(scope="session")
def true_analyzer(analyzer, eye):
    """An analyzer whose models answer with the truth of `eye`, so that a test does not hang on the shipped weights."""
    lamina = Lamina(eye.lamina, eye.lamina_floor)
    box = box_around(lamina.corners(), eye.scan)
    ids = native_planes(eye.pathways, box)
    logits = np.where(ids > 0, 0.2 + ids % 7 / 2, -9).astype(np.float32)
    findings = postprocess(Evidence(lamina, box, logits, 0.5), eye.scan, analyzer.pores.thresholds)
    surfaces = Surfaces({"ilm": eye.ilm, "bm": eye.bm}, np.ones_like(eye.ilm), eye.disc, eye.rpe)
    true = copy.copy(analyzer)
    true.ilm = replace(analyzer.ilm, predict=lambda *_: surfaces)
    true.pores = replace(analyzer.pores, predict=lambda *_: findings)
    true.settings = analyzer.settings | {"pore_model_simulated_only": True, "ilm_model_simulated_only": False}
    return true


@pytest.fixture(scope="session")
def true_analysis(true_analyzer, study):
    return true_analyzer(read(study / "a_od.nii.gz", eye="od", bscan_order="superior-first"))


@pytest.fixture
def scan_file(study, tmp_path):
    """`eye` as a file with no labels beside it."""
    (tmp_path / "scans").mkdir()
    return tmp_path / "scans" / shutil.copy(study / "a_od.nii.gz", tmp_path / "scans")


@pytest.fixture
def save_review(scan_file, eye):
    def save(**parts):
        path = scan_file.with_name("a_od.review.json")
        empty = {key: [] for key in ("confirmed", "rejected", "added", "regions", "openings", "ilm", "left_out")}
        header = {"format_version": 1, "scan": fingerprint(eye.scan)}
        path.write_text(json.dumps(header | empty | parts, default=lambda array: array.tolist()))
        return path

    return save


@pytest.fixture
def analyse(true_analyzer, scan_file, tmp_path):
    """Runs `onh analyze` on the folder of `scan_file`, and returns the cohort's folder."""
    manifest = "file,subject,eye,visit,bscan_order\na_od.nii.gz,<Zoe>,od,month 6,superior-first\n"
    scan_file.with_name("manifest.csv").write_text(manifest)

    def run():
        assert not analyze_cohort(find_scans(scan_file.parent), tmp_path / "out", true_analyzer)
        return tmp_path / "out"

    return run
