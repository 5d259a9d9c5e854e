//! `replace` and `edit`.

use gfxbin_testkit::code_object;

use crate::harness::{Output, Sandbox};

const SAXPY: &str = "-k saxpy -t gfx942";

fn saxpy_code(sandbox: &Sandbox, file: &str) -> Vec<u8> {
    sandbox.run(&format!("extract {file} {SAXPY} -o -")).ok().bytes
}

fn saxpy_figure(sandbox: &Sandbox, file: &str, key: &str) -> String {
    sandbox.run(&format!("kernels {file} {SAXPY} --json")).ok().column(key).join(" ")
}

fn edit(sandbox: &Sandbox, editor: &str, args: &str) -> Output {
    let mut command = sandbox.command(&format!("edit libdemo.so {args}"));
    command.env_remove("VISUAL").env("EDITOR", editor).env("TMPDIR", sandbox.path("tmp"));
    std::fs::create_dir_all(sandbox.path("tmp")).unwrap();
    Output::of(&mut command, b"")
}

/// An editor that puts `line` before the end of the program.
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
