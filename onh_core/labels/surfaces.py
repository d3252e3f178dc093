"""Traced surfaces, from a table, an `.npz`, a mask, or the device's own segmentation."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats import numpy_array
from onh_core.formats.damage import reading
from onh_core.formats.limits import shape_text
from onh_core.labels.masks import is_mask, read_mask
from onh_core.labels.names import entry_under, own_surfaces, surfaces_of_frame
from onh_core.labels.review import is_review, read_review
from onh_core.records.scan import Scan
from onh_core.tables import Table, read_table

_ROWS = ("ilm", "bm", "lamina", "rnfl")
_FLAGS = ("disc", "rpe")
# A traced stretch of retina spans at least this share of a B-scan, on average; a pore spans far less.
_MIN_STRETCH_SHARE = 0.08
# In a scan cropped to the lamina, a pore spans more than that fraction, but less than this length.
_MIN_STRETCH_UM = 150
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True, eq=False)
class SurfaceLabels:
    """Each is float32 (bscan, ascan), NaN where unlabelled, or None where the labels do not have it at all.

    `ilm`, `bm`, `lamina` and `rnfl` (the first row below the nerve fibre layer) are 0-based rows. `disc` is 1 inside
    the disc and `rpe` is 1 where there is RPE, else 0.
    """

    ilm: np.ndarray
    bm: np.ndarray | None = None
    lamina: np.ndarray | None = None
    disc: np.ndarray | None = None
    rpe: np.ndarray | None = None
    rnfl: np.ndarray | None = None


def read_surfaces(path: Path | str, scan: Scan) -> SurfaceLabels:
    """Read what `find_surfaces` found, or any surface table, `.npz`, mask or label volume of the scan."""
    path = Path(path)
    if is_review(path):
        return _over_own_surfaces(path, scan)
    if scan.path is not None and path.resolve() == scan.path.resolve() and not scan.frames:
        if scan.device_ilm is None:
            raise InputError(f"{path}: the device stored no ILM in this scan. Put a surface table or mask beside it.")
        return SurfaceLabels(scan.device_ilm)
    return SurfaceLabels(**(_from_frames(path, scan) if path.is_dir() else _from_file(path, scan)))


def _over_own_surfaces(path: Path, scan: Scan) -> SurfaceLabels:
    """A review labels only what it corrected. Elsewhere the scan's other labels stand, if it has any."""
    review, own_path = read_review(path, scan), own_surfaces(entry_under(path, scan))
    own = read_surfaces(own_path, scan) if own_path else SurfaceLabels(_unlabelled(scan))
    redrawn = {name: one.over(getattr(own, name)) for name, one in review.drawings.items() if one.touched.any()}
    labels = replace(own, **redrawn)
    if not review.openings:
        return labels
    ends, opening = review.placed_openings()
    bm, disc = (_unlabelled(scan) if values is None else values.copy() for values in (own.bm, own.disc))
    disc[list(review.openings)] = opening[list(review.openings)]
    # Labels with no `rpe` at all are taken to end with the RPE, whereas these end at the opening itself.
    rpe = _unlabelled(scan) if own.bm is None else own.rpe
    return replace(labels, bm=np.where(np.isnan(opening), bm, ends), disc=disc, rpe=rpe)


def _from_file(path: Path, scan: Scan) -> dict[str, np.ndarray]:
    if path.suffix.lower() == ".npz":
        return _from_arrays(path, scan)
    if is_mask(path):
        return {"ilm": _top_of_mask(path, scan)}
    return _from_table(read_table(path, [("ascan", "ilm")]), scan)


def _from_frames(folder: Path, scan: Scan) -> dict[str, np.ndarray]:
    surfaces: dict[str, np.ndarray] = {}
    for index, frame in enumerate(scan.frames):
        if path := surfaces_of_frame(frame):
            one = replace(scan, pixels=scan.pixels[index : index + 1], name=frame.name)
            for key, values in _from_file(path, one).items():
                surfaces.setdefault(key, _unlabelled(scan))[index] = values[0]
    if not surfaces:
        raise InputError(
            f"{folder}: holds no labels named after the B-scans of {scan.name}. Name one after each image."
        )
    return surfaces


def _unlabelled(scan: Scan) -> np.ndarray:
    return np.full(scan.pixels.shape[::2], np.nan, np.float32)


def _allowed(key: str, values: np.ndarray, scan: Scan) -> tuple[np.ndarray, str]:
    """Which values a surface may have, and the rule in words."""
    depth = scan.pixels.shape[1]
    if key in _FLAGS:
        return np.isnan(values) | np.isin(values, (0, 1)), "0, 1 or nothing"
    return ~((values < -0.5) | (values > depth)), f"a row from 0 to {depth}, in pixels, or nothing"


