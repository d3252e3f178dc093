"""From pictures with no labels to an adopted model, without leaving the browser."""

import csv
import json
import shutil

import numpy as np
import pytest
from browsing import choose, drag, on_plane, ready, says, visit
from PIL import Image
from scipy import ndimage
from serving import beside, in_thread

import onh
from onh.cohort import analyze_cohort
from onh_core.inference.model_folder import BundleFolder
from onh_core.study import find_scans


def simulated_pictures(request, study):
    """Of two subjects, each with the (row, column) of some pores."""
    eye = request.getfixturevalue("eye")
    depths = np.argsort(-np.count_nonzero(eye.pathways, axis=(0, 2)))[[0, 12]]
    names = dict(zip(("a_1", "b_1"), depths, strict=True))
    for name, depth in names.items():
        Image.fromarray(eye.scan.pixels[:, depth]).save(study / f"{name}.png")
    (study / "manifest.csv").write_text(
        "file,axes,bscan_um,ascan_um\n" + "".join(f"{name}.png,bscan ascan,17,8\n" for name in names)
    )
    return {name: centres_of(eye.pathways[:, depth]) for name, depth in names.items()}


def real_pictures(request, study):
    laminae = request.getfixturevalue("shared_data") / "laminae"
    for path in [*laminae.glob("clicked/*.png"), laminae / "clicked/manifest.csv"]:
        shutil.copyfile(path, study / path.name)
    return {path.stem: centres_of(np.array(Image.open(path))) for path in laminae.glob("pores/*.png")}


def centres_of(ids):
    return ndimage.center_of_mass(ids > 0, ids, np.unique(ids)[1:][:8])


def checksums_in(out):
    with (out / "cohort.csv").open(encoding="utf-8-sig") as stream:
        return {line["pore_model_sha256"] for line in csv.DictReader(stream)}


@pytest.mark.parametrize("pictures", [simulated_pictures, real_pictures])
def test_clicking_training_and_adopting(page, analyzer, request, tmp_path, pictures):
    (study := tmp_path / "study").mkdir()
    pores, out = pictures(request, study), tmp_path / "out"
    analyze_cohort(find_scans(study), out, analyzer)
    (shipped,) = checksums_in(out)
    with in_thread(out) as address:
        visit(page, address)
        page.click("text=Review the next scan")
        for _ in pores:
            page.wait_for_selector("#done")
            ready(page)
            name = page.inner_text("h1")
            analysis = onh.load(out / name)
            for row, column in pores[name]:
                voxel = np.array([row, 0, column])
                is_found = analysis.findings.volume(analysis.scan.pixels.shape)[tuple(voxel.round().astype(int))]
                choose(page, "plane-tool", "confirmed" if is_found else "add")
                drag(page, on_plane(page, analysis, voxel))
            says(page, "Saved. The measures follow")
            with page.expect_navigation():
                page.click("#done")

        page.click("text=Train on the reviews")
        ready(page)
        page.click("[data-action=start]")
        page.click("[data-action=stop]")
        page.wait_for_selector("text=Stopped.")
        page.fill("#steps", "10")
        page.click("[data-action=start]")
        page.wait_for_selector("#progress")
        page.wait_for_selector("#progress", state="detached")
        assert "Share of the marked pores that are found" in page.inner_text("main")
        held_out = page.inner_text(".pair figcaption").partition(",")[0]
        assert held_out in pores and checksums_in(out) == {shipped}

        page.click("[data-action=adopt]")
        page.wait_for_selector("#adopted")
        (model,) = map(BundleFolder, (out / "adopted_models").iterdir())
        assert checksums_in(out) == {model.checksum} != {shipped}
        visit(page, beside(address, f"{held_out}/report.html"))
        assert model.checksum[:12] in page.inner_text("#tables")
    records = {name: json.loads((out / name / "measures.json").read_text()) for name in pores}
    assert all(record["reviewed"] for record in records.values())
    unseen = {name[0] for name, record in records.items() if not record["pore_model_trained_on_this_scan"]}
    assert unseen == {held_out[0]}
