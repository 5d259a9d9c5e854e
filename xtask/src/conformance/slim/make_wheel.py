"""Writes `in.whl` around `lib.so`. The argument says how: `plain`, `zip64` or `streamed`.

It also has two files of a GPU that is never kept, with entries for their folders.
"""

import base64
import hashlib
import io
import sys
import zipfile
from pathlib import Path


class Pipe(io.FileIO):
    """As it cannot seek, `zipfile` puts each member's sizes in a data descriptor."""

    def seek(self, *_: int) -> int:
        raise OSError


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


files = {
    "demo/miopen/db/gfx803_64.HIP.fdb.txt": b"tuning",
    "demo/lib.so": Path("lib.so").read_bytes(),
    "demo/a,b.txt": b"text",
    "demo/miopen/db/gfx803_36.HIP.fdb.txt": b"tuning",
    "demo-1.dist-info/METADATA": b"Metadata-Version: 2.1\nName: demo\nVersion: 1\n",
    "demo-1.dist-info/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
}
rows = [f'"{name}",sha256={digest(data)},{len(data)}\r\n' for name, data in files.items()]
files["demo-1.dist-info/RECORD"] = ("".join(rows) + "demo-1.dist-info/RECORD,,\r\n").encode()

kind = sys.argv[1]
if kind == "zip64":
    zipfile.ZIP64_LIMIT = 16
open_output = Pipe if kind == "streamed" else io.FileIO
with open_output("in.whl", "w") as out, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as wheel:
    for folder in ["demo/", "demo/miopen/", "demo/miopen/db/"]:
        wheel.writestr(folder, b"")
    for name, data in files.items():
        wheel.writestr(name, data)
