//! `replace` and `edit`.

use gfxbin_testkit::code_object;

#[cfg(unix)]
use crate::harness::Output;
use crate::harness::Sandbox;

const SAXPY: &str = "-k saxpy -t gfx942";

fn saxpy_code(sandbox: &Sandbox, file: &str) -> Vec<u8> {
    sandbox.run(&format!("extract {file} {SAXPY} -o -")).ok().bytes
}

#[cfg(unix)]
fn saxpy_figure(sandbox: &Sandbox, file: &str, key: &str) -> String {
    sandbox.run(&format!("kernels {file} {SAXPY} --json")).ok().column(key).join(" ")
}

#[cfg(unix)]
fn edit(sandbox: &Sandbox, editor: &str, args: &str) -> Output {
    edit_file(sandbox, editor, &format!("libdemo.so {args}"))
}

#[cfg(unix)]
fn edit_file(sandbox: &Sandbox, editor: &str, args: &str) -> Output {
    let mut command = sandbox.command(&format!("edit {args}"));
    command.env_remove("VISUAL").env("EDITOR", editor).env("TMPDIR", sandbox.path("tmp"));
    std::fs::create_dir_all(sandbox.path("tmp")).unwrap();
    Output::of(&mut command, b"")
}

/// An editor that puts `line` before the end of the program.
#[cfg(unix)]
fn inserting(line: &str) -> String {
    format!("perl -pi -e 's/s_endpgm/{line}\\n s_endpgm/'")
}

#[test]
fn replace_takes_a_uri_or_finds_the_image() {
    let sandbox = Sandbox::new();
    let mut new = saxpy_code(&sandbox, "libdemo.so");
    new.resize(new.len() + 20_000, 0);
    let sandbox = sandbox.with("new.hsaco", &new);
    let uri = sandbox.run(&format!("ls libdemo.so {SAXPY} --json")).ok().column("uri").remove(0);

    let row = sandbox.run(&format!("replace {uri} new.hsaco -o a.so --json")).ok();
    assert_eq!(row.column("image_size_after"), [new.len().to_string()]);
    assert_eq!(saxpy_code(&sandbox, "a.so"), new);
    sandbox.run("replace libdemo.so new.hsaco --in-place").ok();
    assert_eq!(sandbox.read("libdemo.so"), sandbox.read("a.so"));
}

#[test]
fn replace_loses_nothing() {
    let sandbox = Sandbox::new().with("other.hsaco", code_object("gfx942", "other"));
    let uri = sandbox.run(&format!("ls libdemo.so {SAXPY} --json")).ok().column("uri").remove(0);
    let replace = |rest: &str| sandbox.run(&format!("replace {uri} other.hsaco {rest}"));

    replace("-o a.so").says(2, "it lacks the kernel saxpy");
    replace("-f -o libdemo.so").says(2, "only with --in-place");
    replace("-f -o other.hsaco").says(2, "would replace an input");
    sandbox.run("replace libdemo.so other.hsaco -o a.so").says(1, "no image has the target");
    assert_eq!(sandbox.names(""), ["libdemo.so", "other.hsaco"]);
    replace("--force -o a.so").says(0, "taken although it lacks the kernel");
}

#[cfg(unix)]
#[test]
fn the_descriptor_and_the_metadata_follow_an_edit() {
    let sandbox = Sandbox::new();
    let args = format!("{SAXPY} -o a.so");
    let output = edit(&sandbox, &inserting("v_accvgpr_write_b32 a9, v150"), &args).ok();
    assert!(output.stdout.contains("8 → 3 waves"), "{}", output.stdout);
    assert_eq!(saxpy_figure(&sandbox, "a.so", "vgprs"), "162");
    assert_eq!(saxpy_figure(&sandbox, "a.so", "agprs"), "10");
    let descriptor = sandbox.run(&format!("descriptor a.so {SAXPY}")).ok().stdout;
    assert!(descriptor.contains("accum_offset 152") && descriptor.contains("next_free_vgpr 168"));
    assert!(sandbox.names("tmp").is_empty());

    edit(&sandbox, &inserting("s_mov_b32 s90, 0"), &args).ok();
    assert_eq!(saxpy_figure(&sandbox, "a.so", "sgprs"), "97");
    sandbox.run("verify a.so").ok();
    edit(&sandbox, "perl -pi -e 's/(group_segment_fixed_size) 0/$1 512/'", &args).ok();
    assert_eq!(saxpy_figure(&sandbox, "a.so", "lds"), "512");
}

