"""What a cohort's comparison ends with: `change.csv` and the index page."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from onh.comparison.planning import Plan
from onh.comparison.write import FIELDS, RECORD
from onh.measures.change.record import CHANGE_MEASURES
from onh.report.change import HEADLINES
from onh.report.rendering import TEMPLATES
from onh_core.output import marked_for_excel, write_rows
from onh_core.study.results import Store

SUMMARIES = ("change.csv", "index.html")
_COLUMNS = (
    *("subject", "eye", "first_visit", "second_visit", "first_scan", "second_scan", "measure", "unit"),
    *(*FIELDS, "years", "change_per_year", "reason", "region", "coverage"),
)


def write_summary(store: Store, plans: Mapping[str, Plan]) -> None:
    """`plans` are by the name of their folders. The lines are streamed, since there may be many."""
    members = [member for plan in plans.values() for member in (plan.first, plan.second)]
    headings = list(dict.fromkeys(heading for member in members for heading in member.own))
    own = [f"manifest_{name}" if {name.lower(), f"first_{name.lower()}"} & set(_COLUMNS) else name for name in headings]
    header = [*_COLUMNS, *(prefix + name for name in own for prefix in ("first_", ""))]
    texts = [*headings, *(str(text) for m in members for text in (m.scan, m.subject, m.visit, *m.own.values()))]
    pairs: list[dict[str, Any]] = []

    def lines() -> Iterator[list[Any]]:
        for name, plan in plans.items():
            first, second, receipt = plan.first, plan.second, store.receipt(name)
            who = [first.subject, first.eye, first.visit, second.visit, first.scan, second.scan]
            cells = [member.own.get(heading) for heading in headings for member in (first, second)]
            refusal = receipt.line.get("reason") if receipt else None
            record = {} if refusal else json.loads((store.out / name / RECORD).read_bytes())
            shown = {key: record[key] for key in HEADLINES if record}
            pairs.append({"name": name, "plan": plan, "refusal": refusal, "changes": shown})
            if refusal:
                yield [
                    *who,
                    *[None] * (2 + len(FIELDS)),
                    plan.years and round(plan.years, 4),
                    None,
                    refusal,
                    None,
                    None,
                    *cells,
                ]
            for measure in CHANGE_MEASURES if record else ():
                entry, unit = record[measure.key], measure.unit.translate(str.maketrans("µ²³", "u23"))
                rate = round(entry["change"] / plan.years, 5) if plan.years and entry["change"] is not None else None
                values = [*(entry[field] for field in FIELDS), plan.years and round(plan.years, 4), rate]
                yield [*who, measure.key, unit, *values, *map(entry.get, ("reason", "region", "coverage")), *cells]

    marked = marked_for_excel(header, all(text.isascii() for text in texts))
    store.publish_summary("change.csv", lambda path: write_rows(path, marked, lines()))
    page = TEMPLATES.get_template("change/index.html").stream(
        pairs=pairs,
        shown=[measure for key in HEADLINES for measure in CHANGE_MEASURES if measure.key == key],
        simulated=[],
    )
    store.publish_summary("index.html", lambda path: page.dump(str(path), "utf-8"))
