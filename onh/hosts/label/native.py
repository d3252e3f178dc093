"""Labels that another MONAI Label app saved in the study, as `labels/final/<scan>.nii.gz`."""

import hashlib
from pathlib import Path
from typing import Any

from onh.hosts.label.saved import FINAL, SavedLabels, read_info
from onh.hosts.label.segments import classify_segments, read_segment_values, select_segments
from onh_core.formats.damage import reading
from onh_core.formats.entry import Entry
from onh_core.labels.masks import read_mask

_SUFFIXES = (".nii.gz", ".nii", ".seg.nrrd", ".nrrd")


class NativeLabels:
    """Finds those labels, and converts them for training without changing them.

    Args:
        root: the study directory.
        cache_directory: where the conversions are kept, by the label's content.
    """

    def __init__(self, root: Path, cache_directory: Path) -> None:
        self.root, self.cache_directory = root, cache_directory

    def find_mask(self, name: str) -> Path | None:
        """Return the label file of the scan called `name`, if it has one."""
        paths = (self.root / "labels" / FINAL / f"{name}{suffix}" for suffix in _SUFFIXES)
        return next(filter(Path.is_file, paths), None)

    def read_infos(self) -> dict[str, dict[str, Any]]:
        """Return what MONAI Label's own datastore recorded with each scan's label, such as `label_info`."""
        with reading(path := self.root / "datastore_v2.json"):
            objects = read_info(path).get("objects", {})
            return {name: scan.get("labels", {}).get(FINAL, {}).get("info", {}) for name, scan in objects.items()}

    def convert_label(self, entry: Entry, path: Path) -> SavedLabels:
        """Return a store that holds the label `path` of `entry` as surfaces and points.

        Raises:
            InputError: the label does not fit the scan, or marks neither tissue nor pores.
        """
        labels = SavedLabels(self.cache_directory / hashlib.sha256(path.read_bytes()).hexdigest())
        if not labels.mask(entry.name, FINAL).is_file():
            scan = entry.read()
            mask = read_mask(path, scan)
            values = read_segment_values(path, mask, self.read_infos().get(entry.name, {}))
            labels.write_label(scan, FINAL, mask, select_segments(mask, values) or classify_segments(mask, scan), {})
        return labels
