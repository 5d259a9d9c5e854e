"""The header, the support matrix, the spills' explanations, and the page as a whole."""

import html
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from command import AITER, CUB, DEMO, GGML, JAX, OLD_JAX, SPLIT, Argument, gfxbin, rows
from reader import PHONE, OpenReport, count, has_focus, number, tab_to, table

LEGEND_COLOURS = """keys => Object.fromEntries(
  keys.map(key => [key.textContent, getComputedStyle(key.firstChild).backgroundColor]))"""

BRIGHTNESS = """() => {
  const { color, backgroundColor } = getComputedStyle(document.body);
  const green = (colour) => Number(colour.split(",")[1]);
  return { text: green(color), ground: green(backgroundColor) };
}"""

# What reaches beyond the screen, or can be scrolled sideways.
TOO_WIDE = """() => [...document.querySelectorAll("html, dialog, body *:not(svg *)")]
  .filter(node => node.getBoundingClientRect().right > innerWidth + 1
    || node.scrollWidth > node.clientWidth + 1 && node.matches("html, dialog, div, td"))
  .map(node => node.outerHTML.slice(0, 80))"""

# How many labels of the histograms' axes touch the one before.
CROWDED_TICKS = """() => [...document.querySelectorAll(".histogram")].flatMap(histogram => {
  const boxes = [...histogram.querySelectorAll(".tick:not(:empty)")].map(tick => {
    const text = new Range();
    text.selectNodeContents(tick);
    return text.getBoundingClientRect();
  });
  return boxes.slice(1).filter((box, index) => box.left < boxes[index].right + 2);
}).length"""


def test_a_filtered_page_says_so(report: OpenReport) -> None:
    page = report(DEMO, "--kernel", "fir", "--target", "gfx9*")
    assert page.locator("#selection code").all_text_contents() == ["fir", "gfx9*"]
    assert "filtered" in page.title()
    assert count(page) == len(rows("kernels", DEMO, "--kernel", "fir", "--target", "gfx9*"))
    assert report(DEMO).locator("#selection").count() == 0


def test_code_that_is_elsewhere_is_named(report: OpenReport) -> None:
    notice = report(SPLIT, DEMO).locator("header .notice").text_content()
    assert f"{SPLIT} is in kpack archives" in notice


def test_the_matrix_has_the_answers_of_runs_on(report: OpenReport) -> None:
    page = report(AITER)
    everything, *libraries = table(page, "#matrix")
    gpus = list(everything)[1:]
    assert {"gfx942", "gfx950", "gfx1100"} <= set(gpus)
    conclusions = gfxbin("runs-on", ",".join(gpus), AITER).splitlines()[-len(gpus) :]
    assert [everything[gpu][1:] for gpu in gpus] == [it.split(":")[0] for it in conclusions]

    gaps = [it for it in rows("runs-on", "gfx942", AITER) if not it["runs"]]
    assert libraries[0]["name"].startswith(f"{len(gaps)} libraries")
    assert libraries[0]["gfx942"].endswith("no")
    page.locator("#matrix tbody button").nth(1).press("Enter")
    assert page.locator("#details li").all_text_contents() == [it["library"] for it in gaps]
    assert gaps[0]["reason"] in page.locator("#details").text_content()


def test_the_kernels_that_spill_most_have_their_loops_and_a_plot(report: OpenReport) -> None:
    page = report(GGML)
    kernels = sorted(rows("kernels", GGML), key=lambda it: -it["vgpr_spills"])
    spills = [number(it["VGPR spills"]) for it in table(page, "#spill-table")]
    assert spills == [it["vgpr_spills"] for it in kernels[:20]]

    page.locator("#spill-table tbody button").first.press("Tab")
    page.keyboard.press("Enter")
    explained = rows("explain", GGML, "-k", kernels[1]["name"], "-t", kernels[1]["target"])[0]
    loops = table(page, "#hot-spot")
    assert [(it["Loop"].strip(), number(it["Scratch"])) for it in loops] == [
        (hex(it["header"]), it["scratch_loads"] + it["scratch_stores"]) for it in explained["loops"]
    ]
    assert loops
    plot = page.locator("#hot-spot path.vgprs")
    assert plot.evaluate("plot => plot.getBBox().height") == explained["peak_vgprs"]


def test_colours_keep_their_meaning(report: OpenReport) -> None:
    def colours(path: Path) -> dict[str, str]:
        return report(path).eval_on_selector_all("#kernels .key", LEGEND_COLOURS)

    ggml = colours(GGML)
    aiter = colours(AITER)
    assert all(ggml[label] == aiter[label] for label in ["VGPRs", "SGPRs", "LDS", "no spills"])
    # Only what is no trouble shares one.
    assert ggml.pop("the hardware") == ggml["no spills"]
    assert len(set(ggml.values())) == len(ggml)


def test_a_dark_screen_gets_light_text(report: OpenReport) -> None:
    page = report(DEMO)
    light = page.evaluate(BRIGHTNESS)
    page.emulate_media(color_scheme="dark")
    dark = page.evaluate(BRIGHTNESS)
    page.emulate_media(color_scheme="light")
    assert max(light["text"], dark["ground"]) < 50 < 200 < min(light["ground"], dark["text"])


def test_the_page_works_in_a_notebooks_frame(report: OpenReport) -> None:
    page = report(DEMO)
    source = Path(url2pathname(urlparse(page.url).path)).read_text(encoding="utf-8")
    page.goto("about:blank")
    page.set_content(f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(source)}"></iframe>')
    frame = page.frame_locator("iframe")
    frame.locator("[name=kernel]").press_sequentially("saxpy")
    frame.locator("[name=kernel]").press("Enter")
    assert count(frame) == len(rows("kernels", DEMO, "-k", "saxpy"))
    frame.locator("#kernel-table tbody button").first.press("Enter")
    assert frame.locator("#details").is_visible()
    frame.get_by_role("button", name="Close").press("Enter")
    assert not frame.locator("#details").is_visible()


def test_the_contents_lead_to_each_section(report: OpenReport) -> None:
    page = report(DEMO)
    tab_to(page, page.locator("#contents button").last)
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert has_focus(page.locator("[name=kernel]"))


@pytest.mark.parametrize(
    "arguments",
    [(GGML,), (CUB,), (AITER,), (JAX, "--baseline", OLD_JAX)],
    ids=["ggml", "cub", "aiter", "jax"],
)
def test_a_phone_shows_figures_without_scrolling_sideways(
    report: OpenReport, arguments: tuple[Argument, ...]
) -> None:
    page = report(*arguments, screen=PHONE)
    assert page.locator("#kernel-table tbody td").last.is_visible()
    assert page.evaluate(TOO_WIDE) == []
    assert page.evaluate(CROWDED_TICKS) == 0
    page.locator("#kernel-table tbody button").first.press("Enter")
    assert page.evaluate(TOO_WIDE) == []
