"""A study's folder as MONAI Label's datastore: scans of any format go out as NIfTI, and are never changed."""

import logging
import shutil
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from monailabel.interfaces.datastore import Datastore

from onh.hosts.label.native import NativeLabels
from onh.hosts.label.saved import FINAL, SavedLabels, read_info, update_info
from onh.hosts.label.segments import SEGMENTS
from onh.hosts.label.viewer import read_for_viewer
from onh_core.errors import InputError
from onh_core.formats import kinds, read_scan, write_nifti
from onh_core.formats.damage import reading
from onh_core.formats.entry import Entry
from onh_core.output import whole_file
from onh_core.records.scan import Scan
from onh_core.study import find_scans

Info = dict[str, Any]
_LOG = logging.getLogger(__name__)


class StudyStore(Datastore):
    """An image's id is the name of its scan, and so is its label's. `work` takes what can be made again."""

    def __init__(self, root: Path, work: Path) -> None:
        self.root, self.work, self.labels = root, work, SavedLabels(root / "labels")
        self.native = NativeLabels(root, work / "converted")
        self.not_pores: dict[str, np.ndarray] = {}  # each scan's latest background clicks
        self.refresh()

    def refresh(self) -> None:
        self.entries = {entry.name: entry for entry in find_scans(self.root)}

    def entry(self, image_id: str) -> Entry:
        if image_id not in self.entries:
            self.refresh()
        if image_id not in self.entries:
            raise InputError(f"{self.root}: holds no scan called {image_id}. GET /datastore/?output=all lists them.")
        return self.entries[image_id]

    def scan(self, image: str) -> Scan:
        """By its id, or by the path at which MONAI Label put a client's own volume."""
        uploaded = (path := Path(image)).is_absolute() and path.is_file()
        entry = Entry(path, kinds.stem_of(path), "") if uploaded else self.entry(image)
        with reading(entry.path):
            # One of several volumes in a folder has a name, but no file, of its own.
            stored = entry.path if entry.path.exists() else entry.path.parent
            return _opened(entry, uploaded, stored.stat().st_mtime_ns)

    def repair_labels(self) -> None:
        """Correct the training labels whose segments version 0.2.0 mixed up."""
        for name in filter(self.labels.has_misread_segments, self.entries):
            try:
                self.labels.repair_segments(self.scan(name))
            except InputError as error:
                _LOG.warning("The label of %s must be submitted again: %s", name, error)

    def list_tags(self, name: str) -> list[str]:
        """Return the tags under which the scan `name` has a label, from this app or another."""
        tags = self.labels.list_tags(name)
        return [*tags, FINAL] if FINAL not in tags and self.native.find_mask(name) else tags

    def find_training_label(self, name: str, segment: str) -> Path | None:
        """Return the surfaces or points from the latest label of the scan `name` that marks `segment`."""
        saved = self.labels.for_training(name, segment)
        native = self.native.find_mask(name)
        if native is None or _is_newer(saved, native):
            return saved
        try:
            return self.native.convert_label(self.entries[name], native).for_training(name, segment) or saved
        except InputError as error:
            _LOG.warning("%s is not trained on: %s", native, error)
            return saved

    def _find_native_mask(self, name: str, tag: str) -> Path | None:
        """Return another app's label, if that is the scan's latest under `tag`."""
        native = self.native.find_mask(name) if tag == FINAL else None
        return None if native is None or _is_newer(self.labels.mask(name, tag), native) else native

    def name(self) -> str:
        return self.root.name

    def description(self) -> str:
        return "OCT scans"

    def set_name(self, name: str) -> None:
        raise InputError(f"{self.root}: a study has its folder's name. Rename the folder.")

    set_description = set_name

    def list_images(self) -> list[str]:
        return list(self.entries)

    def get_labeled_images(self, label_tag: str | None = None, labels: list[str] | None = None) -> list[str]:
        return [name for name in self.entries if FINAL in self.list_tags(name)]

    def get_unlabeled_images(self, label_tag: str | None = None, labels: list[str] | None = None) -> list[str]:
        self.refresh()
        return sorted(self.entries.keys() - self.get_labeled_images())

    def datalist(self) -> list[Info]:
        return [
            {"image": str(self.entries[name].path), "label": self.get_label_uri(name, FINAL)}
            for name in self.get_labeled_images()
        ]

    def status(self) -> Info:
        tags = Counter(tag for name in self.entries for tag in self.list_tags(name))
        return {"total": len(self.entries), "completed": tags[FINAL], "label_tags": dict(tags)}

    def json(self) -> Info:
        native_infos = self.native.read_infos()

        def describe_label(name: str, tag: str) -> Info:
            if native := self._find_native_mask(name, tag):
                return {"ext": native.name.removeprefix(name), "info": native_infos.get(name, {})}
            return {"ext": ".nii.gz", "info": self.labels.info(name, tag)}

        objects = {
            name: {
                "image": {"ext": ".nii", "info": self.get_image_info(name)},
                "labels": {tag: describe_label(name, tag) for tag in self.list_tags(name)},
            }
            for name in self.entries
        }
        return {"name": self.name(), "description": self.description(), "objects": objects}

    def get_image_uri(self, image_id: str) -> str:
        """Only the latest is kept, since a viewer loads it at once."""
        scan = self.scan(self.entry(image_id).name)
        shutil.rmtree(folder := self.work / "served", ignore_errors=True)
        with whole_file(path := folder / f"{image_id}.nii") as draft:
            write_nifti(draft, scan.pixels, scan)
        return str(path)

    def get_image(self, image_id: str, params: Any = None) -> bytes:
        return Path(self.get_image_uri(image_id)).read_bytes()

    def get_image_info(self, image_id: str) -> Info:
        return read_info(self._info_path(image_id)) | {"name": f"{image_id}.nii"}

    def update_image_info(self, image_id: str, info: Info) -> None:
        update_info(self._info_path(image_id), info)

    def _info_path(self, image_id: str) -> Path:
        return self.work / "scans" / f"{self.entry(image_id).name}.json"

    def add_image(self, image_id: str, image_filename: str, image_info: Info) -> str:
        self.refresh()
        path = self.root / f"{image_id}{kinds.suffix_of(Path(image_filename))}"
        if path.parent != self.root or path.exists() or image_id.casefold() in map(str.casefold, self.entries):
            raise InputError(f"{self.root}: cannot take a scan called {image_id}. Give it a plain name of its own.")
        read_scan(image_filename)
        with whole_file(path) as draft:
            shutil.copyfile(image_filename, draft)
        expected = {*self.entries, image_id}
        self.refresh()
        if self.entries.keys() != expected:
            # A picture may count as a B-scan of its neighbours, or as none among DICOM files.
            path.unlink()
            self.refresh()
            raise InputError(f"{path}: would not be one scan of its own in this folder. Upload it as NIfTI.")
        return image_id

    def remove_image(self, image_id: str) -> None:
        raise InputError(f"{self.entry(image_id).path}: this server deletes no scans. Move the file out of the study.")

    def get_dataset_archive(self, limit_cases: int | None) -> str:
        raise InputError(f"{self.root}: is not offered as an archive. Copy the folder, which holds the labels too.")

    def get_labels_by_image_id(self, image_id: str) -> dict[str, str]:
        return dict.fromkeys(self.list_tags(image_id) if image_id in self.entries else (), image_id)

    def get_label_by_image_id(self, image_id: str, tag: str) -> str:
        return self.get_labels_by_image_id(image_id).get(tag, "")

    def get_label_uri(self, label_id: str, label_tag: str) -> str:
        name = self.entry(label_id).name
        return str(self._find_native_mask(name, label_tag) or self.labels.mask(name, label_tag))

    def get_label(self, label_id: str, label_tag: str, params: Any = None) -> bytes:
        return Path(self.get_label_uri(label_id, label_tag)).read_bytes()

    def get_label_info(self, label_id: str, label_tag: str) -> Info:
        name = self.entry(label_id).name
        native_info = self.native.read_infos().get(name, {}) if self._find_native_mask(name, label_tag) else {}
        return self.labels.info(name, label_tag) | native_info

    def update_label_info(self, label_id: str, label_tag: str, info: Info) -> None:
        self.labels.update_info(self.entry(label_id).name, label_tag, info)

    def save_label(self, image_id: str, label_filename: str, label_tag: str, label_info: Info) -> str:
        not_pores = self.not_pores.get(image_id, np.zeros((0, 3), int))
        name = self.entry(image_id).name
        native = self.native.find_mask(name) if label_tag == FINAL else None
        previous = {segment: self.find_training_label(name, segment) for segment in SEGMENTS if native}
        drawn = self.labels.save(self.scan(name), label_tag, Path(label_filename), label_info, not_pores)
        if native:
            # The bundle runner would prefer that file to the new label. Segments that were not redrawn stay in force.
            for segment, path in previous.items():
                if path and segment not in drawn and path != self.labels.for_training(name, segment):
                    self.labels.copy_training_label(name, segment, path)
            self.labels.retire_files(FINAL, [native])
        return image_id

    def remove_label(self, label_id: str, label_tag: str) -> None:
        self.labels.remove(name := self.entry(label_id).name, label_tag)
        if label_tag == FINAL and (native := self.native.find_mask(name)):
            self.labels.retire_files(FINAL, [native])


def _is_newer(path: Path | None, other: Path) -> bool:
    return path is not None and path.is_file() and path.stat().st_mtime_ns >= other.stat().st_mtime_ns


@lru_cache(maxsize=2)
def _opened(entry: Entry, uploaded: bool, _changed_ns: int) -> Scan:
    # A client's own volume keeps its grid, on which the clicks are.
    return entry.read() if uploaded else read_for_viewer(entry)
