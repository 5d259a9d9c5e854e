"""Everything that the command does is a call, and gives the same."""

import inspect
import re
import shlex
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gfxbin
import pytest
from common import DEMO, code_object, command_rows, command_text

CALLS = {
    "asm": "assemble",
    "baseline": "baseline",
    "descriptor": "descriptors",
    "diff": "diff",
    "disasm": "disassemble",
    "edit": "edit_kernel",
    "explain": "explain",
    "extract": "extract",
    "kernels": "kernels",
    "ls": "images",
    "metadata": "metadata",
    "replace": "replace",
    "report": "report",
    "runs-on": "runs_on",
    "show": "show",
    "size": "size",
    "slim": "slim",
    "verify": "verify",
}
STAND_INS = {"bundler", "llvm-mc", "launch", "readobj", "readelf", "roc-obj-ls", "roc-obj-extract"}
ABOUT_THE_COMMAND = {"completions", "help", "link-tools", "man"}
# These only lay out what a call always gives in full.
LAYOUT_FLAGS = {"all", "csv", "help", "json", "long"}
FLAGS_BY_OTHER_NAMES = {
    "diff --check": gfxbin.Changes.__annotations__["passed"],
    "diff --code": gfxbin.diff_code,
    "diff --markdown": gfxbin.Changes.markdown,
    "diff --top": gfxbin.Changes.markdown,
    "disasm --source": gfxbin.source,
    "edit --resume": gfxbin.kernel_text,
    "explain --dot": gfxbin.dot,
    "explain --rows": gfxbin.loops,
    "kernels --by": gfxbin.templates,
}


def test_each_command_is_a_call() -> None:
    commands = set(re.findall(r"^  ([a-z][a-z-]+)  ", command_text("--help"), re.MULTILINE))
    assert commands - STAND_INS - ABOUT_THE_COMMAND == set(CALLS)


@pytest.mark.parametrize("command", CALLS)
def test_each_flag_is_a_keyword(command: str) -> None:
    text = command_text(command, "--help")
    flags = set(re.findall(r"^ {2}(?:-\w, | {4})--([a-z-]+)", text, re.MULTILINE)) - LAYOUT_FLAGS
    flags = {flag for flag in flags if f"{command} --{flag}" not in FLAGS_BY_OTHER_NAMES}
    keywords = inspect.signature(getattr(gfxbin, CALLS[command])).parameters
    assert flags
    assert {flag.replace("-", "_") for flag in flags} - set(keywords) == set()


@pytest.mark.parametrize(
    ("line", "function", "keywords"),
    [
        ("ls", gfxbin.images, {}),
        ("kernels", gfxbin.kernels, {}),
        ("kernels --spills", gfxbin.kernels, {"spills": True}),
        ("kernels --top 5", gfxbin.kernels, {"top": 5}),
        ("kernels --sort vgprs --top 5", gfxbin.kernels, {"sort": "vgprs", "top": 5}),
        ("kernels --where 'vgprs > 20'", gfxbin.kernels, {"where": "vgprs > 20"}),
        ("kernels --kernel 'fir<1?>*'", gfxbin.kernels, {"kernel": "fir<1?>*"}),
        ("kernels --by template", gfxbin.templates, {}),
        ("kernels --by template --sort lds --top 2", gfxbin.templates, {"sort": "lds", "top": 2}),
        ("show --launch-lds 4096", gfxbin.show, {"launch_lds": 4096}),
        ("metadata", gfxbin.metadata, {}),
        ("descriptor", gfxbin.descriptors, {}),
        ("size", gfxbin.size, {}),
        ("size --by section --top 2", gfxbin.size, {"by": "section", "top": 2}),
        ("disasm", gfxbin.decode, {}),
        ("disasm --labels --live", gfxbin.decode, {"labels": True, "live": True}),
        ("explain", gfxbin.explain, {}),
        ("explain --rows loops", gfxbin.loops, {}),
        ("explain --rows blocks", gfxbin.blocks, {}),
        ("explain --rows instructions", gfxbin.instructions, {}),
        ("verify --kernel absent", gfxbin.verify, {"kernel": "absent"}),
        ("slim --keep gfx942 --dry-run", gfxbin.slim, {"keep": "gfx942", "dry_run": True}),
    ],
)
def test_rows_are_the_commands(
    line: str, function: Callable[..., Any], keywords: dict[str, Any]
) -> None:
    rows = list(function(DEMO, **keywords))
    expected = command_rows(*shlex.split(line), DEMO)
    assert rows == expected != []
    assert [list(row) for row in rows] == [list(row) for row in expected]


