import numpy as np
import pytest

from onh_core.errors import InputError
from onh_core.labels.reviewed import COLUMNS, in_boxes, read_reviewed
from onh_core.records.scan import Scan

SCAN = Scan(np.zeros((5, 7, 11), np.uint8))


def read(folder, line):
    (folder / "a.reviewed.csv").write_text(f"{','.join(COLUMNS)}\n{line}\n")
    return read_reviewed(folder / "a.points.csv", SCAN)


def test_boxes_hold_both_their_ends(tmp_path):
    voxels = np.array([[1, 2, 3], [4, 6, 10], [0, 2, 3], [1, 2, 2.4]])
    assert in_boxes(voxels, read(tmp_path, "1,2,3,4,6,10")).tolist() == [True, True, False, False]
    assert not len(read_reviewed(tmp_path / "b.points.csv", SCAN))


@pytest.mark.parametrize(("line", "column"), [("1,2,3,5,6,10", "bscan_last"), ("1,2,3,4,1,10", "depth_last")])
def test_a_box_outside_the_scan_or_inside_out_is_refused(tmp_path, line, column):
    with pytest.raises(InputError, match=f"line 2: {column}"):
        read(tmp_path, line)
