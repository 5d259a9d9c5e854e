"""The results of gates, which pass only on evidence."""

from typing import Any


class Support(dict[str, Any]):
    """What `runs_on` returns: "runs", "verdict", "libraries", "bundles", "needed", "overrides"."""

    def __bool__(self) -> bool:
        return bool(self["runs"])


class Changes(list[dict[str, Any]]):
    """What `diff` returns: a row for each kernel that differs or breaks a limit."""

    passed: bool
    """Whether kernels were compared, no evidence is lacking, and nothing is worse."""
    targets: list[dict[str, Any]]
    """The targets that came or went."""
    gaps: list[str]
    """The evidence that is lacking."""
    unmatched_rules: list[str]
    """The texts of `ignore` that match nothing."""
