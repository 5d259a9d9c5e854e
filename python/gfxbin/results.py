"""The results that are complete when a call returns. All but `Report` are lists of rows."""

from collections.abc import ItemsView, Iterable, KeysView, Mapping, ValuesView
from typing import Any, SupportsIndex, TypeVar, overload

from gfxbin import _native, _preview
from gfxbin.rows import (
    BundleRow,
    Caveat,
    ChangeRow,
    LibraryRow,
    ReplacedRow,
    SizeRow,
    SlimmedRow,
    TargetChangeRow,
    Verdict,
)

_Row = TypeVar("_Row", bound=Mapping[str, Any])


class Table(list[_Row]):
    """A list of rows that prints as a table."""

    __slots__ = ("_row_type",)

    def __init__(self, row_type: type[_Row], rows: Iterable[_Row]) -> None:
        super().__init__(rows)
        self._row_type = row_type.__name__

    def __repr__(self) -> str:
        summary = self._summary() + _preview.count_of(self)
        heading = f"{type(self).__name__}[{self._row_type}]: {summary}"
        return _preview.table(heading, self._row_type, self)

    def _summary(self) -> str:
        return ""


class _Summarised(Table[_Row]):
    """Rows with facts about them all. A fact is an attribute, and also a key as in a dict."""

    def __init__(
        self, row_type: type[_Row], rows: Iterable[_Row], facts: Mapping[str, Any]
    ) -> None:
        super().__init__(row_type, rows)
        vars(self).update(facts)

    @overload
    def __getitem__(self, key: SupportsIndex, /) -> _Row: ...
    @overload
    def __getitem__(self, key: slice, /) -> list[_Row]: ...
    @overload
    def __getitem__(self, key: str, /) -> Any: ...
    def __getitem__(self, key: SupportsIndex | slice | str, /) -> Any:
        return vars(self)[key] if isinstance(key, str) else super().__getitem__(key)

    def __contains__(self, key: object, /) -> bool:
        return key in vars(self) if isinstance(key, str) else super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        """The fact called `key`, or else `default`."""
        return vars(self).get(key, default)

    def keys(self) -> KeysView[str]:
        """The names of the facts. So `dict(result)` has them all, ready for `json.dump`."""
        return vars(self).keys()

    def values(self) -> ValuesView[Any]:
        """The facts, in the order of `keys`."""
        return vars(self).values()

    def items(self) -> ItemsView[str, Any]:
        """Each fact with its name."""
        return vars(self).items()


class Sizes(_Summarised[SizeRow]):
    """What `size` returns: the rows, largest first, and the totals."""

    images: int
    bytes: int
    """The size of the images, uncompressed, and of the data files."""
    stored: int
    """The same, with the images as their bundles store them."""
    data_files: int
    """The indexes and databases that a kernel store has for one GPU."""
    data_bytes: int
    duplicate_images: int
    """The images that are byte for byte the same as an earlier one."""
    duplicate_bytes: int
    debug_bytes: int
    """What `slim(strip_debug=True)` would remove."""
    savings: dict[str, int]
    """For each processor, about how many stored bytes `slim` removes if only it is kept."""

    def _summary(self) -> str:
        return f"{self.bytes:,} bytes, stored as {self.stored:,}, "


class Support(_Summarised[BundleRow]):
    """What `runs_on` returns: a row for each bundle and GPU. It is true only for a yes."""

    runs: bool
    """Whether there is GPU code, and all that is required would load on each GPU."""
    verdict: Verdict
    libraries: Table[LibraryRow]
    """A row for each library and GPU."""
    bundles: Table[BundleRow]
    """The same rows as the result itself."""
    needed: list[str]
    """The ROCm libraries that the input needs and does not hold."""
    overrides: dict[str, str]
    """For each GPU, the `HSA_OVERRIDE_GFX_VERSION` that would find code."""

    def __bool__(self) -> bool:
        return self.runs

    def _summary(self) -> str:
        return f"{self.verdict}, "


class Changes(_Summarised[ChangeRow]):
    """What `diff` returns: a row for each kernel that differs or breaks a limit, worst first."""

    __slots__ = ("_comparison",)
    _comparison: _native.Comparison

    passed: bool
    """Whether kernels were compared, no evidence is lacking, and nothing is worse."""
    compared: int
    """How many pairs of kernels were compared."""
    unchanged: int
    """How many of them show no difference."""
    targets: Table[TargetChangeRow]
    """The targets that came or went."""
    gaps: list[str]
    """The evidence that is lacking."""
    unmatched_rules: list[str]
    """The rules of `ignore` and `ignore_file` that match nothing."""

    def markdown(self, top: int = 50) -> str:
        """The changes for a pull request, with the `top` worst rows; 0 shows all."""
        return self._comparison.markdown(top)

    def __reduce__(self) -> tuple[Any, ...]:
        # The comparison is Rust's, so a copy has all but `markdown`.
        return type(self), (ChangeRow, list(self), vars(self))

    def _summary(self) -> str:
        return f"{'passed' if self.passed else 'failed'}, {self.compared} compared, "


class Slimmed(_Summarised[SlimmedRow]):
    """What `slim` returns: a row for each file with GPU code, and the totals."""

    size_before: int
    size_after: int
    files: Table[SlimmedRow]
    """The same rows as the result itself."""
    records: list[str]
    """The `RECORD` of each installed Python package that was brought up to date."""
    caveats: list[Caveat]
    """What could not be done to the file system, such as freeing other hard links."""

    def _summary(self) -> str:
        return f"from {self.size_before:,} to {self.size_after:,} bytes, "


class Replaced(_Summarised[ReplacedRow]):
    """What `replace` and `edit_kernel` did: one row, whose keys are also the result's own."""


class Report:
    """What `report` returns: one web page that needs no network. A notebook shows it in place."""

    def __init__(self, html: str) -> None:
        self.html = html

    def __str__(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return f"<Report: {len(self.html):,} characters of HTML>"

    def _repr_html_(self) -> str:
        import html

        # The frame keeps the page's scripts and styles apart from the notebook's.
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 800px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'
