"""`predict` as the inferer and the postprocessing that MONAI's runner, Label and Deploy ask for."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.transforms import MapTransform
from torch import nn

from lc_pore_bundle.postprocessing.findings import Thresholds
from lc_pore_bundle.postprocessing.pathways import Pathways, measure_pathways
from lc_pore_bundle.predict import predict
from onh_core.formats import write_nifti
from onh_core.inference.adapters import RecordInferer, unpack
from onh_core.output import whole_file, write_columns
from onh_core.records.pores import Findings
from onh_core.records.scan import AXES, Scan


class PoreInferer(RecordInferer):
    def predict(self, scan: Scan, network: nn.Module) -> Findings:
        return predict(scan, network, Thresholds(**self.thresholds), self.architecture)


class PoreMaskd(MapTransform):
    """From the inferer's output to the pore mask `pred`, `pathway_ids` and their `record`.

    `result` is what MONAI Label sends to its client.
    """

    def __init__(self) -> None:
        super().__init__("pred")

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        findings, shape = unpack(Findings, data["pred"]), data["image"].shape[1:]
        return {
            **data,
            "pred": torch.from_numpy(findings.mask(shape))[None],
            "pathway_ids": torch.from_numpy(findings.volume(shape))[None],
            "record": findings,
            "result": summary(findings),
        }


def summary(findings: Findings) -> dict[str, Any]:
    """The count of pathways, or the reason why there is none."""
    reason = findings.why_unmeasured
    return {"pathway_count": None if reason else int(findings.pores.pathway.max(initial=0)), "withheld": reason}


def write_results(folder: Path, scan: Scan, findings: Findings) -> None:
    if findings.why_unmeasured:
        print(f"{scan.name}: no pore measures, as {findings.why_unmeasured}")
    write_findings(folder, scan, findings, measure_pathways(findings.pores, scan.spacing))


def write_findings(
    folder: Path,
    scan: Scan,
    findings: Findings,
    pathways: Pathways,
    place: Callable[[np.ndarray], dict[str, np.ndarray]] = lambda _: {},
    **more: np.ndarray,
) -> None:
    """`place` makes further columns of both tables from voxels. `more` are further columns of `pathways.csv`."""
    pores = findings.pores
    with whole_file(folder / "pores.nii.gz") as draft:
        write_nifti(draft, findings.volume(scan.pixels.shape), scan)
    write_columns(
        folder / "pores.csv",
        {
            "pathway": pores.pathway,
            "bscan": pores.voxels[:, 0],
            "depth": pores.voxels[:, 1].astype(int),
            "ascan": pores.voxels[:, 2],
            "area_um2": pores.area_um2,
            "confidence": pores.confidence,
            "diameter_um": pores.diameter_um,
            "elongation": pores.elongation,
            "orientation_deg": pores.orientation_deg,
            "below_surface_um": findings.below_surface_um(scan),
            **place(pores.voxels),
        },
    )
    columns = (
        {name: values for name, values in vars(pathways).items() if name != "voxels"} | more | place(pathways.voxels)
    )
    numbers = np.arange(len(pathways.voxels)) + 1
    write_columns(
        folder / "pathways.csv", {"pathway": numbers, **dict(zip(AXES, pathways.voxels.T, strict=True)), **columns}
    )
