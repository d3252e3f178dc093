"""Under which name a scan's results go, and how it is named in messages."""

import hashlib
import os
import sys
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

from tqdm import tqdm

from onh_core.formats.entry import Entry
from onh_core.formats.zeiss_name import mask_path, names_patient


class Naming:
    """`known` has the names of earlier runs by source. No new name is in `taken`."""

    def __init__(self, known: dict[str, str], taken: Iterable[str]) -> None:
        self.known = known
        # Letter case does not tell folders apart on Windows and macOS.
        self._used = {name.casefold() for name in (*taken, *known.values())}

    def name(self, source: str, wanted: str, path: Path) -> str:
        """The name that this scan had before, else the one wanted, else that with its folder's name or a number."""
        if source not in self.known:
            numbered = (f"{wanted}_{number}" for number in count(2))
            # A Zeiss export's folder is often named after the patient too.
            with_folder = [] if names_patient(path) else [f"{location_of(path).parent.name}_{wanted}"]
            names = map(as_text, chain([wanted], with_folder, numbered))
            self.known[source] = name = next(name for name in names if name.casefold() not in self._used)
            self._used.add(name.casefold())
            if name != as_text(wanted):
                say(f"note: {mask_path(path)}: its name is taken among the results, so its own go to {name}")
        return self.known[source]


def source_of(entry: Entry) -> str:
    """A digest of where a scan lies, which does not give its path away."""
    return digest_of(f"{location_of(entry.path)}#{entry.options.series or 1}")


def digest_of(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def location_of(path: Path) -> Path:
    """However the path was typed. A link to a file stays itself, as its labels lie beside the link."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def as_text(name: str) -> str:
    """A file's name may hold bytes that are no text, which no page or table could carry."""
    return name.encode(errors="replace").decode()


def say(text: str) -> None:
    tqdm.write(as_text(text), sys.stderr)


def say_notes(about: Path | str, notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {mask_path(about) if isinstance(about, Path) else about}: {note}")
