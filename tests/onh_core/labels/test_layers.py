import numpy as np
from PIL import Image

from onh_core.labels.layers import layer_mask_of, read_layer_edge
from onh_core.records.scan import Scan
from onh_core.study import describe_study


def test_the_edge_is_known_where_another_layer_follows_outside_the_disc(tmp_path):
    layers = np.array([[0, 0, 0, 0, 0], [1, 0, 1, 1, 0], [1, 1, 0, 1, 2], [2, 1, 0, 2, 2], [2, 3, 0, 2, 2], [0] * 5])
    scan, label = Scan(np.zeros((1, 6, 5), np.uint8)), tmp_path / "surfaces" / "a.csv"
    assert read_layer_edge(label, scan, 1) is None
    (tmp_path / "layers").mkdir()
    Image.fromarray(layers.astype(np.uint8)).save(tmp_path / "layers" / "a.png")
    edge = read_layer_edge(label, scan, 1, disc=np.array([[0, 0, 0, 1, 0]]))
    np.testing.assert_array_equal(edge, [[3, 4, np.nan, np.nan, np.nan]])


def test_a_layer_mask_beside_a_table_is_not_called_left_out(tmp_path):
    for name in ("images/a.png", "layers/a.png", "surfaces/a.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    assert layer_mask_of(tmp_path / "surfaces/a.csv") == tmp_path / "layers/a.png"
    assert "left out" not in describe_study(tmp_path)
