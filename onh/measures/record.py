"""What is measured, and the record of one scan's values."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Measure:
    """One column of the results. The key ends in the unit, or in what it is if it has none."""

    key: str
    title: str
    unit: str
    definition: str


@dataclass(frozen=True)
class Measures:
    """Values by key. A value is None exactly where `withheld` gives the reason.

    `intervals` has the low and high end of a 95% interval, for the values that have one.
    """

    values: dict[str, float | int | None] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unexplained := {key for key, value in self.values.items() if value is None} ^ set(self.withheld):
            raise ValueError(f"Expected either a value or a reason for {', '.join(sorted(unexplained))}.")

    @classmethod
    def of(cls, key: str, value: float, reason: str) -> "Measures":
        """One value, which is withheld for `reason` if it is NaN."""
        return cls({key: None}, {key: reason}) if math.isnan(value) else cls({key: float(value)})

    def __or__(self, other: "Measures") -> "Measures":
        """The measures of both. As with dictionaries, `other` decides a key that they share."""
        kept = {key: reason for key, reason in self.withheld.items() if key not in other.values}
        intervals = {key: ends for key, ends in self.intervals.items() if key not in other.values}
        return Measures(self.values | other.values, kept | other.withheld, intervals | other.intervals)

    def withhold(self, keys: Iterable[str], reason: str) -> "Measures":
        """A copy with no value for `keys`. A key that is withheld already keeps its first reason."""
        fresh = [key for key in keys if key not in self.withheld]
        return self | Measures(dict.fromkeys(fresh), dict.fromkeys(fresh, reason))


@dataclass(frozen=True)
class Sector:
    """A Garway-Heath sector. Angles run from temporal (0) through superior (90), in either eye."""

    name: str
    start_deg: int
    stop_deg: int

    @property
    def mrw_key(self) -> str:
        return f"bmo_mrw_{self.name}_um"

    @property
    def title(self) -> str:
        return self.name.replace("_", "-")


SECTORS = (
    Sector("temporal", 315, 45),
    Sector("temporal_superior", 45, 85),
    Sector("nasal_superior", 85, 125),
    Sector("nasal", 125, 235),
    Sector("nasal_inferior", 235, 275),
    Sector("temporal_inferior", 275, 315),
)

DISC_MEASURES = (
    Measure(
        "bmo_area_mm2",
        "BMO area",
        "mm²",
        "The area inside the outline of Bruch's membrane opening (BMO), in the plane fitted to that outline.",
    ),
    Measure(
        "bmo_tilt_deg",
        "BMO tilt",
        "°",
        "The angle between the BMO plane's normal and the A-scans. It depends on where the beam enters the pupil.",
    ),
    Measure(
        "bmo_ovality",
        "BMO ovality",
        "",
        "The long over the short axis of the ellipse with the outline's second moments of area, in the BMO plane.",
    ),
    Measure(
        "bmo_mrw_um",
        "Minimum rim width",
        "µm",
        "The shortest distance in three dimensions from the BMO to the inner limiting membrane (ILM), "
        "averaged over even angles about the BMO's centre.",
    ),
    *(
        Measure(
            sector.mrw_key,
            f"Minimum rim width, {sector.title}",
            "µm",
            f"The mean minimum rim width from {sector.start_deg}° to {sector.stop_deg}°, "
            "where 0° is temporal and 90° superior.",
        )
        for sector in SECTORS
    ),
    Measure(
        "bmo_mra_mm2",
        "Minimum rim area",
        "mm²",
        "The sum, over each degree about the BMO's axis, of the smallest trapezium from the BMO to the ILM "
        "(Gardiner et al. 2014).",
    ),
    Measure("rim_area_mm2", "Rim area", "mm²", "The BMO area less the cup area."),
    Measure(
        "cup_area_mm2",
        "Cup area",
        "mm²",
        "The area inside the BMO where the ILM lies below the cup plane, "
        "which is parallel to the BMO plane and the cup offset in front of it.",
    ),
    Measure(
        "cup_depth_um",
        "Cup depth",
        "µm",
        "The ILM's greatest depth below the BMO plane inside the BMO, negative if it stays in front of that plane.",
    ),
    Measure("cup_volume_mm3", "Cup volume", "mm³", "The volume between the cup plane and the ILM, over the cup area."),
    Measure("cup_disc_area_ratio", "Cup-to-disc ratio, area", "", "The cup area over the BMO area."),
    Measure(
        "cup_disc_vertical_ratio",
        "Cup-to-disc ratio, vertical",
        "",
        "The greatest length of cup on any vertical line of the fundus picture, over the same for the BMO.",
    ),
)


def keys_of(measures: Iterable[Measure]) -> tuple[str, ...]:
    return tuple(measure.key for measure in measures)
