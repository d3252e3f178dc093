import pytest
from format_writers.arrays import write_npy, write_zeiss
from format_writers.heidelberg import write_vol
from format_writers.samples import marked_scan
from format_writers.topcon import write_fda

from onh_core.study import find_scans
from onh_core.study.subjects import describe_grouping, resolve_subjects

SCAN = marked_scan()


def write_scans(root, patient_ids):
    """Write a scan at each relative path, with its patient id in the header if the format has one."""
    for name, patient_id in patient_ids.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            write_npy(path, SCAN)
        else:
            {".vol": write_vol, ".fda": write_fda}[path.suffix](path, SCAN, patient=patient_id)
    return root


def get_subjects(root):
    entries = {entry.path.relative_to(root).as_posix(): entry for entry in find_scans(root)}
    return [(entry.subject, entry.subject_source) for _, entry in sorted(entries.items())]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["patient_01_v1", "patient_01_v2", "patient_02_v1"], ["patient_01", "patient_01", "patient_02"]),
        (["glaucoma/p01_od", "glaucoma/p01_os", "glaucoma/p02_od"], ["p01", "p01", "p02"]),
        (["2024 study/sub-01/a", "2024 study/sub-02/b"], ["sub-01", "sub-02"]),
        (["Controls/anna_od", "Controls/bert_od"], ["anna", "bert"]),
        (["anna/v1_od", "anna/v2_od", "bert_1", "bert_2"], ["anna", "anna", "bert", "bert"]),
    ],
)
def test_subject_from_path_is_a_guess(tmp_path, names, expected):
    write_scans(tmp_path, {f"{name}.npy": None for name in names})
    assert get_subjects(tmp_path) == [(subject, "guess") for subject in expected]


@pytest.mark.parametrize(
    "heading",
    [
        "Patient ID",
        "PatientID",
        "patient",
        "Subject_ID",
        "participant_id",
        "Pt. No.",
        "USUBJID",
        "MRN",
        "Case #id",
        "ID",
    ],
)
def test_manifest_states_subject_under_usual_headings(tmp_path, heading):
    write_scans(tmp_path, dict.fromkeys(("patient_01_v1.npy", "patient_01_v2.npy", "patient_02_v1.npy")))
    rows = "patient_01_v1.npy,007,61\npatient_01_v2.npy,007,62\npatient_02_v1.npy,7,70\n"
    (tmp_path / "manifest.csv").write_text(f"file,{heading},Patient age\n{rows}")
    assert get_subjects(tmp_path) == [("007", "manifest"), ("007", "manifest"), ("7", "manifest")]


@pytest.mark.parametrize(
    "text",
    [
        "file,Study ID\na.npy,T1\nb.npy,T1\n",
        "file,id\na.npy,1\nb.npy,2\n",
        "file,Patient group\na.npy,POAG\nb.npy,POAG\n",
        "file,subject\na.npy,NA\nb.npy,NA\n",
        "file,subject\na.npy,#REF!\nb.npy,?\n",
    ],
)
def test_other_columns_and_missing_values_state_no_subject(tmp_path, text):
    (write_scans(tmp_path, dict.fromkeys(("a.npy", "b.npy"))) / "manifest.csv").write_text(text)
    assert get_subjects(tmp_path) == [("a", "guess"), ("b", "guess")]


@pytest.mark.parametrize("directory", [".", "clinic"])
def test_zeiss_ids_with_one_prefix_are_two_masked_subjects(tmp_path, directory):
    for patient_id in ("MRN_7712345", "MRN_8898765"):
        write_zeiss(tmp_path / directory, SCAN, patient_id)
    (first, first_source), (second, second_source) = get_subjects(tmp_path)
    assert first != second and first_source == second_source == "device"
    assert not any(text in first + second for text in ("MRN", "7712345", "8898765"))


def test_guessed_name_stays_where_device_ids_agree_with_it(tmp_path):
    write_scans(tmp_path, {"anna/a.vol": "H1", "anna/b.fda": "T9", "anna/c.npy": None, "bert/a.vol": "H2"})
    assert get_subjects(tmp_path) == [("anna", "device"), ("anna", "device"), ("anna", "guess"), ("bert", "device")]


def test_device_ids_override_directories_that_name_no_person(tmp_path):
    write_scans(tmp_path, {"2023/a.vol": "H1", "2023/b.vol": "H2", "2024/c.vol": "H1"})
    first, second, third = get_subjects(tmp_path)
    assert first == third != second and first[1] == "device" and "H1" not in first[0]


@pytest.mark.parametrize("patient_id", ["ANONYMOUS", "12345"])
def test_id_that_an_anonymiser_gave_everyone_states_nothing(tmp_path, patient_id):
    write_scans(tmp_path, dict.fromkeys(("p01_od.vol", "p02_od.vol"), patient_id))
    assert get_subjects(tmp_path) == [("p01", "guess"), ("p02", "guess")]
    one_by_one = resolve_subjects([entry for path in tmp_path.iterdir() for entry in find_scans(path)])
    assert [entry.subject_source for entry in one_by_one] == ["guess", "guess"]


def test_grouping_message_names_sources_and_how_to_state_a_subject(tmp_path):
    write_scans(tmp_path, {"a.npy": None, "b_1.npy": None, "b_2.npy": None, "c.vol": "H1"})
    (tmp_path / "manifest.csv").write_text("file,subject\na.npy,Zoe\n")
    message = describe_grouping(entries := find_scans(tmp_path))
    assert message.startswith(
        "Subjects: 1 from the manifest (Zoe), for 1 of 4 scans; 1 from the device's patient id (c), for 1 of 4 scans; "
        "1 guessed from paths (b), for 2 of 4 scans."
    )
    assert "manifest.csv" in message and "manifest.csv" not in describe_grouping(entries[:1])