#[cfg(unix)]
#[test]
fn only_the_chosen_kernel_is_opened() {
    let sandbox = Sandbox::new();
    let shown = edit(&sandbox, "cat", &format!("{SAXPY} -o a.so")).ok().stdout;
    assert!(shown.contains("saxpy") && !shown.contains("transpose"), "{shown}");
    assert_eq!(sandbox.read("a.so"), sandbox.read("libdemo.so"));

    edit(&sandbox, "false", "-k saxpy -o b.so").says(2, "kernels match; choose one of: gfx");
    edit(&sandbox, "false", "-k fir -t gfx942 -o b.so").says(2, "fir<144>");
    edit(&sandbox, "false", "-k nothing -o b.so").says(1, "no kernel matches");
    edit(&sandbox, "false", &format!("{SAXPY} -o libdemo.so")).says(2, "only with --in-place");
}

#[cfg(unix)]
#[test]
fn what_cannot_be_written_is_refused_before_the_editor_opens() {
    let sandbox = Sandbox::new().with("other.hsaco", code_object("gfx942", "other"));
    for (args, cause) in [
        ("-o other.hsaco", "would replace GPU code"),
        ("-o other.hsaco/new/a.so", "other.hsaco"),
        ("-o a.so --resume lost.s", "lost.s"),
    ] {
        let refusal = edit(&sandbox, "false", &format!("{SAXPY} {args}")).says(2, cause);
        assert!(!refusal.stderr.contains("the editor"), "{}", refusal.stderr);
    }
    let mut piped = sandbox.command(&format!("edit - {SAXPY} -o a.so"));
    Output::of(piped.env("VISUAL", "false"), &sandbox.read("libdemo.so")).says(2, "on the disk");
    assert_eq!(sandbox.names(""), ["libdemo.so", "other.hsaco", "tmp"]);
    assert!(sandbox.names("tmp").is_empty());
}

#[cfg(unix)]
#[test]
fn the_text_is_kept_after_an_error_and_can_be_reopened() {
    let sandbox = Sandbox::new();
    let args = format!("{SAXPY} -o a.so");
    let failed = edit(&sandbox, &inserting("s_nopp 7"), &args).says(2, "--resume");
    assert!(!sandbox.path("a.so").exists());
    let kept = format!("tmp/{}", sandbox.names("tmp")[0]);
    let text = String::from_utf8(sandbox.read(&kept)).unwrap();
    let line = text.lines().position(|line| line.contains("s_nopp")).unwrap() + 1;
    assert!(failed.stderr.contains(&format!("{kept}:{line}:")), "{}", failed.stderr);

    let as_windows_saves_it = r"perl -pi -e 's/s_nopp/s_nop/; s/\n/\r\n/'";
    edit(&sandbox, as_windows_saves_it, &format!("{args} --resume {kept}")).ok();
    assert!(sandbox.run(&format!("disasm a.so {SAXPY}")).ok().stdout.contains("s_nop 7"));
}

#[cfg(unix)]
#[test]
fn an_edit_that_loses_a_wait_is_refused() {
    let sandbox = Sandbox::new();
    let editor = "perl -ni -e 'print unless /s_waitcnt vmcnt/'";
    edit(&sandbox, editor, &format!("{SAXPY} -o a.so")).says(2, "vmcnt");
    assert!(!sandbox.path("a.so").exists());
    edit(&sandbox, editor, &format!("{SAXPY} -o a.so --force")).ok();
}

#[cfg(unix)]
#[test]
fn an_edit_whose_instruction_would_lose_bits_is_refused() {
    let sandbox = Sandbox::new();
    edit(&sandbox, &inserting("s_nop 0x10000"), &format!("{SAXPY} -o a.so")).says(2, "0x10000");
    let rows = edit(&sandbox, &inserting("s_nop 0"), &format!("{SAXPY} -o a.so --json")).ok();
    assert_eq!(rows.column("target"), ["gfx942"]);
}

#[cfg(unix)]
#[test]
fn debug_information_is_not_dropped_in_place_unasked() {
    let sandbox = with_two_kernels();
    sandbox.run("asm two.s -g --shared -o two.co").ok();
    let args = "two.co -k free --in-place";
    edit_file(&sandbox, &inserting("s_nop 0"), args).says(2, "debug information");
    edit_file(&sandbox, &inserting("s_nop 0"), &format!("{args} --strip-debug")).ok();
}

