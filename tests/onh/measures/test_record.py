import re
from pathlib import Path

import pytest

from onh.analysis import MEASURES
from onh.measures.lamina.catalogue import BAND_MEASURES, SECTOR_MEASURES
from onh.measures.record import SECTORS, Measures, keys_of

PAGE = Path(__file__).parents[3] / "docs" / "measures.md"


def test_the_page_gives_each_measure_as_the_catalogue_does():
    rows = re.findall(r"^\| `(\w+)` \|(.*)\|(.*)\|(.*)\|$", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    documented = [tuple(cell.strip() for cell in row) for row in rows]
    listed = [measure for measure in MEASURES if measure not in (*BAND_MEASURES, *SECTOR_MEASURES)]
    assert documented == [(measure.key, measure.title, measure.unit, measure.definition) for measure in listed]


def test_an_analysis_has_every_measure_of_the_catalogue(analysis):
    assert tuple(analysis.measures.values) == keys_of(MEASURES)


def test_keys_are_unique_and_end_in_their_unit():
    assert len(set(keys_of(MEASURES))) == len(MEASURES)
    for measure in MEASURES:
        unit = measure.unit.translate(str.maketrans("µ²³", "u23")).lstrip("/").replace("°", "deg")
        assert re.findall(r"_([um]m[23]?|deg)$", measure.key) == ([unit] if unit else [])


def test_sectors_tile_the_circle():
    assert [sector.stop_deg for sector in SECTORS] == [sector.start_deg for sector in (*SECTORS[1:], SECTORS[0])]


def test_withholding_keeps_the_order_and_the_first_reason():
    measures = Measures({"a": 1.0, "b": 2, "c": 3.0}).withhold(["a"], "first").withhold(["a", "b", "d"], "second")
    assert list(measures.values.items()) == [("a", None), ("b", None), ("c", 3.0), ("d", None)]
    assert measures.withheld == {"a": "first", "b": "second", "d": "second"}


def test_in_a_merge_the_right_side_decides_a_shared_key():
    left, right = Measures({"b": 2}).withhold(["a"], "left"), Measures({"a": 1}).withhold(["b"], "right")
    assert left | right == Measures({"a": 1, "b": None}, {"b": "right"})


@pytest.mark.parametrize(("values", "withheld"), [({"a": None}, {}), ({"a": 1.0}, {"a": "why"})])
def test_a_key_has_either_a_value_or_a_reason(values, withheld):
    with pytest.raises(ValueError, match="either a value or a reason for a"):
        Measures(values, withheld)
