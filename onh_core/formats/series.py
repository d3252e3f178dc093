"""One of the scans in a file that can hold several."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from onh_core.records.scan import Eye, Scan


@dataclass(frozen=True)
class Series:
    """What tells a series from the others before its pixels are read, and how to read them.

    `patient_id` is the header's field as it stands, and must reach no message or result. `files` are those that hold
    the series' pixels, where they differ from the path that was opened. `is_width_diameter` is set where the file
    does not mark circles, and derives a circle's A-scan spacing from its diameter instead of its circumference.
    """

    bscans: int
    eye: Eye | None
    read: Callable[[], Scan]
    has_ilm: bool = False
    patient_id: str = field(default="", repr=False)
    files: tuple[Path, ...] = ()
    is_width_diameter: bool = False

    def __str__(self) -> str:
        return f"{self.eye.upper() if self.eye else 'eye unknown'}, {self.bscans} B-scan{'s' * (self.bscans != 1)}"


def eye_from_letter(letter: str | None) -> Eye | None:
    """Anything but a plain right or left is unknown."""
    eyes: dict[str, Eye] = {"R": "od", "OD": "od", "L": "os", "OS": "os"}
    return eyes.get((letter or "").strip("\0 \r\n\t").upper())
