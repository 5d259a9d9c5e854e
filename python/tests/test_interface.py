"""Signatures, documentation, types, printing, pandas, and mistakes."""

import ast
import copy
import functools
import inspect
import json
import os
import pickle
import pydoc
import re
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gfxbin
import pandas
import pytest
from common import DEMO, ROOT, code_object
from gfxbin import _native, rows

FUNCTIONS = {
    name: getattr(gfxbin, name)
    for name in gfxbin.__all__
    if inspect.isfunction(getattr(gfxbin, name))
}
READERS = [
    name
    for name, function in FUNCTIONS.items()
    if "on_error" in function.__annotations__ and name not in ("diff", "extract", "runs_on")
]
CALLS_AND_SPILLS = """
.type callee,@function
callee: scratch_store_dword off, v0, s32
  s_setpc_b64 s[30:31]
.size callee, . - callee
.type caller,@function
caller: s_call_b64 s[30:31], callee
  s_swappc_b64 s[30:31], s[4:5]
  s_endpgm
.size caller, . - caller
"""


def edited() -> gfxbin.Replaced:
    text = gfxbin.kernel_text(DEMO, "saxpy", target="gfx942")
    return gfxbin.edit_kernel(DEMO, "saxpy", text, target="gfx942", dry_run=True)


def with_calls() -> bytes:
    return gfxbin.assemble(CALLS_AND_SPILLS, target="gfx942", shared=True, debug=True)


RESULTS = {
    rows.BlockRow: lambda _: gfxbin.blocks(DEMO),
    rows.BundleRow: lambda _: gfxbin.runs_on("gfx942,gfx1030", DEMO),
    rows.ChangeRow: lambda _: gfxbin.diff(DEMO, code_object()),
    rows.CodeChangeRow: lambda _: gfxbin.diff_code(DEMO, code_object(), "saxpy"),
    rows.DecodedRow: lambda _: gfxbin.decode(DEMO, kernel="saxpy", live=True),
    rows.DescriptorRow: lambda _: gfxbin.descriptors(DEMO),
    rows.DetailsRow: lambda _: gfxbin.show(DEMO),
    rows.ExtractedRow: lambda folder: gfxbin.extract(DEMO, folder),
    rows.FindingRow: lambda _: gfxbin.verify(b"no GPU code"),
    rows.FunctionRow: lambda _: gfxbin.explain([DEMO, with_calls()]),
    rows.ImageRow: lambda _: gfxbin.images(DEMO, data=True),
    rows.InstructionRow: lambda _: gfxbin.instructions(DEMO, kernel="fir<144", target="gfx942"),
    rows.KernelRow: lambda _: gfxbin.kernels(DEMO),
    rows.LibraryRow: lambda _: gfxbin.runs_on("gfx942,gfx1030", DEMO).libraries,
    rows.ListingRow: lambda _: gfxbin.disassemble(DEMO),
    rows.LoopRow: lambda _: gfxbin.loops(DEMO),
    rows.MetadataRow: lambda _: gfxbin.metadata(DEMO),
    rows.ReplacedRow: lambda _: edited(),
    rows.SizeRow: lambda _: gfxbin.size(DEMO),
    rows.SlimmedRow: lambda _: gfxbin.slim(DEMO, keep="gfx942", dry_run=True),
    rows.TargetChangeRow: lambda _: gfxbin.diff(DEMO, code_object()).targets,
    rows.TemplateRow: lambda _: gfxbin.templates(DEMO),
}
each_row_type = pytest.mark.parametrize("row_type", RESULTS, ids=lambda kind: kind.__name__)
hints = functools.cache(typing.get_type_hints)


