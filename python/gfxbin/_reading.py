"""What is in a file: its images, its kernels and their metadata."""

from __future__ import annotations

from typing import Literal

from gfxbin import _native
from gfxbin._docs import with_shared_arguments
from gfxbin._native import Query, Rows
from gfxbin.arguments import OnError, Path, Source, Texts
from gfxbin.results import Report, Sizes
from gfxbin.rows import (
    DescriptorRow,
    DetailsRow,
    ImageRow,
    KernelRow,
    MetadataRow,
    SizeRow,
    TemplateRow,
)


@with_shared_arguments
def images(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    data: bool = False,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[ImageRow]:
    """A row for each GPU image, as `gfxbin ls` gives.

    Args:
        data: Add each image's bytes under "data".
    """
    return _native.images(source, Query(target, kernel, threads, on_error), data)


@with_shared_arguments
def kernels(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    where: Texts = None,
    spills: bool = False,
    sort: str | None = None,
    top: int | None = None,
    launch_lds: int | None = None,
    workgroup_size: int | None = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[KernelRow]:
    """A row for each kernel of each image: registers, spills, memory, code size and occupancy."""
    query = Query(target, kernel, threads, on_error)
    choice = _native.Choice(where, spills, launch_lds, workgroup_size)
    return _native.kernels(source, query, choice, sort, top)


@with_shared_arguments
def templates(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    where: Texts = None,
    spills: bool = False,
    sort: str | None = None,
    top: int | None = None,
    launch_lds: int | None = None,
    workgroup_size: int | None = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[TemplateRow]:
    """The kernels rolled up by template, as `gfxbin kernels --by template` gives them."""
    query = Query(target, kernel, threads, on_error)
    choice = _native.Choice(where, spills, launch_lds, workgroup_size)
    return _native.templates(source, query, choice, sort, top)


@with_shared_arguments
def show(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    where: Texts = None,
    launch_lds: int | None = None,
    workgroup_size: int | None = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[DetailsRow]:
    """A row for each kernel with its arguments, its spills, and what would raise its occupancy."""
    query = Query(target, kernel, threads, on_error)
    return _native.show(source, query, _native.Choice(where, False, launch_lds, workgroup_size))


@with_shared_arguments
def show_text(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    where: Texts = None,
    launch_lds: int | None = None,
    workgroup_size: int | None = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> str:
    """What `gfxbin show --all` prints for people: a page for each kernel, with advice."""
    query = Query(target, kernel, threads, on_error)
    choice = _native.Choice(where, False, launch_lds, workgroup_size)
    return _native.show_text(source, query, choice)


@with_shared_arguments
def metadata(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[MetadataRow]:
    """A row for each code object, with its header and every AMD note, decoded."""
    return _native.metadata(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def metadata_text(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> str:
    """The header and the notes of each code object, as YAML documents."""
    return _native.metadata_text(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def descriptors(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Rows[DescriptorRow]:
    """A row for each kernel descriptor, with its decoded fields and its bytes."""
    return _native.descriptors(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def descriptor_text(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> str:
    """The kernel descriptors as assembler source, which `assemble` turns into the same bytes."""
    return _native.descriptor_text(source, Query(target, kernel, threads, on_error))


@with_shared_arguments
def size(
    source: Source,
    *,
    target: Texts = None,
    kernel: Texts = None,
    by: Literal["target", "file", "section", "kernel", "template"] = "target",
    top: int | None = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Sizes:
    """Where the bytes of the GPU code go, and which of them could be saved.

    Args:
        by: What to add the bytes up by.
        top: Add up all but this many of the largest rows in one.
    """
    query = Query(target, kernel, threads, on_error)
    rows, facts = _native.size(source, query, by, top)
    return Sizes(SizeRow, rows, facts)


@with_shared_arguments
def report(
    source: Source,
    output: Path | None = None,
    *,
    target: Texts = None,
    kernel: Texts = None,
    baseline: Source | None = None,
    runs_on: Texts = None,
    threads: int | None = None,
    on_error: OnError = None,
) -> Report:
    """One web page about the GPU code, with a treemap, plots and a kernel table.

    Args:
        output: The file to write the page to.
        baseline: Also show what changed since this build, or since this `baseline`.
        runs_on: The GPUs of the support matrix. The default is chosen from the input.
    """
    query = Query(target, kernel, threads, on_error)
    return Report(_native.report(source, query, baseline, runs_on, output))


def demangle(name: str) -> str:
    """The C++ spelling of a mangled name. Any other name is returned as it is."""
    return _native.demangle(name)
