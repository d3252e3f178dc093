"""What the names of picture files say: which belong to one numbered run, in what order, and whether one is missing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onh_core.errors import InputError
from onh_core.formats.zeiss_name import file_without_patient

# A decimal stands alone (radial_7.5deg) or has a unit (y1.25mm). Other dots part whole numbers (p1.001, 2020.01.31).
_NUMBER = re.compile(r"((?<![^ _=-])\d+\.\d+(?![.\d])|\d+\.\d+(?=[mu]m)|\d+)", re.ASCII)
_SLICE_WORDS = re.compile(r"(b|b[-_ ]?scan|slice|frame|im|img|image|oct|z)[-_ ]?", re.IGNORECASE)
# A run of fewer pictures says little about which of the numbers in their names counts the B-scans.
LONG_RUN = 8


@dataclass(frozen=True)
class Run:
    """Pictures whose names differ only in a number, in its order. `numbers` is (picture, number in the name)."""

    paths: tuple[Path, ...]
    numbers: tuple[tuple[float, ...], ...]
    counter: int | None = None

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def name(self) -> str:
        """What the names share, such as p1_OD for p1_OD_000.png and p1_OD_001.png."""
        first, *others = (_NUMBER.split(path.stem) for path in self.paths)
        shared = [
            part if all(part.lower() == "".join(parts[index : index + 1]).lower() for parts in others) else "\0"
            for index, part in enumerate(first)
        ]
        return "_".join(filter(None, re.split(r"[-_ .(\[]*\0[-_ .)\]]*", "".join(shared))))

    @property
    def may_count_subjects(self) -> bool:
        """As in p1_od, p2_od and p3_od, but not in b1_od, b2_od and b3_od."""
        before, _, after, *_ = (*_NUMBER.split(self.paths[0].stem), "", "")
        leads = self.counter == 0 and bool(after) and (not before or before.isalpha())
        return leads and self.numbers[0][0] > 0 and not _SLICE_WORDS.fullmatch(before)

    def first(self, count: int) -> "Run":
        return Run(self.paths[:count], self.numbers[:count], self.counter)


def runs_of(paths: Sequence[Path]) -> list[Run]:
    """Every picture in one run, which may hold it alone."""
    by_start = defaultdict(list)
    for path in paths:
        by_start[_NUMBER.split(path.stem.lower())[0]].append(path)
    return [run for alike in by_start.values() for run in _runs_with_one_start(alike)]


def check_numbering(folder: Path, run: Run) -> list[str]:
    """Refuse a run with a gap or a repeat. Return a note if it is a few images picked at uneven distances."""
    if run.counter is None:
        return []
    for steps in _counter_steps(run, run.counter):
        at = int(steps.argmin() if steps.min() == 0 else steps.argmax())
        pair = f"{run.paths[at].name} and {run.paths[at + 1].name}"
        if steps.min() == 0:
            raise InputError(f"{folder}: {pair} are one B-scan twice; expected one file for each. Remove one of them.")
        # Positions in a name are rounded, so their steps differ a little. A lost B-scan doubles one.
        if steps.max() < 1.75 * steps.min():
            continue
        if len(run) < LONG_RUN and steps.sum() >= 2 * len(run) * steps.min():
            pair = " and ".join(map(file_without_patient, run.paths[at : at + 2]))
            return [
                f"The numbering jumps between {pair}, so each image is traced alone. A positions.csv can relate them."
            ]
        raise InputError(
            f"{folder}: there is a gap between {pair}; expected evenly numbered B-scans. "
            "Add what is missing, or give --pattern line to trace each image alone."
        )
    return []


def _counter_steps(run: Run, counter: int) -> list[np.ndarray]:
    """The steps of the numbers that count B-scans. A name may also hold a time, a position or a running number."""
    numbers = np.array(run.numbers)
    steps = np.abs(np.diff(numbers, axis=0)).T
    by_one = [field for field, along in enumerate(steps) if np.median(along) == 1]
    from_start = [field for field in by_one if numbers[:, field].min() <= 1]
    return [steps[field] for field in from_start or by_one[:1] or [counter]]


def _runs_with_one_start(paths: list[Path]) -> list[Run]:
    patterns = defaultdict(list)
    for path in paths:
        parts = _NUMBER.split(path.stem.lower())
        patterns[tuple(parts[::2])].append((tuple(map(float, parts[1::2])), path))
    if 3 * len(patterns) > len(paths) >= LONG_RUN and (run := _run_with_own_endings(paths)):
        return [run]
    return [run for members in patterns.values() for run in _runs_in_pattern(sorted(members))]


def _runs_in_pattern(members: list[tuple[tuple[float, ...], Path]]) -> list[Run]:
    """The counter is the first number that changes from most names to the next. Those before it tell scans apart."""
    numbers = np.array([fields for fields, _ in members])
    if len(members) == 1 or numbers.size == 0:
        return [Run((path,), (fields,)) for fields, path in members]
    changes = (np.diff(numbers, axis=0) != 0).mean(axis=0)
    counter = int(np.argmax(changes > 0.5) if changes.max() > 0.5 else changes.argmax())
    runs = _split(members, range(counter), counter)
    if _usual_length(runs) >= LONG_RUN or not changes[:counter].any():
        return runs
    # The number before it may be the time of day, in p1_151802_014, or the true counter, in b014_visit2.
    if len({path.stem.split("_")[0] for _, path in members}) == 1 and (np.diff(numbers[:, counter]) > 0).all():
        return _split(members, (), counter)
    earlier = int(np.flatnonzero(changes[:counter])[-1])
    swapped = _split(members, [*range(earlier), counter], earlier)
    return swapped if _usual_length(swapped) >= LONG_RUN and not swapped[0].may_count_subjects else runs


def _split(members: Sequence[tuple[tuple[float, ...], Path]], identity: Iterable[int], counter: int) -> list[Run]:
    groups, fields_of_scan = defaultdict(list), list(identity)
    for fields, path in members:
        groups[tuple(fields[index] for index in fields_of_scan)].append((path, fields))
    return [Run(tuple(p for p, _ in group), tuple(f for _, f in group), counter) for group in groups.values()]


def _usual_length(runs: list[Run]) -> float:
    return float(np.median([len(run) for run in runs for _ in run.paths]))


def _run_with_own_endings(paths: Sequence[Path]) -> Run | None:
    """Names such as b000_a3f2 and b001_9c1e, which agree up to a number that counts them one by one."""
    names = [_NUMBER.split(path.stem.lower()) for path in paths]
    for end in range(2, min(map(len, names)), 2):
        if len({tuple(parts[: end - 1]) for parts in names}) > 1:
            break
        members = sorted(((float(parts[end - 1]),), path) for parts, path in zip(names, paths, strict=True))
        steps = np.diff([number for (number,), _ in members])
        if steps.min() == np.median(steps) == 1:
            return _split(members, (), 0)[0]
    return None
