"""The pore paper's scores, on the en-face planes that have clicks, as its dataset has no others."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import ndimage

from lc_pore_bundle.training.loading import LoadScoredScand
from lc_pore_bundle.training.metrics import Reference, Tally, match_pores, tally_pores, tally_voxels
from onh.experiments.experiment import truth_file
from onh.experiments.intervals import Score
from onh.experiments.outlines import match_outlines, read_outlines
from onh.experiments.training_scans import read_once
from onh_core.inference.adapters import unpack
from onh_core.labels.reviewed import in_boxes
from onh_core.records.pores import Findings
from onh_core.records.scan import Spacing


@dataclass(frozen=True, eq=False)
class Known:
    """A scan's partial labels, and `every` pore within that reference's `reviewed` boxes."""

    clicks: Reference
    every: Reference
    spacing: Spacing
    shape: tuple[int, ...]
    outlines: np.ndarray | None = None

    @classmethod
    def of(cls, item: Mapping[str, Any]) -> Self:
        """Every pore is known from outlines, the simulator's truth, or else where the point file was reviewed fully."""
        scan = read_once(item["image"])
        clicks = every = unpack(Reference, LoadScoredScand()({**item, "image": scan})["label"])
        if "outlines" in item:
            outlines = read_outlines(item["outlines"], scan)
            centres = ndimage.center_of_mass(outlines[:, None] > 0, outlines[:, None], range(1, outlines.max() + 1))
            whole = np.array([[(0, 0, 0), np.array(scan.pixels.shape) - 1]])
            ones = np.ones(len(centres))
            every = replace(
                clicks, centres=np.reshape(centres, (-1, 3)), radius_um=0 * ones, counts=ones, reviewed=whole
            )
            return cls(clicks, every, scan.spacing, scan.pixels.shape, outlines)
        if path := truth_file(item):
            bscans, _, ascans = scan.pixels.shape
            boxes = np.array([[(0, plane, 0), (bscans - 1, plane, ascans - 1)] for plane in np.unique(_planes(clicks))])
            with np.load(path) as truth:
                radius_um = np.sqrt(truth["area_um2"] / np.pi)
                every = replace(
                    clicks, centres=truth["voxels"], radius_um=radius_um, counts=truth["visible"], reviewed=boxes
                )
        kept = in_boxes(every.centres, every.reviewed)
        every = replace(every, centres=every.centres[kept], radius_um=every.radius_um[kept], counts=every.counts[kept])
        return cls(clicks, every, scan.spacing, scan.pixels.shape)

    def tally_clicks(self, found: np.ndarray) -> Tally:
        return tally_pores(found[np.isin(found[:, 1], _planes(self.clicks))], self.clicks, self.spacing)

    def match_all(self, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Indices of one-to-one pairs of `every` pore and of found centres."""
        if self.outlines is None:
            return match_pores(found, self.every, self.spacing)
        return match_outlines(found[:, ::2], self.outlines)

    def tally_all(self, found: np.ndarray) -> Tally:
        if self.outlines is None:
            return tally_pores(found[in_boxes(found, self.every.reviewed)], self.every, self.spacing)
        hits = len(self.match_all(found)[0])
        return Tally(hits, len(found) - hits, len(self.every.centres) - hits)


def _planes(reference: Reference) -> np.ndarray:
    return np.round(reference.centres[:, 1]).astype(int)


def score_scan(findings: Findings, known: Known) -> dict[str, Any]:
    """The centres that were `found`, each plane's counts, and the sums that the scores take."""
    planes, clicked = np.unique(_planes(known.clicks), return_counts=True)
    found, depths = findings.pores.voxels, findings.box[1]
    ids = findings.ids * np.isin(np.arange(depths.start, depths.stop), planes)[:, None]
    tallies = {
        "voxel": tally_voxels(replace(findings, ids=ids), known.clicks, known.shape),
        "click": known.tally_clicks(found),
        "all": known.tally_all(found),
    }
    reviewed = {plane for first, last in known.every.reviewed[:, :, 1].astype(int) for plane in range(first, last + 1)}
    return {
        "found": found,
        "clicks_per_plane": clicked,
        "found_per_plane": (found[:, 1] == planes[:, None]).sum(axis=1),
        "all_planes": len(reviewed),
        **{f"{kind}_{name}": count for kind, tally in tallies.items() for name, count in tally._asdict().items()},
    }


def _tallied(kind: str, score: str) -> Score:
    """One of `Tally`'s scores, for arrays of sums too."""
    one = np.vectorize(lambda *counts: getattr(Tally(*counts), score), otypes=[float])
    return lambda sums: one(*(sums[f"{kind}_{name}"] for name in Tally._fields))


def _per_plane(name: str) -> Score:
    return lambda sums: sums[f"all_{name}"] / sums["all_planes"]


def _where_known(score: str) -> Score:
    return lambda sums: np.where(sums["all_planes"] > 0, _tallied("all", score)(sums), np.nan)


AGAINST_CLICKS = {
    "Dice": _tallied("voxel", "f1"),
    "Jaccard": _tallied("voxel", "jaccard"),
    "Precision": _tallied("click", "precision"),
    "Recall": _tallied("click", "recall"),
}
AGAINST_ALL = {
    "TP": _per_plane("hits"),
    "FP": _per_plane("false"),
    "FN": _per_plane("missed"),
    "Recall": _where_known("recall"),
    "Precision": _where_known("precision"),
    "F1": _where_known("f1"),
}
