import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, Any, Generic, Literal, TypeAlias, TypedDict, TypeVar, final

from typing_extensions import Buffer, NotRequired, Self, Unpack

from gfxbin.errors import Error
from gfxbin.results import Changes, Support

__version__: str

_One: TypeAlias = str | os.PathLike[str] | Buffer | IO[bytes]
_Source: TypeAlias = _One | Iterable[_One]
_Texts: TypeAlias = str | Iterable[str] | None
_Row: TypeAlias = dict[str, Any]
_T_co = TypeVar("_T_co", covariant=True)

class _Options(TypedDict, total=False):
    target: _Texts
    kernel: _Texts
    threads: int | None
    on_error: Callable[[Error], object] | None

class _Image(TypedDict):
    file: str
    bundle: int | None
    id: str | None
    target: str | None
    format: Literal["elf", "bitcode", "spirv", "unknown"] | None
    size: int
    uri: str | None
    variant: str | None
    data: NotRequired[bytes]

class _Listing(_Image):
    text: str

class _Kernel(TypedDict):
    file: str
    target: str | None
    name: str
    vgprs: int | None
    agprs: int | None
    sgprs: int | None
    vgpr_spills: int | None
    sgpr_spills: int | None
    scratch: int | None
    lds: int | None
    wavefront_size: int | None
    max_workgroup_size: int | None
    dynamic_stack: bool
    descriptor_only: bool
    code_size: int | None
    occupancy: int | None
    limited_by: str | None
    uri: str | None
    launch_lds: int | None
    launch_workgroup_size: int | None
    occupancy_is_upper_bound: bool
    variant: str | None

class _Size(TypedDict):
    label: str
    bytes: int
    stored: int
    count: int

class _Argument(TypedDict):
    kind: str
    size: int
    align: NotRequired[int]
    name: NotRequired[str]

class _NewKernel(TypedDict):
    name: str
    code: str | Buffer
    vgprs: NotRequired[int]
    sgprs: NotRequired[int]
    arguments: NotRequired[Sequence[_Argument]]
    descriptor: NotRequired[Mapping[str, int]]
    metadata: NotRequired[Mapping[str, Any]]

@final
class Rows(Generic[_T_co]):
    def __iter__(self) -> Self: ...
    def __next__(self) -> _T_co: ...

def images(source: _Source, *, data: bool = False, **options: Unpack[_Options]) -> Rows[_Image]: ...
def kernels(
    source: _Source,
    *,
    launch_lds: int | None = None,
    workgroup_size: int | None = None,
    **options: Unpack[_Options],
) -> Rows[_Kernel]: ...
def metadata(source: _Source, **options: Unpack[_Options]) -> Rows[_Row]: ...
def descriptors(source: _Source, **options: Unpack[_Options]) -> Rows[_Row]: ...
def disassemble(
    source: _Source,
    *,
    labels: bool = False,
    lines: bool = False,
    live: bool = False,
    **options: Unpack[_Options],
) -> Rows[_Listing]: ...
def source(source: _Source, **options: Unpack[_Options]) -> str: ...
def verify(source: _Source, *, code: bool = False, **options: Unpack[_Options]) -> Rows[_Row]: ...
def explain(source: _Source, **options: Unpack[_Options]) -> Rows[_Row]: ...
def loops(source: _Source, **options: Unpack[_Options]) -> Rows[_Row]: ...
def blocks(source: _Source, **options: Unpack[_Options]) -> Rows[_Row]: ...
def instructions(source: _Source, **options: Unpack[_Options]) -> Rows[_Row]: ...
def runs_on(
    gpu: str | Iterable[str],
    source: _Source,
    *,
    rocm: str | None = None,
    allow: _Texts = None,
    **options: Unpack[_Options],
) -> Support: ...
def size(
    source: _Source,
    *,
    by: Literal["target", "file", "section", "kernel", "template"] = "target",
    **options: Unpack[_Options],
) -> list[_Size]: ...
def diff(
    old: _Source,
    new: _Source,
    *,
    allow_spills: int = 0,
    allow_scratch: int = 0,
    allow_occupancy_drop: int = 0,
    max_spills: int | None = None,
    max_scratch: int | None = None,
    min_occupancy: int | None = None,
    ignore: _Texts = None,
    **options: Unpack[_Options],
) -> Changes: ...
def slim(
    source: _One,
    output: str | os.PathLike[str] | None = None,
    *,
    keep: _Texts = None,
    drop: _Texts = None,
    keep_files: bool = False,
    strip_debug: bool = False,
    compress: bool = False,
    in_place: bool = False,
    dry_run: bool = False,
    threads: int | None = None,
) -> _Row: ...
def replace(
    source: _One,
    new: Buffer,
    output: str | os.PathLike[str] | None = None,
    *,
    in_place: bool = False,
    force: bool = False,
) -> Any: ...
def kernel_text(source: _One, kernel: str, *, target: _Texts = None) -> str: ...
def edit_kernel(
    source: _One,
    kernel: str,
    text: str,
    output: str | os.PathLike[str] | None = None,
    *,
    target: _Texts = None,
    in_place: bool = False,
    force: bool = False,
) -> Any: ...
def bundle(
    entries: Mapping[str, Buffer],
    *,
    compress: bool = False,
    level: int | None = None,
    align: int = 4096,
) -> bytes: ...
def unbundle(source: _One) -> dict[str, bytes]: ...
def assemble(
    source: str | bytes,
    *,
    target: str | None = None,
    shared: bool = False,
    os: Literal["hsa", "pal", "mesa"] | None = None,
    defsym: dict[str, int] | None = None,
    include: Sequence[str | os.PathLike[str]] = ...,
    wavefront_size: Literal[32, 64] | None = None,
    code_object_version: Literal[4, 5, 6] | None = None,
) -> bytes: ...
def build_code_object(
    target: str, kernels: Sequence[_NewKernel], *, version: int | None = None, shared: bool = True
) -> bytes: ...
def demangle(name: str) -> str: ...
