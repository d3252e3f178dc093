"""The lamina's strain in the BMO plane, from the displacements of the matched pathways."""

import numpy as np

from onh.measures.change import limits
from onh.measures.change.matching import FEWEST_PAIRS
from onh.measures.change.overlay import Overlay
from onh.measures.change.pairs import Pairs
from onh.measures.change.record import STRAIN, STRAIN_PARTS, Change, Changes, set_coverage
from onh.measures.lamina.catalogue import in_sector
from onh.measures.record import SECTORS, keys_of

TOO_FEW = f"fewer than {FEWEST_PAIRS} pathways with this measure are matched here"
_TOO_CLOSE = "the matched pathways lie too close together to show a strain"
_WIDEST_PERCENT = 10.0
# The mean, horizontal, vertical and shear strain, from the gradient (du/dx, dv/dx, du/dy, dv/dy).
_PARTS = np.array([[0.5, 0, 0, 0.5], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0.5, 0.5, 0]])
_LEAST_NOISE_UM = 1.0


def compare_strain(overlay: Overlay, pairs: Pairs) -> Changes:
    matches, sectors = pairs.matches, overlay.sectors_of(pairs.xy_um)
    of_scale = 100 * limits.NORMAL * overlay.registration.scale_error
    floor = float(np.hypot(limits.STRAIN_PERCENT.at(overlay.signal_gap), of_scale))
    mean, *parts = _strains(matches.places_um, matches.moves_um, floor)
    changes: Changes = {STRAIN.key: mean}
    for key, part in zip(keys_of(STRAIN_PARTS), parts, strict=True):
        changes[key] = overlay.why_no_sectors or part
    changes = set_coverage(changes, pairs.compute_coverage(overlay))
    for index, sector in enumerate(SECTORS):
        own = _strains(
            matches.places_um[sectors == index], matches.moves_um[sectors == index], limits.SECTOR_FACTOR * floor
        )
        change = overlay.why_no_sectors or own[0]
        changes |= set_coverage({in_sector(STRAIN.key, sector): change}, pairs.compute_coverage(overlay, index))
    return changes


def _strains(places_um: np.ndarray, moves_um: np.ndarray, floor: float) -> list[Change | str]:
    """Each of `_PARTS`, from a robust linear fit."""
    if len(places_um) < FEWEST_PAIRS:
        return [TOO_FEW] * len(_PARTS)
    terms = np.column_stack([np.ones(len(places_um)), (places_um - places_um.mean(axis=0)) / 100])
    weights = np.ones(len(terms))
    for _ in range(6):
        solver = np.linalg.pinv(terms * np.sqrt(weights)[:, None]) * np.sqrt(weights)
        misses_um = np.linalg.norm(moves_um - terms @ solver @ moves_um, axis=1)
        weights = 1 / (1 + (misses_um / (2 * max(float(np.median(misses_um)), _LEAST_NOISE_UM))) ** 2)
    gradient = solver[1:] @ moves_um
    # A turn of the lamina is no strain: take the stretch of its polar decomposition.
    left, sizes, _ = np.linalg.svd(np.eye(2) + gradient / 100)
    stretch = 100 * (left * sizes @ left.T - np.eye(2))
    variances = np.maximum(misses_um**2 / 2, _LEAST_NOISE_UM**2) * len(terms) / (len(terms) - 3)
    covariance = np.kron(solver[1:] * variances @ solver[1:].T, np.eye(2))
    errors = np.sqrt(np.einsum("pi,ij,pj->p", _PARTS, covariance, _PARTS))
    # One axis does not share the averaging that the mean over both has.
    bounds = np.hypot(limits.student(2 * len(terms) - 5) * errors, floor * np.array([1, 1.5, 1.5, 1]))
    flat = np.linalg.matrix_rank(terms) < 3
    return [
        Change(0.0, float(value), float(bound)) if bound <= _WIDEST_PERCENT and not flat else _TOO_CLOSE
        for value, bound in zip(_PARTS @ stretch.ravel(), bounds, strict=True)
    ]
