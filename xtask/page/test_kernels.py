"""The kernels' table, its filters and its histograms."""

import shutil
from pathlib import Path

from command import AITER, CUB, DEMO, GGML, rows
from reader import (
    OpenReport,
    count,
    has_focus,
    number,
    search,
    sort_by,
    tab_to,
    table,
    wait_until_drawn,
)


def test_a_word_late_in_long_names_is_found(report: OpenReport) -> None:
    page = report(CUB)
    word = "ArgMax"
    expected = rows("kernels", CUB, "-k", word)
    search(page, word)
    assert count(page) == len(expected)
    page.locator("#kernel-table tbody button").first.press("Enter")
    assert page.locator("#details .whole").first.text_content().index(word) > 400


def test_a_large_page_is_compressed(report: OpenReport) -> None:
    inputs = [CUB, GGML, AITER]
    page = report(*inputs)
    assert page.locator("#data").get_attribute("type") == "application/gzip"
    assert count(page) == sum(len(rows("kernels", path)) for path in inputs)


def test_a_search_follows_the_rule_of_the_command(report: OpenReport) -> None:
    page = report(DEMO)
    texts = ["fir", "ILi144", "fir<144>", "void f", "float*", "SAXPY", "s*y", "f*", "ir*", "?ir<*>"]
    for text in [*texts, "[s-t]*", "[!f]*", "[z-a]*", "fir[", "*(float const**", "(", "\\"]:
        page.locator("[name=kernel]").fill(text)
        assert count(page) == len(rows("kernels", DEMO, "-k", text)), text

    search(page, "SAXPY")
    tab_to(page, page.locator("#suggestion button"))
    page.keyboard.press("Enter")
    assert count(page) == len(rows("kernels", DEMO, "-k", "saxpy"))


def test_a_word_in_the_folder_matches_only_names(report: OpenReport, tmp_path: Path) -> None:
    folder = tmp_path / "saxpy"
    folder.mkdir()
    for name in ["libsaxpy.so", "libother.so"]:
        shutil.copy(DEMO, folder / name)
    page = report(folder)
    search(page, "saxpy")
    assert count(page) == len(rows("kernels", folder, "-k", "saxpy")) < len(rows("kernels", folder))
    page.keyboard.press("Tab")
    page.keyboard.type("saxpy")
    assert count(page) == len(rows("kernels", folder / "libsaxpy.so", "-k", "saxpy"))


def test_vector_and_scalar_spills_sort_and_filter_apart(report: OpenReport) -> None:
    page = report(GGML)
    kernels = rows("kernels", GGML)
    for title, key in [("SGPR spills", "sgpr_spills"), ("VGPR spills", "vgpr_spills")]:
        sort_by(page, "#kernel-table", title)
        shown = [number(row[title]) for row in table(page, "#kernel-table")]
        assert shown == sorted((it[key] for it in kernels), reverse=True)[:50]

    vector = sum(it["vgpr_spills"] > 0 for it in kernels)
    either = len(rows("kernels", GGML, "--spills"))
    for expected in [vector, either - vector, either]:
        page.locator("[name=spills]").press("ArrowDown")
        assert count(page) == expected


def test_rows_tell_long_names_apart(report: OpenReport) -> None:
    page = report(CUB)
    page.locator("[name=gpu]").press("ArrowDown")
    sort_by(page, "#kernel-table", "Kernel")
    page.locator("#kernel-table").get_by_role("button", name="Next").press("Enter")
    assert page.locator("#kernel-table output").text_content().startswith("51 to 100")
    labels = [row["Kernel"] for row in table(page, "#kernel-table")]
    assert len(set(labels)) == len(labels) == 50
    assert max(map(len, labels)) < 200


def test_rows_tell_namesakes_apart_by_their_files(report: OpenReport) -> None:
    page = report(AITER)
    search(page, "_gemm_afp4")
    kernels = rows("kernels", AITER, "-k", "_gemm_afp4")
    assert len({it["name"] for it in kernels}) == 1
    labels = [row["Kernel"] for row in table(page, "#kernel-table")]
    assert len(set(labels)) == len(labels) == 50
    assert kernels[0]["file"].split("/")[-2].split("_")[-1] in labels[0]


def test_back_restores_both_filters_and_table(report: OpenReport) -> None:
    page = report(GGML)
    search(page, "mul_mat_q")
    page.locator("[name=gpu]").press("ArrowDown")
    gpu = page.locator("[name=gpu]").input_value()
    sort_by(page, "#kernel-table", "Code")
    before = table(page, "#kernel-table")

    page.goto("about:blank")
    page.go_back()
    wait_until_drawn(page)
    assert page.locator("[name=kernel]").input_value() == "mul_mat_q"
    assert page.locator("[name=gpu]").input_value() == gpu
    assert count(page) == len(rows("kernels", GGML, "-k", "mul_mat_q", "-t", gpu))
    assert table(page, "#kernel-table") == before

    # HTML has a browser do this to a page that it has kept in memory.
    page.evaluate("document.forms.filters.reset(); dispatchEvent(new Event('pageshow'))")
    assert page.locator("[name=kernel]").input_value() == "mul_mat_q"


def test_the_chosen_bar_is_marked_and_one_control_clears_all(report: OpenReport) -> None:
    page = report(GGML)
    search(page, "flash")
    bar = page.locator("#waves").get_by_role("button", name="4 waves:").first
    plain = bar.evaluate("bar => getComputedStyle(bar).boxShadow")
    bar.press("Space")
    assert has_focus(bar)
    assert bar.get_attribute("aria-pressed") == "true"
    assert bar.evaluate("bar => getComputedStyle(bar).boxShadow") != plain
    assert count(page) == sum(it["occupancy"] == 4 for it in rows("kernels", GGML, "-k", "flash"))

    page.locator("#vgprs button:enabled").last.press("Enter")
    page.locator("[name=gpu]").press("ArrowDown")
    page.locator("[name=spills]").press("ArrowDown")
    tab_to(page, page.locator("#clear"))
    page.keyboard.press("Enter")
    assert count(page) == len(rows("kernels", GGML))
    assert page.locator(":is(#kernels, #size) [aria-pressed=true]").count() == 0
    assert page.locator("[name=kernel]").input_value() == ""


def test_headings_stay_in_view(report: OpenReport) -> None:
    page = report(GGML)
    page.locator("#kernel-table tbody button").nth(48).press("Tab")
    assert page.locator("#kernel-table tbody tr").first.bounding_box()["y"] < 0
    assert page.locator("#kernel-table th").first.bounding_box()["y"] == 0


def test_text_from_a_binary_stays_text(report: OpenReport, tmp_path: Path) -> None:
    hostile = tmp_path / "<img src=y>"
    name = "</script><img> "
    hostile.write_bytes(DEMO.read_bytes().replace(b"_Z5saxpyfPKfPfi", name.encode()))
    page = report(hostile, "--baseline", DEMO)
    search(page, "<img")
    assert count(page) == len(rows("kernels", hostile, "-k", "<img")) > 0
    page.locator("#kernel-table tbody button").first.press("Enter")
    assert page.locator("#details-title").text_content() == name
    assert hostile.name in page.title()
    assert page.locator("img").count() == 0
