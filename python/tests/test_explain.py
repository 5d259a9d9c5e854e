from pathlib import Path

import gfxbin

DEMO = Path(__file__).parents[2] / "examples" / "libdemo.so"


def test_the_rows_of_one_kernel_agree() -> None:
    [function] = gfxbin.explain(DEMO, target="gfx942", kernel="fir<144")
    [loop] = gfxbin.loops(DEMO, target="gfx942", kernel="fir<144")
    blocks = list(gfxbin.blocks(DEMO, target="gfx942", kernel="fir<144"))
    instructions = list(gfxbin.instructions(DEMO, target="gfx942", kernel="fir<144"))

    assert loop["header"] == function["loops"][0]["header"]
    assert (len(blocks), len(instructions)) == (function["blocks"], function["instructions"])
    assert max(row["live_vgprs"] for row in instructions) == function["peak_vgprs"] == 128
    in_loop = [row["spill"] for row in instructions if row["loop"] == loop["header"]]
    assert in_loop.count("scratch_store") == loop["scratch_stores"] > 0


def test_a_listing_shows_the_live_registers() -> None:
    [listing] = gfxbin.disassemble(DEMO, target="gfx942", kernel="saxpy", live=True)
    assert "1v   3s  v0 s[0:2]\n" in listing["text"]
