"""Find, inspect, compare and shrink AMD GPU binaries, without LLVM, ROCm or a GPU.

    >>> import gfxbin, pandas
    >>> table = pandas.DataFrame(gfxbin.kernels("libggml-hip.so", target="gfx1100"))

A `source` is a path, a directory, a code object URI, bytes, an open binary file, or a list of
those. Rows are dicts with the keys of the command's `--json`. The functions that read a source take
these options:

target    keep some GPUs: a processor, a target ID, a glob, or a list of them
kernel    keep kernels whose mangled or demangled name contains this text, or one of these
threads   use at most this many
on_error  call this with each `Error` and go on, instead of raising the first
"""

from gfxbin._native import (
    Rows,
    __version__,
    assemble,
    blocks,
    build_code_object,
    bundle,
    demangle,
    descriptors,
    diff,
    disassemble,
    edit_kernel,
    explain,
    images,
    instructions,
    kernel_text,
    kernels,
    loops,
    metadata,
    replace,
    runs_on,
    size,
    slim,
    source,
    unbundle,
    verify,
)
from gfxbin.errors import (
    ArgumentError,
    ChecksumError,
    Error,
    FileError,
    FormatError,
    LimitError,
    NoMatchError,
    NotFoundError,
    UnreadCodeWarning,
    UnsupportedError,
)
from gfxbin.results import Changes, Support

__all__ = [
    "ArgumentError",
    "Changes",
    "ChecksumError",
    "Error",
    "FileError",
    "FormatError",
    "LimitError",
    "NoMatchError",
    "NotFoundError",
    "Rows",
    "Support",
    "UnreadCodeWarning",
    "UnsupportedError",
    "__version__",
    "assemble",
    "blocks",
    "build_code_object",
    "bundle",
    "demangle",
    "descriptors",
    "diff",
    "disassemble",
    "edit_kernel",
    "explain",
    "images",
    "instructions",
    "kernel_text",
    "kernels",
    "loops",
    "metadata",
    "replace",
    "runs_on",
    "size",
    "slim",
    "source",
    "unbundle",
    "verify",
]
