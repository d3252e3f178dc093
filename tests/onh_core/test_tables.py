import pytest

from onh_core.errors import InputError
from onh_core.tables import read_table


def table(tmp_path, data):
    (tmp_path / "a.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_table(tmp_path / "a.csv", [("name", "depth_um")])


@pytest.mark.parametrize(
    "text",
    [
        "name,depth_um\na,3.875\nb,12\n",
        "\ufeffName;Depth um\r\na;3,875\r\nb;12\r\n",
        "My study, spring\n\nNAME\tDEPTH_UM\n a \t3.875\n\t\nb\t12\n\n",
        'sep=,\n,name,depth_um,,\n0,"a", "3,8750",,\n1,b,1.2E+01\n',
        "Größe\nname,depth_um,\na,3.875,1\nb,12,2\nTotal,15.875,\n".encode("cp1252"),
        "# name,depth_um\ra,3.875\rb,12",
    ],
)
def test_spreadsheet_forms_read_alike(tmp_path, text):
    read = table(tmp_path, text)
    assert (read.texts("name"), read.numbers("depth_um").tolist()) == (["a", "b"], [3.875, 12])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('name,depth_um\na,"3,875"\n', "line 2: depth_um is '3,875'.*decimal point"),
        ("name,depth_um\na,3,875\n", "line 2: has more cells"),
        ("name,depth_um\na,4 um\n", "no unit"),
        ("name,depth_um\na,inf\n", "expected a number"),
        ("name,depth_um,Name\na,1,b\n", "two columns called name"),
        ("name\na\n", "expected the columns name,depth_um"),
        ("name,depth_um\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_ambiguous_tables_are_refused(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, data).numbers("depth_um")


@pytest.mark.parametrize(("rows", "value"), [("1.402;3,5", None), ("1,402;3.25", None), ("1,402;3,5", 1.402)])
def test_a_thousands_separator_is_no_decimal_mark(tmp_path, rows, value):
    (path := tmp_path / "table.csv").write_text(f"x;y\n{rows}")
    table = read_table(path, [("x", "y")])
    if value:
        assert table.numbers("x").tolist() == [value]
    else:
        with pytest.raises(InputError, match=r"line 2: x is .* no thousands separator"):
            table.numbers("x")
