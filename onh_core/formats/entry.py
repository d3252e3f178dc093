"""One scan of a study, before it is read."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from onh_core.formats import read_scan
from onh_core.records.scan import NO_OPTIONS, Scan, ScanOptions

SubjectSource = Literal["manifest", "device", "guess"]


@dataclass(frozen=True)
class Entry:
    """Where a scan is, whose it is, and how to read it. `name` is unique within a study.

    `own_columns` are the cells of its manifest line that mean nothing to the analysis, by their headings.
    `subject_source` says where `subject` comes from. A "guess" must not join or pair scans.
    `device_id` is a digest of the device's patient id, if the file has one.
    `study_directory` is the directory in which the scan was found, and `files` are those that hold it.
    """

    path: Path
    name: str
    subject: str
    visit: str | None = None
    options: ScanOptions = NO_OPTIONS
    axial_length_mm: float | None = None
    own_columns: tuple[tuple[str, str | float], ...] = ()
    subject_source: SubjectSource = field(default="manifest", compare=False)
    device_id: str | None = field(default=None, compare=False, repr=False)
    study_directory: Path | None = field(default=None, compare=False)
    files: tuple[Path, ...] = field(default=(), compare=False, repr=False)

    def read(self) -> Scan:
        return replace(read_scan(self.path, self.options), name=self.name)
