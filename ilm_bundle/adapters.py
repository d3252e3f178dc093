"""`predict` as the inferer and the postprocessing that MONAI's runner, Label and Deploy ask for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.transforms import MapTransform
from torch import nn

from ilm_bundle.postprocessing import Thresholds
from ilm_bundle.predict import predict
from onh_core.formats import write_nifti
from onh_core.inference.adapters import RecordInferer, unpack
from onh_core.output import whole_file
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces, tissue_mask

_CHANNELS = ("ilm", "confidence", "bm", "disc", "rpe", "rnfl")


class SurfaceInferer(RecordInferer):
    def predict(self, scan: Scan, network: nn.Module) -> Surfaces:
        return predict(scan, network, Thresholds(**self.thresholds), self.architecture)


class TissueMaskd(MapTransform):
    """From the inferer's output to the tissue mask `pred`, `surfaces`, and their `record`.

    `surfaces` is (6, bscan, ascan), or lacks the last channel if the network does not trace the RNFL.
    """

    def __init__(self) -> None:
        super().__init__("pred")

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        surfaces = unpack(Surfaces, data["pred"])
        arrays = surfaces.arrays()
        return {
            **data,
            "pred": torch.from_numpy(tissue_mask(surfaces.ilm, data["image"].shape[2]))[None],
            "surfaces": torch.from_numpy(np.stack([arrays[name] for name in _CHANNELS if name in arrays])),
            "record": surfaces,
        }


def write_surfaces(folder: Path, scan: Scan, surfaces: Surfaces, **more: np.ndarray) -> None:
    with whole_file(folder / "tissue.nii.gz") as draft:
        write_nifti(draft, tissue_mask(surfaces.ilm, scan.pixels.shape[1]), scan)
    with whole_file(folder / "surfaces.npz") as draft:
        np.savez(draft, **surfaces.arrays(), **more)  # type: ignore[arg-type]
