import shutil

import numpy as np

from onh import read
from onh_core.labels import find_points, find_surfaces, read_points, read_surfaces
from onh_core.nn.augmentation.bscan import BM, ILM
from onh_core.nn.columns import ABSENT
from onh_core.study import read_study
from onh_core.training.bscan_transforms import load_labelled_scan

SURFACE_EDITS = {
    "ilm": [{"bscan": 5, "ascan": 30, "rows": [70, 71.5]}],
    "openings": [{"bscan": 60, "ends": [[100.5, 180], [200.5, 190]]}],
}


def test_only_what_was_corrected_reaches_ilm_training(scan_file, save_review):
    save_review(**SURFACE_EDITS)
    study = read_study(scan_file.parent)
    (entry,) = study.entries
    assert not study.remarks and find_points(entry) is None
    _, targets = load_labelled_scan({"image": entry, "label": find_surfaces(entry)})
    assert targets[ILM, 5, 30:32].tolist() == [70, 71.5] and np.isfinite(targets[ILM]).sum() == 2
    assert (targets[BM, 60, 101:201] == ABSENT).all() and targets[BM, 60, [100, 201]].tolist() == [180, 190]
    assert np.isnan(np.delete(targets[BM], 60, axis=0)).all()


def test_a_review_adds_to_the_labels_that_a_scan_has(scan_file, save_review, study, eye):
    for name in ("a_od.points.csv", "a_od.surfaces.npz"):
        shutil.copy(study / name, scan_file.parent)
    save_review(confirmed=[[[3, 4, 5], [3, 5, 5]]], rejected=[[[6, 7, 8]]], **SURFACE_EDITS)
    (entry,), scan = read_study(scan_file.parent).entries, read(scan_file)

    own, points = read_points(study / "a_od.points.csv", scan), read_points(find_points(entry), scan)
    np.testing.assert_array_equal(points.voxels, [*own.voxels, (3, 4, 5), (3, 5, 5), (6, 7, 8)])
    assert points.is_pore[-3:].tolist() == [True, True, False]
    assert points.pathway[-3] == points.pathway[-2] > own.pathway.max()

    labels, ilm = read_surfaces(find_surfaces(entry), scan), eye.ilm.copy()
    ilm[5, 30:32] = 70, 71.5
    np.testing.assert_array_equal(labels.ilm, ilm)
    np.testing.assert_array_equal(labels.bm[:60], eye.bm[:60])
    assert np.flatnonzero(labels.disc[60] == 1).tolist() == list(range(101, 201))
