"""A folder of images as one volume."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats import kinds
from onh_core.formats.grey import display_levels
from onh_core.formats.limits import check_shape, shape_text
from onh_core.formats.numbering import Run, check_numbering
from onh_core.formats.pictures import UNJOINED, run_named, sort_pictures
from onh_core.formats.positions_table import placed, positions_table
from onh_core.formats.reader import read_values
from onh_core.formats.volume import scan_from_stack
from onh_core.formats.zeiss_name import file_without_patient
from onh_core.records.scan import AXES, Scan, ScanOptions


def locate(folder: Path) -> tuple[Path, str]:
    """What to open for a folder, and with which module: an XML export, DICOM frames, or plain images."""
    found = {path: kinds.kind_of(path) for path in kinds.visible_children(folder)}
    exports = [path for path, kind in found.items() if kind == "heidelberg_xml"]
    if len(exports) > 1:
        raise InputError(f"{folder}: holds {len(exports)} XML exports; expected one scan. Name one of the XML files.")
    if exports:
        return exports[0], "heidelberg_xml"
    return folder, "dicom" if "dicom" in found.values() else "folder"


def read(path: Path, options: ScanOptions) -> Scan:
    """The volume in a folder, or one of several by its name. Pictures that make no volume are unrelated B-scans."""
    run, frames, notes = _frames(path, options)
    table = positions_table(path)
    if run and (jumps := check_numbering(frames[0].parent, run)) and not table:
        if options.pattern in ("raster", "radial"):
            raise InputError(f"{path}: expected evenly numbered B-scans for --pattern {options.pattern}. {jumps[0]}")
        run, notes = None, notes + jumps
    elif not run and len(frames) > 1 and options.pattern is None and not table:
        notes.append(UNJOINED)
    if options.axes is None and (not run or options.pattern == "radial" or table):
        options = replace(options, axes=AXES)
    scan = scan_from_stack(stack_images(frames), options, str(path))
    scan = replace(scan, pattern="raster" if run else "line", frames=tuple(frames), notes=(*scan.notes, *notes))
    return placed(scan, table)


def _frames(path: Path, options: ScanOptions) -> tuple[Run | None, list[Path], list[str]]:
    if not path.is_dir() and (named := run_named(path)):
        return named, list(named.paths), []
    found = sort_pictures(path, options)
    if len(found.volumes) > 1:
        names = [volume.name for volume in found.volumes]
        raise InputError(
            f"{path}: holds {len(names)} volumes ({', '.join(names[:6])}{', ...' * (len(names) > 6)}); expected one. "
            f"Name one as {Path(path.name, names[0])}, or give each a folder of its own."
        )
    run = found.volumes.get(path)
    if not run and not found.singles:
        raise InputError(f"{path}: holds no images; expected the B-scans of one volume. Name a scan inside it.")
    skipped = found.left_out | dict.fromkeys(found.singles if run else (), "a scan of its own")
    notes = [f"{file_without_patient(other)} was skipped: it is {reason}." for other, reason in skipped.items()]
    return run, list(run.paths) if run else found.singles, notes


def stack_images(paths: list[Path]) -> np.ndarray:
    """(image, row, column) uint8. Images of one type share one grey scale, so they keep their relative brightness."""
    first = read_values(paths[0])[0].T
    check_shape(paths[0].parent, (len(paths), *first.shape))
    images = [first]
    for path in paths[1:]:
        images.append(read_values(path)[0].T)
        if images[-1].shape != first.shape:
            raise InputError(
                f"{path}: is {shape_text(images[-1].shape[1:])}; expected {shape_text(first.shape[1:])}, like "
                f"{paths[0].name}. Keep the B-scans of one volume in a folder of their own."
            )
    if len({one.dtype for one in images}) > 1:
        images = [display_levels(one) for one in images]
    return display_levels(np.concatenate(images))