@pytest.mark.parametrize(
    ("line", "function"),
    [
        ("show --all", gfxbin.show_text),
        ("explain --all", gfxbin.explain_text),
        ("explain --dot", gfxbin.dot),
        ("metadata", gfxbin.metadata_text),
        ("descriptor", gfxbin.descriptor_text),
        ("disasm --source", gfxbin.source),
        ("baseline", gfxbin.baseline),
        ("report -o -", lambda *args, **keywords: gfxbin.report(*args, **keywords).html),
    ],
)
def test_texts_are_the_commands(line: str, function: Callable[..., Any]) -> None:
    expected = command_text(*line.split(), DEMO, "--target=gfx942", "--kernel=fir")
    assert function(DEMO, target="gfx942", kernel="fir") == expected != ""


def test_support_is_the_commands() -> None:
    assert gfxbin.runs_on("gfx942,gfx1030", DEMO) == command_rows("runs-on", "gfx942,gfx1030", DEMO)


def test_auto_reads_the_topology(tmp_path: Path) -> None:
    (tmp_path / "nodes/1").mkdir(parents=True)
    (tmp_path / "nodes/1/properties").write_text("simd_count 192\ngfx_target_version 110000\n")
    support = gfxbin.runs_on("auto", DEMO, topology=tmp_path)
    assert [(row["gpu"], row["runs"]) for row in support] == [("gfx1100", True)]


def test_changes_are_the_commands(tmp_path: Path) -> None:
    old, new, known = tmp_path / "old.co", tmp_path / "new.co", tmp_path / "known.txt"
    old.write_bytes(code_object(code="s_endpgm"))
    new.write_bytes(code_object(code="s_nop 3\ns_endpgm", metadata={".vgpr_spill_count": 2}))
    changes = gfxbin.diff(old, new)
    assert (changes, changes.passed) == (command_rows("diff", old, new), False)
    assert changes.markdown() == command_text("diff", old, new, "--markdown")
    known.write_bytes(b"k  # known\r\n")
    assert gfxbin.diff(old, new, ignore_file=known).passed

    [code] = gfxbin.diff_code(old, new, "k")
    assert re.search(r"^\+\s*s_nop 3$", code["diff"], re.MULTILINE)
    assert command_text("diff", old, new, "--code", "--kernel=k").endswith(code["diff"])
    assert gfxbin.diff_code(old, old, "k")[0]["diff"] == ""
    with pytest.raises(gfxbin.NoMatchError):
        gfxbin.diff_code(old, new, "absent")


def test_a_baseline_is_saved_and_compared(tmp_path: Path) -> None:
    saved = tmp_path / "baseline"
    assert gfxbin.baseline(DEMO, saved) == saved.read_text(encoding="utf-8")
    assert (gfxbin.diff(saved, DEMO).passed, gfxbin.diff(saved, DEMO).compared) == (True, 12)


def test_the_text_of_a_baseline_is_compared() -> None:
    text = gfxbin.baseline(DEMO)
    assert (gfxbin.diff(text, DEMO).passed, gfxbin.diff(DEMO, text).compared) == (True, 12)
    assert "0 regressions" in gfxbin.report(DEMO, baseline=text).html


def test_a_baseline_is_saved_again_in_the_folder_that_it_is_of(tmp_path: Path) -> None:
    (tmp_path / "k.co").write_bytes(code_object())
    first = gfxbin.baseline(tmp_path, tmp_path / "baseline.jsonl")
    assert gfxbin.baseline(tmp_path, tmp_path / "baseline.jsonl") == first


def test_markdown_is_cut_where_the_commands_is(tmp_path: Path) -> None:
    many = [{"name": f"k{index}", "code": "s_endpgm"} for index in range(60)]
    old, new = tmp_path / "old.co", tmp_path / "new.co"
    old.write_bytes(code_object())
    new.write_bytes(gfxbin.build_code_object("gfx942", many))
    changes = gfxbin.diff(old, new)
    assert changes.markdown() == command_text("diff", old, new, "--markdown") != changes.markdown(0)


