"""Pores after a person's edits, whether those come from a review or from a viewer's clicks."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from lc_pore_bundle.postprocessing.pathways import link_pores
from onh.measures.lamina.shape import NO_LAMINA
from onh.review.outlining import spot_at, steps_um, usual_radius_um
from onh.review.surfaces import corrected_lamina
from onh_core.labels.review import Review
from onh_core.records.pores import Findings, Pores, renumber
from onh_core.records.scan import Scan

_NO_VOXELS = np.zeros((0, 3))
_NOT_SOUGHT = "the model saw no lamina cribrosa, and so sought no pores"


def reviewed_findings(scan: Scan, findings: Findings, review: Review) -> Findings:
    lamina, withheld = corrected_lamina(findings.lamina, review.drawings["lamina"]), findings.withheld
    if np.isnan(lamina.anterior).all():
        withheld = withheld or NO_LAMINA
    elif withheld == NO_LAMINA:
        withheld = _NOT_SOUGHT
    findings = replace(findings, lamina=lamina, withheld=withheld)
    return edited_findings(scan, findings, review.confirmed, review.rejected, review.added)


def pathways_along(findings: Findings, lines: Sequence[np.ndarray]) -> list[list[int]]:
    """For each line of (n, 3) voxels, the pathways that hold half of it, or half of whose pores it passes through.

    The page's `pathwaysAlong` follows the same rule, for edits that no analysis has seen yet.
    """
    sizes = np.bincount(findings.pores.pathway, minlength=1)
    hits = (np.unique(ids_at(findings, line), return_counts=True) for line in lines)
    return [
        ids[(ids > 0) & (2 * counts >= np.minimum(sizes[ids], len(line)))].tolist()
        for line, (ids, counts) in zip(lines, hits, strict=True)
    ]


def edited_findings(
    scan: Scan,
    findings: Findings,
    confirmed: Sequence[np.ndarray] = (),
    rejected: Sequence[np.ndarray] = (),
    added: np.ndarray = _NO_VOXELS,
) -> Findings:
    """Without the rejected pathways, and with the added pores and the confirmed pathways that the model missed.

    Edits are (n, 3) voxels, not pathway ids, so they still apply after retraining.
    """
    kept = np.ones(findings.pores.pathway.max(initial=0) + 1, bool)
    found = pathways_along(findings, confirmed)
    for verdict, matches in ((False, pathways_along(findings, rejected)), (True, found)):
        kept[[pathway for match in matches for pathway in match]] = verdict
    edited = findings if kept.all() else findings.keeping(kept[1:])
    missed = [line for line, match in zip(confirmed, found, strict=True) if not match]
    clicks = np.concatenate([added, *missed])
    clicks = clicks[ids_at(edited, clicks) == 0]
    return _with_pores_at(scan, edited, clicks, usual_radius_um(scan, findings)) if len(clicks) else edited


def ids_at(findings: Findings, voxels: np.ndarray) -> np.ndarray:
    """The pathway in each of (n, 3) voxels, or 0."""
    places = np.round(voxels).astype(int) - [part.start for part in findings.box]
    inside = ((places >= 0) & (places < findings.ids.shape)).all(axis=1)
    return findings.ids[tuple((places * inside[:, None]).T)] * inside


def _with_pores_at(scan: Scan, findings: Findings, clicks: np.ndarray, usual_um: float) -> Findings:
    """A round pore at each click, unless an earlier one covers it. It takes no voxel from another."""
    spots, steps = [spot_at(scan, click, usual_um) for click in clicks], steps_um(scan)
    reach = max(spot.radius_um for spot in spots) / steps * (1, 0, 1)
    places = np.concatenate([clicks, [spot.voxel for spot in spots]])
    findings = _grown(findings, places.min(axis=0) - reach, places.max(axis=0) + reach, scan.pixels.shape)
    start, count = np.array([part.start for part in findings.box]), findings.pores.pathway.max(initial=0)
    bscans, _, ascans = (np.arange(part.start, part.stop) for part in findings.box)
    drawn = []
    for click, spot in zip(np.round(clicks).astype(int) - start, spots, strict=True):
        if not findings.ids[tuple(click)]:
            drawn.append(spot)
            plane = findings.ids[:, click[1]]
            y_um, x_um = (bscans - spot.voxel[0]) * steps[0], (ascans - spot.voxel[2]) * steps[2]
            inside = np.add.outer(y_um**2, x_um**2) <= spot.radius_um**2
            inside[click[0], click[2]] = True
            plane[inside & (plane == 0)] = count + len(drawn)
    area_um2 = np.pi * np.array([spot.radius_um for spot in drawn]) ** 2
    unknown = np.full(len(drawn), np.nan)
    new = Pores(
        voxels=np.array([spot.voxel for spot in drawn]),
        confidence=np.ones(len(drawn)),
        area_um2=area_um2 if scan.spacing.bscan_um and scan.spacing.ascan_um else unknown,
        elongation=unknown,
        orientation_deg=unknown,
        pathway=count + 1 + np.arange(len(drawn)),
    )
    return _joined(scan, findings, new)


def _grown(findings: Findings, first: np.ndarray, last: np.ndarray, shape: tuple[int, ...]) -> Findings:
    """A copy whose box also holds all between two voxels."""
    start, stop = np.array([(part.start, part.stop) for part in findings.box]).T
    before = np.maximum(start - np.maximum(np.floor(first), 0), 0).astype(int)
    after = np.maximum(np.minimum(np.ceil(last) + 1, shape) - stop, 0).astype(int)
    bscans, depths, ascans = map(slice, (start - before).tolist(), (stop + after).tolist())
    return replace(findings, box=(bscans, depths, ascans), ids=np.pad(findings.ids, np.column_stack([before, after])))


def _joined(scan: Scan, findings: Findings, new: Pores) -> Findings:
    """A new pore that continues a pathway takes its id, so that it is not counted twice. `ids` has it already."""
    parts = (findings.pores, new)
    pores = Pores(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Pores)))
    pores = pores.where(np.argsort(pores.voxels[:, 1], kind="stable"))
    links = link_pores(pores, scan.spacing, 1)
    lowest = np.full(links.max() + 1, pores.pathway.max())
    np.minimum.at(lowest, links, pores.pathway)
    numbers, is_new = np.arange(1, pores.pathway.max() + 1), pores.pathway >= new.pathway[0]
    numbers[pores.pathway[is_new] - 1] = lowest[links[is_new]]
    numbers = np.unique(numbers, return_inverse=True)[1] + 1
    pores = replace(pores, pathway=numbers[pores.pathway - 1])
    return replace(findings, pores=pores, ids=renumber(findings.ids, numbers))
