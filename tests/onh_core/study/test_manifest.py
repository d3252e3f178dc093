import pytest
from format_writers.arrays import write_npy
from format_writers.heidelberg import write_e2e
from format_writers.samples import marked_scan

from onh_core.errors import InputError
from onh_core.records.scan import ScanOptions
from onh_core.study import find_scans


@pytest.fixture
def study(tmp_path):
    for name in ("a.npy", "siteA/b.npy", "siteA/deep/c.npy"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_npy(tmp_path / name, marked_scan())
    return tmp_path


def said(path):
    return {e.name: (e.subject, e.options.eye, e.axial_length_mm) for e in find_scans(path)}


@pytest.mark.parametrize("part", ["siteA", "siteA/deep", "siteA/deep/c.npy", "siteA/../siteA/deep/c.npy"])
def test_the_manifest_above_a_scan_applies(study, part, monkeypatch):
    (study / "manifest.csv").write_text("file,subject,eye,axial_length_mm\na.npy,x,od,\nsiteA\\deep\\c.npy,y,os,27\n")
    assert said(study / part)["c"] == ("y", "os", 27)
    monkeypatch.chdir(study / "siteA" / "deep")
    assert said("c.npy") == said(".") == {"c": ("y", "os", 27)}


def test_a_manifest_in_a_subfolder_serves_its_folder(study):
    (study / "siteA" / "Manifest.CSV").write_text("file,subject,eye\nb.npy,y,os\n")
    assert said(study) == {"b": ("y", "os", None), "a": ("a", None, None), "c": ("siteA", None, None)}


def test_two_manifests_may_add_to_each_other_but_not_disagree(study):
    (study / "siteA" / "manifest.csv").write_text("file,subject,eye\nb.npy,y,os\n")
    (study / "manifest.csv").write_text("file,subject,axial_length_mm\nsiteA/b.npy,Y,27\n")
    assert said(study)["b"] == said(study / "siteA")["b"] == ("Y", "os", 27)
    (study / "manifest.csv").write_text("file,eye\nsiteA/b.npy,od\n")
    with pytest.raises(InputError, match=r"give b\.npy the eye od and os"):
        find_scans(study)


def test_one_series_of_a_listed_file(tmp_path):
    write_e2e(tmp_path / "a.e2e", marked_scan(), marked_scan(eye="od"))
    (tmp_path / "manifest.csv").write_text("file,series,visit\na.e2e,1,first\na.e2e,2,second\n")
    assert [entry.visit for entry in find_scans(tmp_path / "a.e2e", ScanOptions(series="2"))] == ["second"]


def test_another_programs_manifest_further_up_stops_nothing(study):
    (study / "manifest.csv").write_text("id,url\n1,somewhere\n")
    assert len(find_scans(study / "siteA")) == 2
    (study / "manifest.csv").write_text("file,eye\nsiteA/b.npy,both\n")
    with pytest.raises(InputError, match="eye is 'both'"):
        find_scans(study / "siteA")


def test_the_encoding_is_named(study):
    text = "file,subject\na.npy,Müller\nsiteA/b.npy,Möller\n"
    (study / "manifest.csv").write_text(text, "cp1252")
    with pytest.raises(InputError, match=r"line 2: subject .* UTF-8, .* Windows-1252"):
        find_scans(study)
    (study / "manifest.csv").write_text(text, "utf-8")
    assert [entry.subject for entry in find_scans(study)][:2] == ["Müller", "Möller"]


def test_own_columns_keep_their_headings_and_their_numbers(study):
    (study / "manifest.csv").write_text("file;IOP (mmHg);MD;Code\na.npy;14,5;-3.5;007\n")
    assert find_scans(study)[0].own_columns == (("IOP (mmHg)", 14.5), ("MD", -3.5), ("Code", "007"))


def test_as_r_and_people_write_it(study):
    text = '"","file","eye","visit","Axial length (mm)","Depth [µm]"\n1,a.npy,NA,NA,24.5,3.87\n2,Mean,,,24.5,\n'
    (study / "manifest.csv").write_text(text, "utf-8")
    first, *others = find_scans(study)
    assert (first.options.eye, first.visit, first.axial_length_mm, first.options.depth_um) == (None, None, 24.5, 3.87)
    assert [entry.name for entry in others] == ["b", "c"]


def test_headings_in_words_and_names_that_only_look_alike(tmp_path):
    rows = "File,Subject,Axial length,B-scan order\na.vol,M\u00fcller 1,27,inferior first\n"
    rows += "b.vol,Mu\u0308ller\u00a01,,\n"
    (tmp_path / "manifest.csv").write_text(rows, "utf-8")
    first, second = find_scans(tmp_path)
    assert (first.axial_length_mm, first.options.bscan_order) == (27, "inferior-first")
    assert first.subject == second.subject


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("argument", [".", "a.npy"])
def test_utf16_manifest_is_refused_with_its_encoding(study, encoding, argument):
    (study / "manifest.csv").write_text("file\tsubject\r\na.npy\tMüller\r\n", encoding)
    with pytest.raises(InputError, match=r"encoding UTF-16 .* 'CSV UTF-8'"):
        find_scans(study / argument)


def test_fundus_panel_column_is_an_option(study):
    (study / "manifest.csv").write_text("file,Fundus panel\na.npy,Keep\n")
    assert find_scans(study)[0].options.fundus_panel == "keep"
    (study / "manifest.csv").write_text("file,Fundus panel\na.npy,yes\n")
    with pytest.raises(InputError, match="fundus_panel is 'yes'; expected crop, keep"):
        find_scans(study)
