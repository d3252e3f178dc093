"""A viewer's clicks as edits: one confirms a pathway, followed through depth, and another rejects one."""

from dataclasses import dataclass, field

import numpy as np

from lc_pore_bundle.preprocessing.lamina import box_around, why_no_pores
from lc_pore_bundle.preprocessing.outlines import Outliner
from lc_pore_bundle.preprocessing.view import View, to_scan, to_view
from onh.review.outlining import steps_um
from onh.review.pores import edited_findings, ids_at
from onh_core.errors import InputError
from onh_core.records.pores import Findings
from onh_core.records.scan import Scan

_FOLLOWED_UM = (40.0, 250.0, 40.0)  # how far a pathway is followed, before the margin of `box_around`
_LONGEST_GAP_UM = 12.0
_MISSED_BY_UM = 15.0  # a click this near a pathway still rejects it
_LEAST_CONTRAST = 0.1  # in standard deviations of the block around the click
_FADED = 0.6  # a pathway goes on while it keeps this share of the clicked contrast


@dataclass(eq=False)
class Corrector:
    """The pore bundle's result for one scan. A viewer sends all its clicks each time, so the last result is kept."""

    scan: Scan
    findings: Findings
    _latest: tuple[list[list[int]], Findings] | None = field(default=None, init=False)

    def mask(self, added: np.ndarray, removed: np.ndarray, keep_unclicked: bool = True) -> np.ndarray:
        """The uint8 pore mask after all clicks, which are (n, 3) voxels. Removing wins over adding."""
        if reason := why_no_pores(self.scan):
            raise InputError(f"{self.scan.name}: cannot show pores, as {reason}.")
        findings = self._with_added(added)
        pores = findings.pores
        rejected = {_pathway_near(self.scan, findings, voxel) for voxel in removed}
        if not keep_unclicked:
            rejected |= set(pores.pathway) - set(ids_at(findings, added))
        lines = [pores.voxels[pores.pathway == pathway] for pathway in rejected - {0}]
        return edited_findings(self.scan, findings, rejected=lines).mask(self.scan.pixels.shape)

    def _with_added(self, added: np.ndarray) -> Findings:
        done, findings = self._latest or ([], self.findings)
        if added[: len(done)].tolist() != done:
            done, findings = [], self.findings
        for voxel in added[len(done) :]:
            if not ids_at(findings, voxel[None]).item():
                findings = edited_findings(self.scan, findings, added=follow_pathway(self.scan, findings, voxel))
        self._latest = (added.tolist(), findings)
        return findings


def follow_pathway(scan: Scan, findings: Findings, voxel: np.ndarray) -> np.ndarray:
    """The (n, 3) centres of a clicked pore in the planes that show it. Where none shows, the click alone."""
    steps = steps_um(scan)
    box = box_around(voxel + np.array([[-1], [1]]) * _FOLLOWED_UM / steps, scan)
    outliner = Outliner(View(plane_um=None).planes(scan, box))
    start, *clicked = outliner.nearest(to_view(voxel[None], box, outliner.shape))[0]
    # A click is seldom central, and the pore's contrast is that at its centre.
    middle = np.round(np.mean(outliner(start, *clicked).pore, axis=1)).astype(int)
    contrast = outliner(start, *middle).contrast
    # The lamina keeps a pathway out of the shadows above it, unless the click says that the lamina is wrong.
    anterior = findings.lamina.anterior[voxel[0], voxel[2]]
    top = max(int(anterior) - box[1].start, 0) if anterior <= voxel[1] else 0
    places = [(start, *clicked)]
    for planes in (range(start - 1, top - 1, -1), range(start + 1, outliner.shape[0])):
        last, centre, gap = start, middle, places[:0]
        for plane in planes if contrast >= _LEAST_CONTRAST else ():
            outline = outliner(plane, *centre)
            if outline.contrast > _FADED * contrast:
                places += [*gap, (plane, *centre)]
                last, centre, gap = plane, np.round(np.mean(outline.pore, axis=1)).astype(int), []
            elif abs(plane - last) * steps[1] > _LONGEST_GAP_UM:
                break
            else:
                gap.append((plane, *centre))
    centres = to_scan(np.array(places, float), box, outliner.shape).clip(0, np.array(scan.pixels.shape) - 1)
    return np.concatenate([voxel[None], centres[1:]])


def _pathway_near(scan: Scan, findings: Findings, voxel: np.ndarray) -> int:
    """The pathway nearest a voxel, or 0 if none is within reach."""
    steps = steps_um(scan)
    offsets = np.mgrid[tuple(slice(-reach, reach + 1) for reach in (_MISSED_BY_UM // steps).astype(int))]
    offsets = offsets.reshape(3, -1).T
    ids, distance_um = ids_at(findings, voxel + offsets), np.linalg.norm(offsets * steps, axis=1)
    near = (ids > 0) & (distance_um <= _MISSED_BY_UM)
    return int(ids[near][distance_um[near].argmin()]) if near.any() else 0