#[cfg(unix)]
#[test]
fn an_edit_that_uses_scratch_must_ask_for_some() {
    let sandbox = Sandbox::new();
    let attempt = |editor: &str| edit(&sandbox, editor, &format!("{SAXPY} -o a.so"));
    let store = inserting("scratch_store_dword off, v0, off");
    attempt(&store).says(2, "set .amdhsa_private_segment_fixed_size and");
    let sized =
        format!("{store} -e ';s/private_segment_fixed_size 0/private_segment_fixed_size 4/'");
    attempt(&sized).says(2, "set .amdhsa_enable_private_segment");
    attempt(&format!("{sized} -e ';s/enable_private_segment 0/enable_private_segment 1/'")).ok();
    assert_eq!(saxpy_figure(&sandbox, "a.so", "scratch"), "4");
}

/// Two kernels in `two.co`, the first with launch bounds.
#[cfg(unix)]
fn with_two_kernels() -> Sandbox {
    let mut source = String::from(".amdgcn_target \"amdgcn-amd-amdhsa--gfx906\"\n");
    let mut metadata = String::from("amdhsa.version: [1, 2]\namdhsa.kernels:\n");
    for (name, bound) in [("bounded", 512), ("free", 1024)] {
        source += &format!(
            ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n\
             v_mov_b32 v0, 1\ns_endpgm\n.size {name}, .-{name}\n\
             .rodata\n.p2align 6\n.amdhsa_kernel {name}\n\
             .amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel\n"
        );
        metadata += &format!(
            "- {{.name: {name}, .symbol: {name}.kd, .max_flat_workgroup_size: {bound}, \
             .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: 0, \
             .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 7, .vgpr_count: 1}}\n"
        );
    }
    source += &format!(".amdgpu_metadata\n{metadata}.end_amdgpu_metadata\n");
    let sandbox = Sandbox::new().with("two.s", source.as_bytes());
    sandbox.run("asm --shared two.s -o two.co").ok();
    sandbox
}

#[cfg(unix)]
#[test]
fn sections_and_macros_of_an_edit_do_not_reach_the_next_kernel() {
    let included = ".macro v_mov_b32_e32 a, b\n.endm\n.macro .size a, b\n.error\n.endm\n";
    let sandbox = with_two_kernels().with("macros.inc", included);
    let editor = r#"printf '.include "macros.inc"\n.section .rodata\n.long 7\n' >>"#;
    edit_file(&sandbox, editor, "two.co -k bounded -o new.co").ok();
    let source = sandbox.run("disasm --source new.co").ok().stdout;
    assert!(source.contains("free:\n\tv_mov_b32_e32 v0, 1\n\ts_endpgm"), "{source}");
}

#[cfg(unix)]
#[test]
fn the_registers_of_code_that_is_added_at_the_end_are_counted() {
    let function = ".type more,@function\nmore: v_mov_b32 v90, 0\ns_setpc_b64 s[8:9]\n\
                    .size more, .-more";
    for (jump, end) in [
        ("s_branch .Lmore", ".Lmore: v_mov_b32 v90, 0\ns_endpgm\n.byte 1"),
        ("s_branch .Lmore", ".size free, .-free\n.Lmore: v_mov_b32 v90, 0\ns_endpgm"),
        ("s_call_b64 s[8:9], more", function),
    ] {
        let sandbox = with_two_kernels().with("end.s", end);
        let editor = format!(r#"f() {{ {} "$1"; cat end.s >> "$1"; }}; f"#, inserting(jump));
        edit_file(&sandbox, &editor, "two.co -k free -o new.co").ok();
        let row = sandbox.run("kernels new.co -k free --json").ok();
        assert_eq!(row.column("vgprs"), ["91"], "{end}");
    }
}

#[cfg(unix)]
#[test]
fn more_registers_must_leave_room_for_the_launch_bounds() {
    let sandbox = with_two_kernels();
    let editor = inserting("v_mov_b32 v200, 0");
    edit_file(&sandbox, &editor, "two.co -k bounded -o new.co")
        .says(2, "built for workgroups of 512, and now only 256 fit");
    let shown = edit_file(&sandbox, &editor, "two.co -k free -o new.co").ok().stdout;
    assert!(shown.contains("1024 → 256 work-items"), "{shown}");
}

#[cfg(unix)]
#[test]
fn a_file_that_is_overwritten_during_the_edit_is_left_alone() {
    let sandbox = Sandbox::new();
    edit(&sandbox, "perl -pi -e 's/v_fmac_f32/v_mul_f32/'", &format!("{SAXPY} -o next.so")).ok();
    let editor = format!("cat next.so > libdemo.so; {}", inserting("s_nop 0"));
    edit(&sandbox, &editor, &format!("{SAXPY} --in-place")).says(2, "no longer");
    assert_eq!(sandbox.read("libdemo.so"), sandbox.read("next.so"));

    edit(&sandbox, ": > libdemo.so; true", &format!("{SAXPY} --in-place")).says(2, "--resume");
}
