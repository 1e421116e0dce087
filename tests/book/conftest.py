"""The built book, opened from disk in Chromium. `make check-book` builds it first."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

VIEWPORTS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 800}}
expect.set_options(timeout=30_000)  # milliseconds; as long as playwright waits for anything else


@pytest.fixture(scope="session")
def book():
    html_directory = (Path(__file__).parents[2] / "_build" / "html").resolve()
    if not html_directory.is_dir():
        pytest.skip("needs the book: run make check-book")
    return html_directory


@pytest.fixture(scope="module")
def browser(book):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, book):
    """Opens a page offline. The test fails on any error, or any failed or external request."""
    errors = []
    contexts = []

    def record_external_request(request):
        if not request.url.startswith(("file:", "data:")):
            errors.append(request.url)

    def record_failed_request(request):
        if request.failure != "net::ERR_ABORTED":  # which only means that we left the page first
            errors.append(request.url[:200])

    def visit(name, screen="desktop", **options):
        contexts.append(browser.new_context(viewport=VIEWPORTS[screen], offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", record_external_request)
        if options.get("java_script_enabled", True):  # otherwise preloaded scripts count as failed
            page.on("requestfailed", record_failed_request)
        page.goto((book / f"{name}.html").as_uri())
        return page

    yield visit
    for context in contexts:
        context.close()
    assert errors == []