def _from_table(table: Table, scan: Scan) -> dict[str, np.ndarray]:
    bscans, _, ascans = scan.pixels.shape
    if "bscan" not in table.columns and bscans > 1:
        raise InputError(f"{table.path}: has no column bscan, but {scan.name} has {bscans} B-scans. Add the column.")
    place = np.zeros(len(table.lines), int)
    for column, count, stride in (("bscan", bscans, ascans), ("ascan", ascans, 1)):
        if column in table.columns:
            index = table.whole_numbers(column, required=True).astype(int)
            if (outside := (index < 0) | (index >= count)).any():
                raise table.error(int(outside.argmax()), column, f"0 to {count - 1} in {shape_text(scan.pixels.shape)}")
            place += index * stride
    repeats = np.setdiff1d(np.arange(len(place)), np.unique(place, return_index=True)[1])
    if len(repeats):
        raise table.error(int(repeats[0]), "ascan", "each A-scan once, but an earlier line has this one")
    flags = {
        key: [_WORDS.get(cell.lower(), cell) for cell in table.columns[key]] for key in _FLAGS if key in table.columns
    }
    table = replace(table, columns=table.columns | flags)
    surfaces = {}
    for key in (key for key in (*_ROWS, *_FLAGS) if key in table.columns):
        values = table.numbers(key)
        allowed, rule = _allowed(key, values, scan)
        if not allowed.all():
            raise table.error(int(allowed.argmin()), key, rule)
        surfaces[key] = _unlabelled(scan)
        surfaces[key].flat[place] = values
    return surfaces


def _from_arrays(path: Path, scan: Scan) -> dict[str, np.ndarray]:
    with reading(path):
        names = numpy_array.names_in(path)
        surfaces = {
            key: numpy_array.load_named(path, key).astype(np.float32) for key in (*_ROWS, *_FLAGS) if key in names
        }
    if "ilm" not in surfaces:
        raise InputError(f"{path}: holds {', '.join(names) or 'nothing'}; expected an array called ilm. Add it.")
    shape = scan.pixels.shape[::2]
    for key, values in surfaces.items():
        if np.atleast_2d(values).shape != shape:
            raise InputError(
                f"{path}: {key} is {shape_text(values.shape)}; expected {shape_text(shape)} (bscan, ascan) for "
                f"{scan.name}. Check that the labels are this scan's."
            )
        allowed, rule = _allowed(key, values, scan)
        if not allowed.all():
            raise InputError(f"{path}: {key} holds {values[~allowed][0]:g}; expected {rule} (NaN). Correct it.")
    return {key: values.reshape(shape) for key, values in surfaces.items()}


def is_scattered(labelled: np.ndarray, scan: Scan) -> bool:
    """Return whether labelled A-scans form short runs, as those through pores do, and not stretches of retina.

    Args:
        labelled: boolean (bscan, ascan).
        scan: gives the A-scan spacing, if it is known.
    """
    run_count = np.count_nonzero(np.diff(labelled, axis=1, prepend=False)[labelled])
    min_length = _MIN_STRETCH_SHARE * labelled.shape[1]
    if scan.spacing.ascan_um:
        min_length = max(min_length, min(_MIN_STRETCH_UM / scan.spacing.ascan_um, labelled.shape[1] / 2))
    return bool(labelled.sum() < min_length * run_count)


def _top_of_mask(path: Path, scan: Scan) -> np.ndarray:
    """The first labelled row of each A-scan, whether the mask marks all tissue, its layers, or the line alone."""
    mask = read_mask(path, scan)
    values, counts = np.unique(mask[:, 0][mask.any(axis=1)], return_counts=True)
    # Layers may be numbered from 0 on a background of another value. With two values, 0 is the background.
    background = values[counts.argmax()] if len(np.unique(mask)) > 2 else 0
    tissue = mask != background if background else mask > 0
    # Where the vitreous has a value, A-scans that were left out are 0 from top to bottom.
    labelled = tissue.any(axis=1) & mask.any(axis=1)
    if (tissue[:, 0] & labelled).sum() > 0.9 * labelled.sum() > 0:
        raise InputError(
            f"{path}: the mask covers the top row of the scan; expected 0 in the vitreous and other values from the "
            "ILM downward. Invert it."
        )
    if is_scattered(labelled, scan):
        raise InputError(
            f"{path}: the mask holds scattered spots; expected tissue or a line along the B-scans. "
            "Check that it does not mark pores."
        )
    return np.where(labelled, tissue.argmax(axis=1), np.nan).astype(np.float32)
