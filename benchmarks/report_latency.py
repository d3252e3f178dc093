"""What a full volume's report costs to write, and how soon it answers: `python -m benchmarks.report_latency`."""

import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.report_page import opened, shown_pores, simulated_analysis
from benchmarks.reporting import row
from onh.report import write_report
from onh.results import write_results

# From the moment that the browser took the input to the end of the frame that shows its effect.
_STOPWATCH = """() => {
    for (const kind of ["keydown", "pointerup"]) addEventListener(kind, (event) => {
        window.answer = new Promise((done) => requestAnimationFrame(
            () => setTimeout(() => done(performance.now() - event.timeStamp))
        ));
    }, true);
}"""
_REPEATS = 40


def main(folder: Path) -> None:
    analysis, report = simulated_analysis(), folder / "report.html"
    write_results(folder, analysis)
    print(f"{analysis.scan.pixels.shape}, {analysis.measures.values['pathway_count']} pathways")
    row("report.html, MB", report.stat().st_size / 1e6)
    for title, write, path in (("the report", write_report, report), ("all results", write_results, folder)):
        times_s = timeit.repeat(partial(write, path, analysis), timer=time.process_time, repeat=5, number=1)
        row(f"writing {title}, CPU s: median and slowest", np.median(times_s), max(times_s))

    with opened(report.as_uri()) as page:
        page.evaluate(_STOPWATCH)
        page.locator(".choices label", has_text="Reject").click()
        clicks = shown_pores(page, analysis)
        actions = {
            "a click rejects a pathway": lambda index: page.mouse.click(*clicks[index % len(clicks)]),
            "next plane": lambda _: page.press("#plane-canvas", "ArrowUp"),
            "next B-scan": lambda _: page.press("#bscan-canvas", "ArrowUp"),
        }
        row("", "median ms", "95th percentile", "slowest")
        for title, act in actions.items():
            times_ms = []
            for index in range(_REPEATS):
                act(index)
                times_ms.append(page.evaluate("window.answer"))
            row(title, *np.percentile(times_ms, (50, 95, 100)))
        assert page.inner_text("#status").startswith(f"{_REPEATS} edits")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
