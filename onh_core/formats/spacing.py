"""Which spacings an eye can have."""

from collections.abc import Sequence

from onh_core.errors import InputError
from onh_core.records.scan import AXES, ScanOptions, Spacing, SpacingSource

# Writers that know no spacing store 1 mm, so the range stops short of it.
_STEP_RANGE_UM = (0.1, 990.0)
# Wider than any widefield scan, and a long circle.
_MAX_EXTENT_UM = 40_000.0
# A user's step agrees with a file's to within rounding, and with a nominal one to within the range of eyes.
_SAME, _EYES_VARY = 0.02, 0.25


def is_plausible(step_um: float | None, samples: int) -> bool:
    if step_um is None:
        return False
    return _STEP_RANGE_UM[0] <= step_um <= _STEP_RANGE_UM[1] and step_um * (samples - 1) <= _MAX_EXTENT_UM


def checked_spacing(
    stated: Spacing, shape: Sequence[int], options: ScanOptions, name: str
) -> tuple[Spacing, list[str], list[str]]:
    """Drop what no eye can have from a file's spacing, and put the user's values over it.

    Also returns notes on what was dropped, and on where the user contradicts the file.
    """
    steps: list[float | None] = []
    sources: list[SpacingSource] = []
    notes, conflicts = [], []
    for axis, samples in zip(AXES, shape, strict=True):
        step_um, given_um = getattr(stated, f"{axis}_um"), getattr(options, f"{axis}_um")
        source = stated.source_of(axis)
        # Headers hold float32 millimetres; rounding gives every format the same number.
        own_um = float(f"{step_um:.6g}") if samples > 1 and is_plausible(step_um, samples) else None
        steps.append(own_um if given_um is None else float(given_um))
        sources.append(source if given_um is None else "user")
        if given_um is None:
            if own_um is None and samples > 1 and step_um is not None:
                notes.append(_refusal(axis, step_um, samples))
        elif not is_plausible(given_um, samples):
            raise InputError(
                f"{name}: --{axis}-um is {given_um:g} for {samples} samples; expected {_STEP_RANGE_UM[0]:g} to "
                f"{_STEP_RANGE_UM[1]:g}, and {_MAX_EXTENT_UM / 1000:g} mm in all at most. Give it in micrometres."
            )
        elif own_um and abs(given_um / own_um - 1) > (_EYES_VARY if source == "nominal" and axis != "depth" else _SAME):
            conflicts.append(f"The file's {axis} spacing is {own_um:.4g} um; taken as {given_um:g} um, as asked.")
    return Spacing(steps[0], steps[1], steps[2], tuple(sources), stated.reference_eye_mm), notes, conflicts


def _refusal(axis: str, step_um: float, samples: int) -> str:
    step_mm = step_um / 1000
    if abs(step_mm - 1) < 1e-3:
        cause = "a placeholder"
    elif step_mm > 1 and is_plausible(step_mm, samples):
        cause = "probably micrometres stored as millimetres"
    else:
        cause = "not possible in an eye"
    return f"The file's {axis} spacing of {step_mm:g} mm is {cause}, and was ignored: give --{axis}-um."
