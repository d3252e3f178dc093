"""From a scan to its surfaces."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import nn

from ilm_bundle.networks.tracer import Tracer
from ilm_bundle.postprocessing import Thresholds, postprocess
from ilm_bundle.views import Viewer
from onh_core.errors import InputError
from onh_core.inference.devices import Precision, evaluating, unwrapped
from onh_core.inference.model import Model, read_model
from onh_core.inference.model_folder import BundleFolder
from onh_core.nn.columns import Reading
from onh_core.nn.resampling import resample_columns
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces


def load_model(
    folder: str | Path | None = None, device: str | None = None, precision: Precision = None
) -> Model[Surfaces]:
    """The shipped model, or the one in a folder."""
    bundle = BundleFolder.open("ilm_bundle", folder)
    network, thresholds = read_model(bundle, device, precision)
    return Model(bundle, network, Thresholds(**thresholds), predict)


def predict(scan: Scan, network: nn.Module, thresholds: Thresholds, architecture: Tracer | None = None) -> Surfaces:
    """Trace every B-scan. `network` runs as it is, on its own device and in its own precision.

    TorchScript has lost its Python methods, so it needs an `architecture`: a network of its kind, with any weights.
    """
    if scan.en_face:
        raise InputError(f"{scan.name}: holds en-face images; tracing the ILM needs B-scans. Leave it out.")
    own = unwrapped(network)
    viewer = Viewer(network, architecture or own, float(own.threshold))
    with evaluating(network):
        stacked = viewer.read_scan(scan)
    readings = {name: Reading(*one) for name, one in zip(viewer.tracer.surfaces, stacked.unbind(2), strict=True)}
    surfaces = postprocess(readings, viewer.threshold, thresholds, scan.pixels.shape[1])
    return _to_scan_columns(surfaces, scan.pixels.shape[2])


def _to_scan_columns(surfaces: Surfaces, columns: int) -> Surfaces:
    wide = surfaces.map(lambda values: resample_columns(values.astype(np.float32), columns))
    rows, disc = wide.rows, wide.disc > 0.5
    for name in rows.keys() & {"bm", "rnfl"}:
        rows[name][disc] = np.nan
    if "rnfl" in rows:
        # Beside a gap in one surface, resampling can carry it past another.
        rows["rnfl"] = np.maximum(np.where(rows["bm"] < rows["rnfl"], rows["bm"], rows["rnfl"]), rows["ilm"])
    return replace(wide, rows=rows, disc=disc, rpe=wide.rpe > 0.5)
