from datetime import date

import pytest

from onh import InputError
from onh.cohort.dates import read_dates
from onh.comparison.planning import Member, plan_pairs
from onh_core.study.results import Store


def line(visit, scan=None, pattern="raster", **own):
    measured = {"bmo_mrw_um": 300} if pattern != "circle" else {}
    who = {"scan": scan or visit, "subject": "p1", "eye": "od", "visit": visit}
    return who | {"pattern": pattern, "own": own, "signal_quality_ratio": own.pop("signal", 3)} | measured


@pytest.fixture
def planned(tmp_path):
    return lambda *lines: plan_pairs([Member.of(one) for one in lines], Store(tmp_path))


@pytest.mark.parametrize(
    "visits",
    [("2", "10", "11"), ("v1", "V2"), ("Pre", "post"), ("baseline", "6m", "1y"), ("1 month", "12 months")],
)
def test_the_first_visit_is_found_from_the_names(planned, visits):
    plans = planned(*map(line, reversed(visits)))
    assert {(plan.first.visit, plan.second.visit, plan.refusal) for plan in plans} == {
        (visits[0], later, None) for later in visits[1:]
    }


@pytest.mark.parametrize(
    "visits",
    [("high", "low"), ("6m", "1y"), ("03/04/2024", "02/05/2023"), ("11.2023", "03.2024"), ("28112023", "01032024")],
)
def test_an_order_is_never_guessed(planned, visits):
    (plan,) = planned(*map(line, visits))
    assert "which of the visits" in plan.refusal


def test_scans_that_may_be_of_either_eye_are_not_picked_from(planned):
    (plan,) = planned(*(line(visit, scan) | {"eye": None} for visit, scan in ("1a", "1b", "2c")))
    assert "which eye" in plan.refusal


def test_dates_come_before_names_and_give_the_years(planned):
    (plan,) = planned(line("1", Date="2024-01-01"), line("2", Date="2022-01-01", date_of_birth="1950-01-01"))
    assert (plan.first.visit, plan.years) == ("2", pytest.approx(2, abs=0.01))
    (plan,) = planned(line("after", date="2024-01-01"), line("before", date="2024-01-01"))
    assert (plan.first.visit, plan.years) == ("before", 0)
    (plan,) = planned(line("2024-07-01"), line(None, "b", scan_date="2023-07-01"))
    assert (plan.first.scan, plan.years) == ("b", pytest.approx(1, abs=0.01))


def test_scans_of_one_day_are_one_visit_whatever_their_time(planned):
    first = [line(None, "cube", date="2023-01-01 09:30"), line(None, "star", "radial", date="2023-01-01 09:35")]
    (plan,) = planned(*first, line(None, "later", date="2024-01-01 14:00"))
    assert (plan.first.scan, plan.second.scan, plan.refusal) == ("cube", "later", None)


def test_like_is_compared_with_like_and_the_best_scan_of_a_visit_is_taken(planned):
    first = [line("1", "weak", signal=1), line("1", "strong"), line("1", "star1", "radial"), line("1", "c1", "circle")]
    later = [line("2", "cube2"), line("2", "star2", "radial"), line("3", "star3", "radial"), line("4", "c4", "circle")]
    *plans, circles = planned(*first, *later)
    assert [(plan.first.scan, plan.second.scan) for plan in plans] == [
        ("star1", "star2"),
        ("strong", "cube2"),
        ("star1", "star3"),
    ]
    assert "no raster or star" in circles.refusal


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-04"],
        ["2024/3/4 14:30"],
        ["2024-03-04T09:15:00Z"],
        ["20240304"],
        ["4.3.2024"],
        ["04-Mar-2024"],
        ["March 4, 2024"],
        ["04/03/2024", "28/03/2024"],
        ["3/4/2024", "3/28/2024"],
    ],
)
def test_dates_as_people_type_them(cells):
    assert read_dates(cells, "manifest")[cells[0]] == date(2024, 3, 4)


@pytest.mark.parametrize(
    "cells",
    [["03/04/2024"], ["03/04/2024 2:30 p.m."], ["03/04/2024", "28/03/2024", "03/28/2024"], ["45355"], ["4/3/24"]],
)
def test_a_date_in_doubt_is_refused(cells):
    with pytest.raises(InputError, match=f"'{cells[0]}'.*year-month-day"):
        read_dates(cells, "manifest")
