"""Debian's Chromium, for tests of pages. Import `page` into a test module or a conftest."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture
def page():
    """A fresh page. The test fails if the page asks anything of another machine."""
    chromium = shutil.which("chromium")
    assert chromium, "the browser tests need Chromium: apt-get install chromium"
    requested = []
    # Not kept between tests: Playwright's event loop would get in the way of async ones.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[_LOOPBACK_ONLY])
        opened = browser.new_page(viewport={"width": 1440, "height": 900})
        opened.set_default_timeout(120_000)
        opened.on("request", lambda request: requested.append(request.url))
        yield opened
        browser.close()
    web = [url for url in requested if url.startswith(("http", "ws"))]
    assert [url for url in web if urlsplit(url).hostname != "127.0.0.1"] == []
