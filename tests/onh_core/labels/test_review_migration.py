"""A review saved by 0.1.0 names the same tissue in a file that is now read otherwise."""

import json
from dataclasses import replace

import numpy as np
import pytest
from format_writers import arrays, heidelberg
from format_writers.samples import simulated_scan

from onh_core.formats import read_scan
from onh_core.labels import read_points
from onh_core.labels.review import read_review, review_path
from onh_core.records.fingerprint import fingerprint

SCAN = replace(simulated_scan(), pixels=simulated_scan().pixels[12:18].repeat(2, axis=2))


def zeiss(folder):
    return arrays.write_zeiss(folder, SCAN), SCAN.pixels[::-1], (4, 40, 135)


def aligned(folder):
    return heidelberg.write_e2e(folder / "eye.e2e", SCAN, alignments=[(1, 3, 0, -5)] * 6), SCAN.pixels, (1, 45, 132)


def with_fundus(folder):
    pictures = arrays.with_fundus_panel(SCAN.pixels)
    return arrays.write_npy(folder / "eye.npy", replace(SCAN, pixels=pictures)), pictures, (1, 40, 7)


@pytest.mark.parametrize("write", [zeiss, aligned, with_fundus])
def test_every_place_moves_with_its_tissue(tmp_path, write):
    path, read_then, (bscan, row, ascan) = write(tmp_path)
    place = [1, 40, 135]
    content = {
        "format_version": 1,
        "scan": fingerprint(replace(SCAN, pixels=read_then)),
        **{"confirmed": [[place]], "rejected": [], "added": [], "left_out": [1]},
        "regions": [{"first": place, "last": [1, 42, 138], "pores": []}],
        "openings": [{"bscan": 1, "ends": [[135, 40], [139, 41]]}],
        "ilm": [{"bscan": 1, "ascan": 135, "rows": [40, 41, 42]}],
    }
    path.with_name(f"{path.stem}.review.json").write_text(json.dumps(content))
    scan = read_scan(path)
    found = review_path(path, scan.name)
    review = read_review(found, scan)
    assert scan.pixels[bscan, row, ascan] == read_then[tuple(place)]
    assert review.confirmed[0].tolist() == read_points(found, scan).voxels.tolist() == [[bscan, row, ascan]]
    assert review.regions[0].box.tolist() == [[bscan, row, ascan], [bscan, row + 2, ascan + 3]]
    assert review.openings[bscan].tolist() == [[ascan, row], [ascan + 4, row + 1]]
    assert review.left_out == [bscan]
    ilm = review.drawings["ilm"].rows
    np.testing.assert_array_equal(ilm[bscan, ascan - 1 : ascan + 4], [np.nan, row, row + 1, row + 2, np.nan])
