"""What the tests share."""

import json
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

import gfxbin

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "examples/libdemo.so"
COMMAND = Path(sysconfig.get_path("scripts")) / "gfxbin"
S_ENDPGM = bytes.fromhex("000081bf")


def command_text(*args: str | Path) -> str:
    done = subprocess.run([COMMAND, *args], capture_output=True, encoding="utf-8", check=False)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def command_rows(*args: str | Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in command_text(*args, "--json").splitlines()]


def code_object(**changes: object) -> bytes:
    kernel = {"name": "k", "code": S_ENDPGM, "vgprs": 4, "sgprs": 8, **changes}
    return gfxbin.build_code_object("gfx942", [kernel])
