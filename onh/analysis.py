"""From a scan to its surfaces, pores and measures."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ilm_bundle import predict as ilm_bundle
from lc_pore_bundle import predict as pore_bundle
from onh.measures.disc import DEFAULT_CUP_OFFSET_UM, Disc, measure_disc
from onh.measures.lamina.catalogue import LAMINA_MEASURES
from onh.measures.lamina.measure import confined_to_disc, measure_lamina
from onh.measures.lamina.pores import PoreCensus
from onh.measures.lamina.shape import SHAPE_MEASURES
from onh.measures.quality import QUALITY_MEASURES, measure_quality
from onh.measures.record import DISC_MEASURES, Measures, keys_of
from onh.measures.rnfl import RNFL_MEASURES, Rnfl, measure_rnfl
from onh.measures.single_bscan import BSCAN_MEASURES, measure_single_bscan
from onh.reading import read
from onh.review import corrected_surfaces, drop_impossible_edits, reviewed_findings, unfollowed_bscans
from onh_core import __version__
from onh_core.errors import InputError
from onh_core.formats.options import with_fovea_angle
from onh_core.inference.devices import Precision, check_device
from onh_core.inference.history import read_history, simulated_only
from onh_core.inference.model_folder import BundleFolder
from onh_core.labels.review import Review, read_review, review_path
from onh_core.motion.saccades import with_saccades
from onh_core.records.axial_length import corrected_for_axial_length
from onh_core.records.fingerprint import fingerprint
from onh_core.records.motion import saccades_across
from onh_core.records.pores import Box, Findings
from onh_core.records.scan import Scan
from onh_core.records.surfaces import Surfaces

MEASURES = (*QUALITY_MEASURES, *DISC_MEASURES, *RNFL_MEASURES, *BSCAN_MEASURES, *LAMINA_MEASURES, *SHAPE_MEASURES)
_MODEL_FACTS = ("sha256", "config_sha256", "trained_on", "simulated_only", "simulated_networks")
_PORES_MOVED = "eye motion: a saccade crosses the lamina, and has cut, repeated or skipped pores"


class Preview(NamedTuple):
    """A scan's pixels are those of its report's pictures. Only those in the box are exact."""

    exact: Box | None


@dataclass(frozen=True, eq=False)
class Analysis:
    """One scan's results. Where a `review` was applied, everything follows it.

    Attributes:
        surfaces, disc: None where the ILM was not traced.
        findings: the lamina and the pores within the disc, or None where none were sought.
        settings: how the measures were made: the version, the options, and each model's checksum and data.
        automatic: after a review, what the models alone gave.
        candidates: after a review, the model's own pores within the corrected disc.
        census: the pathways of `findings`, measured.
        rnfl: the nerve fibre layer's curve around the disc; None where the ILM was not traced.
        predicted: the model's own findings, before those away from the disc were dropped.
        preview: set where the results were loaded without their scan.
    """

    scan: Scan
    surfaces: Surfaces | None
    disc: Disc | None
    findings: Findings | None
    measures: Measures
    settings: dict[str, Any] = field(default_factory=dict)
    review: Review | None = None
    automatic: "Analysis | None" = None
    candidates: Findings | None = None
    census: PoreCensus | None = None
    predicted: Findings | None = None
    preview: Preview | None = None
    rnfl: Rnfl | None = None

    @property
    def notes(self) -> list[str]:
        """What was assumed or could not be followed, as sentences."""
        notes = [*self.scan.notes, *(self.disc.notes if self.disc else ())]
        if self.findings and (bridged := self.findings.bridged):
            notes.append(f"Pores were sought with blank B-scan {', '.join(map(str, bridged))} filled from either side.")
        review, reason = self.review, self.findings and self.findings.why_unmeasured
        if review and reason and (review.confirmed or review.rejected or len(review.added)):
            notes.append(f"The pore edits are kept for training, but give no pore measures: {reason.rstrip('.')}.")
        if review and self.disc and (bscans := unfollowed_bscans(self.disc, review)):
            notes.append(
                f"The corrections in B-scan {', '.join(map(str, bscans))} are not measured, "
                "since a saccade repeated or displaced that part of the scan."
            )
        return notes + list(review.refusals if review else ())


class Analyzer:
    """Loads the models once, and then analyses any number of scans.

    A `<name>.review.json` beside a scan's file is applied, unless `review` is False. No other labels ever are.
    Rasters are searched for saccades, unless `motion_check` is False.
    The networks run in the device's fastest precision, unless `precision` is "float32".
    """

    def __init__(
        self,
        only: Literal["ilm", "pores"] | None = None,
        device: str | None = None,
        ilm_model: str | Path | None = None,
        pore_model: str | Path | None = None,
        cup_offset_um: float = DEFAULT_CUP_OFFSET_UM,
        review: bool = True,
        motion_check: bool = True,
        precision: Precision = None,
    ) -> None:
        if only not in (None, "ilm", "pores"):
            raise InputError(f"only is '{only}'; expected 'ilm', 'pores' or None.")
        if precision not in (None, "float32"):
            raise InputError(f"precision is '{precision}'; expected 'float32' or None.")
        if device:
            check_device(device)
        self.review = review
        self.ilm = None if only == "pores" else ilm_bundle.load_model(ilm_model, device, precision)
        self.pores = None if only == "ilm" else pore_bundle.load_model(pore_model, device, precision)
        self.settings: dict[str, Any] = {"version": __version__, "cup_offset_um": cup_offset_um}
        self.settings |= {"motion_check": motion_check, "precision": precision}
        self._training_scans: dict[str, set[str] | None] = {}
        for name, model in (("ilm_model", self.ilm), ("pore_model", self.pores)):
            described = _described(model.bundle) if model else {}
            self.settings |= {f"{name}_{key}": described.get(key) for key in _MODEL_FACTS}
            self._training_scans[name] = set(model.bundle.metadata.get("training_scans", ())) if model else None

    def review_of(self, path: Path | None, name: str) -> Path | None:
        """The review that would be applied to the scan of this path and name."""
        found = review_path(path, name) if path and self.review else None
        return found if found and found.is_file() else None

    def __call__(
        self, scan: Scan, axial_length_mm: float | None = None, fovea_angle_deg: float | None = None
    ) -> Analysis:
        if scan.en_face and not self.pores:
            raise InputError(
                f"{scan.path or scan.name}: holds en-face images, which show no ILM. Leave out --only ilm."
            )
        corrected = corrected_for_axial_length(scan, axial_length_mm)
        surfaces = self.ilm(corrected) if self.ilm and not scan.en_face else None
        findings = self.pores(corrected) if self.pores else None
        return self.measured(scan, surfaces, findings, axial_length_mm, fovea_angle_deg)

    def measured(
        self,
        scan: Scan,
        surfaces: Surfaces | None,
        findings: Findings | None,
        axial_length_mm: float | None = None,
        fovea_angle_deg: float | None = None,
    ) -> Analysis:
        """The analysis of a scan as it was read, from what these models found in it, here or in a host."""
        path = self.review_of(scan.path, scan.name)
        review = read_review(path, scan) if path else None
        scan = corrected_for_axial_length(scan, axial_length_mm)
        scan = scan if fovea_angle_deg is None else with_fovea_angle(scan, fovea_angle_deg)
        scan = with_saccades(scan, surfaces) if self.settings["motion_check"] else scan
        settings = self.settings | {"axial_length_mm": axial_length_mm or scan.axial_length_mm}
        settings["fovea_angle_deg"] = scan.fovea_angle_deg
        # These stay out of `self.settings`, so that a cohort can be carried on with other hardware.
        settings |= next(model for model in (self.ilm, self.pores) if model).runs_on
        settings["scan_fingerprint"] = mark = fingerprint(scan)
        for name, seen in self._training_scans.items():
            settings[f"{name}_trained_on_this_scan"] = None if seen is None else mark in seen
        return measure(scan, surfaces, findings, settings, review)


def _described(bundle: BundleFolder) -> dict[str, Any]:
    config = hashlib.sha256(json.dumps(bundle.read("inference.json"), sort_keys=True).encode()).hexdigest()
    unproven = simulated_only(read_history(bundle))
    facts = (bundle.checksum, config, bundle.metadata["trained_on"], bool(unproven), ", ".join(unproven))
    return dict(zip(_MODEL_FACTS, facts, strict=True))


def measure(
    scan: Scan,
    surfaces: Surfaces | None,
    findings: Findings | None,
    settings: dict[str, Any],
    review: Review | None = None,
) -> Analysis:
    """Every measure in `MEASURES`, from what the bundles found and a review of it."""
    automatic = _measured(scan, surfaces, findings, settings)
    return reviewed(automatic, review) if review else automatic


def reviewed(automatic: Analysis, review: Review) -> Analysis:
    """What the models alone gave, measured again with a person's corrections."""
    review = drop_impossible_edits(review, automatic.surfaces, automatic.disc)
    surfaces = automatic.surfaces and corrected_surfaces(automatic.surfaces, review)
    corrected = _measured(automatic.scan, surfaces, automatic.predicted, automatic.settings, review)
    return replace(corrected, review=review, automatic=automatic)


