"""The names that Cirrus gives its exports: patient id, scan type, date, time, eye, serial number and content."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from onh_core.formats.kinds import stem_of
from onh_core.formats.series import eye_from_letter
from onh_core.records.scan import Eye

# The id may hold anything, underscores too, so the name is matched from its end. People drop fields from the middle.
_NAME = re.compile(
    r"(?:^|_)(?P<type>[^_]*[a-z][^_]*)"
    r"(?P<date>_\d[\d.-]{4,}(?:_\d[\d.:-]+)?)?[-_ ](?P<eye>OD|OS)(?P<serial>[-_ ]sn\d+)?"
    r"(?P<content>[-_ ][a-z]+_(?:z|raw))?(?![a-z0-9])",
    re.IGNORECASE,
)
_KNOWN_TYPE = re.compile(
    r"(?:(?:Optic[ _]Disc|Macular|Anterior[ _]Segment)[ _])?Cube[ _]\d+x\d+"
    r"|(?:ONH[ _]|HD[ _])?Angio(?:graphy)?[ _]\(?[\d.]+(?:mm)?x[\d.]+[ _]?mm|(?:HD[ _])?\d+[ _]Line(?:[ _]Raster)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ZeissName:
    """`scan_type` is empty for a type that is not known here. `content` is "cube_z", "FlowCube_z" and so on.

    `patient_id` is all that precedes the scan type, or empty. It must reach no message or result.
    """

    scan_type: str
    eye: Eye | None
    content: str
    patient_id: str = field(repr=False)


def parse_name(stem: str) -> ZeissName | None:
    """None unless the name is plainly the device's."""
    for match in reversed(list(_NAME.finditer(stem))):
        types = list(_KNOWN_TYPE.finditer(stem[: match.end("type")]))
        if match["content"] or sum(map(bool, (types, match["date"], match["serial"]))) >= 2:
            scan_type = types[-1][0].replace("_", " ") if types else ""
            # Without a known type, only a name with all its fields shows where the id ends.
            id_end = types[-1].start() if types else match.start("type") if match["date"] and match["serial"] else 0
            content = (match["content"] or "")[1:]
            return ZeissName(scan_type, eye_from_letter(match["eye"]), content, stem[:id_end].rstrip("-_ "))
    return None


def names_patient(path: Path) -> bool:
    return parse_name(stem_of(path)) is not None


def file_without_patient(path: Path) -> str:
    """A file's name for a note, which goes into results."""
    return without_patient(path.stem) + path.suffix


def mask_path(path: Path) -> Path:
    """Return a path that may be shown in a message or a result.

    Args:
        path: any path.

    Returns:
        `path` itself, unless its name is that of a Zeiss export. Then the name is masked as by `without_patient`, and
        each directory whose name contains the patient id becomes a hash.
    """
    stem = stem_of(path)
    if (name := parse_name(stem)) is None:
        return path
    id_pattern = re.compile(rf"(?<![^\W_]){re.escape(name.patient_id)}(?![^\W_])", re.IGNORECASE)
    directories = [
        short_hash(part) if name.patient_id and id_pattern.search(part) else part for part in path.parent.parts
    ]
    return Path(*directories, without_patient(stem) + path.name[len(stem) :])


def without_patient(stem: str) -> str:
    """Any other name as it is, but the device's with a short hash in place of the id and date.

    The hash tells scans apart, and is too short to give back what went into it.
    """
    if (name := parse_name(stem)) is None:
        return stem
    words = [*(name.scan_type or "Cirrus").split(), (name.eye or "").upper(), name.content.replace("_", "-")]
    return "_".join([*filter(None, words), short_hash(stem)])


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
