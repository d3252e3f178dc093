"""CPU time to rerun a finished cohort, by its size and format: `python -m benchmarks.cohort_rerun [LAYOUT ...]`.

All scans lie in one directory, under one manifest. They are tiny, and their results are stand-ins: the receipt of one
real analysis, with one empty file. A rerun reads only a scan's receipt, and checks that its files exist.
"""

import argparse
import io
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.reporting import row
from onh import Analyzer
from onh.cohort import analyze_cohort
from onh.cohort.jobs import Job
from onh_core.formats.dicom import _open_directory
from onh_core.formats.pictures import _runs_by_name
from onh_core.records.scan import Scan
from onh_core.study import find_scans
from onh_core.study.results import Receipt, Store

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from format_writers import arrays, dicom, heidelberg, topcon
from format_writers.samples import tilted_sheet

# Writes a scan into the study under a name, and returns its `file` in the manifest.
Writer = Callable[[Path, str, Scan], str]


def write_file(suffix: str, write: Callable[[Path, Scan], Any], study: Path, name: str, scan: Scan) -> str:
    write(study / f"{name}{suffix}", scan)
    return f"{name}{suffix}"


def write_mhd(path: Path, scan: Scan) -> None:
    header = arrays.write_mha(path, scan).read_bytes().partition(b"LOCAL\n")[0]
    path.write_bytes(header + f"{path.stem}.raw\n".encode())
    path.with_suffix(".raw").write_bytes(scan.pixels.tobytes())


def write_numbered_images(study: Path, name: str, scan: Scan) -> str:
    # The B-scan's index is the only number in a name.
    name = name.translate(str.maketrans("0123456789", "abcdefghij"))
    for index, pixels in enumerate(scan.pixels):
        Image.fromarray(pixels).save(study / f"{name}_{index}.png")
    return name


def write_shared_dicom_frames(study: Path, name: str, scan: Scan) -> str:
    series = int(name[1:-3]) + 1
    with tempfile.TemporaryDirectory(dir=study) as directory:
        for frame in dicom.write_dicom_frames(Path(directory), scan, series).iterdir():
            (study / "frames").mkdir(exist_ok=True)
            frame.rename(study / "frames" / f"{name}_{frame.name}")
    return f"frames,{series}"


_FILES: dict[str, Callable[[Path, Scan], Any]] = {
    ".vol": heidelberg.write_vol,
    ".xml": heidelberg.write_xml,
    ".e2e": heidelberg.write_e2e,
    ".fda": topcon.write_fda,
    ".fds": topcon.write_fds,
    ".dcm": dicom.write_dicom,
    ".nii.gz": arrays.write_nifti,
    ".nrrd": arrays.write_nrrd,
    ".nhdr": arrays.write_nrrd,
    ".mha": arrays.write_mha,
    ".mhd": write_mhd,
    ".tif": arrays.write_tiff,
    ".npy": arrays.write_npy,
    ".png": lambda path, scan: Image.fromarray(scan.pixels[0]).save(path),
}
LAYOUTS: dict[str, Writer] = {suffix: partial(write_file, suffix, write) for suffix, write in _FILES.items()} | {
    ".img": lambda study, name, scan: arrays.write_zeiss(study, scan, name).name,
    "image-directories": partial(write_file, "", arrays.write_folder),
    "numbered-images": write_numbered_images,
    "dicom-directories": partial(write_file, "", dicom.write_dicom_frames),
    "dicom-frames": write_shared_dicom_frames,
}


def make_scan(index: int) -> Scan:
    """Return a scan of 3 x 64 x 40 voxels, whose pixels no other index has."""
    scan = tilted_sheet((3, 64, 40))
    scan.pixels[:, -1, :4] = np.frombuffer(index.to_bytes(4), np.uint8)
    return scan


def make_receipt(analyzer: Analyzer) -> Receipt:
    """Return the receipt of one real analysis."""
    with tempfile.TemporaryDirectory() as directory, redirect_stdout(io.StringIO()):
        path = arrays.write_nifti(Path(directory, "a.nii"), make_scan(0))
        analyze_cohort(find_scans(path), Path(directory, "out"), analyzer)
        return next(Store(Path(directory, "out")).receipts())


def time_reruns(write: Writer, sizes: Sequence[int], analyzer: Analyzer, receipt: Receipt) -> list[float]:
    """Grow a cohort to each of `sizes`, finish it, and return the CPU seconds of running it once more."""

    def publish_stand_ins(jobs: list[Job], store: Store, *_: object) -> None:
        for job in jobs:
            line = receipt.line | {"scan": job.name, "scan_fingerprint": job.source[:16]}
            store.publish(job.make_receipt(line), lambda directory: (directory / "measures.json").touch())

    durations, rows = [], ["subject,eye,visit,file,series"]
    with tempfile.TemporaryDirectory() as directory:
        (study := Path(directory, "study")).mkdir()
        for size in sizes:
            for index in range(len(rows) - 1, size):
                rows.append(f"p{index // 3},od,{index % 3},{write(study, f's{index}_od', make_scan(index))}")
            (study / "manifest.csv").write_text("\n".join(rows))
            with redirect_stdout(printed := io.StringIO()):
                analyze_cohort(find_scans(study), Path(directory, "out"), analyzer, work=publish_stand_ins)
                # A new process has read no directory yet.
                _open_directory.cache_clear()
                _runs_by_name.cache_clear()
                start = time.process_time()
                analyze_cohort(find_scans(study), Path(directory, "out"), analyzer)
                durations.append(time.process_time() - start)
            if f"\n0 analysed, {size} finished earlier, 0 failed" not in printed.getvalue():
                raise RuntimeError(f"The rerun of {size} scans printed: {printed.getvalue()}")
    return durations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", nargs="*", help=", ".join(LAYOUTS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[300, 3000])
    arguments = parser.parse_args()
    analyzer, sizes = Analyzer(device="cpu"), sorted(arguments.sizes)
    receipt = make_receipt(analyzer)
    row("Layout", *(f"ms a scan, of {size}" for size in sizes), "Last over first")
    for layout in arguments.layouts or LAYOUTS:
        durations_ms = 1000 * np.divide(time_reruns(LAYOUTS[layout], sizes, analyzer, receipt), sizes)
        row(layout, *durations_ms, durations_ms[-1] / durations_ms[0])


if __name__ == "__main__":
    main()
