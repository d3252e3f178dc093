from onh_core.labels.review import LISTS
from onh_core.labels.review_merge import merge_reviews

PATHWAY = [[3, 40, 5.5], [3, 41, 5.5]]


def make_review(browsers, **lists):
    return {"format_version": 2, "scan": "a", "browsers": browsers} | {name: lists.get(name, []) for name in LISTS}


def make_download(base, changes, first_number=1, **lists):
    """A download of the browser `x`, with one edit for each (before, after)."""
    edits = [
        {"number": number, "changes": [{"before": before, "after": after}]}
        for number, (before, after) in enumerate(changes, first_number)
    ]
    offline = {"browser": "x", "base": base, "edits": edits}
    return make_review(base | {"x": first_number + len(changes) - 1}, **lists) | {"offline": offline}


def test_download_that_knows_every_edit_replaces_the_known_review():
    download = make_download({"served": 2}, [([], [["left_out", 7]])], left_out=[1, 7])
    assert merge_reviews(make_review({"served": 2}, left_out=[1]), download) is None


def test_older_version_that_is_put_back_replaces_the_known_review():
    assert merge_reviews(make_review({"served": 5}, left_out=[1, 2]), make_review({"served": 4}, left_out=[1])) is None


def test_concurrent_additions_and_removals_are_both_kept():
    # The page was opened with B-scans 1 and 2 left out. Since then the server has restored 1 and left out 3.
    known = make_review({"served": 4}, left_out=[2, 3])
    download = make_download({"served": 2}, [([["left_out", 2]], []), ([], [["left_out", 7]])], left_out=[1, 7])
    merged, conflicts = merge_reviews(known, download)
    assert (merged, conflicts) == (make_review({"served": 4, "x": 2}, left_out=[3, 7]), [])
    assert merge_reviews(merged, download) == (merged, [])


def test_conflict_is_named_and_the_known_edit_stands():
    download = make_download({}, [([], [["confirmed", PATHWAY]])], confirmed=[PATHWAY])
    merged, conflicts = merge_reviews(make_review({"served": 1}, rejected=[PATHWAY]), download)
    assert (merged["rejected"], merged["confirmed"]) == ([PATHWAY], [])
    assert conflicts == ["the pathway at voxel [3, 40, 5.5]"]


def test_download_from_an_old_report_keeps_the_browsers_earlier_edits():
    download = make_download({}, [([], [["left_out", 7]])], first_number=3, left_out=[7])
    assert merge_reviews(make_review({"x": 2}, left_out=[1, 2]), download)[0]["left_out"] == [1, 2, 7]


def test_download_of_version_0_2_0_is_added_to_served_edits():
    merged, _ = merge_reviews(make_review({"served": 1}, left_out=[1]), make_review({"x": 1}, added=[[1, 2, 3]]))
    assert (merged["left_out"], merged["added"]) == ([1], [[1, 2, 3]])
