import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

import benchmarks.change
import onh
from benchmarks.change import truth
from benchmarks.change.pairs import PLANTED, SCANS, Results, subjects
from benchmarks.reporting import DATA, row
from benchmarks.speed.timing import command
from onh.cli import main as onh_main
from onh.measures.change.record import is_of_part

PLANTED_SIZES = {
    "lamina_depth_um": PLANTED.lamina_deeper_um,
    "bmo_mrw_um": -PLANTED.rim_thinner_um,
    "rnfl_um": -PLANTED.rnfl_thinner_um,
    "lamina_strain_percent": PLANTED.stretch_percent,
}
AREA = "pore_area_median_um2"
UNCHANGED = (("first", "noisy"), ("star", "noisy_star"), ("first", "noisy_star"))


def compared(first, second, say):
    try:
        return onh.compare(first, second)
    except onh.InputError as error:
        if say:
            print(f"refused: {error}")
        return None


def given(comparison):
    return {key: change for key, change in comparison.changes.items() if not isinstance(change, str)}


class Scores:
    """What the pairs of one eye after another have shown."""

    def __init__(self):
        self.errors_um, self.counts, self.readings, self.alarms = (defaultdict(list) for _ in range(4))
        self.same, self.other = defaultdict(list), defaultdict(list)

    def of_rasters(self, subject, name, comparison):
        first, second = subject.simulated("first"), subject.simulated(name)
        self.errors_um[name].append(truth.registration_error_um(comparison, first[0], second[0]))
        if name == "noisy_star":
            return
        self.counts[name].append(truth.matching_counts(comparison, first, second))
        for key, change in given(comparison).items() if name == "planted" else ():
            if size := change.first * truth.pore_growth(first[0], second[0]) if key == AREA else PLANTED_SIZES.get(key):
                self.readings[key].append((change.change / size, change.beyond_limit, change.limit / abs(size)))

    def show(self):
        row("Registration", "pairs", "mean um", "worst um", "pairs within 10 um")
        for name, errors_um in self.errors_um.items():
            row(name, len(errors_um), np.mean(errors_um), max(errors_um), int(np.less(errors_um, 10).sum()))
        row(
            "Matching",
            "visible in both",
            "% matched",
            "worst pair",
            "% of those found in both",
            "% wrong",
            "worst pair",
        )
        for name, counts in self.counts.items():
            visible, found, right, matches, wrong = np.array(counts).T
            matched = 100 * right.sum() / visible.sum(), np.min(100 * right[visible > 0] / visible[visible > 0])
            wrongly = 100 * wrong.sum() / matches.sum(), np.max(100 * wrong / np.maximum(matches, 1))
            row(name, int(visible.sum()), *matched, 100 * right.sum() / found.sum(), *wrongly)
        row(
            "Planted",
            "pairs",
            "mean share read",
            "least",
            "most",
            "within 0.85 to 1.15",
            "beyond limit",
            "limit / size",
        )
        for key, readings in self.readings.items():
            shares, beyond, limits = np.array(readings).T
            near = int((np.abs(shares - 1) <= 0.15).sum())
            row(key, len(shares), shares.mean(), shares.min(), shares.max(), near, int(beyond.sum()), np.median(limits))
        row("No change", "measures", "% beyond", "worst pair", "% of the global ones")
        for names, pairs in self.alarms.items():
            flat = [(key, beyond) for pair in pairs for key, beyond in pair.items()]
            shares = np.mean([beyond for _, beyond in flat]), max(np.mean(list(pair.values())) for pair in pairs)
            whole = np.mean([beyond for key, beyond in flat if not is_of_part(key)])
            row(" and ".join(names), len(flat), *(100 * share for share in (*shares, whole)))
        row("Refusals", "pairs of one eye", "refused", "pairs of two eyes", "refused")
        for names, same in self.same.items():
            row(" and ".join(names), len(same), sum(same), len(self.other[names]), sum(self.other[names]))


def simulated(results, eyes):
    scores, before = Scores(), {name: results(eyes[-1], name) for name in ("noisy", "noisy_star")}
    for subject in tqdm(eyes, unit="eye"):
        own = {name: results(subject, name) for name in SCANS}
        for names in (("first", "planted"), *UNCHANGED):
            comparison = compared(*map(own.get, names), say=True)
            scores.same[names].append(comparison is None)
            if comparison and names[0] == "first":
                scores.of_rasters(subject, names[1], comparison)
            if comparison and names in UNCHANGED:
                scores.alarms[names].append({key: one.beyond_limit for key, one in given(comparison).items()})
        for names in UNCHANGED:
            scores.other[names].append(compared(own[names[0]], before[names[1]], say=False) is None)
        before = own
    scores.show()


def real(results, _):
    """The even B-scans of a real star against its odd ones."""
    scan = onh.read(DATA / "spectralis_eye" / "radial", eye="od", depth_um=3.87, ascan_um=5.863)
    halves = (replace(scan, pixels=scan.pixels[n::2], positions_um=scan.positions_um[n::2], path=None) for n in (0, 1))
    if comparison := compared(*map(results.analyzer, halves), say=True):
        row("Real eye", "first", "change", "limit", "beyond")
        for key, change in given(comparison).items():
            if not is_of_part(key) or change.beyond_limit:
                row(key, change.first, change.change, change.limit, change.beyond_limit)
        row("measures", len(given(comparison)), comparison.difference.likeness)


def speed(*_):
    """Whole commands on usual volumes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onh_main(["simulate", "--out", str(folder / "eyes"), "--visits", "2"])
        row("Processor seconds, without the imports")
        for scan in sorted((folder / "eyes").glob("*.nii.gz")):
            row("onh analyze", _seconds("analyze", scan, "--out", folder / "results"))
        pair = sorted((folder / "results").glob("sim*"))
        row("onh compare", _seconds("compare", *pair, "--out", folder / "change"))
        row("onh compare, peak GB", command("-m", "onh", "compare", *pair, "--out", folder / "change")[1])


def _seconds(*arguments):
    start = time.process_time()
    onh_main(list(map(str, arguments)))
    return time.process_time() - start


def main():
    parts = {"simulated": simulated, "real": real, "speed": speed}
    parser = argparse.ArgumentParser(description=benchmarks.change.__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--eyes", type=int, default=20)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--cache", type=Path, help="keeps the scans and their results, 150 MB an eye, for the next run")
    parser.add_argument("--ilm-model")
    parser.add_argument("--pore-model")
    arguments = parser.parse_args()
    results = Results(ilm_model=arguments.ilm_model, pore_model=arguments.pore_model)
    with tempfile.TemporaryDirectory() as scratch:
        eyes = subjects(arguments.cache or Path(scratch), arguments.eyes, arguments.tuning)
        for name in arguments.parts or parts:
            parts[name](results, eyes)


if __name__ == "__main__":
    main()
