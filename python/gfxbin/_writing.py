"""The functions that make binaries, or take them apart."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from gfxbin import _native
from gfxbin._docs import with_shared_arguments
from gfxbin._native import Query
from gfxbin.arguments import Buffer, Input, OnError, Path, Source, Texts
from gfxbin.results import Slimmed, Table
from gfxbin.rows import ExtractedRow, NewKernel, SlimmedRow


@with_shared_arguments
def extract(
    source: Source,
    output: Path,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Table[ExtractedRow]:
    """Writes each GPU image to a file of its own. For the bytes alone, see `images`.

    Args:
        output: The directory to write to.
    """
    query = Query(target, kernel, threads, on_error)
    return Table(ExtractedRow, _native.extract(source, query, output))


@with_shared_arguments
def slim(
    source: Input,
    output: Path | None = None,
    *,
    keep: Texts = None,
    drop: Texts = None,
    keep_files: bool = False,
    strip_debug: bool = False,
    compress: bool = False,
    level: int | None = None,
    skip_refused: bool = False,
    in_place: bool = False,
    dry_run: bool = False,
    threads: int | None = None,
) -> Slimmed:
    """Makes a library, a package or a directory smaller, and says what was done to each file.

    Args:
        source: A path, a directory, a URI, bytes or an open binary file.
        output: The file or the directory to write to.
        keep: Keep only what could load on these GPUs: processors, products, target IDs or globs.
        drop: Remove the code for these targets.
        keep_files: Change only bundles: leave every file, and the entries of stores and databases.
        strip_debug: Remove DWARF from the GPU code.
        compress: Compress plain bundles, which then need ROCm 6.2 or later.
        level: The level for bundles that are compressed, from 1 to 22.
        skip_refused: Leave a file that cannot be slimmed as it is, instead of failing.
        in_place: Replace the input, instead of writing `output`.
        dry_run: Write nothing, and say what would change.
    """
    facts = _native.slim(
        source,
        _native.Destination(output, in_place, dry_run),
        keep=keep,
        drop=drop,
        keep_files=keep_files,
        strip_debug=strip_debug,
        compress=compress,
        level=level,
        skip_refused=skip_refused,
        threads=threads,
    )
    facts["files"] = Table(SlimmedRow, facts["files"])
    return Slimmed(SlimmedRow, facts["files"], facts)


def bundle(
    entries: Mapping[str, Buffer],
    *,
    compress: bool = False,
    level: int | None = None,
    align: int = 4096,
) -> bytes:
    """An offload bundle.

    Args:
        entries: Maps each GPU, such as "gfx90a:xnack+" or "MI300X", to its code. A key may also be
            a whole entry ID, which is taken as it is.
        compress: Compress the bundle, which then needs ROCm 6.2 or later.
        level: The level of that compression.
        align: Start each entry at a multiple of this many bytes.
    """
    return _native.bundle(entries, compress, level, align)


def unbundle(source: Input) -> dict[str, bytes]:
    """The inverse of `bundle`: each entry ID with its code.

    The host's entry of an object bundle is the object without the bundle's sections.

    Args:
        source: A path, a URI, bytes or an open binary file with exactly one bundle.
    """
    return _native.unbundle(source)


def assemble(
    source: Path | bytes,
    output: Path | None = None,
    *,
    target: str | None = None,
    shared: bool = False,
    debug: bool = False,
    os: Literal["hsa", "pal", "mesa"] | None = None,
    defsym: Mapping[str, int] | None = None,
    include: Path | Iterable[Path] | None = None,
    wavefront_size: Literal[32, 64] | None = None,
    code_object_version: Literal[4, 5, 6] | None = None,
) -> bytes:
    """A code object from source in llvm-mc's language. Its warnings become Python's.

    Args:
        source: The text, as `str` or `bytes`, or a `pathlib.Path` to read it from.
        output: The file to write the code object to.
        target: The GPU, such as "gfx90a:xnack-" or "MI300X". The default is `.amdgcn_target`.
        shared: Make an object that a runtime can load, instead of a relocatable one.
        debug: Write debug information: the source line of each instruction and label.
        os: The runtime. The default is that of `.amdgcn_target`, or HSA.
        defsym: Variables to set before the first line.
        include: Where `.include` and `.incbin` look, after the working directory.
        wavefront_size: The work-items in a wave. The default is 32 from gfx10 on, and 64 before.
        code_object_version: The HSA code object version, unless the source states one.
    """
    return _native.assemble(
        source,
        output,
        target=target,
        shared=shared,
        debug=debug,
        os=os,
        defsym=dict(defsym or {}),
        include=include,
        wavefront_size=wavefront_size,
        code_object_version=code_object_version,
    )


def build_code_object(
    target: str,
    kernels: Sequence[NewKernel],
    *,
    version: int | None = None,
    shared: bool = True,
) -> bytes:
    """An HSA code object around kernels.

    Args:
        target: The GPU.
        kernels: A `NewKernel` for each: a dict of "name" and "code", and what else it needs.
        version: The code object version.
        shared: Make an object that a runtime can load, instead of a relocatable one.
    """
    return _native.build_code_object(target, kernels, version, shared)
