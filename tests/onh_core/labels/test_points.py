import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import roifile
from format_writers.arrays import save_nifti, write_nifti
from format_writers.samples import marked_scan

from onh_core.errors import InputError
from onh_core.formats import read_scan
from onh_core.labels import Points, find_points, read_points, write_points
from onh_core.records.scan import Grid, ScanOptions, Spacing
from onh_core.study import find_scans

AFFINE = np.array([[-0.012, 0, 0, 1], [0, 0, 0.03, 2], [0, 0.004, 0, 3], [0, 0, 0, 1]])
SCAN = marked_scan((20, 60, 110), grid=Grid(affine=AFFINE))
VOXELS = np.array([[3, 41, 100], [17, 52, 8]])
RAS = VOXELS[:, ::-1] @ AFFINE[:3, :3].T + AFFINE[:3, 3]
LPS = RAS * (-1, -1, 1)


def read(tmp_path, text, scan=SCAN, name="eye.points.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return read_points(tmp_path / name, scan)


def lines(rows, template):
    return "".join(template.format(*row) + "\n" for row in rows)


def test_written_points_read_back(tmp_path):
    points = Points(VOXELS + 0.25, np.array([7, 0]), np.array([True, False]))
    write_points(tmp_path / "eye.points.csv", points)
    again = read_points(tmp_path / "eye.points.csv", SCAN)
    np.testing.assert_array_equal(again.voxels, points.voxels)
    assert (again.pathway.tolist(), again.is_pore.tolist()) == ([7, 0], [True, False])


@pytest.mark.parametrize(
    "text",
    [
        "ascan,bscan,depth\n100,3,41\n8,17,52\n",
        "\ufeffPores of eye 1;;\r\n\r\nB-Scan;Depth;A-SCAN\r\n3,0;41;100,0\r\n;;\r\n17;52;8\r\n",
        " ,Area,Mean,X,Y,Slice\n1,0,5,100,41,4\n2,0,9,8,52,18\n",
        " \tX\tY\tSlice\n1\t1200.000\t164.000\t4\n2\t96.000\t208.000\t18\n",
        " ,X,Y,Slice\n1,1.200,0.164,4\n2,0.096,0.208,18\n",
        " ,Label,X,Y,Slice\n1,a,100,41,4\n2,a,8,52,18\n3,Mean,54,46.5,11\n4,Min,8,41,4\n",
        "X_um,Y_um,Slice\n1200,164,4\n96,208,18\n",
        "index,axis-0,axis-1,axis-2\n0.0,3.0,41.0,100.0\n1.0,17.0,52.0,8.0\n",
        "label,l,p,s,defined\n" + lines(LPS, "F-1,{},{},{},1"),
        "label,r,a,s\n" + lines(RAS, "F-1,{},{},{}"),
        "label,l,p,s,defined\nF-0,0,0,0,0\n" + lines(LPS, "F-1,{},{},{},1") + "F-3,,,,0\n",
        " ,X,Y,Ch,Slice,Frame\n1,100,41,1,1,4\n2,8,52,1,1,18\n",
    ],
    ids=[
        "ours",
        "spreadsheet",
        "ImageJ",
        "ImageJ um",
        "ImageJ mm",
        "summarised",
        "named unit",
        "napari",
        "Slicer LPS",
        "Slicer RAS",
        "Slicer, not all placed",
        "ImageJ frames",
    ],
)
def test_tables(tmp_path, text):
    points = read(tmp_path, text)
    np.testing.assert_allclose(points.voxels, VOXELS)
    assert points.is_pore.all()


@pytest.mark.parametrize(("system", "places"), [("LPS", LPS), ("RAS", RAS), ("0", RAS)])
def test_slicer_fcsv(tmp_path, system, places):
    text = f"# Markups fiducial file version = 4.13\n# CoordinateSystem = {system}\n# columns = id,x,y,z\n"
    points = read(tmp_path, text + lines(places, "1,{},{},{},0,0,0,1,1,1,0,not pore-1,,"), name="eye.fcsv")
    np.testing.assert_allclose(points.voxels, VOXELS)
    assert not points.is_pore.any()


@pytest.mark.parametrize("before_status", ["", "\r"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_placed_points_of_an_fcsv_count(tmp_path, before_status, ending):
    rows = [(0, 0, 0, 0), (*RAS[0], 2), (*RAS[0], 1), (*RAS[1], 2), (0, 0, 0, 3)]
    text = "# CoordinateSystem = RAS\n" + lines(rows, "1,{},{},{},0,0,0,1,1,1,0,p,," + before_status + ",{},0")
    np.testing.assert_allclose(read(tmp_path, text.replace("\n", ending), name="eye.fcsv").voxels, VOXELS)


def test_slicer_json(tmp_path):
    placed = [{"label": "F-1", "position": place} for place in LPS.tolist()]
    markups = [
        {"type": "Fiducial", "controlPoints": [placed[0], {"position": "", "positionStatus": "undefined"}]},
        {"type": "Curve", "coordinateSystem": "RAS", "controlPoints": [{"position": RAS[1].tolist()}]},
    ]
    points = read(tmp_path, json.dumps({"markups": markups}), name="eye.mrk.json")
    np.testing.assert_allclose(points.voxels, VOXELS)
    assert points.pathway.tolist() == [0, 2]
    with pytest.raises(InputError, match="no affine"):
        read_points(tmp_path / "eye.mrk.json", replace(SCAN, grid=Grid()))


def point_roi(voxels, **fields):
    roi = roifile.ImagejRoi.frompoints(voxels[:, [2, 1]].astype(np.float32))
    return replace(roi, roitype=roifile.ROI_TYPE.POINT, **fields)


def test_imagej_rois(tmp_path):
    slices = (VOXELS[:, 0] + 1).astype(np.uint32)
    point_roi(VOXELS, counters=np.array([0, 1], np.uint8), counter_positions=slices).tofile(tmp_path / "eye.roi")
    singles = [point_roi(voxel[None], position=int(voxel[0]) + 1, name=f"p{voxel[0]}") for voxel in VOXELS]
    roifile.roiwrite(tmp_path / "eye.zip", singles)
    for name, pathways in (("eye.roi", [1, 2]), ("eye.zip", [0, 0])):
        points = read_points(tmp_path / name, SCAN)
        np.testing.assert_allclose(points.voxels, VOXELS)
        assert points.pathway.tolist() == pathways


@pytest.mark.parametrize("axis", ["z_position", "t_position", "c_position"])
def test_imagej_points_on_any_axis_of_a_hyperstack(tmp_path, axis):
    places = {"c_position": 1, "z_position": 1, "t_position": 1}
    point_roi(VOXELS[:1], **places | {axis: 4}).tofile(tmp_path / "eye.roi")
    np.testing.assert_allclose(read_points(tmp_path / "eye.roi", SCAN).voxels, VOXELS[:1])
    point_roi(VOXELS[:1], z_position=2, t_position=4).tofile(tmp_path / "both.roi")
    with pytest.raises(InputError, match="both slices and frames"):
        read_points(tmp_path / "both.roi", SCAN)


def test_a_viewers_points_follow_the_files_axes_and_direction(tmp_path):
    scan = replace(SCAN, grid=Grid(("ascan", "bscan", "depth"), ("depth",)))
    points = read(tmp_path, "X_px,Y_px,Slice\n100,3,19\n8,17,8\n", scan)
    np.testing.assert_array_equal(points.voxels, VOXELS)


def test_imagej_fractions_are_pixels_only_where_the_image_is_uncalibrated(tmp_path):
    text = "X,Y,Slice\n100.333,41.167,4\n"
    np.testing.assert_allclose(read(tmp_path, text, replace(SCAN, spacing=Spacing())).voxels, [[3, 41.167, 100.333]])
    with pytest.raises(InputError, match=r"as px and as um.*X_px"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bscan,depth,ascan\n1,2,3\n\n20,2,3\n", "eye.points.csv, line 4: .*bscan 20.*20 x 60 x 110"),
        ("bscan,depth,ascan\n1,-1,3\n", "line 2: .* is outside"),
        ("bscan,depth,ascan\n1,,3\n", "line 2: depth is empty"),
        ("bscan,ascan\n1,3\n", "gives no depth"),
        ("bscan,depth,ascan,label\n1,2,3,vessel\n", "expected pore, not_pore"),
        ("bscan,depth,ascan,pathway\n1,2,3,1.5\n", "a whole number"),
        ("X,Y,Slice\n100,41,0\n", "1 or more"),
        ("x,y,z\n1,2,3\n", "which is depth"),
        ("1,2,3\n", "no header line"),
    ],
)
def test_wrong_points(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_label_volume_as_monai_label_keeps_it(tmp_path):
    scan_path = write_nifti(tmp_path / "eye.nii.gz", SCAN)
    mask = np.zeros(SCAN.pixels.shape, np.uint8)
    mask[3, 41, 100] = 1
    mask[16:19, 52:54, 6:11] = 1
    (tmp_path / "labels" / "final").mkdir(parents=True)
    save_nifti(tmp_path / "labels" / "final" / "eye.nii.gz", mask.T, read_scan(scan_path).grid.affine)
    (entry,) = find_scans(tmp_path)
    points = read_points(find_points(entry), entry.read())
    np.testing.assert_array_equal(points.voxels, [*VOXELS, [17, 53, 8]])
    assert points.pathway.tolist() == [0, 1, 1]


def test_label_values_are_pathways_and_a_tissue_mask_is_refused(tmp_path):
    mask = np.zeros(SCAN.pixels.shape, np.int16)
    path = tmp_path / "eye.points.nii"
    assert len(read_points(save_nifti(path, mask.T, AFFINE), SCAN)) == 0
    mask[3, 41, 99:101] = 4, 300
    assert read_points(save_nifti(path, mask.T, AFFINE), SCAN).pathway.tolist() == [4, 300]
    mask[:, 30:] = 1
    with pytest.raises(InputError, match="tissue mask"):
        read_points(save_nifti(path, mask.T, AFFINE), SCAN)


def test_real_cones(shared_data):
    entries = find_scans(shared_data / "cones" / "val", ScanOptions(axes=("bscan", "ascan")))
    points = read_points(find_points(entries[0]), entries[0].read())
    assert len(entries) == 80
    assert points.voxels[0].tolist() == [124.8, 0, 175.4]


def test_an_empty_set_of_selections(tmp_path):
    zipfile.ZipFile(tmp_path / "eye.points.zip", "w").close()
    with pytest.raises(InputError, match="holds no selection"):
        read_points(tmp_path / "eye.points.zip", SCAN)
