"""The functions that change the code in a binary."""

from __future__ import annotations

from typing import Literal, overload

from gfxbin import _native
from gfxbin._docs import with_shared_arguments
from gfxbin._native import Destination, Query
from gfxbin.arguments import Input, Path, Texts
from gfxbin.results import Replaced
from gfxbin.rows import ReplacedRow


@overload
def replace(
    source: Input,
    new: Input,
    output: None = None,
    *,
    force: bool = False,
    level: int | None = None,
    in_place: Literal[False] = False,
    dry_run: Literal[False] = False,
) -> bytes: ...
@overload
def replace(
    source: Input,
    new: Input,
    output: Path | None = None,
    *,
    force: bool = False,
    level: int | None = None,
    in_place: bool = False,
    dry_run: bool = False,
) -> Replaced: ...
@with_shared_arguments
def replace(
    source: Input,
    new: Input,
    output: Path | None = None,
    *,
    force: bool = False,
    level: int | None = None,
    in_place: bool = False,
    dry_run: bool = False,
) -> bytes | Replaced:
    """Puts a code object in the place of an old one, in a library, a package or a store.

    With `output`, `in_place` or `dry_run` it returns what was done, and otherwise the new bytes.

    Args:
        source: The old image's URI, or anything with one image that has the target and the kernels
            of `new`.
        new: The code object: bytes, a path, a URI, an open binary file or Triton's compiled kernel.
        output: The file to write to. Like `in_place` and `dry_run`, it needs a source on the disk.
        force: Go on although `new` has another target, lacks a kernel, changes its arguments or
            has a fault.
        level: The level for a bundle that is compressed, from 1 to 22.
        in_place: Replace the input.
        dry_run: Write nothing, and say what would change.
    """
    destination = Destination(output, in_place, dry_run)
    return _outcome(_native.replace(source, new, destination, force, level))


@with_shared_arguments
def kernel_text(
    source: Input, kernel: str, *, target: Texts = None, threads: int | None = None
) -> str:
    """The instructions and the descriptor of one kernel, as text for `edit_kernel`.

    Args:
        source: A path, a directory, a URI, bytes, an open binary file or Triton's compiled kernel.
        kernel: Its name, or a part of that. With `target`, it must leave one kernel.
    """
    return _native.kernel_text(source, Query(target, kernel, threads, None))


@overload
def edit_kernel(
    source: Input,
    kernel: str,
    text: str,
    output: None = None,
    *,
    target: Texts = None,
    force: bool = False,
    strip_debug: bool = False,
    threads: int | None = None,
    in_place: Literal[False] = False,
    dry_run: Literal[False] = False,
) -> bytes: ...
@overload
def edit_kernel(
    source: Input,
    kernel: str,
    text: str,
    output: Path | None = None,
    *,
    target: Texts = None,
    force: bool = False,
    strip_debug: bool = False,
    threads: int | None = None,
    in_place: bool = False,
    dry_run: bool = False,
) -> Replaced: ...
@with_shared_arguments
def edit_kernel(
    source: Input,
    kernel: str,
    text: str,
    output: Path | None = None,
    *,
    target: Texts = None,
    force: bool = False,
    strip_debug: bool = False,
    threads: int | None = None,
    in_place: bool = False,
    dry_run: bool = False,
) -> bytes | Replaced:
    """Assembles `text` in the place of what `kernel_text` gives, checks it and puts it back.

    If the code now uses more registers, its descriptor and metadata follow. With `output`,
    `in_place` or `dry_run` it returns what was done, with the kernel's row "before" and "after",
    and otherwise the new bytes.

    Args:
        source: A path, a directory, a URI, bytes, an open binary file or Triton's compiled kernel.
        kernel: Its name, or a part of that. With `target`, it must leave one kernel.
        text: The new instructions and descriptor.
        output: The file to write to. Like `in_place` and `dry_run`, it needs a source on the disk.
        force: Go on although the new code fails a check.
        strip_debug: Let `in_place` drop the code object's debug information, as every edit does.
        in_place: Replace the input.
        dry_run: Write nothing, and say what would change.
    """
    query = Query(target, kernel, threads, None)
    destination = Destination(output, in_place, dry_run)
    return _outcome(_native.edit_kernel(source, query, text, destination, force, strip_debug))


def _outcome(result: bytes | ReplacedRow) -> bytes | Replaced:
    return result if isinstance(result, bytes) else Replaced(ReplacedRow, [result], result)
