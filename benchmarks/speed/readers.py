"""Time to read a 131 x 496 x 768 scan in each format, against its library or a plain read of its bytes.

Times are the process's own CPU seconds, with files in the page cache. The two sides alternate, and each is the best of
its rounds. The files are written by the tests' writers, and eyepy is in the dev extra.
"""

import io
import logging
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import itk
import nibabel
import nrrd
import numpy as np
import pydicom
import tifffile
from eyepy.io.he import HeE2eReader, HeVolReader, HeXmlReader
from format_writers import arrays, heidelberg
from format_writers.every_format import FORMATS
from PIL import Image

from benchmarks.reporting import row
from onh_core.formats import read_scan, scan_from_volume
from onh_core.simulator import simulate_eye

SKIPPED = ("bzip2.nrrd", "text.nrrd")
ROUNDS = 25
SECONDS_PER_FORMAT = 3


def plain_read(path: Path) -> Any:
    return np.fromfile(path, np.uint8)


def by_eyepy_e2e(path: Path) -> Any:
    with HeE2eReader(path) as reader:
        return reader.series[0].get_bscans()


def by_pydicom_frames(folder: Path) -> Any:
    def height_mm(frame: pydicom.Dataset) -> float:
        return frame.PerFrameFunctionalGroupsSequence[0].PlanePositionSequence[0].ImagePositionPatient[2]

    return np.stack([frame.pixel_array for frame in sorted(map(pydicom.dcmread, folder.iterdir()), key=height_mm)])


def by_pillow_frames(path: Path) -> Any:
    start_of_frame = b"\xff\x4f\xff\x51"
    frames = path.read_bytes().split(start_of_frame)[1:]
    return np.stack([np.asarray(Image.open(io.BytesIO(start_of_frame + frame))) for frame in frames])


BASELINES: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".vol": ("eyepy", lambda path: HeVolReader(path).volume.data),
    ".xml": ("eyepy", lambda path: HeXmlReader(path).volume.data),
    ".e2e": ("eyepy, undisplayed", by_eyepy_e2e),
    ".dcm": ("pydicom", lambda path: pydicom.dcmread(path).pixel_array),
    "dicom_frames": ("pydicom", by_pydicom_frames),
    ".fda": ("Pillow", by_pillow_frames),
    ".nii": ("nibabel", lambda path: np.asarray(nibabel.load(path, mmap=False).dataobj)),
    ".gz": ("nibabel", lambda path: np.asarray(nibabel.load(path).dataobj)),
    ".nrrd": ("pynrrd", lambda path: nrrd.read(str(path))),
    ".mha": ("ITK", lambda path: itk.array_from_image(itk.imread(path))),
    ".tif": ("tifffile", tifffile.imread),
    ".npy": ("NumPy", np.load),
    ".npz": ("NumPy", lambda path: np.load(path)["arr_0"]),
    "bscans": ("Pillow", lambda path: np.stack([np.asarray(Image.open(one)) for one in path.iterdir()])),
}


def best_seconds(argument: Any, *readers: Callable[[Any], Any]) -> list[float]:
    rounds: list[list[float]] = []
    while len(rounds) < 2 or (len(rounds) < ROUNDS and np.sum(rounds) < SECONDS_PER_FORMAT):
        rounds.append([])
        for read in readers:
            start = time.process_time()
            read(argument)
            rounds[-1].append(time.process_time() - start)
    return list(np.min(rounds, axis=0))


def readers(_: object) -> None:
    logging.getLogger("eyepy").setLevel(logging.ERROR)
    scan = simulate_eye(0).scan
    print("| File | read_scan, s | Baseline | Baseline, s | Ratio |\n|---|---|---|---|---|")
    for form in (one for one in FORMATS if one.name not in SKIPPED):
        with tempfile.TemporaryDirectory() as folder:
            if form.name == "eye.vol":
                # eyepy cannot read the writer's usual patient, whose name is not ASCII.
                path = heidelberg.write_vol(Path(folder) / form.name, scan, patient="")
            elif form.name == "deflated.mha":
                path = arrays.write_mha(Path(folder) / form.name, scan, compressed=True, sized=True)
            else:
                path = form.save(Path(folder), scan)
            label, baseline = BASELINES.get(form.name) or BASELINES.get(path.suffix, ("plain read", plain_read))
            ours, theirs = best_seconds(path, read_scan, baseline)
            print(f"| {form.name} | {ours:.3f} | {label} | {theirs:.3f} | {ours / theirs:.2f} |", flush=True)
    for dtype in (np.uint8, np.float32):
        (seconds,) = best_seconds(scan.pixels.T.astype(dtype), lambda volume: scan_from_volume(volume, None))
        print(f"scan_from_volume, {dtype.__name__}: {seconds:.3f} s")


def jpeg_2000(_: object) -> None:
    """On an idle machine. The floor is the CPU time shared evenly among the cores."""
    scan = simulate_eye(0).scan
    row("file", "s", "CPU s", f"cores used, of {os.cpu_count()}", "floor, s")
    for form in (one for one in FORMATS if one.name in ("jpeg2000.dcm", "eye.fda")):
        with tempfile.TemporaryDirectory() as folder:
            path = form.save(Path(folder), scan)
            start = np.array([time.perf_counter(), time.process_time()])
            read_scan(path)
            wall, cpu = [time.perf_counter(), time.process_time()] - start
            row(form.name, wall, cpu, cpu / wall, cpu / os.cpu_count())
