"""Finding the saccades of a raster, and the shift or repeat that undoes each.

Evidence is a log-likelihood ratio, summed as in `gaps.saturate_evidence`. Its thresholds were set on simulated eyes.
"""

from dataclasses import replace

import numpy as np

from onh_core.motion.continuity import WINDOW_SIZE, ContinuityModel
from onh_core.motion.gaps import Gap, Move
from onh_core.motion.matching import Matcher
from onh_core.motion.profiles import Profiles, compute_profiles
from onh_core.motion.screening import NEIGHBOR_WEIGHT, REPEATS_UM, SKIP_UM, SYMMETRY_WEIGHT, GapScreen, Stretch
from onh_core.records.fundus import is_evenly_spaced
from onh_core.records.motion import Saccade
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces

# The search for a move starts from the best of these shifts, the screened repeats and the best correlation.
_SHIFTS_UM, _SEARCH_STEPS_UM = range(-400, 401, 100), (48.0, 16.0)
_SHIFT_EVIDENCE, _REPEAT_EVIDENCE = 20.0, 50.0
# Between two neighbouring B-scans: the outline's weight, and the evidence for a skip within the disc and outside it.
_OUTLINE_WEIGHT, _DISC_SKIP_EVIDENCE, _SKIP_EVIDENCE = 0.35, 32.0, 42.0
# Across a wider gap, only a longer skip shows, and the outline says more than the A-scans do.
_WIDE_SKIP_UM, _WIDE_SYMMETRY_WEIGHT, _WIDE_OUTLINE_WEIGHT, _WIDE_SKIP_EVIDENCE = 240.0, 1.8, 2.0, 25.0
# A blink or a slow move within the disc counts as a skip unless its evidence is below this.
_VERIFIED_EVIDENCE = -20.0
# A move of less than this is jitter.
_JITTER_UM = 50.0
# Where no channel is correlated between neighbouring B-scans, as in noise, there is no continuity to break.
_MIN_NEIGHBOR_CORRELATION = 0.3
# Smaller rasters do not show what is usual between their B-scans.
_LEAST_SAMPLES, _LEAST_SIDES_UM, _WIDEST_STEP_UM = 20, (600.0, 1200.0), 130.0


def with_saccades(scan: Scan, surfaces: Surfaces | None = None) -> Scan:
    """Search a raster for saccades.

    Args:
        scan: any scan. One that has been searched already, or cannot be, is returned as it is.
        surfaces: its traced surfaces. Without them, small and slow saccades are missed more often.

    Returns:
        The scan with its `saccades`, and a note on each.
    """
    spacing, (bscans, rows, ascans) = scan.spacing, scan.pixels.shape
    steps_um = (spacing.bscan_um or np.inf, spacing.depth_um or 0.0, spacing.ascan_um or 0.0)
    if scan.saccades is not None or scan.pattern != "raster" or scan.en_face or not is_evenly_spaced(scan):
        return scan
    sides_um = np.multiply((rows, ascans), steps_um[1:])
    if steps_um[0] > _WIDEST_STEP_UM or any(sides_um < _LEAST_SIDES_UM) or min(bscans, rows, ascans) < _LEAST_SAMPLES:
        return scan
    saccades = find_saccades(compute_profiles(scan.pixels, *steps_um, surfaces))
    return replace(scan, saccades=saccades, notes=(*scan.notes, *(_note(one, steps_um[0]) for one in saccades)))


def find_saccades(profiles: Profiles) -> tuple[Saccade, ...]:
    """Find the saccades in a raster's profiles, in the order of its B-scans."""
    values = profiles.values[np.isfinite(profiles.values[:, 0, 0])]
    if len(values) < 2 * WINDOW_SIZE:
        return ()
    correlations = (values[1:] * values[:-1]).sum(axis=(0, 2)) / (np.square(values).sum(axis=(0, 2)) + 1e-12)
    if correlations.max() < _MIN_NEIGHBOR_CORRELATION:
        return ()
    model = ContinuityModel(profiles)
    screen, matcher, segments, found = GapScreen(model), Matcher(profiles), [model.valid_bscans], []
    # A saccade is echoed by the gaps near it. So the strongest is taken first, and each side is then searched alone.
    while segments:
        bscans = segments.pop()
        for stretch in screen.find_stretches(bscans):
            if saccade := _explain_stretch(model, matcher, bscans, stretch):
                found.append(saccade)
                segments += [bscans[bscans <= saccade.before], bscans[bscans >= min(saccade.after, stretch.after)]]
                break
    saccades: list[Saccade] = []
    for saccade in sorted(found, key=lambda one: one.before):
        # A second saccade among repeated B-scans may have been matched against them.
        if saccades and saccade.before < saccades[-1].after:
            saccades[-1] = Saccade(saccades[-1].before, max(saccade.after, saccades[-1].after))
        else:
            saccades.append(saccade)
    return tuple(saccades)


