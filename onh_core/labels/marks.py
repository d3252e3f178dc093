"""Points as a file gives them, before they are laid on a scan."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from onh_core.tables import Table

Space = Literal["scan", "file", "imagej", "um", "ras"]

_IS_PORE = {"": True, "pore": True, "not_pore": False}


@dataclass(frozen=True, eq=False)
class Marks:
    """`places` is (n, 3), with NaN along an axis that the file leaves out.

    `space` says what they are: "scan" is (bscan, depth, ascan); "file" is (i, j, k) in voxels; "um" is the same with
    i and j in micrometres; "imagej" may be either, or millimetres; "ras" is RAS millimetres.
    `whereabouts` says where each stands in the file, such as "line 3".
    """

    places: np.ndarray
    space: Space
    whereabouts: list[str]
    pathway: np.ndarray
    is_pore: np.ndarray


def marks_in_table(table: Table, columns: list[str], space: Space) -> Marks:
    """Marks from three columns, of which the table may lack one, and from its `pathway` and `label` if it has them."""
    places = np.stack([table.numbers(column, required=column in table.columns) for column in columns], axis=1)
    pathway = np.nan_to_num(table.whole_numbers("pathway")).astype(int)
    if (pathway < 0).any():
        raise table.error(int(pathway.argmin()), "pathway", "a number from 1, or nothing")
    labels = [plain_label(label) for label in table.texts("label")]
    # A viewer's own labels are names, such as an image's title; only our table has a fixed vocabulary.
    if space == "scan" and (wrong := [row for row, label in enumerate(labels) if label not in _IS_PORE]):
        raise table.error(wrong[0], "label", "pore, not_pore or nothing")
    return Marks(places, space, [f"line {line}" for line in table.lines], pathway, are_pores(labels))


def plain_label(label: str) -> str:
    return "_".join(label.lower().replace("-", " ").replace("_", " ").split())


def are_pores(labels: list[str]) -> np.ndarray:
    return np.array([not plain_label(label).startswith("not_pore") for label in labels], bool)
