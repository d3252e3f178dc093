"""Summaries of the pores in a part of the lamina."""

from dataclasses import dataclass

import numpy as np
from scipy import spatial

from lc_pore_bundle.postprocessing.pathways import Pathways, measure_pathways, median_by_pathway
from onh.measures.lamina.estimates import Estimate, count_of, deviation_of, median_of, rate_of, ratio_of
from onh_core.records.pores import Findings, Pores, onset_rows
from onh_core.records.scan import Scan

# A pathway enters the medians if it runs this far through the visible lamina.
_SHORTEST_IN_VIEW_UM = 20.0
# The intervals of density and porosity come from how squares of this size differ.
_TILE_UM = 150.0


@dataclass(frozen=True, eq=False)
class PoreCensus:
    """The pores and pathways of a scan, with what each summary needs of them."""

    pores: Pores
    pathways: Pathways
    in_medians: np.ndarray  # for each pathway: enough of it lies in the visible lamina
    # For each of those, over its pores in the visible lamina. Outlines are not true to size in the dark beyond it.
    area_um2: np.ndarray
    elongation: np.ndarray
    beam_um: np.ndarray
    in_view: np.ndarray  # for each pore: its centre lies in the visible lamina
    visible_um2: np.ndarray  # (bscan, ascan): the visible lamina's area under each A-scan, summed over its planes
    tiles: np.ndarray  # (bscan, ascan): the square that each A-scan belongs to

    @classmethod
    def of(cls, scan: Scan, findings: Findings) -> "PoreCensus":
        pores, spacing = findings.pores, scan.spacing
        steps = np.array([spacing.bscan_um or np.nan, spacing.ascan_um or np.nan])
        skipped, in_view = onset_rows(scan), pores_in_view(scan, findings)
        fewest = 1 if scan.en_face else _SHORTEST_IN_VIEW_UM / (spacing.depth_um or np.inf)
        in_medians = np.bincount(pores.pathway, in_view, minlength=1)[1:] >= max(fewest, 1)
        voting = in_view & in_medians[pores.pathway - 1]
        area_um2, elongation, beam_um = (
            median_by_pathway(np.where(voting, values, np.nan), pores.pathway)
            for values in (pores.area_um2, pores.elongation, _beam_um(pores, steps))
        )
        planes = np.fmax(np.ceil(findings.lamina.floor) - np.ceil(findings.lamina.anterior + skipped), 0)
        rows, columns = (
            np.arange(n) * step // _TILE_UM for n, step in zip(planes.shape, np.nan_to_num(steps), strict=True)
        )
        tiles = np.add.outer(rows * (columns[-1] + 1), columns).astype(int)
        pathways = measure_pathways(pores, spacing)
        return cls(pores, pathways, in_medians, area_um2, elongation, beam_um, in_view, planes * steps.prod(), tiles)

    def summary(self, region: np.ndarray, visible_share: float) -> dict[str, Estimate]:
        """`PORE_MEASURES` under a boolean (bscan, ascan) region, NaN where too few pathways have one."""
        paths = _under(region, self.pathways.voxels)
        counted = _under(region, self.pores.voxels) & self.in_view
        visible_um2 = np.bincount(self.tiles[region], self.visible_um2[region], self.tiles[-1, -1] + 1)
        tile = _under(self.tiles, self.pores.voxels[counted])
        diameters_um = 2 * np.sqrt(self.area_um2[paths] / np.pi)
        diameter, beam = median_of(diameters_um), median_of(self.beam_um[paths])
        sampled = {
            "pore_density_per_mm2": rate_of(1e6 * np.bincount(tile, minlength=len(visible_um2)), visible_um2),
            "porosity": rate_of(np.bincount(tile, self.pores.area_um2[counted], len(visible_um2)), visible_um2),
            "pore_area_median_um2": median_of(self.area_um2[paths]),
            "pore_diameter_median_um": diameter,
            "pore_diameter_sd_um": deviation_of(diameters_um),
            "pore_elongation_median": median_of(self.elongation[paths]),
            "beam_thickness_um": beam,
            "beam_pore_ratio": ratio_of(beam, diameter),
            "tortuosity_median": median_of(self.pathways.tortuosity[paths & self.in_medians]),
        }
        count = {"pathway_count": count_of(int(paths.sum()))}
        return count | {key: estimate.given_visible(visible_share) for key, estimate in sampled.items()}

    def size_and_shape(self, chosen: np.ndarray) -> dict[str, Estimate]:
        """`BANDED_MEASURES` among the chosen pores."""
        pores = self.pores.where(chosen & self.in_view & self.in_medians[self.pores.pathway - 1])
        return {
            "pore_area_median_um2": median_of(median_by_pathway(pores.area_um2, pores.pathway)),
            "pore_elongation_median": median_of(median_by_pathway(pores.elongation, pores.pathway)),
        }


def pores_in_view(scan: Scan, findings: Findings) -> np.ndarray:
    """For each pore: whether its centre lies in the visible lamina."""
    top, floor = findings.lamina_at_pores()
    return (findings.pores.voxels[:, 1] >= top + onset_rows(scan)) & (findings.pores.voxels[:, 1] < floor)


def _under(region: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    return region[tuple(np.round(voxels[:, ::2]).astype(int).T)]


def _beam_um(pores: Pores, steps_um: np.ndarray) -> np.ndarray:
    if np.isnan(steps_um).any() or not len(pores):
        return np.full(len(pores), np.nan)
    # Planes are set far apart, so that one search serves them all.
    places = pores.voxels * (steps_um[0], 1e6, steps_um[1])
    distance, neighbour = spatial.KDTree(places).query(places, range(2, 6), distance_upper_bound=1e5)
    radius = np.append(pores.diameter_um / 2, 0)
    gap = (distance - radius[neighbour]).min(axis=1) - radius[:-1]
    return np.where(np.isfinite(gap), np.maximum(gap, 0), np.nan)
