"""The types of the arguments that many functions share."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any, Protocol, TypeAlias

from gfxbin.errors import Error


class CompiledKernel(Protocol):
    """Triton's compiled kernel, which a launch, `warmup` and `triton.compile` return."""

    @property
    def asm(self) -> Mapping[str, Any]:
        """Has the code object under "hsaco"."""

    @property
    def metadata(self) -> Any:
        """Has the launch: `name`, `shared`, `num_warps` and `warp_size`."""


Path: TypeAlias = str | os.PathLike[str]
Buffer: TypeAlias = bytes | bytearray | memoryview
Input: TypeAlias = Path | Buffer | IO[bytes] | CompiledKernel
Source: TypeAlias = Input | Iterable[Input]
Texts: TypeAlias = str | Iterable[str] | None
OnError: TypeAlias = Callable[[Error], object] | None
