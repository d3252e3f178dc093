"""Makes docs/report.jpg, the top of a simulated eye's report: `python -m benchmarks.report_picture`."""

import tempfile
from pathlib import Path

from benchmarks.report_page import opened, simulated_analysis
from onh.report import write_report

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_report(report := Path(scratch) / "report.html", simulated_analysis())
        with opened(report.as_uri()) as page:
            last = page.locator("section.split").last.bounding_box()
            assert last is not None
            page.add_style_tag(content="#review { display: none; }")
            clip = {"x": 0, "y": 0, "width": 1300, "height": last["y"] + last["height"] + 10}
            page.screenshot(
                path=Path(__file__).resolve().parents[1] / "docs/report.jpg", quality=80, clip=clip, full_page=True
            )
