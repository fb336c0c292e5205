"""Pages in the system's Chromium, driven by Playwright. It can reach nothing but this machine."""

import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# It shows in the console if it is ever run, and as an element if it is ever parsed.
HOSTILE = "=1+1<script>console.error(1);<!--'><img src=x id=injected>"
TABLET = {"width": 1180, "height": 820}
PATIENCE_MS = 120_000  # The page may have to compile kernels for a preview.


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=PATIENCE_MS)
    flags = ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser


@contextlib.contextmanager
def watched(page):
    """Anything that comes to the console, and is not taken from `page.console`, fails the test."""
    page.console = []
    page.on("console", lambda message: page.console.append(message.text))
    page.on("pageerror", lambda error: page.console.append(error.stack))
    page.set_default_timeout(PATIENCE_MS)
    yield page
    assert page.locator("#injected").count() == 0
    assert page.console == [], page.console


@contextlib.contextmanager
def browse(url):
    with chromium() as browser, watched(browser.new_page(viewport=TABLET)) as page:
        page.goto(url)
        yield page


def open_page(url):
    with browse(url) as page:
        return page.content()
