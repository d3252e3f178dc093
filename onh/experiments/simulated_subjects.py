"""A stand-in for the pore paper's private dataset."""

from dataclasses import replace
from pathlib import Path

from onh_core.output import write_rows
from onh_core.simulator import SPECTRALIS_RASTER, simulate_eye
from onh_core.simulator.dataset import CLEAR, write_simulated_eye
from onh_core.simulator.eye import seeds_in_view
from onh_core.simulator.pores import click_pathways

SUBJECTS = 17
# The paper's sampling, over little more than the disc.
_PROTOCOL = replace(SPECTRALIS_RASTER, shape=(131, 400, 352))
_FIRST_SEED = 800_000_000
# The paper's volumes have about 400 clicks each.
_FEWEST_CLICKS = 200


def write_subjects(folder: Path) -> Path:
    """One clear eye for each subject, as the paper recruited no others. A finished folder is kept."""
    seeds, lines = seeds_in_view(_FIRST_SEED, _PROTOCOL, "test"), list[tuple[str, str]]()
    if not (folder / "manifest.csv").is_file():
        print(f"Simulating {SUBJECTS} subjects in {folder}", flush=True)
        while len(lines) < SUBJECTS:
            eye = simulate_eye(seed := next(seeds), _PROTOCOL, family="test", changes=CLEAR)
            if len(click_pathways(eye, seed)) >= _FEWEST_CLICKS:
                subject = f"sim{len(lines):02}"
                write_simulated_eye(folder / f"{subject}_od", eye, seed)
                lines.append((f"{subject}_od.nii.gz", subject))
        write_rows(folder / "manifest.csv", ("file", "subject"), lines)
    return folder
