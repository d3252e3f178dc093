"""The simulated eyes, each scanned in several ways. Scans and results are kept, since making them takes the time."""

import pickle
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

import onh
from benchmarks.reporting import FIRST_SEED
from onh.results import write_results
from onh_core.simulator import (
    Deformation,
    Protocol,
    Visit,
    draw_visit,
    simulate_eye,
)
from onh_core.simulator.eye import seeds_in_view
from onh_core.simulator.pores import true_pores
from onh_core.simulator.variety import varied_changes

RASTER, OTHER_RASTER = Protocol((128, 400, 420), 15.5, 4.2, 9.0), Protocol((112, 448, 352), 18.0, 3.8, 11.0)
STAR = Protocol((24, 400, 480), None, 4.2, 9.0, "radial")
# All at once. The stretch widens the pores too, so their own growth makes up the rest of 10%.
PLANTED = Deformation(
    pore_area_percent=100 * (1.1 / 1.03**2 - 1),
    lamina_deeper_um=20,
    rim_thinner_um=10,
    rnfl_thinner_um=5,
    stretch_percent=3,
)
_WORSE = {"signal": 0.7, "averaging": 0.6, "shade": 0.6}
# Each scan's protocol, and what happens at its visit beside a shift of up to 300 um and turns of up to 5 degrees.
SCANS = {
    "first": (RASTER, None),
    "planted": (RASTER, {"deformation": PLANTED}),
    "noisy": (OTHER_RASTER, _WORSE),
    "star": (STAR, {}),
    "noisy_star": (STAR, _WORSE),
}


@dataclass(frozen=True)
class Subject:
    seed: int
    family: str
    changes: dict
    cache: Path

    def simulated(self, name):
        """The eye without its volume of ids, its true pores, and its pathways' voxels as flat indices and ids."""
        path = self.cache / "scans" / f"{self.seed}_{name}.pickle"
        if not path.is_file():
            protocol, differences = SCANS[name]
            visit = Visit()
            if differences is not None:
                visit = replace(draw_visit(self.seed, list(SCANS).index(name) + 1, 300, 5), **differences)
            eye = simulate_eye(self.seed, protocol, family=self.family, changes=self.changes, visit=visit)
            places = np.flatnonzero(eye.pathways != 0)
            truth = (true_pores(eye) if protocol.pattern == "raster" else None, places, eye.pathways.ravel()[places])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps((replace(eye, pathways=None), *truth)))
        return pickle.loads(path.read_bytes())


class Results:
    """Analyses as `onh compare` gets them: written to a folder, and loaded from it."""

    def __init__(self, **models):
        self._models = models

    @cached_property
    def analyzer(self):
        return onh.Analyzer(**self._models)

    def folder(self, subject, name):
        models = "_".join(self.analyzer.settings[f"{model}_model_sha256"][:8] for model in ("ilm", "pore"))
        folder = subject.cache / models / f"{subject.seed}_{name}"
        if not (folder / "measures.json").is_file():
            folder.mkdir(parents=True, exist_ok=True)
            write_results(folder, self.analyzer(subject.simulated(name)[0].scan))
        return folder

    def __call__(self, subject, name):
        return onh.load(self.folder(subject, name))


def subjects(cache, count, tuning=False):
    """The test eyes, or the ones that thresholds are set on. Every second of those is a varied training eye."""
    if not tuning:
        seeds = seeds_in_view(FIRST_SEED + 70_000, RASTER, "test")
        return [Subject(seed, "test", {}, cache) for seed in islice(seeds, count)]
    usual, varied = (
        seeds_in_view(FIRST_SEED + 80_000, RASTER, "test"),
        seeds_in_view(FIRST_SEED + 90_000, RASTER),
    )
    return [
        Subject(seed := next(varied), "train", varied_changes(seed), cache)
        if index % 2
        else Subject(next(usual), "test", {}, cache)
        for index in range(count)
    ]
