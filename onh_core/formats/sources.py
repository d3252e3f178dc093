"""List the files and the device's patient id of each scan at a path, without reading pixels."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from onh_core.errors import InputError
from onh_core.formats import kinds
from onh_core.formats.headers import find_data_file
from onh_core.formats.pictures import run_named
from onh_core.formats.positions_table import positions_table
from onh_core.formats.reader import list_series
from onh_core.formats.zeiss_name import parse_name

# What devices and anonymisers write for every patient alike.
_PLACEHOLDER_ID = re.compile(
    r"[0x\W_]*|anon(ym[a-z]*)?|de-?identified|unknown|none|null|n/?a|no[ _]?id|removed|redacted|(patient[ _]?)?(id)?"
    r"|example|sample|test|demo|default",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ScanSource:
    """The inputs of one scan.

    Attributes:
        files: every file whose content decides the scan: header, data, frames and table of positions. No labels.
        patient_id: the device's whole id, from the header or a Zeiss file name; None if it is absent or a
            placeholder. It must reach no log, message or result.
    """

    files: tuple[Path, ...]
    patient_id: str | None = field(default=None, repr=False)


def list_sources(path: Path) -> list[ScanSource]:
    """List the source of each series at a path. The time taken does not depend on the other scans beside it.

    Args:
        path: a file, a directory that is one volume or holds DICOM frames, or one of a directory's several volumes.

    Returns:
        One source for each series, in the order of `list_series`. An image, an array or a damaged file has one.
    """
    name = parse_name(kinds.stem_of(path))
    id_in_name = _clean_patient_id(name.patient_id) if name else None
    with suppress(InputError):
        if every_series := list_series(path):
            return [
                ScanSource(series.files or (path,), _clean_patient_id(series.patient_id) or id_in_name)
                for series in every_series
            ]
    # A file that cannot be opened fails when it is read, with its own message.
    with suppress(OSError):
        return [ScanSource(_list_array_files(path), id_in_name)]
    return [ScanSource((path,), id_in_name)]


def _clean_patient_id(text: str) -> str | None:
    return None if _PLACEHOLDER_ID.fullmatch(text.strip()) else text.strip()


def _list_array_files(path: Path) -> tuple[Path, ...]:
    files: list[Path | None]
    if path.is_dir():
        files = [
            child for child in kinds.visible_children(path) if kinds.kind_of(child) and not kinds.has_label_name(child)
        ]
    elif path.is_file():
        files = [path, find_data_file(path)]
    else:
        files = list(run.paths) if (run := run_named(path)) else []
    return tuple(filter(None, [*files, positions_table(path)]))
