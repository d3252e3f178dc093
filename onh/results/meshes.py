"""The scan as NIfTI, and its surfaces as PLY meshes that lie on it in 3D Slicer."""

from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine

from onh.analysis import Analysis
from onh_core.formats import write_nifti
from onh_core.formats.nifti import affine_of
from onh_core.output import whole_file
from onh_core.records.scan import AXES, Scan

# NIfTI's world is RAS. Slicer reads a mesh as LPS unless its header says otherwise; this header says so too.
_RAS_TO_LPS = (-1, -1, 1)
_HEADER = """ply
format binary_little_endian 1.0
comment SPACE=LPS
element vertex {}
property float x
property float y
property float z
element face {}
property list uchar int vertex_indices
end_header
"""
_FACE = np.dtype([("corners", "u1"), ("vertices", "<i4", 3)])


def write_meshes(folder: Path, analysis: Analysis) -> None:
    """`scan.nii.gz` and, where neighbouring B-scans show the surface, `ilm.ply` and `lamina.ply`."""
    scan = analysis.scan
    with whole_file(folder / "scan.nii.gz") as draft:
        write_nifti(draft, scan.pixels, scan)
    surfaces = {"ilm": analysis.surfaces.ilm} if analysis.surfaces else {}
    surfaces |= {"lamina": analysis.findings.lamina.anterior} if analysis.findings and not scan.en_face else {}
    for name, rows in surfaces.items():
        vertices_mm, triangles = surface_mesh(scan, rows)
        if len(triangles):
            faces = np.empty(len(triangles), _FACE)
            faces["corners"], faces["vertices"] = 3, triangles
            with whole_file(folder / f"{name}.ply") as draft:
                header = _HEADER.format(len(vertices_mm), len(faces)).encode()
                draft.write_bytes(header + (vertices_mm * _RAS_TO_LPS).astype("<f4").tobytes() + faces.tobytes())


def surface_mesh(scan: Scan, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices in the RAS millimetres of the scan's NIfTI, and triangles. Untraced A-scans leave holes."""
    index = np.arange(rows.size).reshape(rows.shape)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
    triangles = np.stack([a, b, c, b, d, c], axis=-1).reshape(-1, 3)
    used, triangles = np.unique(triangles[np.isfinite(rows).ravel()[triangles].all(axis=1)], return_inverse=True)
    bscan, ascan = np.divmod(used, rows.shape[1])
    # A surface's row is a pixel's upper edge, and whole voxel coordinates are pixels' centres.
    place = dict(zip(AXES, (bscan, rows.ravel()[used] - 0.5, ascan), strict=True))
    for axis in scan.grid.flipped:
        place[axis] = scan.pixels.shape[AXES.index(axis)] - 1 - place[axis]
    voxels = np.column_stack([place[axis] for axis in scan.grid.axes])
    return apply_affine(affine_of(scan), voxels), triangles.reshape(-1, 3)
