"""DICOM that oct-converter wrote, whose positions are placeholders and whose spacing is often invented."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from pydicom import Dataset, uid

# The (depth, A-scan) spacings that it writes for Zeiss and Bioptigen files, whatever the scan.
_FROM_IMG_UM, _FROM_BIOPTIGEN_UM = (2.0, 2.0), (20.0, 20.0)
# What it writes for E2E files unless it is told otherwise.
_E2E_ASCAN_UM, _E2E_BSCAN_UM = 10.0, 50.0
# It scales 16-bit grey levels to this peak.
_WHITE = 100

Steps = tuple[float | None, float | None, float | None]


def is_converted(header: Dataset) -> bool:
    return str(header.file_meta.get("ImplementationClassUID")) in _class_uids()


def full_range(values: np.ndarray) -> np.ndarray:
    """Its grey levels, which end at 100, as uint8 up to 255."""
    if values.max() > _WHITE:
        return values
    return np.rint(np.arange(_WHITE + 1) * 255 / _WHITE).astype(np.uint8)[values]


def is_from_img(steps_um: Steps) -> bool:
    """It keeps the B-scans of a Zeiss cube as they are stored: upside down and mirrored."""
    return _same(steps_um[1:], _FROM_IMG_UM)


def real_steps_um(steps_um: Steps, maker: str) -> Steps:
    """The (bscan, depth, ascan) spacing without the values that the converter made up."""
    bscan_um, depth_um, ascan_um = steps_um
    if is_from_img(steps_um) or _same(steps_um[1:], _FROM_BIOPTIGEN_UM) or "optovue" in maker:
        return None, None, None
    made_up_ascan = _same([ascan_um], [_E2E_ASCAN_UM]) and "topcon" not in maker
    made_up_bscan = _same([bscan_um], [_E2E_BSCAN_UM]) and (made_up_ascan or "heidelberg" in maker)
    return None if made_up_bscan else bscan_um, depth_um, None if made_up_ascan else ascan_um


def _same(steps_um: Sequence[float | None], constants_um: Sequence[float]) -> bool:
    return np.allclose([step or 0 for step in steps_um], constants_um, rtol=1e-6)


@cache
def _class_uids() -> set[str]:
    """It makes its Implementation Class UID from its name and version."""
    versions = (f"{major}.{minor}.{patch}" for major in range(2) for minor in range(12) for patch in range(14))
    return {uid.generate_uid(entropy_srcs=["oct_converter", version]) for version in versions}
