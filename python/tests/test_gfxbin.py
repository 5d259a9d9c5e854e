import doctest
import io
import lzma
import os
import signal
import struct
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import gfxbin
import pandas
import pytest
from common import COMMAND, DEMO, ROOT, S_ENDPGM, code_object

EM_X86_64 = 62


def test_the_command_is_the_native_program() -> None:
    assert not COMMAND.read_bytes().startswith(b"#!")
    version = subprocess.check_output([COMMAND, "--version"], text=True)
    assert version.split() == ["gfxbin", gfxbin.__version__]


def test_every_figure_follows_its_own_kernel() -> None:
    plain = {"name": "a", "code": S_ENDPGM, "vgprs": 4, "sgprs": 8}
    costly = {
        "name": "b",
        "code": S_ENDPGM * 2,
        "vgprs": 200,
        "sgprs": 40,
        "descriptor": {"wavefront_size32": 0, "uses_dynamic_stack": 1},
        "metadata": {".max_flat_workgroup_size": 64, ".sgpr_spill_count": 2, ".agpr_count": 3},
    }
    together = gfxbin.kernels(gfxbin.build_code_object("gfx1100", [plain, costly]))
    apart = gfxbin.kernels([gfxbin.build_code_object("gfx1100", [k]) for k in (plain, costly)])
    assert list(together) == list(apart)


def test_register_counts_follow_a_kernels_text() -> None:
    text = "v_cmp_eq_f32 vcc, v11, v0\ns_endpgm"
    kernel = {"name": "k", "code": text, "descriptor": {"wavefront_size32": 0}}
    (row,) = gfxbin.kernels(gfxbin.build_code_object("gfx1100", [kernel]))
    assert (row["vgprs"], row["wavefront_size"]) == (12, 64)
    with pytest.raises(gfxbin.ArgumentError, match="needs 12"):
        gfxbin.build_code_object("gfx1100", [{**kernel, "vgprs": 4}])
    with pytest.raises(gfxbin.ArgumentError, match="is required"):
        gfxbin.build_code_object("gfx1100", [{"name": "k", "code": S_ENDPGM}])


def test_occupancy_follows_the_launch() -> None:
    (row,) = gfxbin.kernels(code_object(), launch_lds=32768, workgroup_size=256)
    assert (row["launch_lds"], row["occupancy"]) == (32768, 2)


def test_rows_go_into_pandas() -> None:
    table = pandas.DataFrame(gfxbin.kernels(str(DEMO), target=["gfx942", "gfx11*"], kernel="fir<"))
    assert table.groupby("target").vgpr_spills.sum().to_dict() == {"gfx1100": 0, "gfx942": 89}


def test_verify_checks_the_instructions_if_asked() -> None:
    source = ".type f,@function\nf: ds_read_b32 v1, v0\nv_mov_b32 v0, v1\ns_endpgm"
    data = gfxbin.assemble(source, target="gfx942")
    (wait,) = (row for row in gfxbin.verify(data, code=True) if row["check"] == "wait")
    assert (wait["earlier_address"], wait["address"]) == (0, 8)
    assert all(row["check"] != "wait" for row in gfxbin.verify(data))


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_are_read(kind: type) -> None:
    (image,) = gfxbin.images(kind(DEMO.read_bytes()), target="gfx942", data=True)
    assert (image["uri"], len(image["data"])) == (None, image["size"])
    assert len(list(gfxbin.kernels(kind(image["data"])))) == 4


def test_answers() -> None:
    assert gfxbin.runs_on("MI300X", DEMO)["runs"]
    assert not gfxbin.runs_on("gfx1030", DEMO)["runs"]
    assert "gfx1030" in gfxbin.runs_on("gfx1030", DEMO)["bundles"][0]["reason"]
    assert [row for row in gfxbin.verify(DEMO) if row["severity"] == "error"] == []
    assert "s_endpgm" in next(gfxbin.disassemble(code_object()))["text"]
    assert gfxbin.demangle("_Z1fPf") == "f(float*)"


