"""The change of the pores, from the matched pathways alone. A pathway that one scan does not show has no say."""

import numpy as np

from onh.measures.change import limits
from onh.measures.change.limits import OF_PORES
from onh.measures.change.matching import FEWEST_PAIRS
from onh.measures.change.overlay import Overlay
from onh.measures.change.pairs import Pairs
from onh.measures.change.record import STRAIN, Change, Changes, anchor_change, change_or, set_coverage
from onh.measures.change.strain import TOO_FEW
from onh.measures.lamina.catalogue import DEPTH_BANDS_UM, in_band, in_sector
from onh.measures.record import SECTORS, Measures

_AREA, _ELONGATION = "pore_area_median_um2", "pore_elongation_median"
_DIAMETER, _BEAM, _BEAM_RATIO = "pore_diameter_median_um", "beam_thickness_um", "beam_pore_ratio"
# A ratio this many median deviations off counts half: there a pore was split or merged in one scan.
_FAR = 3.5
_SECTOR_FACTOR = 1.5
_FEWEST_FOR_SPREAD = 15
_NO_SPREAD = f"a spread needs {_FEWEST_FOR_SPREAD} matched pathways with a size"


def contrast_gap(overlay: Overlay) -> float:
    """As `Overlay.signal_gap`, for the pores' contrast-to-noise ratio, if that differs more."""
    first, second = (eye.findings and eye.findings.contrast_to_noise for eye in (overlay.first, overlay.second))
    return max(abs(float(np.log(second / first))) if first and second else 0, overlay.signal_gap)


def compare_pores(overlay: Overlay, pairs: Pairs, strains: Changes) -> Changes:
    gap, sectors = contrast_gap(overlay), overlay.sectors_of(pairs.xy_um)
    steps_um = [(eye.sweep.row_gap_um[0], eye.sweep.ascan_um) for eye in (overlay.first, overlay.second)]
    unlike_um = float(np.linalg.norm(np.diff(steps_um, axis=0)))
    area = float(np.hypot(limits.PORE_AREA.at(gap, unlike_um), 2 * limits.NORMAL * overlay.registration.scale_error))
    floors = np.array([area, limits.PORE_SHAPE.at(gap, unlike_um), limits.TORTUOSITY.at(gap, unlike_um)])
    measures = overlay.first.measures
    changes = _in_part(measures, "", pairs, np.ones(len(sectors), bool), floors, strains[STRAIN.key])
    for band in DEPTH_BANDS_UM:
        for stem, name, floor in ((_AREA, "area_um2", floors[0]), (_ELONGATION, "elongation", floors[1])):
            change = _typical(pairs.in_band(name, band), pairs.weights, _SECTOR_FACTOR * floor)
            changes[in_band(stem, band)] = anchor_change(change, measures, in_band(stem, band), is_relative=True)
    changes = set_coverage(changes, pairs.compute_coverage(overlay))
    for index, sector in enumerate(SECTORS):
        prefix, strain = in_sector("", sector), strains[in_sector(STRAIN.key, sector)]
        own = _in_part(measures, prefix, pairs, sectors == index, _SECTOR_FACTOR * floors, strain)
        own = set_coverage(own, pairs.compute_coverage(overlay, index))
        changes |= {key: overlay.why_no_sectors or change for key, change in own.items()}
    return changes


def _in_part(
    measures: Measures, prefix: str, pairs: Pairs, part: np.ndarray, floors: np.ndarray, strain: Change | str
) -> Changes:
    """By `prefix` and key: the first scan's `measures`, and what its pores give once they have spread and grown."""
    (area, shape, tortuosity), weights = floors, pairs.weights[part]
    diameters_um = 2 * np.sqrt(pairs.area_um2[:, part] / np.pi)
    growth, diameter = _typical(pairs.area_um2[:, part], weights, area), _typical(diameters_um, weights, area / 2)
    changes: Changes = {
        _AREA: growth,
        _DIAMETER: diameter,
        "pore_diameter_sd_um": _spread(diameters_um, 2 * area),
        _ELONGATION: _typical(pairs.elongation[:, part], weights, shape),
        "tortuosity_median": _typical(pairs.tortuosity[:, part], weights, tortuosity),
        "pore_density_per_mm2": _divide_by_strain(Change(1, 1, 0), strain),
        "porosity": _divide_by_strain(growth, strain),
    }
    changes |= _derive_beams(measures, prefix, anchor_change(diameter, measures, prefix + _DIAMETER, True), strain)
    return {prefix + key: anchor_change(change, measures, prefix + key, True) for key, change in changes.items()}


