"""Writing simulated eyes in the layout that training reads."""

import json
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from onh_core.errors import InputError
from onh_core.formats import write_nifti
from onh_core.labels import write_points
from onh_core.output import whole_file, write_rows
from onh_core.simulator import SPECTRALIS_RASTER, Deformation, SimulatedEye, Visit, draw_visit, simulate_eye
from onh_core.simulator.eye import seeds_in_view
from onh_core.simulator.marking import MARK
from onh_core.simulator.pores import click_pathways, true_pores

# `onh simulate --seed 0` starts here, clear of the eyes that the shipped weights were trained and validated on.
FIRST_SEED = 2_000_000
EYES_PER_SEED = 10_000
# What a year does to each eye of a study with several visits.
YEARLY = Deformation(pore_area_percent=10, lamina_deeper_um=20, rim_thinner_um=10, rnfl_thinner_um=5, stretch_percent=3)
# Dark pores and a good signal. In many eyes of the simulator's whole ranges, pores are too faint to be measured.
CLEAR = {"frames": 40, "pore_ratio": 0.15, "noise": 0.004}
_FIRST_YEAR = 2020


def write_simulated_study(out: Path, eyes: int, seed: int, visits: int = 1) -> None:
    """Right and left eyes in turn, each of another subject, with a manifest. Visits lie a year apart."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is not an empty folder, and nothing there will be replaced. Give another --out.")
    lines = []
    eye_seeds = islice(seeds_in_view(FIRST_SEED + seed * 2 * EYES_PER_SEED, SPECTRALIS_RASTER), eyes)
    for index, eye_seed in enumerate(tqdm(eye_seeds, "Simulating", eyes, unit="eye", disable=eyes < 2)):
        subject = f"sim{seed * EYES_PER_SEED + index:04}"
        for number in range(1, visits + 1):
            eye = simulate_eye(eye_seed, eye="os" if index % 2 else "od", changes=CLEAR, visit=_visit(eye_seed, number))
            name = f"{subject}_{eye.scan.eye}" + f"_visit{number}" * (visits > 1)
            write_simulated_eye(out / name, eye, eye_seed)
            line = {"file": f"{name}.nii.gz", "subject": subject, "eye": eye.scan.eye, "bscan_order": "superior-first"}
            lines.append(line | ({"visit": number, "date": f"{_FIRST_YEAR + number}-01-01"} if visits > 1 else {}))
    write_rows(out / "manifest.csv", list(lines[0]), (list(line.values()) for line in lines))


def _visit(seed: int, number: int) -> Visit:
    if number == 1:
        return Visit()
    since = Deformation(**{name: size * (number - 1) for name, size in asdict(YEARLY).items()})
    # The disc of a usual study stays in view.
    return replace(draw_visit(seed, number, shift_um=80), deformation=since)


def write_simulated_eye(stem: Path, eye: SimulatedEye, seed: int, clicked_pathways: int = 9) -> None:
    """`<stem>.nii.gz`, its surfaces and clicks as labels, and `<stem>.truth.npz` with every pore and the visit."""
    with whole_file(Path(f"{stem}.nii.gz")) as draft:
        write_nifti(draft, eye.scan.pixels, eye.scan, MARK)
    with whole_file(Path(f"{stem}.surfaces.npz")) as draft:
        np.savez_compressed(draft, ilm=eye.ilm, bm=eye.bm, disc=eye.disc, rpe=eye.rpe, lamina=eye.lamina, rnfl=eye.rnfl)
    if len((clicks := click_pathways(eye, seed, clicked_pathways)).voxels):
        write_points(f"{stem}.points.csv", clicks)
    with whole_file(Path(f"{stem}.truth.npz")) as draft:
        truth: dict[str, Any] = {
            "pathways": eye.pathways,
            "lamina_floor": eye.lamina_floor,
            "visit": json.dumps(asdict(eye.visit)),
        }
        np.savez_compressed(draft, **truth, **vars(true_pores(eye)))
