"""Describes the shared arguments once, and in the `help()` of each function that takes them."""

import re
from collections.abc import Callable
from typing import TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])

_SHARED = """
    Args:
        source: A path, a directory, `package!member`, a URI, bytes, an open binary file, Triton's
            compiled kernel, or a list of those.
        target: The GPUs to keep: a processor ("gfx90a"), a target ID ("gfx90a:xnack+"), a product
            ("MI300X"), a glob ("gfx11*"), or a list of those.
        kernel: Keep the kernels whose mangled or demangled name contains this text or matches
            this glob, or one in a list of those.
        where: Keep the kernels whose figures meet this condition, such as
            "vgpr_spills > 0 and occupancy < 4", or each in a list.
        spills: Keep only the kernels that spill registers.
        sort: A key, such as "vgprs" or "occupancy". The most costly come first.
        top: Keep only this many rows.
        launch_lds: The bytes of LDS that the launch adds for each workgroup. The default is what
            Triton or AOTriton has recorded.
        workgroup_size: The work-items in a workgroup. The default is what Triton or AOTriton has
            recorded, or else the best that is allowed.
        threads: Use at most this many. The default is one for each core.
        on_error: Is called with each `Error` in place of raising it, and the rest is still read.
"""
_HEADING = "\n\n    Args:"
_ENTRY = re.compile(r"(\n {8}(\w+): .*(?:\n {12}.*)*)")


def _entries(text: str) -> dict[str, str]:
    return {name: entry for entry, name in _ENTRY.findall(text)}


_SHARED_ENTRIES = _entries(_SHARED)


def with_shared_arguments(function: _Function) -> _Function:
    """Completes the docstring's "Args" with the shared ones that it does not describe itself."""
    # `python -OO` drops docstrings.
    text = function.__doc__ or ""
    # From 3.13 on, the compiler takes the indentation away.
    if "\n\n    " not in text:
        text = text.replace("\n", "\n    ")
    summary, _, own = text.partition("Args:")
    entries = _SHARED_ENTRIES | _entries(own)
    described = "".join(entries.get(name, "") for name in function.__annotations__)
    function.__doc__ = summary.rstrip() + _HEADING + described
    return function
