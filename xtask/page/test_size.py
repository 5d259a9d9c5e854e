"""The treemap, and the totals for each GPU and each folder."""

from pathlib import Path
from typing import Any

import pytest
from command import AITER, AOTRITON, CUB, GGML, JAX, rows
from playwright.sync_api import Page, ViewportSize
from reader import (
    DESKTOP,
    PHONE,
    OpenReport,
    count,
    has_focus,
    number,
    size,
    sort_by,
    tab_to,
    table,
)

TILES = """tiles => tiles.map(tile => {
  const [label, bytes] = tile.children;
  const { width, height, bottom } = tile.getBoundingClientRect();
  const isWhole = label.scrollHeight <= label.clientHeight + 1;
  return {
    label: label.textContent,
    size: bytes.firstChild.textContent,
    area: width * height,
    isRest: tile.className === "rest",
    isInSight: isWhole && bytes.getBoundingClientRect().bottom <= bottom,
  };
})"""


def tiles(page: Page) -> list[dict[str, Any]]:
    return page.eval_on_selector_all("#treemap button", TILES)


def depth(page: Page) -> int:
    return page.locator("#trail button").count()


def test_keys_move_through_the_treemap(report: OpenReport) -> None:
    page = report(GGML)
    tile = page.locator("#treemap button")
    tab_to(page, tile.first)
    page.keyboard.press("Tab")
    assert has_focus(tile.nth(1))
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert depth(page) == 2
    assert has_focus(tile.first)
    page.keyboard.press("Escape")
    assert depth(page) == 1
    assert has_focus(tile.nth(2))
    page.keyboard.press("Space")
    assert depth(page) == 2

    for _ in range(10):
        if not page.locator("#details").is_visible():
            page.keyboard.press("Enter")
    assert page.locator("#details").is_visible()
    page.keyboard.press("Escape")
    assert has_focus(tile.first)


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize("path", [GGML, CUB, AITER], ids=["ggml", "cub", "aiter"])
def test_every_tile_has_a_name_and_a_size(
    report: OpenReport, path: Path, screen: ViewportSize
) -> None:
    page = report(path, screen=screen)
    for _ in range(4):
        shown = tiles(page)
        named = [tile["label"] for tile in shown if not tile["isRest"]]
        assert len(set(named)) == len(named)
        for tile in shown:
            assert tile["isInSight"], tile
            assert len(tile["label"].strip("…")) > 2, tile
            assert tile["size"].endswith("B")
            assert not tile["isRest"] or tile["area"] < sum(it["area"] for it in shown) / 3
        page.locator("#treemap button").first.press("Enter")
        if page.locator("#details").is_visible():
            break


def test_tiles_tell_namesakes_apart(report: OpenReport) -> None:
    one = ("-k", "flash_attn_ext_f16<192, 128, 1, 16, false", "-t", "gfx1100")
    assert len(rows("kernels", GGML, *one)) == 2
    assert [it["label"] for it in tiles(report(GGML, *one))] == ["gfx1100 copy 1", "gfx1100 copy 2"]


def test_tiles_and_parts_have_the_sizes_of_the_command(report: OpenReport) -> None:
    page = report(GGML)
    page.locator("#gpu-table").get_by_role("button", name="gfx942").press("Enter")
    by_template = rows("size", GGML, "--by", "template", "-t", "gfx942")
    sizes = {row["label"]: size(row["bytes"]) for row in by_template}
    for tile in tiles(page)[:3]:
        assert tile["size"] == sizes[tile["label"]]
    legend = page.locator("#parts-legend").text_content()
    for part in ["metadata", "symbols", "device functions and padding"]:
        assert part + sizes[f"[{part}]"] in legend


def test_a_file_whose_kernels_all_spill_is_marked_as_a_whole(report: OpenReport) -> None:
    assert all(it["vgpr_spills"] for it in rows("kernels", AOTRITON))
    tile = report(AOTRITON).locator("#treemap button").first
    assert tile.get_attribute("aria-label").endswith("100% spills VGPRs")


def test_each_gpu_has_totals_that_sort(report: OpenReport) -> None:
    page = report(JAX)
    expected = rows("size", JAX)
    shown = table(page, "#gpu-table")
    assert {it["GPU"]: it["Size"] for it in shown} == {
        it["label"]: size(it["bytes"]) for it in expected
    }
    assert shown[0]["Size"] == size(expected[0]["bytes"])
    sort_by(page, "#gpu-table", "Size")
    assert table(page, "#gpu-table")[0]["Size"] == size(expected[-1]["bytes"])

    sort_by(page, "#gpu-table", "Spilling")
    worst = table(page, "#gpu-table")[0]
    kernels = rows("kernels", JAX, "-t", worst["GPU"])
    assert number(worst["Kernels"]) == len(kernels)
    assert number(worst["Spilling"]) == sum(it["vgpr_spills"] > 0 for it in kernels) > 0


def test_loose_files_are_shown_by_folder(report: OpenReport) -> None:
    page = report(AITER)
    folders = table(page, "#place-table")
    assert 5 <= len(folders) <= 20
    assert sum(number(it["Files"]) for it in folders) == len(rows("ls", AITER))
    largest = AITER / folders[0]["Library or folder"]
    assert folders[0]["Size"] == size(sum(it["bytes"] for it in rows("size", largest)))

    page.locator("#place-table tbody button").first.press("Enter")
    assert count(page) == len(rows("kernels", largest))