def test_each_library_answers_for_each_gpu() -> None:
    support = gfxbin.runs_on(["MI300X", "gfx1101"], DEMO)
    assert (bool(support), support["verdict"]) == (False, "partly")
    assert [row["verdict"] for row in support["libraries"]] == ["yes", "no"]
    assert support["overrides"] == {"gfx1101": "11.0.0"}
    assert gfxbin.runs_on("MI300X,gfx1101", DEMO, allow="libdemo")


def test_a_gate_is_true_only_on_evidence() -> None:
    assert gfxbin.runs_on("MI300X", DEMO)
    assert not gfxbin.runs_on("gfx1030", DEMO)
    assert not gfxbin.runs_on("MI300X", b"no GPU code")
    assert not gfxbin.runs_on("MI300X", DEMO, rocm="6.1")
    unsure = gfxbin.runs_on("MI300X", [DEMO, "missing"], on_error=lambda error: None)
    assert (bool(unsure), unsure["verdict"]) == (False, "unknown")
    assert [row["severity"] for row in gfxbin.verify(b"no GPU code")] == ["error"]
    with pytest.raises(TypeError, match="truth value"):
        bool(gfxbin.verify(DEMO))


def test_an_open_file_is_read_whole() -> None:
    names = [row["name"] for row in gfxbin.kernels(DEMO)]
    assert [row["name"] for row in gfxbin.kernels(io.BytesIO(DEMO.read_bytes()))] == names
    with DEMO.open("rb") as file:
        assert [(row["file"], row["name"]) for row in gfxbin.kernels([file])] == [
            (str(DEMO), name) for name in names
        ]
    with DEMO.open() as text, pytest.raises(gfxbin.ArgumentError, match="rb"):
        gfxbin.kernels(text)


def test_an_open_file_is_read_from_its_start_and_stays_where_it_was() -> None:
    file = io.BytesIO()
    end = file.write(DEMO.read_bytes())
    assert (len(list(gfxbin.images(file))), file.tell()) == (3, end)
    with subprocess.Popen(["cat", DEMO], stdout=subprocess.PIPE) as cat:
        assert len(list(gfxbin.images(cat.stdout))) == 3
    with tempfile.NamedTemporaryFile("w+") as text, pytest.raises(gfxbin.ArgumentError, match="rb"):
        gfxbin.kernels(text)


@pytest.mark.parametrize(
    "name", ["images", "kernels", "metadata", "descriptors", "disassemble", "size", "verify"]
)
def test_code_that_was_moved_gives_a_warning(name: str) -> None:
    read = getattr(gfxbin, name)
    marker = b"\x82\xabkernel_name\xa4a.so\xb2kpack_search_paths\x91\xa7a.kpack"
    source = f'.section .rocm_kpack_ref,"a"\n.byte {",".join(map(str, marker))}'
    library = bytearray(gfxbin.assemble(source, target="gfx942"))
    library[18:20] = EM_X86_64.to_bytes(2, "little")
    with pytest.warns(gfxbin.UnreadCodeWarning, match=r"a\.kpack"):
        list(read(library))


def test_a_variant_has_its_name_and_its_launch() -> None:
    code = next(iter(gfxbin.images(DEMO, target="gfx942", data=True)))["data"]
    name = "demo-Sig-F__x--Arch_gfx942"
    directory = struct.pack("<5I", 16384, 256, 0, len(code), len(name) + 1) + f"{name}\0".encode()
    header = b"AKS2" + struct.pack("<3I", len(directory + code), 1, len(directory))
    rows = list(gfxbin.kernels(header + lzma.compress(directory + code), kernel="Sig-F__x"))
    assert [(row["variant"], row["launch_lds"]) for row in rows] == [(name, 16384)] * 4


