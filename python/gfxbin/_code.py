"""Instructions, and the loops, spills and live registers that follow from them."""

from __future__ import annotations

from gfxbin import _native
from gfxbin._docs import with_shared_arguments
from gfxbin._native import Query, Rows
from gfxbin.arguments import OnError, Source, Texts
from gfxbin.rows import BlockRow, DecodedRow, FunctionRow, InstructionRow, ListingRow, LoopRow


@with_shared_arguments
def disassemble(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    labels: bool = False,
    lines: bool = False,
    live: bool = False,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[ListingRow]:
    """A row for each code object, with its instructions under "text" as llvm-objdump prints them.

    Args:
        labels: Give branches labels, and leave out addresses and encodings.
        lines: Show source lines, where the code has debug information.
        live: Show the live registers in the place of the encodings.
    """
    query = Query(target, kernel, threads, on_error)
    return _native.disassemble(source, query, labels, lines, live)


@with_shared_arguments
def decode(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    labels: bool = False,
    lines: bool = False,
    live: bool = False,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[DecodedRow]:
    """A row for each instruction with its encoding, as `gfxbin disasm --json` gives.

    Args:
        labels: Name the targets of branches by labels.
        lines: Fill in "source_file" and "source_line", where the code has debug information.
        live: Add the registers that are live before each instruction.
    """
    query = Query(target, kernel, threads, on_error)
    return _native.decode(source, query, labels, lines, live)


@with_shared_arguments
def source(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> str:
    """One code object as text that `assemble` turns back into it, with `shared` if it is linked.

    `target` and `kernel` must leave one image, and the text is of all its kernels. Its first lines
    say what it leaves out, and whether its code cannot grow.
    """
    return _native.source(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def explain(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[FunctionRow]:
    """A row for each kernel and device function: its loops, spills and peak of live registers.

    With `kernel`, the functions that those kernels call have rows too.
    """
    return _native.explain(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def explain_text(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> str:
    """What `gfxbin explain --all` prints for people: loops, spills and register pressure."""
    return _native.explain_text(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def loops(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[LoopRow]:
    """A row for each loop, with its depth, its instruction mix, its spills and its source line."""
    return _native.loops(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def blocks(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[BlockRow]:
    """A row for each basic block, with its successors, its loop and its spills."""
    return _native.blocks(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def instructions(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[InstructionRow]:
    """A row for each instruction, with the registers that it reads and writes and the live ones."""
    return _native.instructions(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def dot(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> str:
    """The graph of each function's blocks, for Graphviz: `graphviz.Source(gfxbin.dot(...))`."""
    return _native.dot(source, Query(target, kernel, threads, on_error))
