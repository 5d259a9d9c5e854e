"""The rows, as types. Each row is a plain dict with the keys of the command's `--json`.

A figure that a file does not state is `None`. A `name` is mangled: see `gfxbin.demangle`. A `file`
in a package is `package!member`, and a `variant` names one build of a kernel in a kernel store.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Verdict: TypeAlias = Literal["yes", "unknown", "partly", "no"]
Change: TypeAlias = Literal["changed", "removed", "added", "unchanged"]
Regression: TypeAlias = Literal[
    "spills",
    "scratch",
    "occupancy",
    "lost_gpu",
    "dynamic_stack",
    "max_spills",
    "max_scratch",
    "min_occupancy",
]

# Images


class _Image(TypedDict):
    file: str
    bundle: int | None
    id: str | None
    target: str | None
    format: str | None
    size: int
    uri: str | None
    variant: str | None


class ImageRow(_Image, total=False):
    """The code for one GPU. `format` is `None` while it is compressed, and `data` is on request."""

    data: bytes


class ExtractedRow(_Image):
    """An image that was written to `path`."""

    path: str


class ListingRow(_Image):
    """A code object, with its instructions under `text`."""

    text: str


class SizeRow(TypedDict):
    """The `bytes` that have one `label`. `stored` is their share of what is compressed."""

    label: str
    bytes: int
    stored: int
    count: int


class Header(TypedDict):
    """What a code object's ELF header says."""

    os_abi: str
    code_object_version: int | None
    processor: str | None
    sramecc: str | None
    xnack: str | None
    generic_version: int | None


class _Metadata(TypedDict):
    file: str
    target: str | None
    uri: str | None
    header: Header
    notes: list[dict[str, Any]]
    lds_variables: list[dict[str, Any]]
    violations: list[str]
    metadata: Any


class MetadataRow(_Metadata, total=False):
    """A code object's header and notes. `metadata` has the keys that the compiler wrote."""

    variant: str


# Kernels


class _Function(TypedDict):
    file: str
    target: str | None
    name: str


class _Costs(TypedDict):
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
    occupancy_is_upper_bound: bool


class KernelRow(_Function, _Costs):
    """What one kernel costs on one GPU.

    `scratch` is in bytes for each work-item, `lds` in bytes for each workgroup, and `occupancy` in
    waves for each SIMD. `launch_lds` and `launch_workgroup_size` are the launch that it is for.
    """

    limited_by: Literal["hardware", "lds", "workgroup_size", "vgprs", "sgprs"] | None
    uri: str | None
    launch_lds: int | None
    launch_workgroup_size: int | None
    variant: str | None


class TemplateRow(_Costs):
    """The kernels of one template: counts, the worst of each figure, and the sum of `code_size`."""

    template: str
    kernels: int
    targets: int
    spilling: int


class DescriptorRow(_Function):
    """A kernel descriptor. Its `fields` are named as their directives are, without `.amdhsa_`."""

    fields: dict[str, int]
    reasons: list[str]
    hex: str
    uri: str | None
    variant: str | None


class Argument(TypedDict):
    """One argument of a kernel. The runtime supplies a `hidden` one."""

    offset: int
    size: int
    kind: str
    name: str | None
    type_name: str | None
    access: str | None
    hidden: bool


class Mix(TypedDict):
    """Counts of instructions by class."""

    vector: int
    scalar: int
    matrix: int
    memory: int
    lds: int
    scratch: int
    waits: int
    branches: int
    unknown: int


class Saving(TypedDict):
    """How many fewer registers and bytes of LDS would let `waves` fit."""

    vgprs: int
    sgprs: int
    lds: int
    waves: int


class SpillCounts(TypedDict):
    """Counts of the instructions that a compiler spills with."""

    scratch_loads: int
    scratch_stores: int
    scratch_indexed: int
    lane_reads: int
    lane_writes: int


class SpillSites(SpillCounts):
    """A function's spill code, the part of it in loops, and the stores that save for a caller."""

    in_loops: SpillCounts
    saves: int


class CalleeSpills(SpillSites):
    """The spill code of a function that a kernel reaches."""

    name: str


