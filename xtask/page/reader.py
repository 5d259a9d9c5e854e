"""What a person does with the page, and reads from it."""

from collections.abc import Callable

from playwright.sync_api import Locator, Page, ViewportSize

# The fixture `report`.
OpenReport = Callable[..., Page]

DESKTOP: ViewportSize = {"width": 1280, "height": 900}
PHONE: ViewportSize = {"width": 360, "height": 740}
MOST_TABS = 60


def wait_until_drawn(page: Page) -> None:
    page.wait_for_selector("body[data-ready-ms]", state="attached")


def has_focus(locator: Locator) -> bool:
    return locator.evaluate("node => node === document.activeElement")


def tab_to(page: Page, locator: Locator) -> None:
    for _ in range(MOST_TABS):
        page.keyboard.press("Tab")
        if has_focus(locator):
            return
    raise AssertionError(f"Tab does not reach {locator}")


def search(page: Page, text: str) -> None:
    page.locator("#kernel-table th button").first.focus()
    page.keyboard.press("/")
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.type(text)


def sort_by(page: Page, container: str, title: str) -> None:
    page.locator(f"{container} thead button").get_by_text(title, exact=True).press("Enter")


def table(page: Page, container: str) -> list[dict[str, str]]:
    """The rows in view, each as its cells' texts by their columns' titles."""
    return page.eval_on_selector_all(
        f"{container} tbody tr",
        "rows => rows.map(row => Object.fromEntries("
        "  [...row.cells].map(cell => [cell.dataset.title ?? 'name', cell.textContent])))",
    )


def count(page: Page, container: str = "#kernel-table") -> int:
    """How many rows there are on all pages of a table."""
    position = page.locator(f"{container} output").text_content()
    return 0 if position == "None" else number(position.split(" of ")[1])


def number(text: str) -> int:
    return int(text.replace(",", ""))


def size(count: int) -> str:
    """A count of bytes as the page writes it."""
    for unit in ["B", "KiB", "MiB", "GiB"]:
        if count < 1024:
            return f"{count} B" if unit == "B" else f"{count + 1e-9:.1f} {unit}"
        count /= 1024
    raise ValueError(count)
