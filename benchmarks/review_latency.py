"""How soon the measures follow an edit of a full volume under `onh review`: `python -m benchmarks.review_latency`."""

import logging
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page
from werkzeug.serving import make_server

import onh
from benchmarks.report_page import on_canvas, opened, shown_pores, simulated_scan
from benchmarks.reporting import row
from onh.cohort import analyze_cohort
from onh.server.app import create_app
from onh.server.cohort import Cohort
from onh.server.guard import Guard
from onh.server.training import Training
from onh_core.formats import write_nifti
from onh_core.records.scan import ScanOptions
from onh_core.study import find_scans

# From the release of the button to the end of the frame that shows the new measures.
_STOPWATCH = """() => addEventListener("pointerup", (event) => {
    const before = document.getElementById("headlines");
    window.answer = new Promise((done) => new MutationObserver((_, observer) => {
        if (before.isConnected) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - event.timeStamp)));
    }).observe(before.parentNode, { childList: true }));
}, true)"""
_REPEATS = 4
_BUSY = "a BMO point is moved while the results' files are rewritten"


def time_edits(page: Page, analysis: onh.Analysis, cohort: Cohort) -> None:
    """The edits add up, so the later ones are measured with all the earlier ones."""
    assert analysis.surfaces is not None and analysis.findings is not None
    surfaces, findings, shape = analysis.surfaces, analysis.findings, analysis.scan.pixels.shape
    first, depth = int(page.input_value("#bscan-slider")), int(page.input_value("#plane-slider"))
    beams = np.argwhere(findings.ids[:, depth - findings.box[1].start] == 0)

    def in_bscan(tool: str, index: int) -> np.ndarray:
        page.fill("#bscan-slider", str(bscan := first + index))
        if tool == "bmo":
            start = (end := np.flatnonzero(surfaces.disc[bscan])[-1] + 1, surfaces.bm[bscan, end])
        else:
            start = (shape[2] // 2 - 15, surfaces.ilm[bscan, shape[2] // 2] + (5 if tool == "ilm" else 30))
        return on_canvas(page, "bscan", np.add(start, [(0, 0), (15 if tool == "bmo" else 30, 0)]) / shape[:0:-1])

    def on_beam(index: int) -> np.ndarray:
        return on_canvas(page, "plane", (beams[len(beams) // 2 + 997 * index, ::-1] + 0.5) / findings.ids.shape[::-2])

    edits = {
        "a pathway is rejected": (["rejected"], lambda index: [shown_pores(page, analysis)[index]]),
        "a BMO point is moved": (["bmo"], lambda index: in_bscan("bmo", index)),
        "the ILM is redrawn": (["draw", "ilm"], lambda index: in_bscan("ilm", index)),
        "the lamina is redrawn": (["draw", "lamina"], lambda index: in_bscan("lamina", index)),
        "a pore is added": (["add"], lambda index: [on_beam(index)]),
        _BUSY: (["bmo"], lambda index: in_bscan("bmo", _REPEATS + index)),
    }
    page.evaluate(_STOPWATCH)
    row("", "in the page: median ms", "slowest", "the server's CPU: median ms", "slowest")
    for title, (choices, stroke) in edits.items():
        for value in choices:
            page.click(f"label:has([value={value}])")
        times_ms = []
        for index in range(_REPEATS):
            points = stroke(index)
            page.mouse.move(*points[0])
            start, rewriting = time.process_time(), threading.Thread(target=cohort.publish if title == _BUSY else None)
            rewriting.start()
            page.mouse.down()
            page.mouse.move(*points[-1])
            page.mouse.up()
            times_ms.append((page.evaluate("window.answer"), 1000 * (time.process_time() - start)))
            rewriting.join()
        row(title, *(round(figure(column)) for column in np.transpose(times_ms) for figure in (np.median, np.max)))


def main(folder: Path) -> None:
    scan, out = simulated_scan(), folder / "results"
    write_nifti(folder / "eye.nii", scan.pixels, scan)
    options = ScanOptions(eye="od", bscan_order="superior-first")
    analyze_cohort(find_scans(folder / "eye.nii", options), out, onh.Analyzer())
    analysis, cohort = onh.load(out / "eye"), Cohort(out, pause_s=3600)
    print(f"{analysis.scan.pixels.shape}, {analysis.measures.values['pathway_count']} pathways")
    app = create_app(cohort, Training(out))
    token, server = Guard(app).token, make_server("127.0.0.1", 0, app, threaded=True)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with opened(f"http://127.0.0.1:{server.port}/?token={token}") as page:
        page.click("text=Review the next scan")
        page.wait_for_selector("body[data-ready] #done")
        time_edits(page, analysis, cohort)
    cohort.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
