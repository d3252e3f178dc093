import numpy as np
from browsing import choose, drag, on_bscan, save, says, slide, until, visit


def test_impossible_edits_are_refused_with_the_reason(either, analyse, eye, tmp_path):
    page = either
    visit(page, analyse() / "a_od/report.html")

    def draw(bscan, first, last):
        slide(page, "bscan", bscan)
        drag(page, on_bscan(page, eye.scan, *first), on_bscan(page, eye.scan, *last))

    choose(page, "bscan-tool", "bmo")
    draw(1, (130, 200), (170, 200))
    says(page, "Not applied: this opening is far from the disc")
    next_bscan = np.flatnonzero(eye.disc.any(axis=1))[0] - 3
    draw(next_bscan, (130, 200), (170, 200))
    until(lambda: page.inner_text("#status").startswith("1 edit"))

    choose(page, "bscan-tool", "draw")
    row = eye.ilm[5, 30:60].mean()
    choose(page, "surface", "rnfl")
    draw(5, (30, row - 25), (60, row - 25))
    says(page, "Not applied: the RNFL edge cannot lie above the ILM")
    draw(6, (30, row + 20), (60, row + 20))
    choose(page, "surface", "ilm")
    draw(6, (30, row + 40), (60, row + 40))
    says(page, "Not applied: the ILM cannot lie below the RNFL edge")

    review = save(page, tmp_path)
    edited_bscans = {name: [item["bscan"] for item in review[name]] for name in ("openings", "rnfl", "ilm")}
    assert edited_bscans == {"openings": [next_bscan], "rnfl": [6], "ilm": []}
