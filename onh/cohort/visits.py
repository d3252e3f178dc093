"""`visits.csv`: a line for each subject, eye and visit, which joins the scans of that visit.

Nothing is averaged. Each family of measures comes whole from one scan, which the line names.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from onh.analysis import MEASURES
from onh.cohort.dates import date_cell
from onh.cohort.lines import Line
from onh.measures.quality import QUALITY_MEASURES
from onh.measures.record import DISC_MEASURES, Measure
from onh.measures.single_bscan import BSCAN_MEASURES
from onh_core.records.scan import GLAUCOMA_CIRCLES_UM

# The Spectralis glaucoma protocol. A circle counts as one of these within this distance, as 3.4 and 3.46 mm do.
_CIRCLES_MM, _NEAR_MM = tuple(diameter_um / 1000 for diameter_um in GLAUCOMA_CIRCLES_UM), 0.15
_RNFL = "rnfl"
_WHO = ("subject", "eye", "visit")
_DIAMETER = Measure(
    "rnfl_circle_diameter_mm", "Diameter of the RNFL's circle", "mm", "In this eye, or 'unknown' if it is not stated."
)
VISIT_COLUMNS = (
    Measure("scans", "Scans", "", "The scans of a visit that were analysed."),
    Measure("failed_scans", "Failed scans", "", "Those that were not."),
    Measure("unused_scans", "Unused scans", "", "Those that repeat another, or are circles of unknown size."),
)


@dataclass(frozen=True)
class Family:
    """Measures that are taken from one scan. The RNFL on a circle other than the usual one has a `circle_mm`."""

    name: str
    measures: tuple[Measure, ...]
    circle_mm: float | None = None

    def key(self, measured: str) -> str:
        return measured.replace(_RNFL, f"{_RNFL}_{self.circle_mm:g}mm", 1) if self.circle_mm else measured

    @property
    def columns(self) -> list[Measure]:
        source = Measure(f"{self.name}_scan", f"Scan for {self.name}", "", f"Which scan gave the {self.name} measures.")
        where = f" On the circle of {self.circle_mm:g} mm." if self.circle_mm else ""
        columns = (*self.measures, *[_DIAMETER] * (self.name == _RNFL), source)
        return [replace(m, key=self.key(m.key), definition=m.definition + where) for m in columns]

    def given_by(self, line: Line) -> int:
        """How many of these measures a scan has."""
        if self.name == _RNFL and _circle_mm(line) != self.circle_mm:
            return 0
        return sum(line.get(measure.key) is not None for measure in self.measures)


def _family_of(measure: Measure) -> str:
    if measure.key.startswith(_RNFL):
        return _RNFL
    return "disc" if measure in DISC_MEASURES else "bscan" if measure in BSCAN_MEASURES else "lamina"


def _families(circles_mm: Iterable[float]) -> list[Family]:
    members = defaultdict(list)
    for measure in (measure for measure in MEASURES if measure not in QUALITY_MEASURES):
        members[_family_of(measure)].append(measure)
    families = [Family(name, tuple(measures)) for name, measures in members.items()]
    return families + [Family(_RNFL, tuple(members[_RNFL]), circle_mm) for circle_mm in sorted(circles_mm)]


class _Member(NamedTuple):
    name: str
    file: str
    kind: tuple


class Visits:
    """Is shown every scan's line, and keeps only enough to say which belong together."""

    def __init__(self) -> None:
        self._scans: dict[tuple, list[_Member]] = defaultdict(list)
        self._circles_mm: set[float] = set()

    def add(self, line: Line) -> None:
        subject, eye, visit = (line.get(key) or "" for key in _WHO)
        file = line.get("file") or line["scan"]
        member = _Member(line["scan"], file, (line.get("pattern"), _circle_mm(line)))
        # Scans of an unknown eye or subject may be of two, unless they share a file.
        self._scans[subject.casefold(), eye, visit or date_cell(line), "" if eye and subject else file].append(member)
        self._circles_mm.update(filter(None, [_circle_mm(line)]))

    @property
    def families(self) -> list[Family]:
        return _families(self._circles_mm)

    def groups(self) -> Iterator[list[str]]:
        """The names of each visit's scans. With no visit and no date, two scans of one kind may be years apart."""
        for (_, _, visit, _), scans in sorted(self._scans.items()):
            by_file = defaultdict(list)
            for scan in scans:
                by_file[scan.file].append(scan)
            for group in [scans] if visit or _all_differ(scans) else by_file.values():
                names = [scan.name for scan in group]
                yield from [names] if visit or _all_differ(group) else ([name] for name in names)


def _all_differ(scans: list[_Member]) -> bool:
    return len({scan.kind for scan in scans}) == len(scans)


def visit_line(lines: Sequence[Line], families: Sequence[Family]) -> Line:
    good = [line for line in lines if line["status"] == "ok"]
    unsized = [line for line in good if _get_protocol_mm(line) is None]
    visit: Line = {key: lines[0].get(key) for key in _WHO}
    used = []
    for family in families:
        giving = [line for line in good if family.given_by(line)]
        # A circle of unknown size stands for the usual one only where nothing else could.
        giving = [line for line in giving if line not in unsized or len(giving) == 1]
        if giving:
            used.append(best := max(giving, key=lambda line: _merit(line, family)))
            visit |= {family.key(measure.key): best.get(measure.key) for measure in family.measures}
            if family.name == _RNFL:
                diameter_mm = best.get("circle_diameter_mm") or _get_protocol_mm(best)
                visit[family.key(_DIAMETER.key)] = diameter_mm or "unknown"
            visit[family.key(f"{family.name}_scan")] = best["scan"]
    for heading in dict.fromkeys(heading for line in lines for heading in line["own"]):
        visit[heading] = _all_of(line["own"].get(heading) for line in lines)
    return visit | {
        "scans": _all_of(line["scan"] for line in good),
        "failed_scans": _all_of(line["scan"] for line in lines if line not in good),
        "unused_scans": _all_of(line["scan"] for line in good if line not in used),
        "axial_length_mm": _all_of(line.get("axial_length_mm") for line in good),
        "flags": _all_of(flag for line in used or good for flag in line["flags"].split("; ")),
        "reviewed": any(line["reviewed"] for line in used),
    }


def _merit(line: Line, family: Family) -> tuple:
    """A real circle comes before one read from a volume, then the most measures, a review, and the best signal."""
    is_circle = line.get("pattern") == "circle"
    return is_circle, family.given_by(line), line["reviewed"], line.get("signal_quality_ratio") or 0


def _get_protocol_mm(line: Line) -> float | None:
    """The diameter of the RNFL's circle in a usual eye. None for a circle scan of unknown size."""
    if line.get("pattern") != "circle":
        return _CIRCLES_MM[0]
    return line.get("circle_protocol_mm") or line.get("circle_diameter_mm")


def _circle_mm(line: Line) -> float | None:
    """The diameter that a circle goes by. None for the usual one, which rasters and stars also give."""
    diameter_mm = _get_protocol_mm(line) or _CIRCLES_MM[0]
    nearest = min(_CIRCLES_MM, key=lambda usual: abs(usual - diameter_mm))
    size = nearest if abs(nearest - diameter_mm) <= _NEAR_MM else round(diameter_mm, 1)
    return None if size == _CIRCLES_MM[0] else size


def _all_of(values: Iterable[object]) -> object:
    """The value that they share, or else each of them."""
    distinct = list(dict.fromkeys(value for value in values if value not in (None, "")))
    return distinct[0] if len(distinct) == 1 else "; ".join(map(str, distinct))
