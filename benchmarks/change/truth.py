"""A comparison against what the simulator knows."""

import numpy as np

_VISIBLE_UM = 20.0


def registration_error_um(comparison, first, second):
    """The root mean square, in three dimensions, over the ILM and the lamina in the disc that both scans show."""
    overlay, errors_um = comparison.difference.overlay, []
    for rows in (second.ilm, second.lamina):
        bscan, ascan = (index[::7] for index in np.nonzero(second.disc & np.isfinite(rows)))
        row, own = rows[bscan, ascan], overlay.second
        z_um = row * own.row_um - own.disc.shifts_um[bscan]
        found_um = overlay.from_second(np.column_stack([own.disc.positions_um(own.scan)[bscan, ascan], z_um]))
        # From the first scan's space to the eye's. A star's B-scans each have their own depth, so it is a raster.
        shown = overlay.first.sweep.covers(found_um[:, :2])
        line = overlay.first.sweep.locate(found_um[:, :2])[0].round().astype(int).clip(0, len(first.top_um) - 1)
        found_um[:, 2] += first.top_um[line] + overlay.first.disc.shifts_um[line] - overlay.first.row_um / 2
        errors_um.append((found_um - second.in_eye_um(bscan, row - 0.5, ascan))[shown])
    return float(np.sqrt(np.square(np.concatenate(errors_um)).sum(axis=1).mean()))


def true_ids(analysis, places, ids):
    """For each found pathway, the true one that most of its pores' centres lie in, or 0."""
    pores, shifts = analysis.findings.pores, analysis.findings.shifts
    bscan, row, ascan = np.round(pores.voxels).astype(int).T
    row = row + shifts[bscan] - shifts[pores.middle_bscans()]
    flat = np.ravel_multi_index((bscan, row, ascan), analysis.scan.pixels.shape, mode="clip")
    index = np.searchsorted(places, flat).clip(max=len(places) - 1)
    votes = np.zeros((pores.pathway.max(initial=0), ids.max() + 1))
    np.add.at(votes, (pores.pathway - 1, np.where(places[index] == flat, ids[index], 0)), 1)
    votes[:, 0] = 0.5
    return votes.argmax(axis=1)


def visible_ids(eye, pores):
    """The true pathways with enough pores that count in scores."""
    return np.flatnonzero(np.bincount(pores.pathway, pores.visible) * eye.scan.spacing.depth_um >= _VISIBLE_UM)


def matching_counts(comparison, first, second):
    """Pathways visible in both scans; those found in both; those matched rightly; all matches; wrong ones."""
    visible = np.intersect1d(*(visible_ids(*truth[:2]) for truth in (first, second)))
    own, other = true_ids(comparison.first, *first[2:]), true_ids(comparison.second, *second[2:])
    found = np.intersect1d(visible, np.intersect1d(own, other))
    if (pairs := comparison.difference.pairs) is None:
        return len(visible), len(found), 0, 0, 0
    own, other = own[pairs.matches.first], other[pairs.matches.second]
    return (
        len(visible),
        len(found),
        len(np.intersect1d(visible, own[own == other])),
        len(own),
        int((own != other).sum()),
    )


def pore_growth(first, second):
    """The usual ratio of a pore's area at the second visit to that at the first, less 1."""
    count = min(len(first.pore_areas_um2), len(second.pore_areas_um2))
    areas_um2 = np.array([eye.pore_areas_um2[1:count] for eye in (first, second)])
    return float(np.median(np.divide(*areas_um2[::-1, areas_um2.all(axis=0)]))) - 1
