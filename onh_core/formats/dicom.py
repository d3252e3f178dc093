"""Ophthalmic Tomography DICOM: one multi-frame file, or a folder of frames, with headers read by pydicom."""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats import dicom_converter, kinds
from onh_core.formats.damage import reading
from onh_core.formats.dicom_file import DicomFile, open_file
from onh_core.formats.dicom_frames import Frame, eye_of, frames_of
from onh_core.formats.dicom_geometry import Geometry, geometry_of
from onh_core.formats.dicom_series import check_complete, group_series
from onh_core.formats.earlier_reading import earlier_reading
from onh_core.formats.grey import display_levels
from onh_core.formats.limits import check_shape
from onh_core.formats.orientation import named_grid
from onh_core.formats.patterns import parts_of, split_series
from onh_core.formats.series import Series
from onh_core.records.fundus import is_evenly_spaced
from onh_core.records.scan import Grid, Scan


def open_series(path: Path) -> list[Series]:
    if path.is_file():
        file = open_file(path)
        file.check_is_oct()
        return _series(path, [file], [])
    children = kinds.visible_children(path)
    return list(_open_directory(path, tuple(children), tuple(map(kinds.get_version, children))))


@lru_cache(maxsize=1)
def _open_directory(path: Path, children: tuple[Path, ...], _versions: tuple[object, ...]) -> list[Series]:
    """Cached, since each series of a directory is read by a call of its own."""
    paths = [child for child in children if kinds.kind_of(child) == "dicom"]
    groups, damaged, _ = group_series(paths)
    if not groups:
        raise InputError(
            f"{path}: none of its {len(paths)} DICOM files is a readable OCT scan. Name one file to see why."
        )
    return [one for files in groups for one in _series(path, files, damaged)]


def sort_files(folder: Path, paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """The scans among a folder's DICOM files, and the files that are no OCT.

    Where a series spans several files the scan is the folder itself; otherwise each file is one.
    """
    groups, _, others = group_series(paths)
    if any(len(files) > 1 for files in groups):
        return [folder], others
    excluded = set(others)
    return [path for path in paths if path not in excluded], others


def source_frames(paths: list[Path], series: int) -> list[tuple[Frame, int]]:
    """For each B-scan of the series with this index, its frame and that frame's number in its file."""
    found = []
    for files in group_series(paths)[0]:
        frames = [(frame, frame.index + 1) for file in files for frame in frames_of(file)]
        geometry = geometry_of([frame for frame, _ in frames], None, files[0].shape[2])
        parts = parts_of([place.is_circle for place in geometry.places])
        found += [[frames[geometry.order[index]] for index in part] for part in parts]
    return found[series]


def _series(path: Path, files: list[DicomFile], damaged: list[Path]) -> list[Series]:
    for file in files:
        file.check_size()
    frames = [frame for file in files for frame in frames_of(file)]
    geometry = geometry_of(frames, eye_of(files[0]), files[0].shape[2])

    def load(indices: list[int]) -> Scan:
        if damaged and len(files) > 1:
            raise InputError(f"{damaged[0]}: is damaged, and may be a frame of this scan. Copy it again, or remove it.")
        if frames[0].orientation == "TRANSVERSE":
            raise InputError(f"{path}: its frames are en-face images; expected B-scans. Export the B-scans.")
        check_complete(path, files, has_positions=not np.isnan(geometry.places[indices[0]].ends_um).any())
        scan = _load(path, files, geometry, [geometry.order[index] for index in indices])
        return replace(scan, axial_length_mm=files[0].axial_length_mm)

    parts = split_series(path, geometry.places, load, geometry.stated)
    paths = tuple(file.path for file in files)
    return [
        replace(
            part, read=partial(_read, path, part, geometry), files=paths, is_width_diameter=geometry.is_width_diameter
        )
        for part in parts
    ]


def _load(path: Path, files: list[DicomFile], geometry: Geometry, order: list[int]) -> Scan:
    check_shape(path, (sum(file.shape[0] for file in files), *files[0].shape[1:]))
    values = files[0].pixels() if len(files) == 1 else _joined(files)
    pixels, earlier = display_levels(values), None
    if order != list(range(len(pixels))):
        pixels = pixels[order]
    if values.dtype == np.uint16 and dicom_converter.is_converted(files[0].header):
        pixels, earlier = dicom_converter.full_range(pixels), earlier_reading(pixels)
    if not (grid := named_grid(pixels.T, Grid().axes, None)).flipped:
        return Scan(pixels, notes=geometry.notes, earlier=earlier)
    grid = Grid(flipped=("depth", "ascan")) if geometry.is_mirrored else grid
    notes = (*geometry.notes, "Depth runs upward in the file, and was turned over.")
    return Scan(np.ascontiguousarray(grid.from_file(pixels.T)), grid=grid, notes=notes)


def _read(path: Path, series: Series, geometry: Geometry) -> Scan:
    """Keep only what the frames' places really tell."""
    scan = series.read()
    if not geometry.is_scaled:
        spacing = replace(scan.spacing, bscan_um=geometry.stated.bscan_um, sources=geometry.stated.sources)
        scan = replace(scan, spacing=spacing)
    if geometry.on_fundus:
        return scan
    if not is_evenly_spaced(scan):
        raise InputError(f"{path}: its frames are unevenly spaced, in no known direction. Export it in another format.")
    return replace(scan, positions_um=None, protocol_axis_deg=None)


def _joined(files: list[DicomFile]) -> np.ndarray:
    starts = np.cumsum([0, *(file.shape[0] for file in files)])
    joined = np.empty(0)
    for file, start in zip(files, starts, strict=False):
        with reading(file.path):
            values = file.pixels()
            if start == 0:
                joined = np.empty((starts[-1], *values.shape[1:]), values.dtype)
            np.copyto(joined[start : start + len(values)], values, casting="no")
    return joined
