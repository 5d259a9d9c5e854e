"""The command, and the packages that it is run on."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

Argument = str | Path

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "examples/libdemo.so"


def unpacked(package: str) -> Path:
    return ROOT / ".cache/corpus" / package / "unpacked"


# One library with heavy spills.
GGML = next(unpacked("cyllama-rocm").rglob("libggml-hip*"))
# Names of thousands of characters.
CUB = unpacked("cupy-rocm-7-0")
# 2,613 loose files.
AITER = unpacked("amd-aiter")
# AOTriton's archives, in which every kernel spills.
AOTRITON = unpacked("hipengine")
# A library without its kpack archives.
SPLIT = next(unpacked("dfttest2-hip").rglob("librocfft*"))
# Two releases for 27 GPUs.
JAX = unpacked("jax-rocm7-plugin")
OLD_JAX = unpacked("jax-rocm7-plugin-previous")


def gfxbin(*arguments: Argument) -> str:
    """Its output. Status 1 is an answer too: a no, or no match."""
    run = subprocess.run([os.environ["GFXBIN"], *arguments], capture_output=True, text=True)
    assert run.returncode in (0, 1), run.stderr
    return run.stdout


@cache
def rows(*arguments: Argument) -> list[dict[str, Any]]:
    return [json.loads(line) for line in gfxbin(*arguments, "--json").splitlines()]
