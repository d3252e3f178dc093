"""From a path to a scan: pick the format's module, and turn whatever goes wrong into one clear message."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from onh_core.errors import InputError
from onh_core.formats import kinds
from onh_core.formats.damage import reading
from onh_core.formats.limits import MAX_FILE_BYTES
from onh_core.formats.options import with_options
from onh_core.formats.positions_table import placed, positions_table
from onh_core.formats.series import Series
from onh_core.formats.volume import as_three_axes, scan_from_stack, scan_on_affine
from onh_core.formats.zeiss_name import without_patient
from onh_core.records.scan import NO_OPTIONS, Scan, ScanOptions

AFFINE_KINDS = ("nifti", "nrrd", "metaimage")
ARRAY_KINDS = (*AFFINE_KINDS, "image", "tiff", "numpy_array")


def read_scan(path: Path | str, options: ScanOptions = NO_OPTIONS) -> Scan:
    """Read a file, or a folder that is one volume. Raises InputError for anything that is not one good scan."""
    path = Path(path)
    with reading(path):
        source, kind = _locate(path)
        series = _open_series(source, kind)
        number = _chosen_number(path, series, options.series)
        if series:
            scan = _read_series(series[number - 1], options)
        elif kind == "folder":
            scan = _module(kind).read(path, options)
        elif kind in AFFINE_KINDS:
            volume_ijk, affine = _module(kind).load(path)
            scan = scan_on_affine(volume_ijk, affine, options, str(path))
        elif kind == "tiff":
            scan = _module(kind).read(path, options)
        else:
            scan = scan_from_stack(_module(kind).load(path), options, str(path))
        scan = with_options(placed(scan, positions_table(path)) if kind in ARRAY_KINDS else scan, options, str(path))
    return replace(scan, name=series_name(path, number if len(series) > 1 else None), path=path)


def list_series(path: Path) -> list[Series]:
    """The series in a device's file or folder, in order of acquisition. Images and arrays have none."""
    with reading(path):
        return _open_series(*_locate(path))


def series_name(path: Path, number: int | str | None) -> str:
    """The name of a scan in results, which get passed on."""
    return without_patient(kinds.stem_of(path)) + ("" if number is None else f"_series{number}")


def read_values(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The stored values of an image or array file as (i, j, k), neither scaled nor turned, and its affine."""
    with reading(path):
        _, kind = _locate(path)
        if kind not in ARRAY_KINDS:
            raise InputError(f"{path}: expected an image, or a NIfTI, NRRD, MHA, TIFF or NumPy volume.")
        values, affine = _module(kind).load(path) if kind in AFFINE_KINDS else (_module(kind).load(path).T, None)
        return as_three_axes(values, str(path)), affine


def _read_series(series: Series, options: ScanOptions) -> Scan:
    scan = series.read()
    if series.is_width_diameter and (options.pattern or scan.pattern) == "circle" and scan.spacing.ascan_um:
        scan = replace(scan, spacing=replace(scan.spacing, ascan_um=np.pi * scan.spacing.ascan_um))
    if options.axes is not None:
        scan = replace(scan, notes=(*scan.notes, "--axes was ignored: this format fixes its axes."))
    return scan


def _module(kind: str) -> ModuleType:
    # Imported on demand: no scan should wait for the libraries of other formats.
    return import_module(f"onh_core.formats.{kind}")


def _open_series(source: Path, kind: str) -> list[Series]:
    return [] if kind in (*ARRAY_KINDS, "folder") else _module(kind).open_series(source)


def _locate(path: Path) -> tuple[Path, str]:
    """What to open for a path, and with which module."""
    if path.is_dir():
        return _module("folder").locate(path)
    if not path.is_file():
        if _module("pictures").run_named(path):
            return path, "folder"
        raise InputError(f"{path}: no such file or folder. Check the path.")
    size = path.stat().st_size
    if not 0 < size <= MAX_FILE_BYTES:
        found = f"holds {size} bytes, over the limit of {MAX_FILE_BYTES}" if size else "is empty"
        raise InputError(f"{path}: the file {found}; expected a scan. Copy or export it again.")
    if kind := kinds.kind_by_signature(path):
        return path, kind
    kind = kinds.kind_by_suffix(path)
    if kind is None:
        raise InputError(
            f"{path}: not a format that can be read; expected a folder of B-scans or one of "
            f"{' '.join(kinds.known_suffixes())}. Export the scan as one of these."
        )
    if kinds.has_signature(kind):
        raise InputError(
            f"{path}: its {size} bytes do not start as a {kinds.suffix_of(path)} file does. "
            "It is damaged, cut short or in another format: copy or export it again."
        )
    return path, kind


def _chosen_number(path: Path, series: list[Series], wanted: str | None) -> int:
    numbers = [str(number) for number in range(1, max(len(series), 1) + 1)]
    if wanted is None and len(numbers) == 1:
        return 1
    if str(wanted) in numbers:
        return int(str(wanted))
    listing = "; ".join(f"{number}: {one}" for number, one in enumerate(series, 1)) or "1: the whole file"
    asked = "" if wanted is None else f", and no series {wanted}"
    raise InputError(f"{path}: holds {len(numbers)} series ({listing}){asked}. Choose one by its number with --series.")
