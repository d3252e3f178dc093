"""The labels that a viewer saved, under `STUDIES/labels/<tag>`: each as it was drawn, and as training reads it."""

import json
import re
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from onh.hosts.label.segments import SEGMENTS, read_segment_values, select_segments
from onh_core.errors import InputError
from onh_core.formats import write_nifti
from onh_core.labels import Points, read_surfaces, write_points
from onh_core.labels.blobs import marks_in_mask
from onh_core.labels.masks import read_mask
from onh_core.output import whole_file, writing_to
from onh_core.records.scan import Scan

FINAL = "final"
_FOR_TRAINING = {"tissue": ".surfaces.npz", "pore": ".points.csv"}
_MASK, _INFO = ".drawn.nii.gz", ".drawn.json"
# A key of the label's info, which version 0.2.0 did not write.
_VALUES = "segment_values"
_NO_VOXELS = np.zeros((0, 3), int)


class SavedLabels:
    """Whatever is replaced or removed moves to `replaced`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def mask(self, name: str, tag: str) -> Path:
        return self._path(name, tag, _MASK)

    def for_training(self, name: str, segment: str) -> Path | None:
        path = self._path(name, FINAL, _FOR_TRAINING[segment])
        return path if path.is_file() else None

    def list_tags(self, name: str) -> list[str]:
        """Return the tags under which the scan `name` has a label."""
        return [path.name for path in self.root.glob("*") if (path / f"{name}{_MASK}").is_file()]

    def info(self, name: str, tag: str) -> dict[str, Any]:
        return read_info(self._path(name, tag, _INFO))

    def update_info(self, name: str, tag: str, info: dict[str, Any]) -> None:
        update_info(self._path(name, tag, _INFO), info)

    def save(self, scan: Scan, tag: str, file: Path, info: dict[str, Any], not_pores: np.ndarray) -> list[str]:
        """Keep a label that lies on the scan's grid. A segment that is empty leaves its earlier label in force.

        `not_pores` are the voxels at which pathways were clicked away. Returns the segments that are not empty.
        """
        mask = read_mask(file, scan)
        values = read_segment_values(file, mask, info) or SEGMENTS
        segments = select_segments(mask, values) if tag == FINAL else {}
        self.write_label(scan, tag, mask, segments, info | {_VALUES: values}, not_pores)
        return [name for name, voxels in segments.items() if voxels.any()]

    def write_label(
        self,
        scan: Scan,
        tag: str,
        mask: np.ndarray,
        segments: dict[str, np.ndarray],
        info: dict[str, Any],
        not_pores: np.ndarray = _NO_VOXELS,
    ) -> None:
        """Write `mask`, and the training labels of its non-empty `segments`, which are boolean masks by name.

        Raises:
            InputError: the tag is `FINAL`, and no segment can be trained on. Nothing is changed.
        """
        drawn = {segment: voxels for segment, voxels in segments.items() if voxels.any()}
        if tag == FINAL and not drawn:
            raise InputError(f"{scan.name}: the label marks no {' and no '.join(SEGMENTS)}. Draw in those segments.")
        ilm = _ilm(drawn["tissue"], scan) if "tissue" in drawn else None
        points = _points(drawn["pore"], not_pores, scan) if "pore" in drawn else None
        self._retire(scan.name, tag, [_MASK, _INFO, *(_FOR_TRAINING[segment] for segment in drawn)])
        if ilm is not None:
            with whole_file(self._path(scan.name, tag, _FOR_TRAINING["tissue"])) as draft:
                np.savez_compressed(draft, ilm=ilm)
        if points is not None:
            write_points(self._path(scan.name, tag, _FOR_TRAINING["pore"]), points)
        self.update_info(scan.name, tag, info | {"ts": int(time.time())})
        with whole_file(self.mask(scan.name, tag)) as draft:
            write_nifti(draft, mask.astype(np.uint8), scan)

    def has_misread_segments(self, name: str) -> bool:
        """Return whether version 0.2.0 took the final label's segments from an `idx` that counts omitted segments."""
        info = self.info(name, FINAL)
        indices = sorted(row.get("idx") or 0 for row in info.get("label_info", ()) if row.get("name") != "background")
        return _VALUES not in info and indices != list(range(1, len(indices) + 1))

    def repair_segments(self, scan: Scan) -> None:
        """Derive the training labels again from the drawn mask, and retire those that were misread from it."""
        path, info = self.mask(scan.name, FINAL), self.info(scan.name, FINAL)
        mask = read_mask(path, scan)
        indices = {row.get("name"): row.get("idx") for row in info["label_info"]}
        values = read_segment_values(path, mask, info)
        if values != indices:
            misread = [name for name, voxels in select_segments(mask, indices).items() if voxels.any()]
            self._retire(scan.name, FINAL, [_FOR_TRAINING[name] for name in misread])
            self.write_label(scan, FINAL, mask, select_segments(mask, values), info)
        self.update_info(scan.name, FINAL, {_VALUES: values})

    def copy_training_label(self, name: str, segment: str, source: Path) -> None:
        """Make `source` the training label of a scan's segment."""
        self._retire(name, FINAL, [_FOR_TRAINING[segment]])
        with whole_file(self._path(name, FINAL, _FOR_TRAINING[segment])) as temporary_path:
            shutil.copyfile(source, temporary_path)

    def remove(self, name: str, tag: str) -> None:
        self._retire(name, tag, [_MASK, _INFO, *_FOR_TRAINING.values()])

    def _retire(self, name: str, tag: str, suffixes: list[str]) -> None:
        self.retire_files(tag, [path for suffix in suffixes if (path := self._path(name, tag, suffix)).exists()])

    def retire_files(self, tag: str, paths: list[Path]) -> None:
        """Move label files into a new directory under `replaced`."""
        if paths:
            with writing_to(replaced := self.root / "replaced"):
                replaced.mkdir(exist_ok=True)
                folder = Path(tempfile.mkdtemp(prefix=f"{tag}_{time.strftime('%Y%m%d_%H%M%S')}_", dir=replaced))
                for path in paths:
                    path.rename(folder / path.name)

    def _path(self, name: str, tag: str, suffix: str) -> Path:
        if not re.fullmatch(r"[\w-]+", tag := getattr(tag, "value", tag)):
            raise InputError(f"The tag is '{tag}'; expected letters and digits, such as final.")
        return self.root / tag / f"{name}{suffix}"


def read_info(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def update_info(path: Path, info: dict[str, Any]) -> None:
    with whole_file(path) as draft:
        draft.write_text(json.dumps(read_info(path) | info), "utf-8")


def _ilm(tissue: np.ndarray, scan: Scan) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        write_nifti(path := Path(folder) / "tissue.nii", tissue, scan)
        return read_surfaces(path, scan).ilm


def _points(pores: np.ndarray, not_pores: np.ndarray, scan: Scan) -> Points:
    marks = marks_in_mask(Path(scan.name), pores)
    not_pores = not_pores[~pores[tuple(not_pores.T)]]
    more = (0, len(not_pores))
    return Points(np.concatenate([marks.places, not_pores]), np.pad(marks.pathway, more), np.pad(marks.is_pore, more))
