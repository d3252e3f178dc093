"""`methods.txt`: a paragraph for each group of settings, about what was measured under them and nothing else."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from onh.analysis import MEASURES
from onh.cohort.lines import Line
from onh.measures.record import SECTORS
from onh.report.flags import MOTION
from onh.report.rendering import TEMPLATES

_SETTINGS = (
    "version",
    "cup_offset_um",
    *(
        f"{m}_model_{key}"
        for m in ("ilm", "pore")
        for key in ("sha256", "trained_on", "simulated_only", "simulated_networks")
    ),
)


@dataclass
class Group:
    """`counts` are of scans. `measured` has the keys that have a value in any of them."""

    settings: dict[str, Any]
    counts: Counter[str] = field(default_factory=Counter)
    patterns: Counter[str] = field(default_factory=Counter)
    measured: set[str] = field(default_factory=set)
    circles_mm: set[float] = field(default_factory=set)
    sector_axes: set[str] = field(default_factory=set)

    def add(self, line: Line) -> None:
        measured = {measure.key for measure in MEASURES if line.get(measure.key) is not None}
        self.measured |= measured
        self.patterns[line["pattern"]] += 1
        has_rnfl = any(key.startswith("rnfl_") for key in measured)
        facts = {
            "scans": True,
            "reviewed": line["reviewed"],
            "nominal": line["spacing_source"] == "nominal",
            "corrected": line.get("axial_length_factor"),
            "rnfl_from_volume": has_rnfl and line["pattern"] != "circle",
            "rnfl_from_circle": has_rnfl and line["pattern"] == "circle",
            "too_faint": line.get("too_faint"),
            "moved": MOTION in line["flags"],
        }
        self.counts.update(fact for fact, holds in facts.items() if holds)
        if facts["rnfl_from_circle"] and line.get("circle_diameter_mm"):
            self.circles_mm.add(round(line["circle_diameter_mm"], 1))
        if any(f"_{sector.name}_" in key for sector in SECTORS for key in measured):
            self.sector_axes.add(line.get("sectors_follow") or "image")

    def paragraph(self) -> str:
        def has(*starts: str) -> bool:
            return any(key.startswith(starts) for key in self.measured)

        return " ".join(TEMPLATES.get_template("methods.txt").render(self.settings | vars(self), has=has).split())


class Methods:
    def __init__(self) -> None:
        self.groups: dict[tuple, Group] = {}

    def add(self, line: Line) -> None:
        settings = {key: line.get(key) for key in _SETTINGS}
        self.groups.setdefault(tuple(settings.values()), Group(settings)).add(line)
