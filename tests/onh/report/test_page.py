"""The report, driven in Chromium."""

import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import (
    choose,
    click_pathway,
    drag,
    longest_pathways,
    on_bscan,
    on_plane,
    place_in,
    reload,
    save,
    slide,
    toggle_left_out,
    until,
    visit,
)
from monai import bundle
from PIL import Image

from lc_pore_bundle.postprocessing.pathways import measure_pathways
from onh import Analyzer, read
from onh.report import write_report
from onh.report.flags import flags_of
from onh_core.labels import find_points, find_surfaces, read_points, read_surfaces
from onh_core.labels.reviewed import read_reviewed
from onh_core.records.scan import Scan
from onh_core.study import find_scans


@pytest.fixture(scope="module")
def report(true_analysis, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(path, true_analysis)
    return path


def picture(page, name):
    """The canvas, once two frames have passed."""
    return page.evaluate(
        """async (id) => {
            for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
            return document.getElementById(id).toDataURL();
        }""",
        name,
    )


def test_it_scrolls_toggles_and_turns(page, report, true_analysis):
    visit(page, report)
    assert "The pore model has seen only simulated eyes" in page.inner_text("header")
    assert "The ILM model" not in page.inner_text("header")
    assert f"{true_analysis.measures.values['bmo_mrw_um']:.0f}" in page.inner_text(".headlines")
    for canvas, act in [
        ("bscan-canvas", lambda: page.press("#bscan-canvas", "ArrowDown")),
        ("bscan-canvas", lambda: page.uncheck("#bscan-lines")),
        ("bscan-canvas", lambda: page.click("#bscan-in")),
        ("plane-canvas", lambda: choose(page, "plane-view", "enhanced")),
        ("plane-canvas", lambda: page.uncheck("#outlines")),
        ("pathways", lambda: page.press("#pathways", "ArrowLeft")),
    ]:
        before = picture(page, canvas)
        act()
        assert picture(page, canvas) != before
    bscans, _, ascans = true_analysis.findings.box
    box = page.locator("#plane-canvas").bounding_box()
    true_ratio = (ascans.stop - ascans.start) * 8 / ((bscans.stop - bscans.start) * 17)
    assert box["width"] / box["height"] == pytest.approx(true_ratio, rel=0.01)
    for panel in page.locator(".panel").all():
        assert panel.bounding_box()["height"] <= page.locator("#review").bounding_box()["y"]
    slide(page, "plane", 250)
    assert page.inner_text("#plane-place").startswith("Depth 1102 µm")


def test_the_wheel_is_the_pages_until_a_viewer_is_clicked_and_a_map_finds_its_bscan(page, report):
    visit(page, report)
    slide(page, "bscan", 40)
    page.mouse.move(*place_in(page, "#bscan-canvas"))
    top = page.evaluate("scrollY")
    page.mouse.wheel(0, 60)
    until(lambda: page.evaluate("scrollY") == top + 60)
    drag(page, place_in(page, "#bscan-canvas"))
    for turned in (300, 40, 40, 40):
        page.mouse.wheel(0, turned)
    until(lambda: page.input_value("#bscan-slider") == "44")
    drag(page, place_in(page, ".map image", 0.3, 0.2))
    assert int(page.input_value("#bscan-slider")) == pytest.approx(0.2 * 125, abs=1)


def test_figures_are_saved_with_their_scale(page, report, tmp_path):
    visit(page, report)
    for figure in ("#bscan-canvas", ".map"):
        with page.expect_download() as caught:
            page.locator(f"figure:has({figure}) .save-figure").first.click()
        caught.value.save_as(tmp_path / caught.value.suggested_filename)
    (bscan,), (heights,) = tmp_path.glob("a_od B-scan *.png"), tmp_path.glob("a_od ILM height *.svg")
    pixels = np.array(Image.open(bscan).convert("L"))
    width_px = page.locator("#bscan-canvas").bounding_box()["width"]
    assert pixels.shape[1] == pytest.approx(3 * width_px, abs=3)
    assert np.count_nonzero(pixels[-36] == 255) == pytest.approx(200 / 2400 * pixels.shape[1], abs=9)
    svg = ElementTree.parse(heights).getroot()
    assert "500 µm" in svg.itertext() and svg.find(".//{*}polygon").get("stroke") == "rgb(255, 80, 80)"


def test_what_cannot_be_seen_is_not_edited(page, report, true_analysis, eye):
    line = longest_pathways(true_analysis)[0]
    visit(page, report)
    choose(page, "bscan-tool", "draw")
    page.uncheck("#bscan-lines")
    drag(page, on_bscan(page, eye.scan, 40, 100), on_bscan(page, eye.scan, 20, 90))
    choose(page, "plane-tool", "rejected")
    page.uncheck("#outlines")
    drag(page, on_plane(page, true_analysis, line[3]))
    page.keyboard.press("n")
    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("x")
    assert page.inner_text("#status") == "No edits."
    assert page.is_checked("#outlines") and page.is_checked("#bscan-lines")
    page.dblclick("#reject")
    page.mouse.dblclick(*on_plane(page, true_analysis, line[len(line) // 2]))
    assert page.inner_text("#status").startswith("2 edits") and page.inner_text("#queue-count").startswith("2 of")


def test_a_region_follows_the_verdicts_in_it_and_adding_is_no_verdict(page, report, true_analysis, tmp_path):
    line = longest_pathways(true_analysis)[0]
    pore = line[len(line) // 2]
    visit(page, report)
    click_pathway(page, true_analysis, "rejected", line)
    choose(page, "plane-tool", "region")
    drag(page, *(on_plane(page, true_analysis, pore + side * np.array([5, 0, 9])) for side in (-1, 1)))
    click_pathway(page, true_analysis, "add", line)
    review = save(page, tmp_path)
    assert (len(review["rejected"]), len(review["added"]), review["confirmed"]) == (1, 1, [])
    assert page.locator("#queue option").last.inner_text() == "1 plane · added"
    page.keyboard.press("z")
    click_pathway(page, true_analysis, "rejected", line)
    np.testing.assert_allclose(
        save(page, tmp_path)["regions"][0]["pores"], [*review["regions"][0]["pores"], pore], atol=0.01
    )


def test_a_review_lands_on_the_right_voxels_changes_the_measures_and_trains(
    page, report, true_analysis, true_analyzer, eye, scan_file, checkout, tmp_path, monkeypatch
):
    rejected, confirmed, undone = longest_pathways(true_analysis)
    depth = int(confirmed[len(confirmed) // 2, 1])
    voxels = true_analysis.findings.pores.voxels
    beams = np.argwhere((eye.lamina < depth) & (depth < eye.lamina_floor))
    near = voxels[np.abs(voxels[:, 1] - depth) < 12][:, ::2]
    bscan, ascan = beams[np.linalg.norm((beams[:, None] - near) * (17, 8), axis=-1).min(axis=1).argmax()]
    added, centre = np.array([bscan, depth, ascan]), np.round(confirmed[len(confirmed) // 2])
    region = centre + np.array([(-6, 0, -14), (5, 0, 9)])
    left = np.flatnonzero(eye.disc[60])[0] - 0.5
    row = float(eye.bm[60, int(left)])

    visit(page, report)
    for tool, line in (("rejected", rejected), ("confirmed", confirmed), ("rejected", undone)):
        click_pathway(page, true_analysis, tool, line)
    reload(page)
    assert page.inner_text("#queue-count").startswith("3 of")
    page.keyboard.press("Control+z")
    choose(page, "plane-tool", "add")
    drag(page, on_plane(page, true_analysis, added))
    choose(page, "plane-tool", "region")
    drag(page, *(on_plane(page, true_analysis, corner) for corner in region))
    slide(page, "bscan", 60)
    for tool, surface, start, stop in [
        ("bmo", "ilm", (left, row), (left + 3, row + 2)),
        ("draw", "ilm", (40, 100), (20, 90)),
        ("draw", "rnfl", (30, 120), (39, 120)),
        ("draw", "lamina", (130, 260), (169, 260)),
        ("erase", "lamina", (150, 200), (179, 200)),
    ]:
        choose(page, "bscan-tool", tool)
        choose(page, "surface", surface)
        drag(page, on_bscan(page, eye.scan, *start), on_bscan(page, eye.scan, *stop))
    toggle_left_out(page, 7)
    first_save = save(page, scan_file.parent)

    (entry,), scan = find_scans(scan_file), read(scan_file)
    points = read_points(find_points(entry), scan)
    np.testing.assert_allclose(points.voxels[~points.is_pore], rejected, atol=0.01)
    expected = np.vstack(
        [confirmed, added, voxels[((region[0] - 0.5 <= voxels) & (voxels < region[1] + 0.5)).all(axis=1)]]
    )
    apart = np.abs(points.voxels[points.is_pore][:, None] - expected).max(axis=-1)
    assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 0.3
    np.testing.assert_array_equal(read_reviewed(find_points(entry), scan), [region])
    labels = read_surfaces(find_surfaces(entry), scan)
    np.testing.assert_allclose(labels.ilm[60, 20:41], np.linspace(90, 100, 21), atol=1)
    assert np.isfinite(labels.ilm).sum() == 21
    assert (np.isfinite(labels.rnfl).sum(), np.isfinite(labels.lamina).sum()) == (10, 20)
    assert abs(np.flatnonzero(labels.disc[60] == 1)[0] - (left + 3.5)) <= 1

    corrected = true_analyzer(scan)
    assert corrected.automatic.measures.values["pathway_count"] == true_analysis.measures.values["pathway_count"]
    ids = corrected.findings.volume(scan.pixels.shape)
    assert ids[tuple(added)] and not ids[tuple(np.round(rejected).astype(int).T)].any()
    np.testing.assert_allclose(corrected.findings.lamina.anterior[60, 130:180], [260] * 20 + [np.nan] * 30, atol=1)
    assert 7 in corrected.disc.outliers

    write_report(tmp_path / "again.html", corrected)
    visit(page, tmp_path / "again.html")
    assert page.inner_text("#queue-count").startswith("3 of")
    # The log of edits for merging is empty, now that the report holds them all.
    assert save(page, tmp_path) | {"offline": None} == first_save | {"offline": None}

    monkeypatch.chdir(tmp_path)
    shutil.copytree(
        scan_file.parent, tmp_path / "held_out", copy_function=lambda a, b: shutil.copy(a, b.replace("a_od", "b_od"))
    )
    brief = {"epochs": 1, "steps_per_epoch": 2, "batch_size": 2, "simulated_share": 0, "device": "cpu", "workers": 0}
    config = str(checkout / "lc_pore_bundle/configs/train.yaml")
    bundle.run("training", config_file=config, dataset_dir="scans", validation_dir="held_out", **brief)
    (run,) = (tmp_path / "runs").iterdir()
    trained = Analyzer("pores", "cpu", pore_model=run)(scan).settings
    assert trained["pore_model_sha256"] != true_analysis.settings["pore_model_sha256"]
    assert trained["pore_model_trained_on_this_scan"] and trained["pore_model_simulated_only"]


def test_the_keyboard_alone_judges_undoes_and_draws(page, report, true_analysis, tmp_path):
    visit(page, report)
    for key in "nczxczy":
        page.keyboard.press(key)
    page.focus("[name=bscan-tool]")
    for key in ("ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    page.focus("#bscan-canvas")
    for key in (*"++++++", "Shift+ArrowUp", "Enter", *["Shift+ArrowRight"] * 90, "Enter"):
        page.keyboard.press(key)
    width_px = page.locator("#bscan-canvas").bounding_box()["width"]
    review = save(page, tmp_path)
    pathways = measure_pathways(true_analysis.findings.pores, true_analysis.scan.spacing)
    (rejected,), (stretch,) = review["rejected"], review["ilm"]
    chosen = np.abs(pathways.voxels - np.mean(rejected, axis=0)).sum(axis=1).argmin()
    assert pathways.confidence[chosen] == pytest.approx(pathways.confidence.min(), abs=0.01)
    assert len(review["confirmed"]) == 1
    # The cursor went past the edge of the zoomed picture, which had to follow it.
    assert len(stretch["rows"]) == pytest.approx(90 * 4 / (width_px * 1.5**6) * 300, abs=2)


def test_withheld_leads_to_a_reason_that_suits_the_scan(page, analyzer, eye, tmp_path):
    circle = analyzer(replace(eye.scan, pixels=eye.scan.pixels[:1], pattern="circle", positions_um=None, eye=None))
    reasons = circle.measures.withheld
    assert {reasons[key] for key in ("pathway_count", "nasal_porosity")} == {circle.findings.withheld}
    assert "need a dense raster" in circle.findings.withheld
    sparse = analyzer(replace(eye.scan, pixels=eye.scan.pixels[50:75:5], positions_um=None))
    assert not {"disc not measured", "pores not measured"} & {*flags_of(circle), *flags_of(sparse)}
    write_report(tmp_path / "report.html", circle)
    visit(page, tmp_path / "report.html")
    page.locator("#headlines a").last.click()
    assert page.inner_text(":target dt") == reasons["rnfl_temporal_inferior_um"]


@pytest.mark.parametrize("kind", ["blank", "en-face", "pores only"])
def test_scans_that_show_less_still_get_a_page(page, analyzer, true_analysis, eye, tmp_path, kind):
    if kind == "pores only":
        analysis = replace(true_analysis, surfaces=None, disc=None)
    elif kind == "blank":
        analysis = analyzer(Scan(np.zeros((2, 90, 70), np.uint8)))
    else:
        analysis = analyzer(Scan(eye.scan.pixels[:, 250:251], en_face=True))
    write_report(tmp_path / "report.html", analysis)
    visit(page, tmp_path / "report.html")
    assert page.locator("#bscan-canvas").count() == (kind != "en-face")
    assert page.locator("#plane-canvas").count() == (kind != "blank")
