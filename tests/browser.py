"""Chromium, watched for console errors and for requests that leave the page's own origin."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.needs import lacking

_PATIENCE_MS = 90_000
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
HOSTILE = ["<script>f(1)</script>", "=1+1", "<img src=x onerror=alert(1)>", "a\"b'c\\", "__proto__", "constructor"]
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}


def launch():
    """For a fixture of one module at most: while Playwright runs, its thread can run no other event loop."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        lacking("needs Chromium on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextmanager
def watched_page(browser, home, viewport=LAPTOP, **options):
    """A page, and the list of its faults. Only addresses under `home` are fetched."""
    faults = []

    def refuse(route):
        faults.append(f"request for {route.request.url}")
        route.abort()

    with browser.new_context(viewport=viewport, **options) as context:
        context.set_default_timeout(_PATIENCE_MS)
        context.route(lambda url: not url.startswith((home, "blob:", "data:")), refuse)
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(f"dialog {dialog.message}"), dialog.dismiss()))
        yield page, faults


def wait_until_drawn(frame):
    """Bring each block of a report into view, as a reader would."""
    frame.locator("h1, .alone").first.wait_for()
    for block in frame.locator("[data-block]:visible").all():
        block.evaluate("block => block.scrollIntoView()")
        block.and_(frame.locator(":not(.waiting)")).wait_for()
