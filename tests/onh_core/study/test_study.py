from pathlib import Path

import pytest
from format_writers.arrays import write_folder, write_npy, write_zeiss
from format_writers.heidelberg import write_e2e
from format_writers.samples import marked_scan

from onh_core.errors import InputError
from onh_core.formats.entry import Entry
from onh_core.labels import find_points
from onh_core.records.scan import ScanOptions, Spacing
from onh_core.study import describe_study, find_scans, split_by_subject
from onh_core.study.naming import Naming

SCAN = marked_scan()
POINTS = "bscan,depth,ascan\n1,2,3\n2,3,4\n"


def lay_out(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write_npy(root / name, SCAN) if name.endswith(".npy") else (root / name).write_text(POINTS)
    return root


def test_subjects_come_from_subfolders_else_from_names(tmp_path):
    lay_out(tmp_path, "p1_od.npy", "p1_os.npy", "anna/visit2/x_1.npy", "train/images/p10_od.npy")
    write_folder(tmp_path / "p2_od", SCAN)
    found = {entry.name: entry.subject for entry in find_scans(tmp_path)}
    assert found == {"p1_od": "p1", "p1_os": "p1", "x_1": "anna", "p2_od": "p2", "p10_od": "p10"}


def test_labels_and_results_are_no_scans(tmp_path):
    labels = ["a.points.csv", "a.truth.npz", "a.surfaces.npz", "a_mask.npy", "masks/a.npy", "labels/final/a.npy"]
    lay_out(tmp_path, "a.npy", *labels, "out/a/measures.json", "out/a/tissue.npy", ".cache/b.npy")
    assert [entry.name for entry in find_scans(tmp_path)] == ["a"]


def test_scans_of_one_name_get_their_own_names_and_labels(tmp_path):
    lay_out(tmp_path, "a/eye.npy", "b/eye.npy", "b/eye.points.csv", "c.2020.npy", "c.2020.vol", "points/eye.csv")
    entries = find_scans(tmp_path)
    assert [entry.name for entry in entries] == ["c.2020_npy", "c.2020_vol", "a_eye", "b_eye"]
    assert [find_points(entry) for entry in entries[2:]] == [None, tmp_path / "b" / "eye.points.csv"]


def test_a_link_in_a_circle_is_followed_once(tmp_path):
    (lay_out(tmp_path, "a/eye.npy") / "a" / "back").symlink_to(tmp_path)
    assert len(find_scans(tmp_path)) == 1


def test_no_scans(tmp_path):
    with pytest.raises(InputError, match="no scans found"):
        find_scans(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        find_scans(tmp_path / "absent")


@pytest.mark.parametrize(
    "text",
    [
        "file,series,subject,eye,visit,axial_length_mm,depth_um,axes\n"
        'x/a.npy,,P1,od,1,24.5,3.87,"bscan,depth,ascan"\nb.e2e,2,P1,,2,,,\n',
        "Glaucoma study\r\n\r\nFile;Series;Subject;Eye;Visit;Axial length mm;Depth_um;Axes\r\n"
        "x\\a.npy;;P1;Right;1;24,5;3,87;bscan depth ascan\r\n;;;;;;;\r\nb.e2e;2,0;p1;;2;;;\r\n",
    ],
    ids=["clean", "spreadsheet"],
)
def test_manifest(tmp_path, text):
    write_e2e(lay_out(tmp_path, "x/a.npy") / "b.e2e", SCAN, marked_scan(eye="od"))
    (tmp_path / "manifest.csv").write_bytes(text.encode())
    first, second = find_scans(tmp_path, ScanOptions(depth_um=5, ascan_um=9))
    assert (first.name, first.subject, first.visit, first.axial_length_mm) == ("a", "P1", "1", 24.5)
    assert (first.read().eye, first.read().spacing) == ("od", Spacing(None, 3.87, 9, "user"))
    assert first.options.axes == ("bscan", "depth", "ascan")
    assert (second.name, second.subject, second.visit, second.read().eye) == ("b_series2", "P1", "2", "od")
    assert "b.e2e: 1 series left out" in describe_study(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,eye\na.npy,both\n", "line 2: eye is 'both'"),
        ("file,pattern\na.npy,cube\n", "pattern is 'cube'"),
        ("file,axial_length_mm\na.npy,2450\n", "10 to 45 millimetres"),
        ("file,subject\n,p1\n", "file is empty"),
        ("file\na.npy\n./a.npy\n", "lines 2 and 3 both name a"),
        ("scan,subject\na.npy,p1\n", "expected the columns file"),
    ],
)
def test_wrong_manifests(tmp_path, text, message):
    (lay_out(tmp_path, "a.npy") / "manifest.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        find_scans(tmp_path)


def test_a_listed_file_that_is_missing_fails_alone(tmp_path):
    (lay_out(tmp_path, "a.npy") / "manifest.csv").write_text("file\ngone.vol\na.npy\n")
    gone, there = find_scans(tmp_path / "manifest.csv")
    assert there.read().pixels.shape == (5, 7, 11)
    with pytest.raises(InputError, match=r"gone\.vol: no such file"):
        gone.read()


def test_description_says_what_was_found_and_left_out(tmp_path):
    lay_out(tmp_path, "p1_od.npy", "p1_os.npy", "p2_od.npy", "p1_od.points.csv", "p2-od.points.csv", "notes.docx")
    (tmp_path / "manifest.csv").write_text("file,subjcet\np1_od.npy,a\np1_os.npy,a\n")
    assert describe_study(tmp_path).splitlines() == [
        f"{tmp_path}: 3 scans of 2 subjects",
        "  p1: p1_od, p1_os",
        "  p2: p2_od",
        "2 points in 1 scan; surfaces in 0 scans",
        "manifest.csv: the column 'subjcet' is copied into the tables, and changes no analysis",
        "p2_od.npy: not in manifest.csv, taken with no options of its own",
        "p2-od.points.csv: left out, no scan takes these labels",
        "notes.docx: left out, not a format that can be read",
        "no labels for p1_os, p2_od",
    ]


def entries_of(subjects):
    return [Entry(Path(f"{n}_{eye}"), f"{n}_{eye}", str(n)) for n in range(subjects) for eye in ("od", "os")]


@pytest.mark.parametrize(
    ("subjects", "fraction", "held_out"), [(10, 0.2, 2), (2, 0.01, 1), (2, 0.9, 1), (1, 0.5, 0), (5, 0, 0)]
)
def test_split_shares_no_subject(subjects, fraction, held_out):
    train, validation = split_by_subject(entries_of(subjects), fraction, seed=1)
    assert (len(train), len(validation)) == (2 * (subjects - held_out), 2 * held_out)
    assert not {entry.subject for entry in train} & {entry.subject for entry in validation}


def test_split_depends_on_the_seed_and_not_on_the_order():
    entries = entries_of(20)
    held_out = [
        set(split_by_subject(some, 0.3, seed)[1]) for some, seed in ((entries, 1), (entries[::-1], 1), (entries, 2))
    ]
    assert held_out[0] == held_out[1] != held_out[2]


def test_a_zeiss_id_is_the_subject_only_where_the_study_uses_it_too(tmp_path):
    cube = "_Optic Disc Cube 200x200_2-3-2020_9-8-7_{}_sn1_cube_z.img"
    for name in ("P1" + cube.format("OD"), "P1_os.vol", "P2" + cube.format("OD"), "P2" + cube.format("OS")):
        (tmp_path / name).touch()
    own, also_own, hidden, also_hidden = (entry.subject for entry in find_scans(tmp_path))
    assert own == also_own == "P1" and hidden == also_hidden and "P2" not in hidden


def test_a_zeiss_cube_whose_name_is_taken_gains_no_folder(tmp_path):
    path, _ = (write_zeiss(tmp_path / folder, SCAN, "Q77Z") for folder in ("Q77Z", "Q77Z again"))
    first, second = (entry.name for entry in find_scans(tmp_path))
    assert first != second and "Q77Z" not in first + second
    assert Naming({}, [first]).name("another source", first, path) == f"{first}_2"