def _typical(values: np.ndarray, weights: np.ndarray, floor: float) -> Change | str:
    """The first scan's median, and that times the pairs' usual ratio, which is far steadier than a second median."""
    known = np.isfinite(values[0] * weights)
    if known.sum() < FEWEST_PAIRS:
        return TOO_FEW
    first, ratios, weights = np.median(values[0, known]), np.log(values[1, known] / values[0, known]), weights[known]
    usual = np.median(ratios)
    for _ in range(8):
        misses = (ratios - usual) * np.sqrt(weights)
        trust = 1 / (1 + (misses / (_FAR * np.median(np.abs(misses)) + 1e-9)) ** 2)
        usual = np.average(ratios, weights=weights * trust)
    count = weights.sum() ** 2 / np.square(weights).sum()
    # The standard error of an M-estimate.
    slope = max(weights @ (trust * (2 * trust - 1)), weights @ trust / 2)
    error = np.linalg.norm(weights * trust * (ratios - usual)) / slope * np.sqrt(count / max(count - 1, 1))
    return change_or(
        first, first * np.exp(usual), first * np.hypot(limits.student(count, OF_PORES) * error, floor), TOO_FEW
    )


def _spread(values: np.ndarray, floor: float) -> Change | str:
    values = values[:, np.isfinite(values[0])]
    if (count := values.shape[1]) < _FEWEST_FOR_SPREAD:
        return _NO_SPREAD
    deviations = values.std(axis=1, ddof=1)
    # Each pair's share in the difference of the two deviations.
    first, second = (values - values.mean(axis=1, keepdims=True)) ** 2 / (2 * deviations[:, None] + 1e-9)
    error = (second - first).std(ddof=1) / np.sqrt(count)
    return change_or(
        deviations[0], deviations[1], np.hypot(limits.student(count) * error, floor * deviations[0]), TOO_FEW
    )


def _divide_by_strain(growth: Change | str, strain: Change | str) -> Change | str:
    """The relative change of a quantity per unit area of the lamina."""
    if isinstance(growth, str) or isinstance(strain, str):
        return growth if isinstance(growth, str) else strain
    ratio = growth.second / growth.first / (1 + strain.change / 100) ** 2
    return Change(1, ratio, float(np.hypot(growth.limit / growth.first, strain.limit / 50)))


def _derive_beams(measures: Measures, prefix: str, diameter: Change | str, strain: Change | str) -> Changes:
    """The strain moves neighbouring pores apart, and what the pores gain, the beam between them loses."""
    beam = anchor_change(diameter if isinstance(diameter, str) else strain, measures, prefix + _BEAM)
    if isinstance(beam, str) or isinstance(diameter, str) or isinstance(strain, str):
        return dict.fromkeys((_BEAM, _BEAM_RATIO), beam)
    percent_um = (beam.first + diameter.first) / 100
    second_um = max(beam.first + percent_um * strain.change - diameter.change, 0)
    ratios = beam.first / diameter.first, second_um / diameter.second
    ratio_limit = np.hypot((1 + ratios[0]) * diameter.limit, percent_um * strain.limit) / diameter.first
    return {
        _BEAM: Change(beam.first, second_um, float(np.hypot(diameter.limit, percent_um * strain.limit))),
        _BEAM_RATIO: Change(*ratios, float(ratio_limit)),
    }
