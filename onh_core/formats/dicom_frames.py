"""The frames of a DICOM file, whose fields may stand in any of three places."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset

from onh_core.errors import InputError
from onh_core.formats.damage import parsing
from onh_core.formats.dicom_file import DicomFile
from onh_core.formats.series import eye_from_letter
from onh_core.records.scan import Eye


@dataclass(frozen=True)
class Frame:
    """One frame's fields, which may stand in its own functional groups, in the shared ones, or in the file itself.

    `index` is the frame's among the `frame_count` of its file.
    """

    path: Path
    file: Dataset
    own_group: Dataset | None
    shared_group: Dataset | None
    index: int
    frame_count: int

    def get(self, sequence: str, keyword: str) -> Any:
        for group in (self.own_group, self.shared_group, self.file):
            if group is not None and (items := group.get(sequence)):
                # Some writers put one item for each frame into a sequence that all frames share.
                has_item_per_frame = group is not self.own_group and len(items) == self.frame_count
                if (value := items[self.index if has_item_per_frame else 0].get(keyword)) is not None:
                    return value
        return self.file.get(keyword)

    def numbers(self, sequence: str, keyword: str) -> np.ndarray:
        value = self.get(sequence, keyword)
        with parsing(self.path):
            return np.atleast_1d(np.array([] if value is None or value == "" else value, float))

    @property
    def orientation(self) -> str | None:
        return self.get("OphthalmicFrameLocationSequence", "OphthalmicImageOrientation")

    @cached_property
    def coordinates(self) -> np.ndarray:
        """(point, 2): x and y on the localizer, in its pixels."""
        rows_and_columns = self.numbers("OphthalmicFrameLocationSequence", "ReferenceCoordinates")
        return rows_and_columns[: len(rows_and_columns) // 2 * 2].reshape(-1, 2)[:, ::-1]


def frames_of(file: DicomFile) -> list[Frame]:
    count, described = file.shape[0], len(file.header.get("PerFrameFunctionalGroupsSequence") or ())
    if described not in (0, count):
        raise InputError(f"{file.path}: describes {described} frames but holds {count}. Export the scan again.")
    return [get_frame(file, index) for index in range(count)]


def get_frame(file: DicomFile, index: int) -> Frame:
    """Return the frame of `file` that has this 0-based `index`."""
    own, shared = (file.header.get(f"{scope}FunctionalGroupsSequence") for scope in ("PerFrame", "Shared"))
    return Frame(
        file.path, file.header, own[index] if own else None, shared[0] if shared else None, index, file.shape[0]
    )


def eye_of(file: DicomFile) -> Eye | None:
    if letter := file.header.get("ImageLaterality"):
        return eye_from_letter(str(letter))
    letter = get_frame(file, 0).get("FrameAnatomySequence", "FrameLaterality")
    return eye_from_letter(str(letter or file.header.get("Laterality")))
