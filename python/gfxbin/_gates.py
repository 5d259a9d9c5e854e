"""The questions that a build can be gated on. Each passes only on evidence."""

from __future__ import annotations

from collections.abc import Iterable

from gfxbin import _native
from gfxbin._docs import with_shared_arguments
from gfxbin._native import Findings, Query
from gfxbin.arguments import OnError, Path, Source, Texts
from gfxbin.results import Changes, Support, Table
from gfxbin.rows import BundleRow, ChangeRow, CodeChangeRow, LibraryRow, TargetChangeRow


@with_shared_arguments
def runs_on(
    gpu: str | Iterable[str],
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    rocm: str | None = None,
    allow: Texts = None,
    topology: Path | None = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Support:
    """Whether all that is required would load on `gpu`. The result is true only if it would.

    `target` and `kernel` choose the rows that are listed, and never hide a gap.

    Args:
        gpu: A target ID, a product such as "MI300X", "auto" for this machine's, or a list of those.
        rocm: Answer for this release, such as "6.3", instead of the current one.
        allow: Accept a gap in each library whose path contains this text, or one in a list.
        topology: Where "auto" finds the kernel driver's description of the machine.
    """
    query = Query(target, kernel, threads, on_error)
    facts = _native.runs_on(gpu, source, query, rocm, allow, topology)
    facts["libraries"] = Table(LibraryRow, facts["libraries"])
    facts["bundles"] = Table(BundleRow, facts["bundles"])
    return Support(BundleRow, facts["bundles"], facts)


@with_shared_arguments
def verify(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    code: bool = False,
    strict: bool = False,
    threads: int | None = None,
    on_error: OnError = None,
) -> Findings:
    """A row for each finding of every integrity and consistency check. Gate on its `passed`.

    Args:
        code: Check the instructions too: waits, wait states, registers and branches.
        strict: Let a note fail the gate, as an error does.
    """
    return _native.verify(source, Query(target, kernel, threads, on_error), code, strict)


@with_shared_arguments
def diff(
    old: Source,
    new: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    allow_spills: int = 0,
    allow_scratch: int = 0,
    allow_occupancy_drop: int = 0,
    max_spills: int | None = None,
    max_scratch: int | None = None,
    min_occupancy: int | None = None,
    ignore: Texts = None,
    ignore_file: Path | Iterable[Path] | None = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Changes:
    """A row for each kernel that was added, removed or changed, worst first. Gate on its `passed`.

    If there is nothing to compare, `NoMatchError` is raised.

    Args:
        old: Any source, the text or the file of a `baseline`, or a saved `gfxbin kernels --json`.
        new: The same.
        allow_spills: Allow a kernel this many more spills of each kind.
        allow_scratch: Allow a kernel this many more bytes of scratch.
        allow_occupancy_drop: Allow a kernel this many fewer waves.
        max_spills: Fail if any new kernel has more spills than this, both kinds together.
        max_scratch: Fail if any new kernel has more scratch than this, or a dynamic stack.
        min_occupancy: Fail if any new kernel has fewer waves than this.
        ignore: Allow anything of the kernels whose name contains this text, or of the GPU that it
            names. It may be a list.
        ignore_file: The same for each line of this file, or of each in a list.
    """
    query = Query(target, kernel, threads, on_error)
    comparison = _native.diff(
        old,
        new,
        query,
        allow_spills=allow_spills,
        allow_scratch=allow_scratch,
        allow_occupancy_drop=allow_occupancy_drop,
        max_spills=max_spills,
        max_scratch=max_scratch,
        min_occupancy=min_occupancy,
        ignore=ignore,
        ignore_file=ignore_file,
    )
    facts = comparison.facts()
    facts["targets"] = Table(TargetChangeRow, facts["targets"])
    changes = Changes(ChangeRow, comparison.rows(), facts)
    changes._comparison = comparison
    return changes


@with_shared_arguments
def diff_code(
    old: Source,
    new: Source,
    kernel: str | Iterable[str],
    *,
    target: Texts = None,
    threads: int | None = None,
) -> Table[CodeChangeRow]:
    """How the instructions of some kernels differ between two builds: a row for each function.

    If neither build has such a kernel, `NoMatchError` is raised.

    Args:
        old: Any source.
        new: The same.
    """
    return Table(CodeChangeRow, _native.diff_code(old, new, Query(target, kernel, threads, None)))


@with_shared_arguments
def baseline(
    source: Source,
    output: Path | None = None,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
) -> str:
    """The kernels' figures as text for a later `diff`. It changes only when a figure does.

    Args:
        output: The file to write the text to.
    """
    return _native.baseline(source, Query(target, kernel, threads, None), output)
