"""How often a saccade leaves a wrong number, and how often a still eye is flagged, in simulated rasters.

    python -m benchmarks.motion [--eyes N] [--protocols NAME ...] [--validation] [--cache DIRECTORY]

Each eye is scanned twice, with other speckle, and a moved scan changes from one pass to the other within the disc. It
is compared with the first pass, and with a still scan from another visit. The surfaces are the shipped model's: it
traces each B-scan alone, so each pass is traced once and spliced as its pixels are. Each protocol has its own
eyes.
"""

import argparse
import pickle
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import numpy as np

from benchmarks.reporting import FIRST_SEED, row
from ilm_bundle.predict import load_model
from onh import InputError, compare
from onh.analysis import measure
from onh_core.motion.saccades import with_saccades
from onh_core.records.surfaces import Surfaces
from onh_core.simulator import Protocol, draw_visit, simulate_eye
from onh_core.simulator.eye import seeds_in_view
from onh_core.simulator.variety import varied_changes

# By the distance between B-scans, with the frames that are averaged; None leaves them as drawn.
PROTOCOLS = {
    "30": (Protocol((130, 440, 150), 30.0, 4.2, 30.0), 1),
    "47": (Protocol((84, 440, 300), 47.0, 4.2, 14.0), 1),
    "60": (Protocol((66, 440, 256), 60.0, 4.2, 16.0), None),
    "15": (Protocol((171, 440, 300), 15.0, 4.2, 14.0), None),
}
# Sideways and onward in micrometres, and the B-scans that it takes. Those of a blink are black.
SACCADES = {
    "sideways 270 um": (270, 0, 0),
    "repeat 270 um": (0, -270, 0),
    "skip 270 um": (0, 270, 0),
    "sideways 120 um": (-120, 0, 0),
    "repeat 120 um": (0, -120, 0),
    "skip 120 um": (0, 120, 0),
    "oblique 270 um": (-190, 190, 0),
    "skip 270 um over 3 steps": (0, 270, 2),
    "sideways 270 um in a blink": (270, 0, 3),
    "skip 270 um in a blink": (0, 270, 3),
    "a blink alone": (0, 0, 3),
}
# These are also compared with the search for saccades switched off, so that only the pair can show them.
UNSEARCHED = ("skip 120 um", "skip 270 um over 3 steps")
_MARGIN_UM = 300
_SETTINGS = {"cup_offset_um": 200.0, "fovea_angle_deg": None}


class Outcome(NamedTuple):
    """`area_error_percent` is None where the BMO's area is withheld, and `rim_change` where no change is given."""

    is_flagged: bool
    area_error_percent: float | None = None
    rim_change: object = None


def simulate_passes(seed, protocol, frames, family, model):
    """(scan, surfaces) of a pass, of another over a larger field at the same depth, and of another visit."""
    changes = dict(varied_changes(seed)) | ({"frames": frames} if frames else {})
    margins = np.array([round(_MARGIN_UM / protocol.bscan_um), 0, round(_MARGIN_UM / protocol.ascan_um)])
    larger = replace(protocol, shape=tuple((protocol.shape + 2 * margins).tolist()))
    first, second = (simulate_eye(seed, one, family=family, changes=changes) for one in (protocol, larger))
    visit = simulate_eye(seed, protocol, family=family, changes=changes, visit=draw_visit(seed))
    deeper = round(np.nanmedian(second.ilm[margins[0] : -margins[0], margins[2] : -margins[2]] - first.ilm))
    scans = first.scan, replace(second.scan, pixels=np.roll(second.scan.pixels, -deeper, axis=1)), visit.scan
    return [(scan, model(scan)) for scan in scans]


def splice_passes(first, second, index, sideways, onward, duration):
    """Pixels or a surface: `first` up to B-scan `index`, and then `second`, displaced by A-scans and B-scans."""
    bscan_margin, *_, ascan_margin = np.subtract(second.shape, first.shape) // 2
    fractions = ((np.arange(len(first)) - index + 1) / (duration + 1)).clip(0, 1)
    joined = first.copy()
    for bscan in range(index, len(first)):
        start = ascan_margin - round(fractions[bscan] * sideways)
        source = second[bscan + bscan_margin + round(fractions[bscan] * onward)]
        joined[bscan] = source[..., start : start + first.shape[-1]]
    return joined


def blank_bscans(scan, surfaces, bscans):
    pixels, surfaces = scan.pixels.copy(), surfaces.map(np.copy)
    for values in (pixels, *surfaces.arrays().values()):
        values[bscans] = 0
    for rows in surfaces.rows.values():
        rows[bscans] = np.nan
    return replace(scan, pixels=pixels), surfaces


def apply_saccade(first, second, index, sideways_um, onward_um, duration, is_blink=False):
    """The (scan, surfaces) of an eye that moves at B-scan `index`, from those of two passes."""
    (scan, surfaces), later = first, second[1].arrays()
    move = (index, sideways_um / scan.spacing.ascan_um, onward_um / scan.spacing.bscan_um, duration)
    scan = replace(scan, pixels=splice_passes(scan.pixels, second[0].pixels, *move))
    surfaces = Surfaces.of(**{key: splice_passes(one, later[key], *move) for key, one in surfaces.arrays().items()})
    return blank_bscans(scan, surfaces, slice(index, index + duration * is_blink))