class SpillCause(TypedDict):
    """What caps a kernel's vector registers, and the bound that would allow `raised_cap`."""

    capped_by: Literal["workgroup_size", "waves_per_eu", "callee", "hardware"]
    cap: int
    waves: int
    needed: int
    workgroup_size: int | None
    waves_per_eu: int | None
    raised_cap: int


class Spilling(TypedDict):
    """Where a kernel and its callees spill, and why."""

    own: SpillSites
    callees: list[CalleeSpills]
    unknown_calls: int
    cause: SpillCause | None


class DetailsRow(KernelRow):
    """A kernel with its arguments, its spills, and the `next_step` that raises its occupancy."""

    code_object_version: int | None
    kernarg_size: int | None
    arguments: list[Argument]
    required_workgroup_size: list[int] | None
    reserved_vgprs: int | None
    max_occupancy: int | None
    next_step: Saving | None
    spilling: Spilling | None
    instructions: Mix | None


# Code


# `class` is a keyword.
_Classified = TypedDict("_Classified", {"class": str | None})


class Loop(SpillCounts):
    """A loop, known by the address of its `header`. Its counts include the loops inside it."""

    header: int
    depth: int
    parent: int | None
    blocks: int
    instructions: int
    mix: Mix
    calls: int
    peak_vgprs: int
    source_file: str | None
    source_line: int | None


class LineSpills(SpillCounts):
    """The spill code of one source line."""

    file: str
    line: int
    depth: int


class LineValues(TypedDict):
    """The registers that one source line, or one kind of instruction, has made."""

    file: str | None
    line: int | None
    mnemonic: str | None
    address: int | None
    count: int
    registers: str


class Callee(TypedDict):
    """A function that is called."""

    name: str
    is_defined: bool
    calls: int
    depth: int


class Unresolved(TypedDict):
    """Jumps, calls or words of one kind that could not be followed."""

    kind: str
    address: int
    count: int


class FunctionRow(_Function, SpillCounts):
    """A kernel or a device function: its loops, its spills and its peak of live registers."""

    variant: str | None
    is_kernel: bool
    address: int
    instructions: int
    mix: Mix
    blocks: int
    loops: list[Loop]
    spill_lines: list[LineSpills]
    vgprs: int | None
    peak_vgprs: int
    peak_agprs: int
    peak_sgprs: int
    peak_address: int | None
    peak_file: str | None
    peak_line: int | None
    peak_loop: int | None
    peak_values: list[LineValues]
    callees: list[Callee]
    unresolved: list[Unresolved]


class LoopRow(_Function, Loop):
    """A loop, with the function that it is in."""


class BlockRow(_Function, SpillCounts):
    """A basic block. `loop` is the header of the innermost loop that it is in."""

    address: int
    instructions: int
    successors: list[int]
    exit: Literal["end", "return", "tail_call", "unknown", "falls_off"] | None
    is_reachable: bool
    loop: int | None
    depth: int
    peak_vgprs: int
    source_file: str | None
    source_line: int | None


class InstructionRow(_Function, _Classified):
    """An instruction, with the registers that it reads and writes and those `live` before it."""

    address: int
    mnemonic: str | None
    text: str | None
    block: int
    loop: int | None
    depth: int
    reads: str
    writes: str
    live: str
    live_vgprs: int
    live_agprs: int
    live_sgprs: int
    spill: Literal["scratch_store", "scratch_load", "lane_write", "lane_read"] | None
    source_file: str | None
    source_line: int | None


class _Decoded(_Classified):
    file: str
    target: str | None
    function: str
    address: int
    size: int
    words: list[int]
    mnemonic: str
    text: str
    branch_target: int | None
    source_file: str | None
    source_line: int | None


class DecodedRow(_Decoded, total=False):
    """An instruction or a word of data, with its encoding. The live registers are on request."""

    live: str | None
    live_vgprs: int | None
    live_agprs: int | None
    live_sgprs: int | None


# Gates


class FindingRow(TypedDict):
    """What a `check` has found. A note is an oddity that runtimes put up with."""

    severity: Literal["note", "error"]
    check: str
    file: str
    place: str
    offset: int | None
    target: str | None
    kernel: str | None
    message: str
    count: int
    uri: str | None
    address: int | None
    earlier_address: int | None


