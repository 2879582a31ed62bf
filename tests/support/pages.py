"""Open a saved page in Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def in_chromium(file, width):
    """Yield the page with everything unfolded. It may ask for nothing and raise no alert."""
    address, events = file.as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.on("request", lambda request: events.append(request.url))
        for kind in ("dialog", "console", "pageerror"):
            page.on(kind, lambda event: events.append(str(event)))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
        yield page
    assert events == [address]
