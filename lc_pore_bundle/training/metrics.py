"""The pore paper's scores: Dice and Jaccard over pixels, precision and recall over pores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse, spatial
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from onh_core.inference.adapters import scan_of, unpack
from onh_core.labels import Points
from onh_core.labels.reviewed import in_boxes
from onh_core.records.pores import Findings
from onh_core.records.scan import Spacing
from onh_core.simulator import SimulatedEye
from onh_core.simulator.pores import true_pores
from onh_core.training.scores import Scores

# A found pore matches a known one in its plane within this distance, or within the known one's radius.
MATCH_UM = 20.0
_MATCH_PIXELS = 7.0  # where there is no spacing


@dataclass(frozen=True, eq=False)
class Reference:
    """What a scan is scored against. Voxels are (n, 3) as (bscan, depth, ascan)."""

    centres: np.ndarray
    radius_um: np.ndarray
    counts: np.ndarray  # a pore that does not count is neither hit nor missed
    mask: np.ndarray  # the voxels of the pores that count
    ignored: np.ndarray  # the voxels of the others
    reviewed: np.ndarray  # (n, 2, 3) boxes, as first and last voxel, in which `centres` has every pore

    @classmethod
    def of_eye(cls, eye: SimulatedEye) -> "Reference":
        pores = true_pores(eye)
        voxels = np.column_stack(np.unravel_index(np.flatnonzero(eye.pathways != 0), eye.pathways.shape))
        rows = eye.pathways.shape[1]
        seen = (pores.pathway * rows + pores.voxels[:, 1])[pores.visible]
        lit = np.isin(eye.pathways[tuple(voxels.T)].astype(int) * rows + voxels[:, 1], seen)
        whole = np.array([[(0, 0, 0), np.array(eye.pathways.shape) - 1]])
        return cls(pores.voxels, np.sqrt(pores.area_um2 / np.pi), pores.visible, voxels[lit], voxels[~lit], whole)

    @classmethod
    def of_clicks(cls, points: Points, mask: np.ndarray, reviewed: np.ndarray) -> "Reference":
        centres = points.voxels[points.is_pore]
        return cls(centres, np.zeros(len(centres)), np.ones(len(centres)), mask, np.zeros((0, 3)), reviewed)


class Tally(NamedTuple):
    hits: int
    false: int
    missed: int

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.missed, 1)

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.false, 1)

    @property
    def f1(self) -> float:
        """Over pixels, this is the Dice coefficient."""
        return 2 * self.hits / max(2 * self.hits + self.false + self.missed, 1)

    @property
    def jaccard(self) -> float:
        return self.hits / max(sum(self), 1)


def _count(marked: np.ndarray) -> int:
    return int(np.count_nonzero(marked))


def match_nearest(first: np.ndarray, second: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of one-to-one pairs of points, as many and then as near as can be, each within `reach` of its `first`."""
    if not len(first) or not len(second):
        return np.zeros(0, int), np.zeros(0, int)
    near = spatial.KDTree(first).sparse_distance_matrix(spatial.KDTree(second), reach.max(), output_type="ndarray")
    near = near[near["v"] <= reach[near["i"]]]
    # Every point of `first` also gets a high-cost dummy match, so that a full matching exists.
    own = np.arange(len(first))
    costs = np.concatenate([1 + near["v"] / reach.max(), np.full(len(first), 10.0)])
    ends = (
        np.concatenate([near["i"], own]).astype(np.int32),
        np.concatenate([near["j"], len(second) + own]).astype(np.int32),
    )
    rows, columns = min_weight_full_bipartite_matching(sparse.csr_array((costs, ends)))
    return rows[columns < len(second)], columns[columns < len(second)]


def match_pores(found: np.ndarray, reference: Reference, spacing: Spacing) -> tuple[np.ndarray, np.ndarray]:
    """Indices of one-to-one pairs of known pores and found centres."""
    known = bool(spacing.bscan_um and spacing.ascan_um)
    # Planes are set far apart, so that one search serves them all.
    steps = np.array([spacing.bscan_um, 1e4, spacing.ascan_um] if known else [1, 1e4, 1])
    reach = np.maximum(reference.radius_um, MATCH_UM if known else _MATCH_PIXELS)
    centres = np.column_stack([reference.centres[:, 0], np.round(reference.centres[:, 1]), reference.centres[:, 2]])
    return match_nearest(centres * steps, found * steps, reach)


def tally_pores(found: np.ndarray, reference: Reference, spacing: Spacing) -> Tally:
    known, _ = match_pores(found, reference, spacing)
    hits = _count(reference.counts[known])
    return Tally(hits, len(found) - len(known), _count(reference.counts) - hits)


def tally_voxels(findings: Findings, reference: Reference, shape: tuple[int, ...]) -> Tally:
    volume = findings.volume(shape)
    hits, ignored = (_count(volume[tuple(voxels.astype(int).T)]) for voxels in (reference.mask, reference.ignored))
    return Tally(hits, _count(findings.ids) - hits - ignored, len(reference.mask) - hits)


class PoreScores(Scores):
    """Pooled over scans. Scores that count an unclicked pore as false are named `..._vs_clicks`."""

    def add(self, pred: torch.Tensor, label: torch.Tensor, image: torch.Tensor) -> None:
        scan, reference, findings = scan_of(image), unpack(Reference, label), unpack(Findings, pred)
        self.values["pores"].extend(tally_pores(findings.pores.voxels, reference, scan.spacing))
        self.values["voxels"].extend(tally_voxels(findings, reference, scan.pixels.shape))
        self.values["pathways"].append(findings.pores.pathway.max(initial=0))
        self.values["found"].append(len(findings.pores))
        corners = np.array([(0, 0, 0), np.array(scan.pixels.shape) - 1])
        self.values["whole"].append(float(in_boxes(corners, reference.reviewed).all()))
        judged = findings.pores.voxels[in_boxes(findings.pores.voxels, reference.reviewed)]
        self.values["reviewed"].extend(tally_pores(judged, reference, scan.spacing))

    def compute(self) -> dict[str, float]:
        pores, voxels, reviewed = (
            Tally(*np.reshape(self.values[name], (-1, 3)).sum(axis=0)) for name in ("pores", "voxels", "reviewed")
        )
        scores = {"precision": pores.precision, "f1": pores.f1, "dice": voxels.f1, "jaccard": voxels.jaccard}
        suffix = "" if all(self.values["whole"]) else "_vs_clicks"
        named = {name + suffix: float(score) for name, score in scores.items()}
        if suffix and reviewed.hits + reviewed.false:
            named["precision_where_reviewed"] = float(reviewed.precision)
        counts = {"pores_per_scan": self.mean("found"), "pathways_per_scan": self.mean("pathways")}
        return {"recall": float(pores.recall), **counts, **named}


class LaminaScores(Scores):
    """The anterior surface's mean error where both see it, and the Dice of the columns in which they do."""

    def add(self, pred: torch.Tensor, label: torch.Tensor, image: torch.Tensor) -> None:
        found, (known,) = unpack(Findings, pred).lamina.anterior, label.cpu().numpy()
        self.values["error"].extend(np.abs(found - known)[(found >= 0) & (known >= 0)])
        self.values["false"].append(_count((found >= 0) & (known < 0)))
        self.values["missed"].append(_count(np.isnan(found) & (known >= 0)))

    def compute(self) -> dict[str, float]:
        columns = Tally(len(self.values["error"]), int(sum(self.values["false"])), int(sum(self.values["missed"])))
        return {"lamina_error_px": self.mean("error"), "lamina_dice": columns.f1}
