import numpy as np
from visits import compared

from onh.comparison import write_comparison
from onh.report.change.stacks import plane_stack, section_stack
from onh.report.encoding import pictures_of


def test_both_visits_are_cut_through_the_same_places():
    difference = compared("first", "changed").difference
    for stack, least in (
        (section_stack(difference.overlay), 0.8),
        (plane_stack(difference.overlay, difference.lamina), 0.6),
    ):
        first, second = (pictures_of([urls[stack["start"]]], (150, 150))[0].astype(float) for urls in stack["images"])
        alike = [np.corrcoef(first.ravel(), np.roll(second, by, 1).ravel())[0, 1] for by in (0, -5, 5)]
        assert alike[0] == max(alike) > least


def test_one_slider_moves_both_visits_and_the_third_picture_flickers(page, tmp_path):
    comparison = compared("first", "changed")
    write_comparison(tmp_path, comparison)
    page.goto((tmp_path / "change.html").as_uri())

    def sources():
        return [page.get_attribute(f"#{name}", "src") for name in ("first", "second", "both")]

    page.click("#flicker")
    before = sources()
    page.click("#swap")
    assert {before[2], sources()[2]} == set(before[:2])
    page.fill("#slider", "7")
    assert not set(sources()) & set(before)
    page.get_by_label("B-scans").check()
    assert page.inner_text("#place").startswith("B-scan")
    assert page.locator(".arrow").count() == page.locator(".pore").count() == len(comparison.difference.pairs.matches)
    assert "beyond limit" in page.inner_text("#lamina_depth_um")
    assert "% of the 3.5 mm circle" in page.inner_text("#rnfl_um")
    assert "beyond limit" not in page.inner_text("#bmo_area_mm2")
