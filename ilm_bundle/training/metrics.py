"""The paper's score, the mean absolute error (equation 4), and the like for the RNFL and the BMO's ends."""

import numpy as np
import torch

from onh_core.inference.adapters import unpack
from onh_core.records.surfaces import Surfaces
from onh_core.training.scores import Scores


def bscan_errors(traced: np.ndarray, labelled: np.ndarray, columns: np.ndarray | bool = True) -> np.ndarray:
    """The mean absolute row difference of each B-scan, over those of `columns` in which both have a row."""
    both = (labelled >= 0) & ~np.isnan(traced) & columns
    counts = both.sum(axis=1)
    return np.where(both, np.abs(traced - labelled), 0).sum(axis=1)[counts > 0] / counts[counts > 0]


def end_errors(traced: np.ndarray, labelled: np.ndarray) -> list[float]:
    """In A-scans, for each labelled end of a surface in one B-scan: how far the traced surface ends from it.

    `traced` is True where the surface was found. `labelled` is a row, ABSENT or NaN, and has an end wherever a row
    lies beside the longest ABSENT run. If the traced surface runs on across the gap, it ends in the gap's middle.
    """
    gaps = np.ma.clump_masked(np.ma.masked_where(labelled < 0, labelled)) if (labelled < 0).any() else []
    if not gaps:
        return []
    gap = max(gaps, key=lambda run: run.stop - run.start)
    middle, found = (gap.start + gap.stop) // 2, np.flatnonzero(traced)
    ends = {
        gap.start - 1: found[found < middle].max(initial=-1),
        gap.stop: found[found >= middle].min(initial=len(traced)),
    }
    return [float(abs(own - end)) for end, own in ends.items() if 0 <= end < len(labelled) and labelled[end] >= 0]


class IlmError(Scores):
    """Errors in the scan's own pixels, as means over B-scans, and the share of the ILM's labels that is not traced.

    `label` is the targets of (ilm, rpe) or of (ilm, rpe, bm, rnfl). The disc's columns are those labelled as without
    RPE. Labels that trace Bruch's membrane only as far as the RPE goes give the error of the RPE's ends, and not of
    the BMO's. Those errors, and that of the RNFL's thickness, appear only where something is labelled for them.
    """

    def add(self, pred: torch.Tensor, label: torch.Tensor, image: torch.Tensor) -> None:
        traced, (ilm, rpe, *more) = unpack(Surfaces, pred), label.cpu().numpy()
        self.values["all"].extend(bscan_errors(traced.ilm, ilm))
        self.values["disc"].extend(bscan_errors(traced.ilm, ilm, rpe < 0))
        self.values["untraced"].extend(np.isnan(traced.ilm[ilm >= 0]))
        if not more or np.isnan(traced.bm).all():
            return
        bm, rnfl = more
        for key, found, labelled in (("bmo", ~np.isnan(traced.bm), bm), ("rpe", traced.rpe, rpe)):
            for one in zip(found, labelled, strict=True):
                self.values[f"{key}_end_error_px"].extend(end_errors(*one))
        if "rnfl" in traced.rows:
            thickness = traced.rows["rnfl"] - traced.ilm
            self.values["rnfl_error_px"].extend(bscan_errors(thickness, rnfl - ilm, (ilm >= 0) & (rnfl >= 0)))

    def compute(self) -> dict[str, float]:
        optional = ("bmo_end_error_px", "rpe_end_error_px", "rnfl_error_px")
        return {
            "ilm_error_px": self.mean("all"),
            "ilm_error_sd_px": float(np.std(self.values["all"] or np.nan)),
            "disc_error_px": self.mean("disc"),
            "untraced_share": self.mean("untraced"),
            **{key: self.mean(key) for key in optional if self.values[key]},
        }
