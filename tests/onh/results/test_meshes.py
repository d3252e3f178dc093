from dataclasses import replace

import nibabel
import numpy as np
import pytest
from nibabel.affines import apply_affine
from scipy import ndimage

from onh.analysis import Analysis
from onh.measures.record import Measures
from onh.results.meshes import write_meshes
from onh_core.records.scan import Grid, Scan, Spacing
from onh_core.records.surfaces import Surfaces, tissue_mask

OBLIQUE = np.array([[0, 0.004, 0.001, 3], [-0.03, 0, 0, -2], [0, -0.001, 0.01, 5], [0, 0, 0, 1]])


def read_ply(path):
    header, body = path.read_bytes().split(b"end_header\n", 1)
    vertices, faces = (int(line.split()[2]) for line in header.decode().splitlines() if line.startswith("element"))
    triangles = np.frombuffer(body, "u1, (3,)<i4", faces, 12 * vertices)
    assert len(body) == 12 * vertices + 13 * faces
    return np.frombuffer(body, "<f4", 3 * vertices).reshape(-1, 3), triangles["f1"]


@pytest.mark.parametrize("grid", [Grid(), Grid(("bscan", "depth", "ascan"), ("depth", "ascan"), OBLIQUE)])
def test_the_mesh_lies_on_the_edge_that_the_nifti_shows(tmp_path, grid):
    ilm = (5 + 2 * np.arange(4)[:, None] + np.arange(7)).astype(np.float32)
    scan = replace(Scan(tissue_mask(ilm, 30) * 200, Spacing(30, 4, 10)), grid=grid)
    ilm[0, 0] = np.nan
    write_meshes(tmp_path, Analysis(scan, Surfaces({"ilm": ilm}, ilm, ilm, ilm), None, None, Measures()))
    image, (lps_mm, triangles) = nibabel.load(tmp_path / "scan.nii.gz"), read_ply(tmp_path / "ilm.ply")
    voxels = apply_affine(np.linalg.inv(image.affine), lps_mm * (-1, -1, 1))
    assert ndimage.map_coordinates(image.get_fdata(), voxels.T, order=1, mode="nearest") == pytest.approx(100, abs=1)
    assert (len(voxels), len(triangles)) == (27, 35)
    assert np.ptp(voxels[triangles][..., ::2], axis=1) == pytest.approx(1, abs=0.01)
