"""Which format a file is in, by its first bytes where they tell, and else by its suffix."""

import re
from pathlib import Path

# The values name the modules of this package.
_SUFFIXES = {
    ".nii": "nifti",
    ".nii.gz": "nifti",
    ".nrrd": "nrrd",
    ".nhdr": "nrrd",
    ".mha": "metaimage",
    ".mhd": "metaimage",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".npy": "numpy_array",
    ".npz": "numpy_array",
    ".png": "image",
    ".jpg": "image",
    ".jpeg": "image",
    ".bmp": "image",
    ".pgm": "image",
    ".vol": "heidelberg_vol",
    ".xml": "heidelberg_xml",
    ".e2e": "heidelberg_e2e",
    ".dcm": "dicom",
    ".dicom": "dicom",
    ".img": "zeiss_img",
    ".fda": "topcon",
    ".fds": "topcon",
}
_SIGNATURES: dict[str, tuple[int, bytes | tuple[bytes, ...]]] = {
    "heidelberg_vol": (0, b"HSF-OCT-"),
    "heidelberg_e2e": (0, (b"CMDb", b"E2EMultipleVolumeFile")),
    "topcon": (0, b"FOCT"),
    "dicom": (128, b"DICM"),
    "nrrd": (0, b"NRRD000"),
}
# Only these can hold labels. What a device wrote is a scan, whatever it is called.
_PLAIN_KINDS = (None, "nifti", "nrrd", "metaimage", "tiff", "numpy_array", "image")
LABEL_TAG = r"[._ -](points|surfaces|truth|gt|masks?|layers|labels?|seg|segmentation|mrk)"
_LABEL_NAME = re.compile(
    rf"{LABEL_TAG}(\.nii\.gz|\.seg\.nrrd|\.mrk\.json|\.\w+)$|\.(fcsv|roi|review\.json|reviewed\.csv)$", re.I
)


def known_suffixes() -> list[str]:
    return list(_SUFFIXES)


def suffix_of(path: Path) -> str:
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def stem_of(path: Path) -> str:
    """A scan's name without the suffixes of its format. Other dots, as in dates, stay."""
    name = path.resolve().name if path.name in ("", "..") else path.name
    if path.is_dir() or suffix_of(path) not in _SUFFIXES:
        return name
    return re.sub(r"(?i)\.ome$", "", name[: -len(suffix_of(path))])


def kind_by_suffix(path: Path) -> str | None:
    return _SUFFIXES.get(suffix_of(path))


def kind_by_signature(path: Path) -> str | None:
    with path.open("rb") as stream:
        start = stream.read(132)
    return next((kind for kind, (offset, mark) in _SIGNATURES.items() if start.startswith(mark, offset)), None)


def kind_of(path: Path) -> str | None:
    """The format of something found in a folder, or None if it is no scan. An unreadable file goes by its name."""
    if not path.is_file():
        # A link to nowhere is listed, so that reading it reports the loss.
        return kind_by_suffix(path) if path.is_symlink() and not path.exists() else None
    try:
        if suffix_of(path) == ".xml":
            # Folders hold XML files of all sorts, so the suffix alone does not make one a scan.
            with path.open("rb") as stream:
                start = stream.read(4096)
            # An export cut short must fail, or its images would be stacked in the order of their random names.
            is_cut = not re.search(rb"<\0?[A-Za-z][^>]*>", start)
            return "heidelberg_xml" if b"<HEDX" in start or b"<BODY" in start or is_cut else None
        return kind_by_signature(path) or kind_by_suffix(path)
    except OSError:
        return kind_by_suffix(path)


def is_from_device(path: Path) -> bool:
    return kind_of(path) not in _PLAIN_KINDS


def has_label_name(path: Path) -> bool:
    return _LABEL_NAME.search(path.name) is not None and not is_from_device(path)


def has_signature(kind: str) -> bool:
    return kind in _SIGNATURES


def visible_children(folder: Path) -> list[Path]:
    """What a folder holds, in natural order (b2 before b10), without the files that operating systems leave."""
    litter = ("thumbs.db", "desktop.ini", "__macosx", "dicomdir")
    children = [path for path in folder.iterdir() if not path.name.startswith(".") and path.name.lower() not in litter]
    return sorted(children, key=_natural_key)


def get_version(path: Path) -> tuple[int, ...] | None:
    """Return a key for caches that changes when the file or directory does, or None if `path` cannot be reached."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns


def _natural_key(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