class BundleRow(TypedDict):
    """Whether one bundle or store loads on one `gpu`, and the entry that is chosen."""

    file: str
    bundle: int | None
    gpu: str
    runs: bool
    id: str | None
    target: str | None
    fit: Literal["exact", "generic", "spirv"] | None
    reason: str | None
    caveats: list[str]
    available: list[str]
    count: int
    uri: str | None
    verdict: Verdict
    library: str
    required: bool
    allowed: bool
    kernels: list[str]


class LibraryRow(TypedDict):
    """Whether one library works on one `gpu`. A cache is not `required`."""

    library: str
    gpu: str
    verdict: Verdict
    required: bool
    allowed: bool
    runtime: bool
    fatal: bool
    reason: str | None
    kernels: list[str]


class Figures(TypedDict):
    """What is compared of a kernel."""

    vgprs: int | None
    agprs: int | None
    sgprs: int | None
    vgpr_spills: int | None
    sgpr_spills: int | None
    scratch: int | None
    lds: int | None
    wavefront_size: int | None
    code_size: int | None
    occupancy: int | None
    dynamic_stack: bool | None
    max_workgroup_size: int | None
    launch_lds: int | None
    launch_workgroup_size: int | None


class ChangeRow(TypedDict):
    """A kernel that differs between two builds, or that breaks a limit."""

    target: str | None
    name: str
    change: Change
    whole_target: bool
    regressions: list[Regression]
    file: str
    old: Figures | None
    new: Figures | None
    same_code: bool | None
    old_target: str | None
    old_name: str | None
    variant: str | None


class TargetChangeRow(TypedDict):
    """A target that only one build has. It `is_lost` if a GPU is left with no code."""

    target: str
    file: str | None
    change: Change
    kernels: int
    is_lost: bool
    replaced_by: list[str]
    unserved: list[str]


class CodeChangeRow(TypedDict):
    """A function's `old` and `new` instructions, and their unified `diff`, which may be empty."""

    target: str | None
    name: str
    variant: str | None
    old: str
    new: str
    diff: str


# Writing


class _Caveat(TypedDict):
    kind: Literal["hard_links", "link_not_followed", "lost_attributes", "stale_record"]
    file: str


class Caveat(_Caveat, total=False):
    """What could not be done to the file system."""

    others: int
    names: list[str]


class MissingCode(TypedDict):
    """The bundles that have no code for a GPU that is kept."""

    gpu: str
    bundles: list[int]


class Untouched(TypedDict):
    """Code that was not wanted, but cannot be removed safely."""

    reason: str
    images: int
    bytes: int


class SlimmedRow(TypedDict):
    """What `slim` did to one file."""

    file: str
    size_before: int
    size_after: int
    kept: list[str]
    removed: list[str]
    images_removed: int
    debug_bytes: int
    bundles_compressed: int
    lacking: list[MissingCode]
    untouched: list[Untouched]
    skipped: str | None
    emptied: bool
    deleted: bool


class _Replaced(TypedDict):
    file: str
    bundle: int | None
    target: str | None
    image_size_before: int
    image_size_after: int
    size_before: int
    size_after: int
    breaches: list[str]
    caveats: list[Caveat]


class ReplacedRow(_Replaced, total=False):
    """An image that was replaced. `edit_kernel` adds the kernel `before` and `after`."""

    before: KernelRow
    after: KernelRow


class _NewArgument(TypedDict):
    kind: str
    size: int


class NewArgument(_NewArgument, total=False):
    """An argument of a `NewKernel`. Its `kind` is such as "global_buffer" or "by_value"."""

    align: int
    name: str


class _NewKernel(TypedDict):
    name: str
    code: str | bytes | bytearray | memoryview


class NewKernel(_NewKernel, total=False):
    """A kernel for `build_code_object`.

    `code` is assembler text, from which the register counts follow, or machine code, which also
    needs `vgprs` and `sgprs`. `descriptor` has `.amdhsa_` directives without that prefix.
    """

    vgprs: int
    sgprs: int
    arguments: Sequence[NewArgument]
    descriptor: Mapping[str, int]
    metadata: Mapping[str, Any]