def _explain_stretch(model: ContinuityModel, matcher: Matcher, bscans: np.ndarray, stretch: Stretch) -> Saccade | None:
    """None if the eye is where it should be after this stretch, whatever lies within it."""
    whole = Gap(model, bscans, stretch.before, stretch.after)
    if whole.step_count > 1 and stretch.likeliest + 1 in bscans:
        # A sudden shift resembles a slow skip. It is the whole saccade if the stretch's two ends agree with it.
        single = Gap(model, bscans, stretch.likeliest, stretch.likeliest + 1)
        move = _fit_correction(single, matcher)
        error_um = np.subtract(whole.fit_move(move, _SEARCH_STEPS_UM), move) * (1, model.profiles.column_um)
        saccade = _join_sides(single, move, stretch.baseline)
        if saccade and saccade.steps and np.abs(error_um).max() <= 1.5 * _JITTER_UM:
            return saccade
    return _join_sides(whole, _fit_correction(whole, matcher), stretch.baseline)


def _fit_correction(gap: Gap, matcher: Matcher) -> Move:
    """The likeliest shift and repeat. Each is kept only if there is evidence for it, or if it is jitter."""
    profiles = gap.model.profiles
    match, jitter = matcher(gap.before, gap.after), round(_JITTER_UM / profiles.column_um)
    onward_um = -(match.back + gap.step_count) * profiles.bscan_um
    starts = [Move(start_um, match.shift) for start_um in (0, onward_um, onward_um + profiles.bscan_um)]
    starts += [*(Move(0, round(shift_um / profiles.column_um)) for shift_um in _SHIFTS_UM), *map(Move, REPEATS_UM)]
    best = gap.fit_move(max(starts, key=gap.score_move), _SEARCH_STEPS_UM)
    if best.onward_um > -_JITTER_UM or gap.compare_ascans(best, Move(0, best.shift)) < _REPEAT_EVIDENCE:
        best = Move(0, best.shift)
    if abs(best.shift) <= jitter:
        return best
    still = max((Move(best.onward_um, shift) for shift in range(-jitter, jitter + 1)), key=gap.score_move)
    outline = gap.compare_outlines(best, still) * (1 if gap.step_count == 1 else _WIDE_OUTLINE_WEIGHT)
    return best if gap.compare_ascans(best, still) + outline > _SHIFT_EVIDENCE else still


def _join_sides(gap: Gap, move: Move, baseline: float) -> Saccade | None:
    """The saccade that `move` undoes, or one that cannot be undone if a skip is left. None for jitter."""
    profiles = gap.model.profiles
    steps = gap.step_count + round(move.onward_um / profiles.bscan_um)
    joined = Saccade(gap.before, gap.after + max(1 - steps, 0), max(steps, 1), move.shift * profiles.column_um)
    if joined.after > gap.bscans[-1] or _has_skip(gap, joined, move.shift, baseline):
        return Saccade(gap.before, gap.after)
    return joined if joined.repeated or abs(move.shift) > round(_JITTER_UM / profiles.column_um) else None


def _has_skip(gap: Gap, joined: Saccade, shift: int, baseline: float) -> bool:
    """Whether part of the eye may be missing between the two sides of `gap`, once they are `joined`."""
    profiles = gap.model.profiles
    join, move = replace(gap, after=joined.after), Move(-joined.repeated * profiles.bscan_um, shift)
    skip = Move(move.onward_um + (SKIP_UM if gap.step_count == 1 else _WIDE_SKIP_UM), shift)
    ascans, outline = join.compare_ascans(skip, move), join.compare_outlines(skip, move)
    symmetry = join.compute_symmetry(move)
    open_bscans = np.flatnonzero(np.isfinite(profiles.opening_um).any(axis=1))
    is_in_disc = (open_bscans <= gap.after).any() and (open_bscans >= gap.before).any()
    if gap.step_count == 1:
        evidence = ascans + NEIGHBOR_WEIGHT * baseline + SYMMETRY_WEIGHT * symmetry + _OUTLINE_WEIGHT * outline
        return evidence > (_DISC_SKIP_EVIDENCE if is_in_disc else _SKIP_EVIDENCE)
    evidence = ascans + _WIDE_SYMMETRY_WEIGHT * symmetry + _WIDE_OUTLINE_WEIGHT * outline
    is_blank = gap.before + 1 not in gap.bscans
    if not len(open_bscans) and not is_blank:
        # Without an outline the disc may lie anywhere, and the screen has found a slow skip here already.
        return evidence > 0
    is_one_blank = is_blank and gap.step_count == 2
    return evidence > (_VERIFIED_EVIDENCE if is_in_disc and not is_one_blank else _WIDE_SKIP_EVIDENCE)


def _note(saccade: Saccade, bscan_um: float) -> str:
    where = f"The eye moved between B-scans {saccade.before} and {saccade.after}"
    if not saccade.steps and saccade.after > saccade.before + 1:
        where = where.replace("moved", "moved or blinked")
    if not saccade.steps:
        return f"{where}, and the two sides cannot be joined."
    moves = (f"{abs(saccade.sideways_um):.0f} µm sideways", f"{saccade.repeated * bscan_um:.0f} µm back")
    return f"{where}, by {' and '.join(moves) if saccade.repeated else moves[0]}."
