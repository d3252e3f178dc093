"""Group DICOM files into series, sort each series' files, and check that none is missing."""

from collections import Counter, defaultdict
from pathlib import Path

from onh_core.errors import InputError
from onh_core.formats.damage import parsing, reading
from onh_core.formats.dicom_file import DicomFile, open_file
from onh_core.formats.dicom_frames import eye_of, get_frame
from onh_core.formats.positions import check_consecutive

# In order of precedence. The Ophthalmic Tomography IOD fixes the first two at 0 and 1 in every file, so an attribute
# counts only if it differs between the files.
_OFFSET = "ConcatenationFrameOffsetNumber"
_COUNTERS = (_OFFSET, "InConcatenationNumber", "InstanceNumber", "InStackPositionNumber")


def group_series(paths: list[Path]) -> tuple[list[list[DicomFile]], list[Path], list[Path]]:
    """Group files by series.

    Args:
        paths: DICOM files of any modality.

    Returns:
        Each series' files in frame order, the series being in order of acquisition; the damaged files; and the files
        that are no OCT.
    """
    identified, damaged, others = [], [], []
    for path in paths:
        try:
            with reading(path):
                file = open_file(path)
                if file.is_oct:
                    file.check_has_pixels()
                    identified.append((file, *_get_identifiers(file)))
                else:
                    others.append(path)
        except InputError:
            damaged.append(path)
    file_counts = Counter(concatenation for _, concatenation, _ in identified if concatenation)
    groups: dict[object, list[DicomFile]] = defaultdict(list)
    for file, concatenation, series in identified:
        # The files of one series can each have a Concatenation UID of their own.
        if file_counts[concatenation] > 1:
            groups[concatenation, series].append(file)
        else:
            groups[series if file.shape[0] == 1 else file.path].append(file)
    in_order = sorted(groups.values(), key=lambda files: min(file.acquired for file in files))
    return list(map(_sort_files, in_order)), damaged, others


def check_complete(path: Path, files: list[DicomFile], has_positions: bool) -> None:
    """Check that no file of a series is missing, and that the files have an order.

    Args:
        path: the file or directory to name in a message.
        files: one series, as `group_series` returns it.
        has_positions: the frames have positions, which give their order and show a gap.

    Raises:
        InputError: a file is missing or repeated, or nothing gives the order.
    """
    if len(files) == 1:
        return
    if not has_positions:
        keyword, numbers = _find_counter(files)
        if keyword is None:
            raise InputError(
                f"{path}: {len(files)} files of one series have neither positions nor different Instance Numbers; "
                "expected one of these to give their order. Export the scan again, or name one file."
            )
        if keyword == _OFFSET:
            numbers = [
                offset + index + 1
                for offset, file in zip(numbers, files, strict=True)
                for index in range(file.shape[0])
            ]
        check_consecutive(path, numbers)
    if (expected := files[0].whole_number("InConcatenationTotalNumber") or 0) > len(files):
        raise InputError(f"{path}: a series has {len(files)} files; expected {expected}. Copy the missing ones.")


def _get_identifiers(file: DicomFile) -> tuple[str, tuple[object, ...]]:
    """Return the Concatenation UID, and all that the files of one series share."""
    concatenation, *shared = (
        str(file.header.get(keyword) or "") for keyword in ("ConcatenationUID", "SeriesInstanceUID", "PatientID")
    )
    return concatenation, (*shared, eye_of(file), file.shape[1:])


def _find_counter(files: list[DicomFile]) -> tuple[str | None, list[int]]:
    """Return the first keyword whose value differs between the files, and those values."""
    for keyword in _COUNTERS:
        numbers = []
        for file in files:
            with parsing(file.path):
                if (value := get_frame(file, 0).get("FrameContentSequence", keyword)) not in (None, ""):
                    numbers.append(int(value))
        if len(numbers) == len(files) and len(set(numbers)) > 1:
            return keyword, numbers
    return None, [0] * len(files)


def _sort_files(files: list[DicomFile]) -> list[DicomFile]:
    numbers = _find_counter(files)[1] if len(files) > 1 else [0]
    return [files[index] for index in sorted(range(len(files)), key=numbers.__getitem__)]