def displace_bscans(scan, surfaces, steps):
    """Roll each B-scan by its (rows, A-scans) in `steps`."""
    pixels = np.stack([np.roll(bscan, step, (0, 1)) for bscan, step in zip(scan.pixels, steps, strict=True)])
    surfaces = surfaces.map(lambda values: np.stack([*map(np.roll, values, steps[:, 1])]))
    rows = {name: values + steps[:, :1].astype(np.float32) for name, values in surfaces.rows.items()}
    return replace(scan, pixels=pixels), surfaces.with_rows(**rows)


def generate_disturbances(scan, surfaces, index, rng):
    """What happens to scans of an eye that keeps its gaze."""
    pixels, spacing = scan.pixels, scan.spacing
    jitter = rng.normal(0, (20 / spacing.depth_um, 8 / spacing.ascan_um), (len(pixels), 2)).round().astype(int)
    yield "still, jitter", displace_bscans(scan, surfaces, jitter)
    jump = np.outer(np.arange(len(pixels)) >= index, (round(rng.choice([-110, 110]) / spacing.depth_um), 0))
    yield "still, jump in depth", displace_bscans(scan, surfaces, jump)
    yield "still, blank B-scan", blank_bscans(scan, surfaces, index)
    dimmed = np.concatenate([pixels[:index], pixels[index:] - pixels[index:] // 3])
    yield "still, dimming", (replace(scan, pixels=dimmed), surfaces)


def analyze_pass(scan, surfaces, search=True):
    return measure(with_saccades(scan, surfaces) if search else scan, surfaces, None, _SETTINGS)


def score_eye(passes, rng):
    """The `Outcome` of each kind of scan. Empty if the still eye has no BMO area."""
    first, second, other = passes
    still, visit = analyze_pass(*first), analyze_pass(*other, search=False)
    if not (area_mm2 := analyze_pass(*first, search=False).measures.values["bmo_area_mm2"]):
        return {}

    def score_analysis(analysis):
        found_mm2 = analysis.measures.values["bmo_area_mm2"]
        try:
            change = compare(visit, analysis).changes["bmo_mrw_um"]
        except InputError:
            change = None
        error = found_mm2 and 100 * abs(found_mm2 / area_mm2 - 1)
        return tuple(Outcome(bool(analysis.scan.saccades), error, None if isinstance(change, str) else change))

    crossing, outcomes = np.flatnonzero(still.disc.mask.any(axis=1)), {"still": score_analysis(still)}
    for kind, disturbed in generate_disturbances(*first, rng.choice(crossing), rng):
        outcomes[kind] = tuple(Outcome(bool(with_saccades(*disturbed).saccades)))
    for kind, saccade in SACCADES.items():
        moved = apply_saccade(first, second, rng.choice(crossing), *saccade, "blink" in kind)
        outcomes[kind] = score_analysis(analyze_pass(*moved))
        if kind in UNSEARCHED:
            outcomes[f"{kind}, not searched"] = score_analysis(analyze_pass(*moved, search=False))
    return outcomes


def load_or_compute(path, function, *arguments):
    if not path.is_file():
        path.write_bytes(pickle.dumps(function(*arguments)))
    return pickle.loads(path.read_bytes())


def print_table(name, outcomes):
    print(f"\nB-scans {name} um apart, {len(outcomes['still'])} eyes\n")
    row("Scan", "Flagged", "Area given", "Over 5% off", "Worst %", "Pairs compared", "False rim changes", "Worst um")
    for kind, own in outcomes.items():
        errors = [one.area_error_percent for one in own if one.area_error_percent is not None]
        changes = [one.rim_change for one in own if one.rim_change]
        areas = len(errors), sum(error > 5 for error in errors), max(errors, default="")
        worst_um = max((abs(one.change) for one in changes), default="")
        pairs = len(changes), sum(one.beyond_limit for one in changes), worst_um
        row(kind, sum(one.is_flagged for one in own), *areas, *pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eyes", type=int, default=20)
    parser.add_argument("--protocols", nargs="+", choices=PROTOCOLS, default=["30", "47", "60"])
    parser.add_argument("--validation", action="store_true", help="use eyes that thresholds may be set on")
    parser.add_argument("--cache", type=Path, help="keeps scans and outcomes; delete *.outcomes after a code change")
    arguments, model = parser.parse_args(), load_model()
    family, first_seed = ("train", FIRST_SEED + 200_000) if arguments.validation else ("test", FIRST_SEED + 300_000)
    (cache := arguments.cache or Path(mkdtemp())).mkdir(parents=True, exist_ok=True)
    outcomes = {name: defaultdict(list) for name in arguments.protocols}
    for index in range(arguments.eyes):
        for name, own in outcomes.items():
            protocol, frames = PROTOCOLS[name]
            seed = next(islice(seeds_in_view(first_seed + 1000 * int(name), protocol, family), index, None))
            passes = load_or_compute(cache / f"{seed}.scans", simulate_passes, seed, protocol, frames, family, model)
            scores = load_or_compute(cache / f"{seed}.outcomes", score_eye, passes, np.random.default_rng(seed))
            for kind, outcome in scores.items():
                own[kind].append(Outcome(*outcome))
    for name, own in outcomes.items():
        print_table(name, own)


if __name__ == "__main__":
    main()
