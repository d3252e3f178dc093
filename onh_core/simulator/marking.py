"""Telling the files that `onh simulate` wrote from real scans."""

import nibabel

from onh_core.records.scan import Scan

# In the description field of the NIfTI header.
MARK = "simulated by onh-bundles"


def is_simulated(scan: Scan) -> bool:
    """Whether its file has the mark or, as version 0.1.0 wrote it without one, the simulator's truth beside it."""
    if scan.path is None or not scan.path.name.endswith(".nii.gz"):
        return False
    truth = scan.path.with_name(scan.path.name.removesuffix(".nii.gz") + ".truth.npz")
    return truth.is_file() or nibabel.load(scan.path).header["descrip"] == MARK.encode()  # type: ignore[index]
