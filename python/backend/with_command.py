"""maturin's build backend, with the native `gfxbin` command in the wheel too.

maturin packs a module or a program, not both. But it also packs `<module>.data/scripts`, which pip
installs beside the interpreter, so the command starts with no Python in its way.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin
from maturin import (  # noqa: F401 (these are hooks of the backend)
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

DATA = Path("gfxbin._native.data")


@contextmanager
def _command() -> Iterator[dict[str, str]]:
    """Builds the command into DATA, and yields the settings that build the module alike."""
    profile = os.environ.get("GFXBIN_PROFILE", "release")
    # With the module's package named too, both get the same features and share one library.
    command = ["--package=gfxbin-cli", "--package=gfxbin-py", "--bin=gfxbin"]
    cargo = ["cargo", "build", "--locked", *command, f"--profile={profile}"]
    messages = subprocess.check_output([*cargo, "--message-format=json-render-diagnostics"])
    built = [json.loads(line).get("executable") for line in messages.splitlines()]
    (DATA / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(next(filter(None, built)), DATA / "scripts")
        yield {"build-args": f"--profile={profile} {os.environ.get('MATURIN_PEP517_ARGS', '')}"}
    finally:
        shutil.rmtree(DATA)


def _with_command(hook: Callable[..., str]) -> Callable[..., str]:
    def build(
        wheel_directory: str,
        config_settings: Mapping[str, Any] | None = None,
        metadata_directory: str | None = None,
    ) -> str:
        with _command() as settings:
            return hook(
                wheel_directory, {**settings, **(config_settings or {})}, metadata_directory
            )

    return build


build_wheel = _with_command(maturin.build_wheel)
build_editable = _with_command(maturin.build_editable)
