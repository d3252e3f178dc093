"""Merge a downloaded review with edits that were made elsewhere after its page was opened.

A review's `browsers` is a version vector: for each browser, and for `onh review`, the number of its edits that the
review holds. A download also has `offline`: its `browser`, the `base` vector of its page, and its numbered `edits`.
"""

import json
from collections import defaultdict
from typing import Any

from onh_core.labels.review import EDIT_LOG, LISTS

Content = dict[str, Any]
Slots = dict[tuple, list[list[Any]]]

_TITLES = {"openings": "BMO opening", "ilm": "ILM", "rnfl": "RNFL edge", "lamina": "lamina"}


def merge_reviews(known: Content, incoming: Content) -> tuple[Content, list[str]] | None:
    """Merge two reviews of one scan, if `incoming` was edited without knowledge of some edits in `known`.

    Args:
        known: the review that the results have seen last.
        incoming: the file beside the scan.

    Returns:
        The merged review, and the name of each thing that both changed, for which `known` stands.
        None if `incoming` simply replaces `known`: it descends from it, or is an older version that was put back.
    """
    counts, new_counts, log = known.get("browsers", {}), incoming.get("browsers", {}), incoming.get(EDIT_LOG)
    browser, base = (log["browser"], log["base"]) if log else (None, {})
    lacks_edits = _is_ahead({name: count for name, count in counts.items() if name != browser}, new_counts)
    if log:
        # A browser forgets the edits that a report has held, so an older report's download lacks them.
        first_number = min((edit["number"] for edit in log["edits"]), default=new_counts.get(browser, 0) + 1)
        lacks_edits |= min(counts.get(browser, 0), first_number - 1) > base.get(browser, 0)
    if not lacks_edits or not (log or _is_ahead(new_counts, counts) or new_counts.keys() - counts.keys()):
        return None
    if log and not _is_ahead(base, counts):
        edits = [edit for edit in log["edits"] if edit["number"] > counts.get(browser, 0)]
        changes = [(change["before"], change["after"]) for edit in edits for change in edit["changes"]]
    else:
        changes = [([], items) for items in _group_by_slot(incoming).values()]

    slots = _group_by_slot(known)
    conflicts: dict[tuple, str] = {}
    for before, after in (change for change in changes if any(change)):
        name, item = (before or after)[0]
        slot = _get_slot(name, item)
        if slots[slot] in (before, after):
            slots[slot] = after
            conflicts.pop(slot, None)
        else:
            conflicts[slot] = _describe_item(name, item)
    items = [pair for pairs in slots.values() for pair in pairs]
    lists = {name: [item for owner, item in items if owner == name] for name in LISTS}
    vector = {name: max(counts.get(name, 0), new_counts.get(name, 0)) for name in counts | new_counts}
    return known | lists | {"browsers": vector}, list(conflicts.values())


def _is_ahead(counts: dict[str, int], others: dict[str, int]) -> bool:
    return any(count > others.get(name, 0) for name, count in counts.items())


def _get_slot(name: str, item: Any) -> tuple:
    """As `slotOf` in review.js: one thing that can be corrected."""
    if name in ("confirmed", "rejected"):
        return "pathway", len(item), *map(tuple, item[:1] + item[-1:])
    if name == "regions":
        return name, *item["first"], *item["last"]
    return (name, *item) if name == "added" else (name, item["bscan"] if isinstance(item, dict) else item)


def _group_by_slot(content: Content) -> Slots:
    slots: Slots = defaultdict(list)
    for name in LISTS:
        for item in content[name]:
            slots[_get_slot(name, item)].append([name, item])
    return slots


def _describe_item(name: str, item: Any) -> str:
    if name in _TITLES:
        return f"the {_TITLES[name]} in B-scan {item['bscan']}"
    if name == "regions":
        return f"the region from voxel {json.dumps(item['first'])}"
    return f"the pathway at voxel {json.dumps(item[0])}" if name in ("confirmed", "rejected") else f"{name} {item}"
