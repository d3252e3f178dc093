"""Using the pages as a person does. All of this works on Playwright's page, and on `Firefox`."""

import json
import time
from types import SimpleNamespace

import numpy as np

LAPTOP = {"width": 1366, "height": 660}  # what a browser leaves of 1366 x 768
PATIENCE_S = 120
_NO_BACKGROUND_NETWORKING = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}


class Firefox:
    """The few methods of Playwright's page that are needed here. Playwright itself drives only its own Firefox."""

    def __init__(self, binary, geckodriver, downloads):
        from selenium import webdriver

        options = webdriver.FirefoxOptions()
        options.binary_location = binary
        options.add_argument("--headless")
        saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
        saving["browser.download.alwaysOpenPanel"] = False
        for name, value in (_NO_BACKGROUND_NETWORKING | saving).items():
            options.set_preference(name, value)
        self.driver, self.downloads = webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)), downloads
        self.driver.set_window_size(1366, 768)
        self.goto, self.reload = self.driver.get, self.driver.refresh
        self.keyboard = SimpleNamespace(press=lambda key: webdriver.ActionChains(self.driver).send_keys(key).perform())
        self.mouse = SimpleNamespace(
            move=lambda x, y, steps=1: self._point(lambda mouse: mouse.move_to_location(round(x), round(y))),
            down=lambda: self._point(lambda mouse: mouse.pointer_down()),
            up=lambda: self._point(lambda mouse: mouse.pointer_up()),
        )

    def _point(self, act):
        from selenium.webdriver.common.actions.action_builder import ActionBuilder

        builder = ActionBuilder(self.driver, duration=0)
        act(builder.pointer_action)
        builder.perform()

    def evaluate(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def inner_text(self, selector):
        return self.evaluate("(selector) => document.querySelector(selector)?.innerText", selector) or ""


def until(holds):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def ready(page):
    until(lambda: page.evaluate("() => document.body?.dataset.ready === ''"))


def visit(page, address):
    page.goto(address if isinstance(address, str) else address.as_uri())
    ready(page)


def reload(page):
    page.reload()
    ready(page)


def says(page, text):
    until(lambda: text in page.inner_text("#status"))


def place_in(page, selector, across=0.5, down=0.5):
    """A point of an element, which is scrolled into the window."""
    return page.evaluate(
        """([selector, across, down]) => {
            const part = document.querySelector(selector);
            (part.closest(".panel") ?? part).scrollIntoView({ block: "nearest" });
            const { x, y, width, height } = part.getBoundingClientRect();
            return [x + across * width, y + down * height];
        }""",
        [selector, float(across), float(down)],
    )


def drag(page, start, stop=None):
    page.mouse.move(*start)
    page.mouse.down()
    if stop:
        page.mouse.move(*stop, steps=2)
    page.mouse.up()


def press(page, selector):
    drag(page, place_in(page, selector))


def choose(page, group, value):
    press(page, f"label:has([name={group}][value={value}])")


def slide(page, name, index):
    page.evaluate(
        "([id, value]) => Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event('input'))",
        [f"{name}-slider", int(index)],
    )


def on_plane(page, analysis, voxel):
    slide(page, "plane", voxel[1])
    parts = zip(voxel[::2], analysis.findings.box[::2], strict=True)
    down, across = ((at + 0.5 - part.start) / (part.stop - part.start) for at, part in parts)
    return place_in(page, "#plane-canvas", across, down)


def on_bscan(page, scan, ascan, row):
    return place_in(page, "#bscan-canvas", (ascan + 0.5) / scan.pixels.shape[2], row / scan.pixels.shape[1])


def click_pathway(page, analysis, tool, line):
    choose(page, "plane-tool", tool)
    drag(page, on_plane(page, analysis, line[len(line) // 2]))


def toggle_left_out(page, bscan):
    slide(page, "bscan", bscan)
    press(page, "#left-out")


def save(page, folder, button="#save"):
    """Press Save, and move the download into a folder."""
    if isinstance(page, Firefox):
        press(page, button)
        (download,) = until(lambda: [path for path in page.downloads.glob("*.review.json") if path.stat().st_size])
        path = download.replace(folder / download.name)
    else:
        with page.expect_download() as caught:
            page.click(button)
        caught.value.save_as(path := folder / caught.value.suggested_filename)
    return json.loads(path.read_text())


def longest_pathways(analysis, count=3):
    pores = analysis.findings.pores
    return [pores.voxels[pores.pathway == number] for number in np.argsort(-np.bincount(pores.pathway))[:count]]
