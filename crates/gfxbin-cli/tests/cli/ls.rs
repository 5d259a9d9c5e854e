use std::io::Read;
use std::process::Stdio;

use gfxbin_testkit::{Bundle, Elf, code_object, hip_id, msgpack, padded, zip};
use serde_json::json;

use crate::harness::{Output, Sandbox};

#[test]
fn the_table_sums_each_file_and_gpu() {
    let bundle =
        Bundle::default().entry(&hip_id("gfx1030"), [1; 1000]).entry(&hip_id("gfx906"), [1; 10]);
    let sandbox = Sandbox::new().with("a", padded(64, &[&bundle.binary(), &bundle.compressed()]));
    let table = "\
TARGET   IMAGES     SIZE  FILE
gfx906        2     20 B  a
gfx1030       2  2.0 KiB  a
";
    assert_eq!(sandbox.run("ls a").ok().stdout, table);
}

#[test]
fn json_has_a_row_for_each_device_image() {
    let sandbox = Sandbox::new()
        .with("d/bare", code_object("gfx803", "k"))
        .with("d/packed", Bundle::hip("k", &["gfx90a:xnack+"]).compressed());
    let output = sandbox.run("ls --json d").ok();
    assert_eq!(output.column("file"), ["d/bare", "d/packed"]);
    assert_eq!(output.column("id"), ["null", "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+"]);
    assert_eq!(output.column("target"), ["gfx803", "gfx90a:xnack+"]);
    assert_eq!(output.column("format"), ["elf", "null"]);
    assert_eq!(output.rows()[1]["size"], code_object("gfx90a", "k").len());
}

#[test]
fn filters_choose_gpus_and_kernels() {
    let sandbox = Sandbox::new().with("other", code_object("gfx942", "other"));
    let targets = |flags| sandbox.run(&format!("ls --json . {flags}")).ok().column("target");
    assert_eq!(targets("--target GFX90A"), ["gfx90a:xnack-"]);
    assert_eq!(targets("--target gfx11*,gfx90a:xnack-"), ["gfx1100", "gfx90a:xnack-"]);
    assert_eq!(targets("-t gfx942 -t gfx1100 --kernel fir<16>"), ["gfx1100", "gfx942"]);
}

#[test]
fn a_filter_that_matches_nothing_says_what_there_is() {
    let sandbox = Sandbox::new();
    sandbox.run("ls libdemo.so -t gfx90a:xnack+").says(1, "for gfx90a:xnack-, gfx942 and gfx1100");
    sandbox.run("ls libdemo.so -t gxf942").says(1, "did you mean gfx942?");
    sandbox.run("ls libdemo.so -k nope").says(1, "no kernel's name contains `nope`");
    sandbox.run("ls libdemo.so -t gfx90a:xnack").says(2, "ends in + or -");
}

#[test]
fn no_gpu_code_is_said_and_is_no_failure() {
    let output = Sandbox::new().with("notes", "CCOB is a magic").run("ls notes");
    assert_eq!(output.says(0, "notes: no GPU code").stdout, "");
}

#[test]
fn a_library_whose_code_was_moved_names_the_archives() {
    let paths = ["../.kpack/blas_@GFXARCH@.kpack"];
    let marker = msgpack(&json!({"kernel_name": "lib/libblas.so", "kpack_search_paths": paths}));
    let sandbox = Sandbox::new().with("a.so", Elf::host(&[(".rocm_kpack_ref", &marker)]).build());
    sandbox
        .run("ls a.so")
        .says(0, "kpack archives, as lib/libblas.so: ../.kpack/blas_@GFXARCH@.kpack");
}

#[test]
fn an_error_does_not_end_the_run() {
    let output = Sandbox::new().run("ls --json missing libdemo.so").says(2, "error: missing: ");
    assert_eq!(output.rows().len(), 3);
}

#[test]
fn memory_uris_are_refused() {
    Sandbox::new().run("ls memory://12#offset=0x10&size=4").says(2, "memory of a running process");
}

#[test]
fn standard_input_is_read() {
    let sandbox = Sandbox::new();
    let wheel = zip(true, &[("lib.so", &sandbox.read("libdemo.so"))]);
    let output = Output::of(&mut sandbox.command("ls --json -"), &wheel).ok();
    assert_eq!(output.column("file"), ["-!lib.so"; 3]);
}

#[test]
fn names_from_a_file_stay_text() {
    let name = "=cmd\x1b[2J\u{9b}\u{202e}";
    let bundle =
        Bundle::default().entry(name, "x").entry(&hip_id(name), "x").claim_size(99).binary();
    let sandbox = Sandbox::new().with("w", zip(true, &[(name, &bundle)]));
    for flags in ["", "-l", "--json", "--csv"] {
        let output = sandbox.run(&format!("ls w {flags}")).says(2, "=cmd\\u{1b}");
        let text = output.stdout + &output.stderr;
        assert!(text.chars().all(|c| matches!(c, ' '..='~' | '\n')), "{text:?}");
    }
    assert_eq!(sandbox.run("ls w --json").column("id"), [name]);
    assert!(sandbox.run("ls w --csv").stdout.contains(",'=cmd"));
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let many = (0..5000)
        .fold(Bundle::default(), |bundle, n| bundle.entry(&hip_id(&format!("gfx{n}")), "x"));
    let sandbox = Sandbox::new().with("many", many.binary());
    for flags in ["-l", "--json", "--csv"] {
        let mut command = sandbox.command(&format!("ls many {flags}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{flags}");
    }
}