def test_diff_judges_changes() -> None:
    spilling = code_object(metadata={".vgpr_spill_count": 2})
    assert gfxbin.diff(code_object(), spilling)[0]["regressions"] == ["spills"]
    assert gfxbin.diff(code_object(), spilling, allow_spills=2)[0]["regressions"] == []
    assert gfxbin.diff(spilling, spilling).passed
    assert not gfxbin.diff(spilling, spilling, max_spills=1).passed
    assert gfxbin.diff(DEMO, DEMO, ignore="absent").unmatched_rules == ["absent"]
    with pytest.raises(gfxbin.NoMatchError, match="no kernels were compared"):
        gfxbin.diff(DEMO, DEMO, kernel="absent")


def test_slim_writes_a_smaller_file(tmp_path: Path) -> None:
    report = gfxbin.slim(DEMO, tmp_path / "small.so", keep="gfx942")
    assert report["size_after"] == (tmp_path / "small.so").stat().st_size < DEMO.stat().st_size
    assert [image["target"] for image in gfxbin.images(tmp_path)] == ["gfx942"]
    with pytest.raises(gfxbin.ArgumentError, match="exactly one"):
        gfxbin.slim(DEMO, keep="gfx942")
    with pytest.raises(gfxbin.NoMatchError, match="gfx1100"):
        gfxbin.slim(DEMO, keep="gfx803", dry_run=True)


def test_slim_rewrites_a_compressed_tar_file(tmp_path: Path) -> None:
    with tarfile.open(tmp_path / "fat.tar.xz", "w:xz") as archive:
        archive.add(DEMO, "lib/libdemo.so")
    gfxbin.slim(tmp_path / "fat.tar.xz", tmp_path / "thin.tar.xz", keep="gfx942")
    with tarfile.open(tmp_path / "thin.tar.xz", "r:xz") as archive:
        library = archive.extractfile("lib/libdemo.so").read()
    assert [image["target"] for image in gfxbin.images(library)] == ["gfx942"]


def test_slim_removes_the_files_of_other_gpus(tmp_path: Path) -> None:
    for target in ["gfx90a", "gfx942"]:
        (tmp_path / f"{target}.co").write_bytes(gfxbin.assemble(".long 1", target=target))
    gfxbin.slim(tmp_path, keep="gfx942", keep_files=True, in_place=True)
    assert len(list(tmp_path.iterdir())) == 2
    report = gfxbin.slim(tmp_path, keep="gfx942", in_place=True)
    assert [file["deleted"] for file in report["files"]] == [True, False]
    assert list(tmp_path.iterdir()) == [tmp_path / "gfx942.co"]


@pytest.mark.parametrize("compress", [False, True])
def test_bundles_round_trip(compress: bool) -> None:
    entries = gfxbin.unbundle(gfxbin.bundle({"gfx942": code_object()}, compress=compress))
    assert entries == {"hipv4-amdgcn-amd-amdhsa--gfx942": code_object()}
    assert gfxbin.unbundle(gfxbin.bundle(entries)) == entries


def test_a_bundles_keys_are_gpus() -> None:
    entries = gfxbin.unbundle(gfxbin.bundle({"MI300X": code_object(), "amdgcnspirv": b"code"}))
    assert [name.split("--")[1] for name in entries] == ["gfx942", "amdgcnspirv"]


def test_an_object_bundle_gives_its_real_host() -> None:
    entries = gfxbin.unbundle(ROOT / "crates/gfxbin-testkit/fixtures/rdc.o")
    (host,) = (code for name, code in entries.items() if name.startswith("host-"))
    assert host.startswith(b"\x7fELF")
    assert list(gfxbin.images(host)) == []


def test_the_assembler_reports_every_error() -> None:
    assert gfxbin.assemble(".long 1", target="gfx942").startswith(b"\x7fELF")
    with pytest.raises(gfxbin.ArgumentError, match=r"(?s)\.oops.*\.again"):
        gfxbin.assemble(".oops\n.again", target="gfx942")


