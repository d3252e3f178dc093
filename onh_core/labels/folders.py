"""Folders of labels, such as `masks/` or `train_labels/`, and which folder of scans each one serves."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

Holds = Literal["points", "surfaces", "either"]

_ROLES: dict[Holds, str] = {
    "points": "points",
    "surfaces": "surfaces|masks?|layers",
    "either": "labels?|annotations?|segmentations?|seg|gt|ground[-_ ]?truth",
}
_IMAGES = "images?|imgs?|scans|volumes|raw|oct"
_LEVELS_UP = 3


class LabelFolder(NamedTuple):
    """`serves` is the rest of its name: "train" for `train_labels`, "ts" for `labelsTs`, and "" for `masks`."""

    holds: Holds
    serves: str


def label_folder(name: str) -> LabelFolder | None:
    for holds, words in _ROLES.items():
        if (rest := _without(words, name)) is not None:
            return LabelFolder(holds, rest)
    return None


def without_image_word(name: str) -> str:
    """The rest of a folder's name in lower case: "train" for `train_images`, and "" for `img`."""
    rest = _without(_IMAGES, name)
    return name.lower() if rest is None else rest


def folders_serving(here: Path, holds: Holds) -> Iterator[tuple[Path, bool]]:
    """Where labels of the scans in `here` may lie, nearest first, and whether other folders' labels lie there too."""
    for ancestor in [here, *here.parents][: _LEVELS_UP + 1]:
        below = here.relative_to(ancestor).parts
        own = without_image_word(below[0]) if below else ""
        for folder, role in _label_folders_in(ancestor):
            # nnU-Net's labelsTr is often the only folder of labels.
            if role.holds not in (holds, "either") or role.serves not in ("", "tr", own):
                continue
            # MONAI Label keeps a user's own labels in labels/final, and a model's in labels/original.
            for place in [folder / "final", folder] if role.holds == "either" else [folder]:
                places = [(place.joinpath(*below), False)]
                if below and role.serves == own:
                    places.append((place.joinpath(*below[1:]), False))
                if len(below) == 1:
                    places.append((place, True))
                yield from (one for one in places if one[0].is_dir())


def _without(words: str, name: str) -> str | None:
    match = re.fullmatch(rf"(?:(.+)[._ -])?(?:{words})(?:(tr|ts)|[._ -](.+))?", name.lower())
    return match and "_".join(filter(None, match.groups()))


def _label_folders_in(folder: Path) -> list[tuple[Path, LabelFolder]]:
    try:
        status = folder.stat()
        return _listed(folder, status.st_mtime_ns, status.st_nlink)
    except OSError:
        return []


# Every scan of a folder asks, and a folder may hold very many.
@lru_cache(maxsize=64)
def _listed(folder: Path, *_changed: int) -> list[tuple[Path, LabelFolder]]:
    with os.scandir(folder) as children:
        found = [(folder / child.name, role) for child in children if (role := label_folder(child.name))]
    return sorted(found, key=lambda pair: (pair[1].holds == "either", "surfaces" not in pair[0].name, pair[0].name))
