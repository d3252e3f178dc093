"""Which scans of a cohort are compared: each later visit of an eye with its first."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from onh.cohort.dates import date_cell, dates_in, read_dates
from onh.cohort.lines import Line, get_subject_key
from onh.measures.record import DISC_MEASURES, keys_of
from onh_core.study.results import Store

_DAYS_A_YEAR = 365.25
_FIRST_WORDS = ("baseline", "base", "bl", "before", "pre", "preop", "pre-op", "first", "initial")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# As in 03.2024 or 010324, which do not sort as numbers do.
_DATE_LIKE = re.compile(r"\d{6}|\d{4}\.\d|\d\.\d{4}")
_NO_ORDER = (
    "nothing says which of the visits {visits} came first. Add a column 'date' to the manifest, or number the visits, "
    "and run `onh analyze` again."
)
_NO_EYE = "a visit has several scans, and nothing says which eye each is of. Give 'eye' in the manifest."
_NO_DISC = "the visit '{visit}' has no raster or star in which the disc was measured. Its report says why."


@dataclass(frozen=True)
class Member:
    """What planning needs of a scan's line. `merit` is None for a scan that cannot be compared.

    `subject_key` is shared by the scans of one person, and is empty if the subject is a guess.
    """

    scan: str
    subject: str
    eye: str
    visit: str
    pattern: str | None
    date_cell: str
    own: dict[str, str | float]
    merit: tuple | None
    subject_key: str

    @classmethod
    def of(cls, line: Line) -> "Member":
        given = sum(line.get(key) is not None for key in keys_of(DISC_MEASURES))
        has_pores = line.get("pathway_count") is not None
        merit = (has_pores, given, bool(line.get("reviewed")), line.get("signal_quality_ratio") or 0) if given else None
        scan, subject, eye, visit = (line.get(key) or "" for key in ("scan", "subject", "eye", "visit"))
        cell = date_cell(line) or (visit if len(dates_in(visit)) == 1 else "")
        subject_key = "" if line.get("subject_source") == "guess" else get_subject_key(line)
        return cls(scan, subject, eye, visit or cell, line.get("pattern"), cell, line["own"], merit, subject_key)


@dataclass(frozen=True)
class Plan:
    """Two scans, and the years between them if both have a date. With a `refusal` they are not compared."""

    first: Member
    second: Member
    years: float | None = None
    refusal: str | None = None


def plan_pairs(members: Sequence[Member], store: Store) -> list[Plan]:
    """Scans with no visit and no date are left out, since nothing says that they are of different visits."""
    dates = read_dates((member.date_cell for member in members), store.out / "cohort.csv")
    eyes: dict[tuple[str, str], dict[str, list[Member]]] = defaultdict(lambda: defaultdict(list))
    for member in (member for member in members if member.visit and member.subject_key):
        eyes[member.subject_key, member.eye][member.visit].append(member)
    return [plan for _, visits in sorted(eyes.items()) if len(visits) > 1 for plan in _plans(visits, dates)]


def _plans(visits: dict[str, list[Member]], dates: dict[str, date]) -> Iterator[Plan]:
    days = {
        name: min(own) for name, scans in visits.items() if (own := [dates[s.date_cell] for s in scans if s.date_cell])
    }
    order = _in_order(list(visits), days)
    first, *later = order or sorted(visits)
    for name in later:
        years = (days[name] - days[first]).days / _DAYS_A_YEAR if name in days and first in days else None
        before, after = (_best_by_pattern(visits[one]) for one in (first, name))
        if order is None:
            yield Plan(visits[first][0], visits[name][0], None, _NO_ORDER.format(visits=", ".join(sorted(visits))))
        elif any(map(_may_be_two_eyes, (visits[first], visits[name]))):
            yield Plan(visits[first][0], visits[name][0], years, _NO_EYE)
        elif not (before and after):
            yield Plan(visits[first][0], visits[name][0], years, _NO_DISC.format(visit=name if before else first))
        elif patterns := sorted(before.keys() & after.keys()):
            yield from (Plan(before[pattern], after[pattern], years) for pattern in patterns)
        else:
            yield Plan(next(iter(before.values())), next(iter(after.values())), years)


def _may_be_two_eyes(scans: list[Member]) -> bool:
    patterns = [scan.pattern for scan in scans if scan.merit and not scan.eye]
    return len(set(patterns)) < len(patterns)


def _best_by_pattern(scans: list[Member]) -> dict[str, Member]:
    return {scan.pattern or "": scan for scan in sorted((s for s in scans if s.merit), key=lambda s: s.merit or ())}


def _in_order(names: list[str], days: dict[str, date]) -> list[str] | None:
    """By date; else by a word such as baseline, or by their numbers. None if the first visit is in doubt."""
    by_number = sorted(names, key=lambda name: ([float(number) for number in _NUMBER.findall(name)], name))
    if len(days) == len(names):
        by_date = sorted(by_number, key=days.__getitem__)
        # Two visits on the first day, as before and after a change of pressure, are told apart by their names.
        earliest = [name for name in by_date if days[name] == days[by_date[0]]]
        opening = earliest if len(earliest) == 1 else _in_order(earliest, {})
        return opening and [*opening, *by_date[len(earliest) :]]
    named = [name for name in names if name.casefold() in _FIRST_WORDS]
    if len(named) == 1:
        return [*named, *(name for name in by_number if name not in named)]
    if any(map(_DATE_LIKE.search, names)):
        return None
    # With more numbers than one, a name may be a date too, whose first number need not be the year.
    forms = {_NUMBER.sub("#", name.casefold()).rstrip("s") for name in names}
    return by_number if len(forms) == 1 and forms.pop().count("#") == 1 else None
