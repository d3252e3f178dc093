"""NRRD, read by pynrrd. ITK's build of the format lacks bzip2."""

from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from onh_core.formats.damage import parsing
from onh_core.formats.limits import DEFLATE_RATIO, check_holds, check_shape, data_file, shape_text
from onh_core.formats.nifti import LPS_TO_RAS

_MM_PER_UNIT = {"um": 1e-3, "micron": 1e-3, "microns": 1e-3, "cm": 10.0, "m": 1e3}
_SIGNS_TO_RAS = {"right-anterior-superior": (1, 1), "ras": (1, 1), "left-anterior-superior": (-1, 1), "las": (-1, 1)}


def load(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The (i, j, k) array and its affine to RAS millimetres."""
    with path.open("rb") as stream:
        header = nrrd.read_header(stream)
        with parsing(path):
            shape, encoding, affine = header["sizes"].tolist(), header["encoding"], _affine(header)
        voxels = check_shape(path, shape)
        name = header.get("data file", header.get("datafile"))
        source = data_file(path, name) if name else path
        # bzip2 has no bound on how tightly it packs.
        if not encoding.startswith("bz"):
            ratio = DEFLATE_RATIO if encoding.startswith("gz") else 1
            check_holds(source, voxels, f"{shape_text(shape)} voxels", ratio)
        return nrrd.read_data(header, stream, str(path)), affine


def _affine(header: dict[str, Any]) -> np.ndarray | None:
    if "space directions" in header:
        steps = np.array([row for row in header["space directions"] if row is not None and np.isfinite(row).all()])
    elif "spacings" in header:
        steps = np.diag(header["spacings"])
    else:
        return None
    affine = np.eye(4)
    axes, space = steps[:3, :3].shape
    affine[:space, :axes] = steps[:3, :3].T
    affine[:space, 3] = header.get("space origin", np.zeros(3))[:space]
    units = header.get("space units", header.get("units", []))
    affine[: len(units[:3])] *= np.array([_MM_PER_UNIT.get(unit.lower(), 1.0) for unit in units[:3]])[:, None]
    signs = _SIGNS_TO_RAS.get(header.get("space", "").lower())
    return (np.diag([*signs, 1, 1]) if signs else LPS_TO_RAS) @ affine
