"""From two scans of an eye to every change, each given or withheld."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from onh.measures.change.disc import compare_disc
from onh.measures.change.lamina import SharedLamina, compare_lamina
from onh.measures.change.landmarks import find_landmarks
from onh.measures.change.levelling import find_level
from onh.measures.change.likeness import Likeness
from onh.measures.change.matching import FEWEST_PAIRS, match_pathways
from onh.measures.change.outlines import measure_outline_mismatch
from onh.measures.change.overlay import Overlay
from onh.measures.change.pairs import Pairs
from onh.measures.change.pores import compare_pores
from onh.measures.change.record import CHANGE_MEASURES, Changes
from onh.measures.change.registration import register
from onh.measures.change.rnfl import compare_rnfl
from onh.measures.change.scanned_eye import ScannedEye
from onh.measures.change.strain import compare_strain
from onh.measures.change.tracks import find_tracks
from onh.measures.record import keys_of
from onh_core.records.pores import Findings

_LEAST_SHARED, _LEAST_OUTSIDE_MM2 = 0.6, 0.5
_GREATEST_SCALE = 0.15
# Pathways that are paired by chance lie evenly within their reach, and so miss by about 0.7 of it.
_GREATEST_MISS = 0.5
_ORDINALS = ("first", "second")

_NOT_SOUGHT = "the lamina and its pores were not sought in both scans; leave out --only"
_UNMATCHED = "the pathways of the two scans do not form one pattern, so none can be matched"
_TOO_LITTLE = (
    "overlap too little: {found}. Expected {:.0%} of the disc and {} mm2 of the retina around it. "
    "Scan again, centred on the disc and over a larger area."
)


@dataclass(frozen=True, eq=False)
class Difference:
    """All that has changed. `lamina` is None unless it was sought in both scans, and `pairs` unless pores matched.

    `circle_fraction` is the share of the RNFL's circle that both scans show.
    """

    overlay: Overlay
    likeness: Likeness
    changes: Changes
    circle_fraction: float
    lamina: SharedLamina | None
    pairs: Pairs | None


def overlay_of(first: ScannedEye, second: ScannedEye) -> Overlay | None:
    """None if the scans share too little of Bruch's membrane to be laid over each other."""
    registration = register(first, second, (find_landmarks(first), find_landmarks(second)))
    level = find_level(first, second, registration.transform)
    return Overlay(first, second, registration, level) if level else None


def measure_change(first: ScannedEye, second: ScannedEye, cup_offset_um: float) -> Difference | str:
    """The difference, or what is wrong with the two scans, as the end of a sentence about them."""
    overlay = overlay_of(first, second)
    if overlay is None or overlay.registration.area_mm2 < _LEAST_OUTSIDE_MM2:
        return _TOO_LITTLE.format(_LEAST_SHARED, _LEAST_OUTSIDE_MM2, found="they share hardly any retina")
    if (shared := min(overlay.shared_fraction, overlay.bmo.known.mean())) < _LEAST_SHARED:
        return _TOO_LITTLE.format(_LEAST_SHARED, _LEAST_OUTSIDE_MM2, found=f"they share {shared:.0%} of the disc")
    likeness = Likeness.of(overlay)
    if not likeness.is_same_eye:
        vessels = f"their vessels' shadows correlate by {likeness.shadows:.2f}, and " * bool(
            np.isfinite(likeness.shadows)
        )
        return (
            f"seem to show two different eyes: {vessels}their ILMs differ by {likeness.ilm_um:.0f} um. "
            "Check the subject, and that both were analysed with the right --bscan-order and spacing."
        )
    if abs(np.log(scale := overlay.transform.scale)) > _GREATEST_SCALE:
        return (
            f"differ in scale by {scale - 1:+.0%}; expected under {_GREATEST_SCALE:.0%}. "
            "Check their spacings, and give both the same axial length."
        )
    if (mismatch := measure_outline_mismatch(overlay)).found_um > mismatch.limit_um:
        return (
            f"have BMO outlines that disagree by {mismatch.found_um:.0f} um; expected under {mismatch.limit_um:.0f}. "
            "The eye probably moved during one scan. Look for broken vessels in both reports, and scan again or "
            "correct the BMO in a review."
        )
    rnfl, circle_fraction = compare_rnfl(overlay)
    lamina = SharedLamina.of(overlay)
    changes = compare_disc(overlay, cup_offset_um) | rnfl | compare_lamina(overlay, lamina, _NOT_SOUGHT)
    pairs = _pairs(overlay, lamina) if lamina else _NOT_SOUGHT
    # Pores that are too faint to be measured still mark places, if they form one pattern in both scans.
    unmeasured = _in_either(overlay, lambda findings: findings.why_unmeasured) if isinstance(pairs, Pairs) else pairs
    if isinstance(pairs, Pairs):
        changes |= compare_strain(overlay, pairs)
        changes |= {} if unmeasured else compare_pores(overlay, pairs, changes)
    ordered = {key: changes.get(key, unmeasured) if unmeasured else changes[key] for key in keys_of(CHANGE_MEASURES)}
    return Difference(overlay, likeness, ordered, circle_fraction, lamina, pairs if isinstance(pairs, Pairs) else None)


def _in_either(overlay: Overlay, reason_of: Callable[[Findings], str | None]) -> str | None:
    for ordinal, eye in zip(_ORDINALS, (overlay.first, overlay.second), strict=True):
        assert eye.findings is not None
        if reason := reason_of(eye.findings):
            return f"in the {ordinal} scan, {reason}"
    return None


def _pairs(overlay: Overlay, lamina: SharedLamina) -> Pairs | str:
    if reason := _in_either(overlay, lambda own: own.withheld or (None if len(own.pores) else "no pores were found")):
        return reason
    tracks = find_tracks(overlay, lamina)
    matches = match_pathways(*tracks)
    if len(matches) < FEWEST_PAIRS or np.median(matches.misses) > _GREATEST_MISS:
        return _UNMATCHED
    return Pairs.of(tracks, matches)
