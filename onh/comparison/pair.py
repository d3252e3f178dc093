"""Two analyses of an eye, compared or refused."""

from dataclasses import dataclass
from pathlib import Path

from onh.analysis import Analysis
from onh.comparison.reviews import load_reviewed
from onh.measures.change.measure import Difference, measure_change
from onh.measures.change.record import Changes
from onh.measures.change.scanned_eye import ScannedEye
from onh_core.errors import InputError

# What must be the same in both analyses, and the option that sets it. A model that only one of them ran is no conflict.
_SETTINGS = {
    "ilm_model_sha256": "--ilm-model",
    "ilm_model_config_sha256": "--ilm-model",
    "pore_model_sha256": "--pore-model",
    "pore_model_config_sha256": "--pore-model",
    "cup_offset_um": "--cup-offset-um",
    "motion_check": "--no-motion-check",
    "version": "version of onh",
}
_EYES = {"od": "right", "os": "left"}


@dataclass(frozen=True, eq=False)
class Comparison:
    first: Analysis
    second: Analysis
    difference: Difference

    @property
    def changes(self) -> Changes:
        """By each measure's key: its `Change`, or the reason why none can be given."""
        return self.difference.changes

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the numbers, as sentences."""
        difference, notes = self.difference, []
        if self.first.settings["scan_fingerprint"] == self.second.settings["scan_fingerprint"]:
            notes.append("Both results come from the same pixels.")
        if (shared := difference.overlay.shared_fraction) < 0.98:
            notes.append(f"Both scans show {shared:.0%} of the disc. Every value is of that part.")
        if not isinstance(self.changes["rnfl_um"], str) and difference.circle_fraction < 0.9:
            notes.append(
                f"The RNFL is the mean over the {difference.circle_fraction:.0%} of its circle that both show. "
                "It does not compare with the mean around a whole circle."
            )
        if bool(self.first.review) != bool(self.second.review):
            notes.append("Only one scan was reviewed. A fault of the model that both share then looks like a change.")
        return notes


def compare(first: Analysis | str | Path, second: Analysis | str | Path) -> Comparison:
    """Compare two analyses, or their result folders. Scans that do not compare raise an `InputError` that says why.

    A folder is taken with the latest review of its scan.
    """
    names = [one.scan.name if isinstance(one, Analysis) else str(one) for one in (first, second)]
    before, after = (one if isinstance(one, Analysis) else load_reviewed(Path(one)) for one in (first, second))
    outcome = _conflict(before, after) or measure_change(
        _scanned_eye(before, names[0]), _scanned_eye(after, names[1]), before.settings["cup_offset_um"]
    )
    if isinstance(outcome, str):
        raise InputError(f"{names[0]} and {names[1]}: {outcome}")
    return Comparison(before, after, outcome)


def _conflict(first: Analysis, second: Analysis) -> str | None:
    if first.scan.eye and second.scan.eye and first.scan.eye != second.scan.eye:
        eyes = f"a {_EYES[first.scan.eye]} eye and a {_EYES[second.scan.eye]} eye"
        return f"are {eyes}; expected one eye at two visits. Give two scans of one eye, or correct its --eye."
    for key, option in _SETTINGS.items():
        values = [one.settings.get(key) for one in (first, second)]
        if None not in values and values[0] != values[1]:
            return (
                f"were made with different {'models' if 'model' in key else 'settings'} ({key} is {values[0]!s:.12} "
                f"and {values[1]!s:.12}), which would look like a change. Analyse both again with the same {option}."
            )
    return None


def _scanned_eye(analysis: Analysis, name: str) -> ScannedEye:
    scan, surfaces, disc = analysis.scan, analysis.surfaces, analysis.disc
    if surfaces is None or disc is None or disc.bmo is None:
        reason = analysis.measures.withheld.get("bmo_area_mm2", "analyse the scan again")
        raise InputError(
            f"{name}: has no BMO to register by; expected a raster or star through the disc. Its results say: {reason}"
        )
    placed = bool(analysis.review and analysis.review.openings)
    return ScannedEye(scan, surfaces, disc, disc.bmo, analysis.findings, analysis.measures, placed)
