import numpy as np
from browsing import ready, visit

from onh.cohort import analyze_cohort
from onh.report.index import index_page, row_of
from onh_core.study import find_scans


def column(page, title):
    number = [text.split("\n")[0].strip() for text in page.locator("thead tr > *").all_inner_texts()].index(title)
    return page.locator(f"#rows tr > :nth-child({number + 1})").all_inner_texts()


def test_five_thousand_scans_sort_filter_and_print_whole(page, faults, tmp_path):
    lines = [
        {"scan": f"s{n}", "status": "ok", "subject": f"p{n // 2}", "flags": "weak signal" * (n % 1000 == 7)}
        | {"bmo_area_mm2": 0.9 + n / 5000, "bmo_mrw_um": None if n == 1 else 400.0 - n / 16, "rnfl_um": 99.6}
        | {"signal_quality_ratio": 3.1, "cup_disc_area_ratio": 0.4, "lamina_depth_um": 401.0, "pathway_count": 80}
        | {"pore_area_median_um2": 1234.5}
        for n in range(5000)
    ]
    (tmp_path / "index.html").write_text(index_page([*map(row_of, lines)], [], []), "utf-8")
    visit(page, tmp_path / "index.html")
    assert page.locator("#rows tr").count() == 50 and column(page, "BMO area")[0] == "0.90"
    page.click("th[data-key=bmo_mrw_um]")
    assert column(page, "Scan")[:2] == ["s4999", "s4998"] and column(page, "Minimum rim width")[0] == "88"
    page.click("th[data-key=bmo_mrw_um]")
    assert column(page, "Scan")[:2] == ["s0", "s2"]
    page.select_option("#filter", "flagged")
    assert column(page, "Scan") == ["s7", "s1007", "s2007", "s3007", "s4007"]
    page.select_option("#filter", "all")
    page.fill("#search", "P12")
    assert page.inner_text("#count") == "1 to 50 of 222"

    # The printed width of a portrait sheet, should the browser ignore the page's wish for a landscape one.
    page.set_viewport_size({"width": 700, "height": 900})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#rows tr").count() == 222
    assert page.locator("table").bounding_box()["width"] <= 700
    faults[:] = [fault for fault in faults if "ERR_FILE_NOT_FOUND" not in fault]  # the thumbnails


def test_names_stay_text_in_the_index_and_the_report(page, analyzer, eye, tmp_path):
    name = """=<script>alert("é")<b id='x'> #1 & 50%"""
    np.save(tmp_path / f"{name}.npy", eye.scan.pixels[60])
    (tmp_path / f"bad{name}.nii").touch()
    analyze_cohort(find_scans(tmp_path), tmp_path / "out", analyzer)
    visit(page, tmp_path / "out/index.html")
    assert f"bad{name}.nii: the file is empty" in page.inner_text("table")
    page.wait_for_function("() => document.querySelector('img').naturalWidth > 0")
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).click()
    ready(page)
    assert page.inner_text("h1") == name
    page.click("text=All scans")
    page.wait_for_selector("table.cohort")
