"""Triton's compiled kernel, by an object with the attributes of Triton 3's `CompiledKernel`."""

from types import SimpleNamespace
from typing import NoReturn

import gfxbin
import pytest
from common import code_object


class CompiledKernel:
    def __init__(
        self, *, shared: int = 0, num_warps: int = 4, hash: str = "0123456789abcdef"
    ) -> None:
        self.hash = hash
        self.asm = {"amdgcn": "s_endpgm", "hsaco": code_object()}
        self.metadata = SimpleNamespace(name="k", shared=shared, num_warps=num_warps, warp_size=64)

    def __getitem__(self, grid: object) -> NoReturn:
        raise AssertionError("this would load the kernel on a GPU")


def launch(row: gfxbin.KernelRow) -> tuple[int | None, ...]:
    return row["launch_lds"], row["launch_workgroup_size"], row["occupancy"]


def test_each_kernel_has_its_own_launch() -> None:
    tried = [CompiledKernel(shared=32768), CompiledKernel(shared=65536, num_warps=2, hash="fe" * 8)]
    rows = list(gfxbin.kernels(tried))
    assert [launch(row) for row in rows] == [(32768, 256, 2), (65536, 128, 1)]
    assert [row["file"] for row in rows] == ["<triton k 01234567>", "<triton k fefefefe>"]
    assert [launch(row) for row in gfxbin.show(tried)] == [launch(row) for row in rows]


def test_a_keyword_overrides_its_figure_alone() -> None:
    [row] = gfxbin.kernels(CompiledKernel(shared=32768), launch_lds=16384)
    assert launch(row) == (16384, 256, 4)


def test_a_gate_sees_the_launch() -> None:
    [change] = gfxbin.diff(CompiledKernel(shared=16384), CompiledKernel(shared=32768, hash="f"))
    assert change["regressions"] == ["occupancy"]


def test_every_kind_of_function_takes_one() -> None:
    kernel = CompiledKernel()
    assert gfxbin.runs_on("MI300X", kernel)
    assert "s_endpgm" in next(gfxbin.disassemble(kernel))["text"]
    text = gfxbin.kernel_text(kernel, "k").replace("s_endpgm", "s_nop 0\ns_endpgm")
    assert next(gfxbin.kernels(gfxbin.edit_kernel(kernel, "k", text)))["code_size"] == 8


def test_what_is_no_amd_kernel_is_refused() -> None:
    for_nvidia = CompiledKernel()
    for_nvidia.asm = {"cubin": b""}
    with pytest.raises(gfxbin.ArgumentError, match="not for AMD"):
        gfxbin.kernels(for_nvidia)
    uncompiled = CompiledKernel()
    del uncompiled.asm
    with pytest.raises(TypeError, match="compiled Triton kernel"):
        gfxbin.kernels(uncompiled)
