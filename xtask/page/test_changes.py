"""What changed since a baseline."""

import json
import re
from pathlib import Path

import pytest
from command import GGML, JAX, OLD_JAX, gfxbin, rows
from reader import OpenReport, count, number, sort_by, table

FLASH = ("-k", "flash_attn_ext_f16")


@pytest.fixture(scope="module")
def baseline(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """It lacks the kernel that spills most, has one spill fewer in the others, and more GPUs."""
    kernels = sorted(rows("kernels", GGML, *FLASH), key=lambda it: it["vgpr_spills"])[:-1]
    better = [{**it, "vgpr_spills": max(it["vgpr_spills"] - 1, 0)} for it in kernels]
    lost = [{**kernels[0], "target": f"gfx103{step}"} for step in range(7)]
    path = tmp_path_factory.mktemp("old") / "old.jsonl"
    path.write_text("".join(json.dumps(it) + "\n" for it in better + lost))
    return path


def test_the_worst_change_is_first_and_opens(report: OpenReport, baseline: Path) -> None:
    page = report(GGML, *FLASH, "--baseline", baseline)
    worst = max(it["vgpr_spills"] for it in rows("kernels", GGML, *FLASH))
    shown = table(page, "#change-table")
    assert shown[0]["Change"] == "new, spills"
    assert number(shown[0]["VGPR spills"]) == worst
    assert shown[1]["Change"] == "worse"
    assert len({(it["Kernel"], it["GPU"]) for it in shown}) == len(shown)
    assert page.locator("#gpu-changes li").count() == 1
    assert page.locator("#gpu-changes").text_content().count("gfx103") == 7

    worse = re.search(r";\s(\d+)\sregressions", gfxbin("diff", baseline, GGML, *FLASH))[1]
    assert page.locator("#comparison strong").text_content() == f"{int(worse):,} regressions."

    page.locator("#change-table tbody button").first.press("Enter")
    assert table(page, "#details .narrow")[0] == {
        "Figure": "VGPR spills",
        "Before": "\N{EN DASH}",
        "Now": str(worst),
    }
    assert page.locator("#details .pressure").is_visible()


def test_changes_are_those_of_diff_and_sort(report: OpenReport) -> None:
    page = report(JAX, "--baseline", OLD_JAX)
    changes = [it for it in rows("diff", OLD_JAX, JAX) if "name" in it]
    assert count(page, "#change-table") == len(changes)
    page.locator("#change-kinds").get_by_role("button", name="Worse").press("Enter")
    assert count(page, "#change-table") == sum(bool(it["regressions"]) for it in changes)
    for kind in ["Removed", "Added", "Changed"]:
        page.locator("#change-kinds").get_by_role("button", name=kind).press("Space")
        assert count(page, "#change-table") == sum(it["change"] == kind.lower() for it in changes)

    sort_by(page, "#change-table", "Code")
    before, after = map(number, table(page, "#change-table")[0]["Code"].split(" → "))
    pairs = [it for it in changes if it["change"] == "changed"]
    assert after - before == max(it["new"]["code_size"] - it["old"]["code_size"] for it in pairs)


def test_the_title_names_the_input_and_the_baseline(report: OpenReport, baseline: Path) -> None:
    page = report(GGML, *FLASH, "--baseline", baseline)
    for title in [page.title(), page.locator("h1").text_content()]:
        assert GGML.name in title
        assert baseline.name in title
    # These two folders have one name.
    assert str(OLD_JAX) in report(JAX, "--baseline", OLD_JAX).title()
