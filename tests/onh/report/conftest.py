import shutil

import pytest
from browsing import LAPTOP, PATIENCE_S, Firefox

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH; install it to test the pages")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def faults():
    """What went wrong in `page`. A test that provokes errors in the console takes them out."""
    return []


@pytest.fixture
def page(browser, faults):
    """A page in a fresh profile. A console error or a request that leaves the computer fails the test."""
    context = browser.new_context(viewport=LAPTOP)
    context.set_default_timeout(1000 * PATIENCE_S)
    own = ("file:", "data:", "blob:", "http://127.0.0.1:")
    context.on("console", lambda message: message.type == "error" and faults.append(message.text))
    context.on("weberror", lambda fault: faults.append(fault.error.stack))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield context.new_page()
    context.close()
    assert not faults


@pytest.fixture(scope="package")
def firefox(tmp_path_factory):
    binary, geckodriver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (binary and geckodriver):
        pytest.skip("no firefox or no geckodriver on PATH; install them to test the pages there too")
    page = Firefox(binary, geckodriver, tmp_path_factory.mktemp("downloads"))
    yield page
    page.driver.quit()


@pytest.fixture(params=["page", "firefox"], ids=["chromium", "firefox"])
def either(request, tmp_path_factory):
    yield (page := request.getfixturevalue(request.param))
    if request.param == "firefox":
        # The tests share one profile, and with it the edits that offline pages have stored.
        (blank := tmp_path_factory.mktemp("blank") / "blank.html").touch()
        page.goto(blank.as_uri())
        page.evaluate("() => localStorage.clear()")