def _measured(
    scan: Scan,
    surfaces: Surfaces | None,
    findings: Findings | None,
    settings: dict[str, Any],
    review: Review | None = None,
) -> Analysis:
    """`surfaces` are corrected already. The pores are edited here, since the disc must not drop what a person added."""
    measures, disc, rnfl, census, candidates, predicted = Measures(), None, None, None, None, findings
    if surfaces is not None:
        disc = measure_disc(scan, surfaces, settings["cup_offset_um"], settings["fovea_angle_deg"])
        rnfl = measure_rnfl(scan, surfaces, disc, settings["fovea_angle_deg"])
        measures = measure_quality(scan, surfaces) | disc.measures | rnfl.measures
        lamina = findings.lamina.anterior if findings else None
        lamina = review.drawings["lamina"].over(lamina) if review and findings else lamina
        measures |= measure_single_bscan(scan, surfaces, lamina)
    if findings is not None:
        findings = confined_to_disc(scan, findings, disc) if disc else findings
        if review:
            candidates, findings = findings, reviewed_findings(scan, findings, review)
        if saccades_across(scan.saccades, np.isfinite(findings.lamina.anterior), scan.spacing.bscan_um):
            findings = replace(findings, withheld=findings.withheld or _PORES_MOVED)
        census = PoreCensus.of(scan, findings)
        measures |= measure_lamina(scan, findings, census, disc, surfaces)
    reason = "en-face images show no retinal surface" if scan.en_face else "not sought; leave out --only"
    measures = measures.withhold([key for key in keys_of(MEASURES) if key not in measures.values], reason)
    values = {key: measures.values[key] for key in keys_of(MEASURES)}
    withheld = {key: measures.withheld[key] for key, value in values.items() if value is None}
    ordered = Measures(values, withheld, measures.intervals)
    analysis = Analysis(scan, surfaces, disc, findings, ordered, settings, rnfl=rnfl)
    return replace(analysis, candidates=candidates, census=census, predicted=predicted)


def analyze(
    scan: Scan | str | Path, axial_length_mm: float | None = None, fovea_angle_deg: float | None = None, **options: Any
) -> Analysis:
    """Analyse one scan. `options` are those of `Analyzer`, which is quicker to keep for many scans."""
    return Analyzer(**options)(scan if isinstance(scan, Scan) else read(scan), axial_length_mm, fovea_angle_deg)
