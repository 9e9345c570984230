"""Finding and starting Chromium, and a page that fails its test on any script error or outside request."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

SETTING = "SEATRIAL_CHROMIUM"
PATIENCE_MS = 60_000
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_CONTEXT = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    "--disable-gpu",
]


def system_chromium():
    """The setting's value, else a browser on PATH, else None, which stands for Playwright's own."""
    return os.environ.get(SETTING) or next(filter(None, map(shutil.which, _NAMES)), None)


def find_chromium():
    if named := system_chromium():
        return shutil.which(named)
    with sync_playwright() as playwright:
        own = playwright.chromium.executable_path
    return own if Path(own).exists() else None


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=system_chromium(), args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def watched_page(browser, url, *, refusals=(), **options):
    """A page for the server at `url`. Chromium logs every refusal as an error, so name the statuses that are meant."""
    faults = []
    origin = "/".join(url.split("/")[:3])

    def on_console(message):
        meant = any(f"responded with a status of {status} " in message.text for status in refusals)
        if message.type == "error" and not meant:
            faults.append(f"{message.text} ({message.location['url']})")

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith(f"{origin}/"):
            faults.append(f"a request to {request.url}")

    context = browser.new_context(**_CONTEXT | options)
    try:
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", on_console)
        context.on("request", on_request)
        context.on("weberror", lambda error: faults.append(f"{error.error.message}\n{error.error.stack}"))
        yield context.new_page()
    finally:
        context.close()
        assert not faults, "\n".join(faults)