def test_a_report_is_saved(tmp_path: Path) -> None:
    report = gfxbin.report(DEMO, tmp_path / "report.html", baseline=DEMO, runs_on="MI300X")
    assert report.html == (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(repr(report)) < 80
    assert report._repr_html_().count("<") == len(["<iframe", "</iframe"])
    with pytest.raises(gfxbin.NoMatchError):
        gfxbin.report(DEMO, kernel="absent")


@pytest.mark.parametrize("function", [gfxbin.report, gfxbin.baseline, gfxbin.assemble])
def test_an_output_never_replaces_the_input(function: Callable[..., Any], tmp_path: Path) -> None:
    library = tmp_path / "libdemo.so"
    library.write_bytes(DEMO.read_bytes())
    with pytest.raises(gfxbin.ArgumentError):
        function(library, library)
    assert library.read_bytes() == DEMO.read_bytes()


def test_images_are_extracted(tmp_path: Path) -> None:
    rows = gfxbin.extract(DEMO, tmp_path, target="gfx942")
    [image] = gfxbin.images(DEMO, target="gfx942", data=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [image["data"]]
    assert rows == command_rows("extract", DEMO, "-o", tmp_path, "--target=gfx942")


def test_a_rows_file_is_a_source(tmp_path: Path) -> None:
    with zipfile.ZipFile(tmp_path / "demo.whl", "w") as wheel:
        wheel.write(DEMO, "demo/libdemo.so")
        wheel.writestr("demo/k.co", code_object())
    last = list(gfxbin.kernels(tmp_path / "demo.whl"))[-1]
    assert list(gfxbin.kernels(last["file"])) == [last]
    with pytest.raises(FileNotFoundError):
        gfxbin.kernels(f"{tmp_path}/demo.whl!demo/missing.so")


def test_a_file_is_assembled_as_by_the_command(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    (tmp_path / "end.inc").write_text("s_endpgm\n")
    (tmp_path / "k.s").write_text('.print "hello"\n.include "end.inc"\n')
    code = gfxbin.assemble(tmp_path / "k.s", tmp_path / "ours.o", target="MI300X", debug=True)
    command_text("asm", tmp_path / "k.s", "-o", tmp_path / "k.o", "--target=MI300X", "--debug")
    assert code == (tmp_path / "ours.o").read_bytes() == (tmp_path / "k.o").read_bytes()
    assert capsys.readouterr().out == "hello\n"


def test_a_dry_run_of_an_edit_tells_the_figures(tmp_path: Path) -> None:
    text = gfxbin.kernel_text(DEMO, "saxpy", target="gfx942")
    text = text.replace("s_endpgm", "v_mov_b32 v99, 0\ns_endpgm")
    done = gfxbin.edit_kernel(DEMO, "saxpy", text, tmp_path / "new", target="gfx942", dry_run=True)
    assert (done["before"]["vgprs"], done["after"]["vgprs"]) == (6, 100)
    assert list(tmp_path.iterdir()) == []

    [image] = gfxbin.extract(DEMO, tmp_path, target="gfx942")
    done = gfxbin.replace(DEMO, image["path"], dry_run=True, level=19)
    assert done == command_rows("replace", DEMO, image["path"], "--dry-run", "--level=19")
    with pytest.raises(gfxbin.ArgumentError, match="from 1 to 22"):
        gfxbin.replace(DEMO, image["path"], level=23)


def test_verify_is_a_gate() -> None:
    assert gfxbin.verify(DEMO).passed
    assert not gfxbin.verify(b"no GPU code").passed
    assert not gfxbin.verify([DEMO, "missing"], on_error=print).passed
    used = gfxbin.verify(b"no GPU code")
    assert (len(list(used)), used.passed) == (1, False)

    odd = gfxbin.bundle({"gfx942:xnack-": code_object()})
    findings = gfxbin.verify(odd)
    assert (findings.passed, {row["severity"] for row in findings}) == (True, {"note"})
    assert not gfxbin.verify(odd, strict=True).passed
