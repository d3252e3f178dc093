"""One of the app's bundles, which follows its weights on disk and remembers the scan that is open."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilm_bundle import predict as ilm_bundle
from lc_pore_bundle import predict as pore_bundle
from lc_pore_bundle.adapters import summary
from onh.review.clicks import Corrector
from onh_core.inference.model_folder import BundleFolder
from onh_core.records.pores import Findings
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces, tissue_mask


@dataclass(frozen=True, eq=False)
class Result:
    """`uncertainty` is in 0..1, or None where there is nothing to label. Only pores have a `corrector`."""

    scan: Scan
    found: Surfaces | Findings
    summary: dict[str, Any]
    uncertainty: float | None
    corrector: Corrector | None = None

    def mask(self) -> np.ndarray:
        """uint8. It is as large as the scan, and so is not kept."""
        found, shape = self.found, self.scan.pixels.shape
        return tissue_mask(found.ilm, shape[1]) if isinstance(found, Surfaces) else found.mask(shape)


class Model:
    def __init__(self, bundle: BundleFolder, segment: str) -> None:
        self.bundle, self.segment = bundle, segment
        self._loaded: tuple[int, Callable[[Scan], Surfaces | Findings]] | None = None
        self._latest: Result | None = None

    @property
    def version(self) -> int:
        return self.bundle.weights.stat().st_mtime_ns

    def __call__(self, scan: Scan) -> Result:
        if self._loaded is None or self._loaded[0] != self.version:
            load = pore_bundle.load_model if self.segment == "pore" else ilm_bundle.load_model
            self._loaded, self._latest = (self.version, load(self.bundle.root)), None
        if (latest := self._latest) is None or latest.scan is not scan:
            latest = self._latest = _result(scan, self._loaded[1](scan))
        return latest


def _result(scan: Scan, found: Surfaces | Findings) -> Result:
    if isinstance(found, Surfaces):
        return Result(scan, found, {}, 1 - float(found.confidence.mean()))
    sure = found.pores.confidence
    uncertainty = None if found.withheld else 1 - float(sure.sum()) / max(len(sure), 1)
    return Result(scan, found, summary(found), uncertainty, Corrector(scan, found))
