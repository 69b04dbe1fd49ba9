import os
import shutil

import pytest

FLAGS = "gpu", "quic", "background-networking", "component-update", "sync"
# Canvas text leaves nothing in the document to look at.
RECORD_DRAWN_TEXT = """
    window.drawn = [];
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        drawn.push(text);
        fillText.call(this, text, ...rest);
    };
"""


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import sync_playwright  # The tests that need no browser also run without it.

    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if "CI" in os.environ else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[f"--disable-{flag}" for flag in FLAGS])


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if the page logs an error, opens a dialog or requests anything."""
    contexts, faults = [], []

    def open_page(path, *, phone=False):
        size = {"width": 390 if phone else 1280, "height": 900}
        contexts.append(browser.new_context(offline=True, viewport=size, has_touch=phone, is_mobile=phone))
        page = contexts[-1].new_page()
        page.add_init_script(RECORD_DRAWN_TEXT)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def report(cli, tmp_path):
    def write(*arguments):
        path = tmp_path / "report.html"
        outcome = cli(*arguments, "--report", path, output=False)
        assert outcome.status == 0, outcome.err
        return path

    return write
