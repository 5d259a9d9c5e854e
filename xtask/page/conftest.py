"""The report page in Chromium, used by its keys, against the command's own answers.

`GFXBIN` names the command. The corpus must have been fetched: see `cargo xtask corpus`.
"""

import shutil
from collections.abc import Callable, Iterator
from functools import cache

import pytest
from command import Argument, gfxbin
from playwright.sync_api import Browser, Page, ViewportSize, sync_playwright
from reader import DESKTOP, OpenReport, wait_until_drawn


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="session")
def written(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., str]:
    """The address of the page that `gfxbin report` writes for some arguments."""

    @cache
    def write(*arguments: Argument) -> str:
        path = tmp_path_factory.mktemp("page") / "report.html"
        gfxbin("report", *arguments, "-o", path)
        return path.as_uri()

    return write


@pytest.fixture(scope="session")
def tab(browser: Browser) -> Page:
    return browser.new_page()


@pytest.fixture
def report(tab: Page, written: Callable[..., str]) -> Iterator[OpenReport]:
    """Opens a page. The test fails if its scripts do, or if it asks for anything but itself."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error.stack),
        "console": lambda message: faults.append(message.text),
        "request": lambda it: it.is_navigation_request() or faults.append(it.url),
    }

    def open_page(*arguments: Argument, screen: ViewportSize = DESKTOP) -> Page:
        tab.goto("about:blank")
        tab.set_viewport_size(screen)
        tab.goto(written(*arguments))
        wait_until_drawn(tab)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