def test_the_assembler_takes_variables_files_and_bytes(tmp_path: Path) -> None:
    (tmp_path / "nop.inc").write_text("s_nop count")
    source = b'; caf\xe9\n.include "nop.inc"\n.warning "careful"'
    with pytest.warns(UserWarning, match="3:1: careful"):
        made = gfxbin.assemble(source, target="gfx942", defsym={"count": 3}, include=[tmp_path])
    assert bytes.fromhex("030080bf") in made
    compare = "v_cmp_eq_u32 s[0:1], v0, v1"
    gfxbin.assemble(compare, target="gfx1100", wavefront_size=64, code_object_version=5)
    with pytest.raises(gfxbin.ArgumentError, match="1:14"):
        gfxbin.assemble(compare, target="gfx1100")


def test_a_source_assembles_to_the_same_source() -> None:
    text = gfxbin.source(DEMO, target="gfx942", kernel="saxpy")
    assert gfxbin.source(gfxbin.assemble(text, shared=True)) == text
    with pytest.raises(gfxbin.ArgumentError, match="3 images match"):
        gfxbin.source(DEMO)
    with pytest.raises(gfxbin.NoMatchError):
        gfxbin.source(DEMO, kernel="nothing")


def test_errors_are_typed_and_placed(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError) as missing:
        gfxbin.kernels(tmp_path / "missing")
    assert missing.value.file == str(tmp_path / "missing")
    with pytest.raises(gfxbin.FormatError) as cut:
        list(gfxbin.kernels(code_object()[:100]))
    assert cut.value.offset == 100
    with pytest.raises(ValueError, match="ends in"):
        gfxbin.kernels(DEMO, target="gfx90a:xnack")
    with pytest.raises(TypeError, match="targets"):
        gfxbin.kernels(DEMO, targets="gfx90a")
    with pytest.raises(TypeError, match="expected a path"):
        gfxbin.kernels(3)


def test_an_error_need_not_end_the_rows() -> None:
    errors = []
    assert len(list(gfxbin.kernels(["missing", DEMO], on_error=errors.append))) == 12
    assert [type(error) for error in errors] == [gfxbin.NotFoundError]


@pytest.mark.parametrize("call", [gfxbin.size, lambda path: next(gfxbin.kernels(path))])
def test_other_threads_run_and_ctrl_c_is_answered(
    call: Callable[..., object], tmp_path: Path
) -> None:
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    ends = []

    def interrupt_the_reader() -> None:
        ends.append(pipe.open("wb"))
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_the_reader).start()
    with pytest.raises(KeyboardInterrupt):
        call(pipe)
    ends[0].close()


def test_a_kernel_is_edited_in_bytes_and_put_back(tmp_path: Path) -> None:
    library = DEMO.read_bytes()
    text = gfxbin.kernel_text(library, "saxpy", target="gfx942")
    text = text.replace("s_endpgm", "v_mov_b32 v99, 0\ns_endpgm")
    edited = gfxbin.edit_kernel(library, "saxpy", text, target="gfx942")
    [kernel] = gfxbin.kernels(edited, kernel="saxpy", target="gfx942")
    assert kernel["vgprs"] == 100

    [image] = gfxbin.images(edited, target="gfx942", data=True)
    assert gfxbin.replace(library, image["data"]) == edited
    report = gfxbin.replace(DEMO, image["data"], tmp_path / "new.so")
    assert report["size_after"] == len(edited) == (tmp_path / "new.so").stat().st_size
    with pytest.raises(gfxbin.ArgumentError, match="unknown instruction"):
        gfxbin.edit_kernel(library, "saxpy", text + "nonsense", target="gfx942")


def test_the_manual(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/python.md").read_text().replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(page, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert (failed, attempted > 5) == (0, True)
