"""A full-size simulated eye, and its report open in Chromium."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.reporting import FIRST_SEED
from onh import Analysis, Scan, analyze
from onh_core.simulator import simulate_eye

# A wide, well-lit lamina, so that the page has many pores to draw.
_EYE = {"bmo_radius_um": 850, "cup_ratio": 0.7, "prelaminar_um": 50, "lamina_depth_um": 420, "noise": 0.004}
_EYE |= {"diameter_um": 42, "crowding": 1.4, "pore_ratio": 0.2, "frames": 12, "white": 1.8}


def simulated_scan() -> Scan:
    return replace(simulate_eye(FIRST_SEED, eye="od", changes=_EYE).scan, name="Simulated eye")


def simulated_analysis() -> Analysis:
    return analyze(simulated_scan())


def on_canvas(page: Page, name: str, shares: np.ndarray) -> np.ndarray:
    """The points of the window that lie at (..., 2) shares of a viewer's width and height."""
    canvas = page.locator(f"#{name}-canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    assert box is not None
    return shares * (box["width"], box["height"]) + (box["x"], box["y"])


def shown_pores(page: Page, analysis: Analysis) -> np.ndarray:
    """The points of the window at which the plane that is shown has its pores."""
    assert analysis.findings is not None
    (bscans, _, ascans), voxels = analysis.findings.box, analysis.findings.pores.voxels
    shown = voxels[voxels[:, 1] == int(page.input_value("#plane-slider"))]
    shares = (shown[:, [2, 0]] + 0.5 - (ascans.start, bscans.start)) / analysis.findings.ids.shape[::-2]
    return on_canvas(page, "plane", shares)


@contextmanager
def opened(address: str) -> Iterator[Page]:
    chromium = shutil.which("chromium") or sys.exit("No chromium on PATH. Install it.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1300, "height": 1900})
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        yield page