def conforms(value: Any, kind: Any) -> bool:
    """Whether `value` is of the type `kind`, all the way down."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if typing.is_typeddict(kind):
        return (
            type(value) is dict
            and kind.__required_keys__ <= value.keys() <= hints(kind).keys()
            and all(conforms(item, hints(kind)[key]) for key, item in value.items())
        )
    if origin in (types.UnionType, typing.Union):
        return any(conforms(value, choice) for choice in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin in (list, gfxbin.Table):
        return type(value) is origin and all(conforms(item, arguments[0]) for item in value)
    if origin is dict:
        return type(value) is dict and all(conforms(item, arguments[1]) for item in value.values())
    return kind is typing.Any or type(value) is kind


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_shows_every_keyword(name: str) -> None:
    function = FUNCTIONS[name]
    parameters = inspect.signature(function).parameters.values()
    assert {p.kind for p in parameters} <= {
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        inspect.Parameter.KEYWORD_ONLY,
    }
    assert hints(function).keys() == {"return", *(p.name for p in parameters)}
    page = pydoc.render_doc(function, renderer=pydoc.plaintext)
    described = [p.name for p in parameters if f"\n        {p.name}: " in page]
    assert function.__doc__
    assert described == [p.name for p in parameters] or name == "demangle"


def test_the_stubs_match_the_module() -> None:
    stubs = {}
    for node in ast.parse((Path(gfxbin.__file__).parent / "_native.pyi").read_text()).body:
        if isinstance(node, ast.FunctionDef):
            stubs[node.name] = [argument.arg for argument in node.args.args]
    functions = inspect.getmembers(_native, inspect.isbuiltin)
    assert stubs == {name: list(inspect.signature(f).parameters) for name, f in functions}


def test_every_row_type_is_public_and_tried() -> None:
    declared = {kind for name, kind in vars(rows).items() if name.endswith("Row")}
    assert declared == set(RESULTS) == {getattr(gfxbin, kind.__name__) for kind in declared}


@each_row_type
def test_rows_have_their_type(row_type: type, tmp_path: Path) -> None:
    result = list(RESULTS[row_type](tmp_path))
    assert result
    assert [row for row in result if not conforms(row, row_type)] == []


@pytest.mark.parametrize("kind", [rows.BundleRow, rows.ChangeRow, rows.SizeRow, rows.SlimmedRow])
def test_facts_have_their_types_and_are_keys_too(kind: type, tmp_path: Path) -> None:
    result = RESULTS[kind](tmp_path)
    declared = {name: kind for name, kind in hints(type(result)).items() if name[0] != "_"}
    assert (
        dict(result) == dict(result.items()) == {name: getattr(result, name) for name in declared}
    )
    assert [name for name, kind in declared.items() if not conforms(result[name], kind)] == []
    assert all(name in result and result.get(name) is result[name] for name in declared)
    assert list(result.values()) == [result[name] for name in dict(result)]
    assert json.loads(json.dumps(dict(result))) == dict(result)
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert (twin, dict(twin), repr(twin)) == (result, dict(result), repr(result))


@each_row_type
def test_a_result_is_printed_and_then_goes_into_pandas(row_type: type, tmp_path: Path) -> None:
    expected = list(RESULTS[row_type](tmp_path))
    result = RESULTS[row_type](tmp_path)
    heading, _, *lines = repr(result).splitlines()
    assert f"[{row_type.__name__}]" in heading
    assert len(lines) == min(len(expected), 11)
    assert max(map(len, lines)) <= 100
    table = pandas.DataFrame(result)
    assert (list(table.columns), len(table)) == (list(expected[0]), len(expected))


def test_printing_tells_what_is_left() -> None:
    kernels = gfxbin.kernels([DEMO, "missing"], target="gfx942", on_error=print)
    assert "fir<144>" in repr(kernels)
    assert "\nerror: missing: " in repr(kernels)
    assert (bool(kernels), len(list(kernels)), bool(kernels)) == (True, 4, False)
    assert repr(kernels) == "Rows[KernelRow]: 0 rows left"


def test_printed_names_keep_the_part_that_differs() -> None:
    names = [f"_Z9attentionI{'Li256E' * 12}Li{last}ELb0EEvPf" for last in (16, 32)]
    code = gfxbin.build_code_object("gfx942", [{"name": it, "code": "s_endpgm"} for it in names])
    first, second = repr(gfxbin.kernels(code)).splitlines()[2:]
    assert re.search(r"attention<.*….*\b16\b", first)
    assert re.search(r"attention<.*….*\b32\b", second)


def test_a_name_cannot_drive_the_terminal() -> None:
    assert "a\\x1b[2J" in repr(gfxbin.kernels(code_object(name="a\x1b[2J")))


def test_rows_share_nothing_that_can_change() -> None:
    expected = list(gfxbin.show(DEMO))
    for row, wanted in zip(gfxbin.show(DEMO), expected, strict=True):
        assert row == wanted
        row["arguments"][0].clear()
        row["arguments"].clear()
        row.clear()


def test_metadata_of_any_shape_is_kept() -> None:
    shapes = [{"a": 1, "b": [1, True, "1", None, -1, 1.5, [], {}]}, {"b": {"a": 1}}, {"a": True}]
    code = code_object(metadata={".shapes": shapes * 2})
    [kernel] = next(gfxbin.metadata(code))["metadata"]["amdhsa.kernels"]
    assert json.dumps(kernel[".shapes"]) == json.dumps(shapes * 2)


@pytest.mark.parametrize("name", READERS)
def test_a_mistake_raises_at_the_call(name: str, tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError):
        FUNCTIONS[name]([DEMO, tmp_path / "missing"])
    with pytest.raises(gfxbin.ArgumentError, match=r"did you mean gfx942\?"):
        FUNCTIONS[name](DEMO, target="gfx924")


@pytest.mark.parametrize(
    "call",
    [
        lambda: gfxbin.kernels(DEMO, target=["gfx942", "MI3000"]),
        lambda: gfxbin.kernels(DEMO, target="gfx1100:xnack+"),
        lambda: gfxbin.kernels(DEMO, where="vgpr_spils > 0"),
        lambda: gfxbin.kernels(DEMO, sort="spils"),
        lambda: gfxbin.runs_on("gfx924", DEMO),
        lambda: gfxbin.runs_on("gfx1030", DEMO, allow=""),
        lambda: gfxbin.diff(DEMO, DEMO, target="gfx924"),
        lambda: gfxbin.slim(DEMO, drop="gfx924", dry_run=True),
        lambda: gfxbin.kernel_text(DEMO, "saxpy", target="gfx924"),
        lambda: gfxbin.bundle({"gfx924": code_object()}),
        lambda: gfxbin.bundle({"gfx1100:xnack+": code_object()}),
        lambda: gfxbin.replace(code_object(), code_object(), dry_run=True),
        lambda: gfxbin.assemble("", target="gfx942", wavefront_size=48),
        lambda: gfxbin.assemble("", target="gfx942", code_object_version=9),
    ],
)
def test_other_mistakes_raise_too(call: Callable[..., object]) -> None:
    with pytest.raises(gfxbin.ArgumentError):
        call()


def test_a_gpu_need_only_be_known_or_there() -> None:
    assert list(gfxbin.kernels(DEMO, target=["gfx1030", "gfx13*", "amdgcnspirv"])) == []
    newer = gfxbin.bundle({"hipv4-amdgcn-amd-amdhsa--gfx1999": b"code"})
    assert [row["target"] for row in gfxbin.images(newer, target="gfx1999")] == ["gfx1999"]


def test_a_warning_names_the_callers_line() -> None:
    with pytest.warns(UserWarning, match="absent") as caught:
        gfxbin.runs_on("gfx942", DEMO, allow="absent")
    assert os.fspath(caught[0].filename) == __file__


def test_the_manual_names_every_function() -> None:
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert [name for name in FUNCTIONS if f"`{name}(" not in manual] == []
