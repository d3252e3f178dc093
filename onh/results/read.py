"""A result folder as an `Analysis` again, with no network run."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from onh.analysis import MEASURES, Analysis, Preview, measure
from onh.measures.lamina.catalogue import LAMINA_MEASURES
from onh.measures.quality import PIXEL_KEYS
from onh.measures.record import Measures, keys_of
from onh.report.encoding import pictures_of
from onh.report.page import data_of
from onh.results import stored as archive
from onh.results.migration import read_first_format
from onh.results.stored import Stored
from onh.review.pores import ids_at
from onh_core.errors import InputError
from onh_core.labels.review import Review, fit_review, parse_review, read_review_content
from onh_core.records.fingerprint import fingerprint
from onh_core.records.scan import Scan
from onh_core.records.storage import from_bytes
from onh_core.study import find_scans

_READ_ERRORS = (OSError, EOFError, LookupError, TypeError, ValueError, zipfile.BadZipFile)


def load(folder: str | Path, review: str | Path | None = None, scan: Scan | str | Path | None = None) -> Analysis:
    """The analysis in one scan's result folder.

    Args:
        review: a `.review.json` to apply in place of the one that the results were made with, if any.
        scan: the scan or its file. The folder holds exact pixels only around the lamina, so without this
            the others are those of the report's pictures, and `Analysis.preview` says so.
    """
    if review is not None:
        return load_with_review(Path(folder), read_review_content(Path(review)), Path(review), scan)
    return _as_stored(*_open_results(Path(folder), scan))


def load_with_review(
    folder: Path, content: dict[str, Any], review_path: Path, scan: Scan | str | Path | None = None
) -> Analysis:
    """As `load`, with a review's JSON. `review_path` names it in messages."""
    stored, own, preview = _open_results(folder, scan)
    edits = fit_review(content, review_path, own, stored.settings["scan_fingerprint"])
    if stored.review and _lacks_floor(stored):
        raise InputError(f"{folder}: version 0.1.0 kept only the reviewed pores. Analyse the scan with this review.")
    return _reviewed(stored, own, preview, edits, folder)


def read_applied_review(folder: Path) -> dict[str, Any] | None:
    """Return the JSON of the review that a scan's results were made with; None if there is none, or it is lost."""
    try:
        if (folder / archive.NAME).is_file():
            return from_bytes(Stored, (folder / archive.NAME).read_bytes()).review
        return data_of(folder / "report.html")["review"] or None
    except _READ_ERRORS:
        return None


def _open_results(folder: Path, scan: Scan | str | Path | None) -> tuple[Stored, Scan, Preview | None]:
    if not (folder / "measures.json").is_file():
        raise InputError(f"{folder}: has no measures.json; expected one scan's folder from `onh analyze --out`.")
    try:
        whole = (folder / archive.NAME).is_file()
        stored = from_bytes(Stored, (folder / archive.NAME).read_bytes()) if whole else read_first_format(folder)
        if stored.format_version != archive.FORMAT_VERSION:
            raise ValueError(f"its format_version is {stored.format_version}, not {archive.FORMAT_VERSION}")
        pictures = None if scan else _pictures(folder, stored)
    except _READ_ERRORS as error:
        raise InputError(
            f"{folder}: is damaged, incomplete or from a later version ({error}). Analyse its scan again."
        ) from error
    if pictures is None:
        return stored, _with_pixels(stored, scan, folder), None
    return stored, replace(stored.scan, pixels=pictures), Preview(stored.box)


def _pictures(folder: Path, stored: Stored) -> np.ndarray:
    if stored.block is not None and stored.block.shape == stored.shape:
        return stored.block
    data, pixels = data_of(folder / "report.html"), np.zeros(stored.shape, np.uint8)
    if data["bscans"]:
        pixels = pictures_of(data["bscans"]["images"], stored.shape[1:])
    elif data["planes"]:
        block = pixels[tuple(slice(*edges) for edges in data["planes"]["box"])].swapaxes(0, 1)
        block[:] = pictures_of(data["planes"]["raw"], block.shape[1:])
    if stored.box is not None and stored.block is not None:
        pixels[stored.box] = stored.block
    return pixels


def _with_pixels(stored: Stored, source: Any, folder: Path) -> Scan:
    for scan in [source] if isinstance(source, Scan) else (entry.read() for entry in find_scans(source)):
        if fingerprint(scan) == stored.settings["scan_fingerprint"]:
            # Version 0.1.0 stored no positions.
            positions_um = scan.positions_um if stored.scan.positions_um is None else stored.scan.positions_um
            return replace(stored.scan, pixels=scan.pixels, path=scan.path, positions_um=positions_um)
    raise InputError(
        f"{folder}: was made from other pixels than those of {getattr(source, 'name', source)}. "
        "Give its own scan, read with the options of its analysis."
    )


def _as_stored(stored: Stored, scan: Scan, preview: Preview | None) -> Analysis:
    """The geometry is worked out again, and the measures are those that were written."""
    review = parse_review(stored.review, stored.shape) if stored.review else None
    if review and _lacks_floor(stored):
        # These are the reviewed pores already.
        analysis = measure(scan, stored.surfaces, None, stored.settings, review)
        pores = measure(scan, None, stored.findings, stored.settings)
        analysis = replace(analysis, findings=pores.findings, predicted=pores.predicted, census=pores.census)
    else:
        analysis = measure(scan, stored.surfaces, stored.findings, stored.settings, review)
    automatic = analysis.automatic and replace(analysis.automatic, measures=_all(stored.automatic_measures))
    return replace(analysis, measures=_all(stored.measures), automatic=automatic, preview=preview)


def _reviewed(stored: Stored, scan: Scan, preview: Preview | None, review: Review, folder: Path) -> Analysis:
    analysis = measure(scan, stored.surfaces, stored.findings, stored.settings, review)
    measures, before = analysis.measures, _all(stored.automatic_measures)
    if preview:
        outlined = np.concatenate([review.added, *review.confirmed]) if stored.findings else np.zeros((0, 3))
        edges = np.array([(part.start, part.stop) for part in preview.exact or (slice(0, 0),) * 3]).T
        unseen = outlined[((outlined < edges[0]) | (outlined >= edges[1])).any(axis=1)]
        if stored.findings and not ids_at(stored.findings, unseen).all():
            raise InputError(
                f"{folder}: lacks the exact pixels around a pore that the review adds. Run onh analyze again, "
                "or in Python give `scan` too."
            )
        measures |= Measures(
            {key: before.values[key] for key in PIXEL_KEYS},
            {key: reason for key, reason in before.withheld.items() if key in PIXEL_KEYS},
        )
    if _lacks_floor(stored):
        lost = [key for key in keys_of(LAMINA_MEASURES) if key in measures.withheld and key not in before.withheld]
        reason = "results of version 0.1.0 lack the lamina's floor; analyse the scan again"
        measures |= Measures().withhold(lost, reason)
    automatic = analysis.automatic and replace(analysis.automatic, measures=before)
    return replace(analysis, measures=measures, automatic=automatic, preview=preview)


def _lacks_floor(stored: Stored) -> bool:
    """As the results of version 0.1.0 do."""
    lamina = stored.findings and stored.findings.lamina
    return bool(lamina and np.isnan(lamina.floor).all() and not np.isnan(lamina.anterior).all())


def _all(measures: Measures) -> Measures:
    missing = [key for key in keys_of(MEASURES) if key not in measures.values]
    return measures.withhold(missing, "the version that wrote these results did not measure it")
