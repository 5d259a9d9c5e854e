"""The first rows of a result, as a table for its `repr`."""

from collections.abc import Mapping, Sequence
from typing import Any

from gfxbin import _native

MOST_ROWS = 10
_WIDTH = 100
_LEAST_TEXT_WIDTH = 24
_GAP = "  "

# The last column of each gets the width that is left.
_COLUMNS = {
    "BlockRow": "target address instructions loop depth peak_vgprs name",
    "BundleRow": "gpu verdict target file reason",
    "ChangeRow": "target change regressions name",
    "CodeChangeRow": "target name diff",
    "DecodedRow": "target function address text",
    "DescriptorRow": "target name fields",
    "DetailsRow": "target vgprs vgpr_spills lds launch_lds occupancy limited_by name",
    "ExtractedRow": "target size path",
    "FindingRow": "severity check target message",
    "FunctionRow": "target instructions blocks peak_vgprs scratch_loads scratch_stores name",
    "ImageRow": "target bundle format size file",
    "InstructionRow": "target name address live_vgprs text",
    "KernelRow": "target vgprs sgprs vgpr_spills scratch lds launch_lds occupancy name",
    "LibraryRow": "gpu verdict library reason",
    "ListingRow": "target bundle size file",
    "LoopRow": "target header depth instructions scratch_loads scratch_stores name",
    "MetadataRow": "target violations file",
    "ReplacedRow": "target image_size_before image_size_after breaches file",
    "SizeRow": "bytes stored count label",
    "SlimmedRow": "size_before size_after kept deleted file",
    "TargetChangeRow": "target change kernels is_lost file",
    "TemplateRow": "kernels spilling vgprs vgpr_spills scratch occupancy template",
}
_SHORTENED_AS_NAMES = {"name", "function", "template", "label", "file", "path", "library"}
_ADDRESSES = {"address", "header", "loop"}


def stream(
    name: str, row_type: str, rows: Sequence[Mapping[str, Any]], errors: list[str], is_used: bool
) -> str:
    """An iterator, by the `rows` and the `errors` that it will give next."""
    is_whole = len(rows) + len(errors) <= MOST_ROWS
    count = count_of(rows) if is_whole else f"{len(rows)} or more rows"
    heading = f"{name}[{row_type}]: {count}{' left' if is_used else ''}"
    return "\n".join([table(heading, row_type, rows), *(f"error: {_safe(e)}" for e in errors)])


def count_of(rows: Sequence[object]) -> str:
    """`1 row`, `2 rows`."""
    return f"{len(rows):,} row{'' if len(rows) == 1 else 's'}"


def table(heading: str, row_type: str, rows: Sequence[Mapping[str, Any]]) -> str:
    """`heading`, the main columns of the first `rows`, and a mark if there are more."""
    shown = rows[:MOST_ROWS]
    keys = _COLUMNS[row_type].split()
    keys = [key for key in keys if any(row.get(key) not in (None, []) for row in shown)]
    columns: list[list[str]] = []
    for key in keys:
        used = sum(len(column[0] + _GAP) for column in columns)
        room = _WIDTH - used if key == keys[-1] else 0
        columns.append(_column(key, shown, max(room, _LEAST_TEXT_WIDTH)))
    lines = [heading, *(_GAP.join(cells).rstrip() for cells in zip(*columns, strict=True))]
    if len(rows) > len(shown):
        lines.append("...")
    return "\n".join(lines)


def _column(key: str, rows: Sequence[Mapping[str, Any]], room: int) -> list[str]:
    values = [row.get(key) for row in rows]
    if key in _SHORTENED_AS_NAMES:
        column = [(row[key] or "-", row.get("variant") if key == "name" else None) for row in rows]
        values = list(_native.short_names(column, room))
    cells = [key, *(_cell(key, value, room) for value in values)]
    width = max(map(len, cells))
    align = str.rjust if any(type(value) is int for value in values) else str.ljust
    return [align(cell, width) for cell in cells]


def _cell(key: str, value: Any, room: int) -> str:
    if value in (None, []):
        return "-"
    if key in _ADDRESSES:
        return hex(value)
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    text = _safe(text[: room + 1])
    return text if len(text) <= room else text[: room - 1] + "…"


def _safe(text: str) -> str:
    """A terminal would obey a control character from a binary."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
