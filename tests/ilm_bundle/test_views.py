"""With a network that puts each surface on a grey level of its own, so that the true rows are known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ilm_bundle.networks.cace_net import CaceNet
from ilm_bundle.networks.ordered_net import OrderedCaceNet
from ilm_bundle.networks.unet import UNetTracer
from ilm_bundle.postprocessing import Thresholds
from ilm_bundle.predict import predict
from ilm_bundle.views import BOTH_WAYS, View, Viewer, batch_size
from onh_core.records.scan import Scan

GREYS = {"ilm": 200, "rnfl": 120, "bm": 250}


class LineFinder(OrderedCaceNet):
    def __init__(self):
        super().__init__((16, 16))
        self.pixels_seen = 0

    def forward(self, bscans):
        self.pixels_seen += bscans.numel()
        greys = torch.tensor([GREYS[name] for name in ("ilm", "bm", "bm", "rnfl")])[:, None, None]
        logits = torch.where((bscans * 255 - greys).abs() < 2, 12.0, -20.0)
        # It favours the left, as a trained network favours one side by chance.
        return torch.logaddexp(logits, logits.roll(1, 2) - torch.linspace(0, 3, bscans.shape[3]) - 4)


@pytest.fixture(autouse=True)
def unchanged_greys(monkeypatch):
    monkeypatch.setattr("ilm_bundle.brightness._LEAST_CONTRAST", 1.0)
    # Resizing would blend a line's grey level with its neighbours'.
    monkeypatch.setattr("ilm_bundle.views._THREE_SIZES", BOTH_WAYS)


def lines(count, gap=70):
    ilm = (150 + 3 * np.arange(count)[:, None] + 0.08 * np.arange(400)).astype(int)
    rows, pixels = {"ilm": ilm, "rnfl": ilm + 21, "bm": ilm + gap}, np.zeros((count, 496, 400), np.uint8)
    for name, row in rows.items():
        np.put_along_axis(pixels, row[:, None], GREYS[name], axis=1)
    pixels[:, :, :30] = np.maximum(pixels[:, :, :30], 3)
    return Scan(pixels), rows


def traced(scan, network=None):
    return predict(scan, network or LineFinder(), Thresholds(0.15, 0.4))


@pytest.mark.parametrize(("count", "pattern"), [(1, "line"), (1, "circle"), (12, "raster"), (12, "radial")])
def test_every_view_gives_the_scans_own_rows_and_mirrors_exactly(count, pattern):
    scan, rows = lines(count)
    scan = replace(scan, pattern=pattern)
    surfaces, mirrored = traced(scan), traced(replace(scan, pixels=scan.pixels[..., ::-1]))
    for name, row in rows.items():
        assert np.abs(surfaces.rows[name] - row)[:, 8:-8].max() < 0.1
        np.testing.assert_array_equal(mirrored.rows[name][:, ::-1], surfaces.rows[name])


@pytest.mark.parametrize("row_share", [0.6, 0.77, 1.3])
def test_a_view_in_other_rows_gives_the_same_edge(row_share):
    class EdgeFinder(LineFinder):
        def forward(self, bscans):
            edge = (1 - bscans).sum(2, keepdim=True)
            return (8 - (torch.arange(bscans.shape[2])[:, None] - edge) ** 2 / 4).expand(-1, 4, -1, -1)

    network, edges = EdgeFinder(), 40 + torch.arange(60)
    bscan = (torch.arange(201)[:, None] >= edges).float()[None, None]
    reading = Viewer(network, network, 0.5).read(bscan, [View(mirrored=True, row_share=row_share)])
    assert reading[0, 0, 0].numpy() == pytest.approx(edges.numpy(), abs=0.25)


def test_a_volume_is_traced_in_bands():
    scan, network = lines(12)[0], LineFinder()
    traced(scan, network)
    assert network.pixels_seen < 0.5 * scan.pixels.size


def test_bands_of_a_scan_with_finer_rows_come_back_in_those_rows():
    scan, rows = lines(12)
    network = LineFinder()
    surfaces = traced(replace(scan, pixels=scan.pixels.repeat(2, axis=1)), network)
    assert np.abs(surfaces.ilm - 2 * rows["ilm"]).max() < 0.2
    assert network.pixels_seen < 0.5 * scan.pixels.size


@pytest.mark.parametrize("kind", [OrderedCaceNet, CaceNet, UNetTracer])
def test_no_tensor_of_a_gpus_batch_is_over_a_gigabyte_in_half_precision(kind):
    with torch.device("meta"):
        network, sizes = kind().eval(), []
        for module in network.modules():
            module.register_forward_hook(lambda _, given, __: sizes.append(given[0].numel()))
        count = batch_size(network, 448, 448, torch.device("cuda"))
        sizes.append(network(torch.empty(count, 1, 448, 448)).numel())
    assert 0.2e9 < 2 * max(sizes) < 1e9


def test_a_band_that_misses_a_surface_gives_way_to_the_whole_frame(monkeypatch):
    monkeypatch.setattr("ilm_bundle.views.guess_bands", lambda *_: np.tile([100, 260], (12, 1)))
    scan, rows = lines(12)
    assert np.abs(traced(scan).bm - rows["bm"]).max() < 0.1


def test_the_surfaces_keep_their_order_whatever_the_network_says():
    scan, _ = lines(1, gap=10)
    ilm, bm, rnfl = traced(scan).rows.values()
    assert (ilm <= rnfl).all()
    assert (rnfl <= bm).all()
