//! `llvm-mc` and `launch`

use gfxbin::code_object::CodeObject;

use crate::harness::{Output, Sandbox};

const LLVM_MC: &str = "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx942";
const CLANG_JOB: &str = "-x assembler --target=amdgcn-amd-amdhsa -mcpu=gfx942 -c";

fn target_of(object: &[u8]) -> String {
    CodeObject::parse(object).unwrap().target().unwrap().to_string()
}

#[test]
fn llvm_mc_takes_each_spelling_of_a_flag() {
    let sandbox = Sandbox::new()
        .with("k.s", ".include \"body.inc\"")
        .with("parts/body.inc", "s_nop COUNT")
        .with("flags", "-Iparts -mattr=-xnack -defsym COUNT=3");
    sandbox.run(&format!("{LLVM_MC} -filetype=obj k.s @flags -o a.o")).ok();
    let spaced = "llvm-mc --triple amdgcn--amdhsa --mcpu gfx942 --mattr +xnack,-xnack \
        --filetype obj --defsym=COUNT=0x3 -I parts -- k.s";
    assert_eq!(sandbox.run(spaced).ok().bytes, sandbox.read("a.o"));
    assert_eq!(target_of(&sandbox.read("a.o")), "gfx942:xnack-");
}

#[test]
fn llvm_mc_ignores_nothing() {
    let sandbox = Sandbox::new().with("k.s", "s_nop 0");
    for (flag, words) in [
        ("-show-inst", "Unknown command line argument '-show-inst'"),
        ("-mattr=+dpp", "'+dpp' is not supported"),
        ("-mcpu=gfx9999", "not a recognized processor"),
        ("-triple=x86_64", "not a target for AMD GPUs"),
        ("-filetype=elf", "Cannot find option named 'elf'"),
        ("-o k.s", "k.s"),
        ("other.s", "Too many positional arguments"),
    ] {
        sandbox.run(&format!("{LLVM_MC} k.s {flag}")).says(1, words);
    }
    assert_eq!(sandbox.read("k.s"), b"s_nop 0");
}

#[test]
fn llvm_mc_lists_the_good_lines_and_places_the_bad_ones() {
    let sandbox = Sandbox::new();
    let source = b"top: s_branch top\n  v_mvo_b32 v0, 0\ns_add_u32 s0, s0, x@rel32@lo + 2 * 2\n";
    let output = Output::of(&mut sandbox.command(&format!("{LLVM_MC} -show-encoding")), source);
    let expected = "\
\t.amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"
top:
\ts_branch top                            ; encoding: [A,A,0x82,0xbf]
                                        ;   fixup A - offset: 0, value: top, kind: fixup_si_sopp_br
\ts_add_u32 s0, s0, x@rel32@lo+4          ; encoding: [0x00,0xff,0x00,0x80,A,A,A,A]
                                        ;   fixup A - offset: 4, value: x@rel32@lo+4, kind: FK_PCRel_4
";
    assert_eq!(output.says(1, "<stdin>:2:3: error: ").stdout, expected);

    Output::of(&mut sandbox.command(&format!("{LLVM_MC} -o k.o")), source).says(1, "error");
    assert!(!sandbox.path("k.o").exists());
}

#[test]
fn a_listing_gives_the_object_of_its_source() {
    let source = "1: s_branch 1b\n.long .\n.Ltmp0: .Ltmp1: .long .Ltmp0\n. = . + 4\n\
        .set \"a,b\", 3\n.globl \"a,b\"";
    let sandbox = Sandbox::new().with("k.s", source);
    sandbox.run(&format!("{LLVM_MC} k.s -o listing.s")).ok();
    let object = |file| sandbox.run(&format!("{LLVM_MC} -filetype=obj {file}")).ok().bytes;
    assert_eq!(object("listing.s"), object("k.s"));
}

#[test]
fn a_listing_names_registers_as_its_source_does() {
    let sandbox = Sandbox::new();
    let list = |feature: &str, source: &str| {
        let flags = format!("llvm-mc -triple=amdgcn -mcpu=gfx1100 -mattr={feature}");
        let listing = Output::of(&mut sandbox.command(&flags), source.as_bytes());
        assert_eq!(listing.ok().stdout, source);
    };
    list("-real-true16", "\tv_fma_f16 v0, |v1|, v2, v3 op_sel:[0,1,0,1]\n");
    list("+real-true16", "\tv_add_f16_e32 v0, v1, v2\n\tv_add_f16_e32 v0.l, v1.h, v2.l\n");
    list("+wavefrontsize32", "\t.gfxbin_wavefront_size\t64\n\tv_cmp_eq_u32_e32 vcc, v0, v1\n");
}

#[test]
fn launch_assembles_with_no_compiler() {
    let sandbox = Sandbox::new().with("src/k.s", "s_nop COUNT");
    let mut launch = sandbox.command(&format!("launch missing {CLANG_JOB} -Wa,-defsym,COUNT=1"));
    let output = Output::of(launch.args(["", "-mcpu=gfx90a:xnack+", "src/k.s"]), b"").ok();
    assert_eq!(output.stderr, "");
    assert_eq!(target_of(&sandbox.read("k.o")), "gfx90a:xnack+");

    let refused = sandbox.run(&format!("launch missing {CLANG_JOB} - -o k.o -mllvm"));
    refused.says(1, "cannot run missing");
    sandbox.run(&format!("launch missing {CLANG_JOB} src/k.s -o src/k.s")).says(1, "src/k.s");
    assert_eq!(sandbox.read("src/k.s"), b"s_nop COUNT");
}

#[cfg(unix)]
#[test]
fn launch_leaves_all_else_to_the_compiler() {
    use std::os::unix::fs::PermissionsExt;

    let script = "#!/bin/sh\necho \"$@\"; cat; exit 7";
    let sandbox = Sandbox::new().with("cc", script).with("k.s", "s_nop 0");
    std::fs::set_permissions(sandbox.path("cc"), PermissionsExt::from_mode(0o755)).unwrap();
    for args in [
        "--help".to_owned(),
        CLANG_JOB.replace("-c", "k.s"),
        CLANG_JOB.replace("amdgcn-amd-amdhsa", "x86_64-linux-gnu") + " k.s",
        CLANG_JOB.replace("assembler", "assembler-with-cpp") + " k.s",
        format!("{CLANG_JOB} k.s -MD"),
        format!("{CLANG_JOB} k.s -O3"),
        format!("{CLANG_JOB} k.s -mcpu=gfx1100:xnack+"),
        format!("{CLANG_JOB} k.s -mcode-object-version=3"),
        format!("{CLANG_JOB} k.s -mcode-object-version=+5"),
        format!("{CLANG_JOB} k.s -Xclangas -target-feature -Xclangas xnack"),
        format!("{CLANG_JOB} k.s -Xclangas -target-feature -Xclangas +XNACK"),
        format!("{CLANG_JOB} k.s k.s"),
        format!("{CLANG_JOB} -- k.s"),
        format!("{CLANG_JOB} missing.s"),
        format!("{CLANG_JOB} - -o k.o"),
    ] {
        let mut launch = sandbox.command(&format!("launch ./cc {args}"));
        let output = Output::of(&mut launch, b"v_of_tomorrow v0").says(7, "");
        assert_eq!(output.stdout, format!("{args}\nv_of_tomorrow v0"));
        assert_eq!(output.stderr, "");
    }
    assert!(!sandbox.path("k.o").exists());
}

#[test]
fn launch_leaves_the_default_version_to_an_older_compiler() {
    let sandbox = Sandbox::new().with("k.s", "s_nop 0").with("bin/cc", "");
    let launch = format!("launch bin/cc {CLANG_JOB} k.s");
    let sandbox = sandbox.with("lib/clang/20/include/a.h", "");
    sandbox.run(&launch).ok();
    let sandbox = sandbox.with("lib/clang/19/include/a.h", "");
    sandbox.run(&launch).says(1, "cannot run");
    sandbox.run(&format!("{launch} -mcode-object-version=5")).ok();
}

#[test]
fn a_probe_for_halves_of_registers_gets_llvms_answer() {
    let halves = "v_add_f16 v0.l, v1.l, v2.h";
    let listing = format!(".amdgcn_target \"amdgcn-amd-amdhsa-unknown-gfx1201\"\n{halves}");
    let sandbox = Sandbox::new().with("k.s", halves).with("listing.s", listing);
    sandbox.run(&format!("{LLVM_MC} -mcpu=gfx1100 k.s")).ok();
    sandbox.run(&format!("{LLVM_MC} -mcpu=gfx1201 k.s")).says(1, "k.s:1:");
    sandbox.run(&format!("{LLVM_MC} -mcpu=gfx1201 -mattr=+real-true16 k.s")).ok();
    sandbox.run(&format!("{LLVM_MC} -mcpu=gfx1201 listing.s")).ok();

    let launch = format!("launch missing {CLANG_JOB} -mcpu=gfx1201 k.s");
    sandbox.run(&launch).says(1, "cannot run missing");
    sandbox.run(&format!("{launch} -Xclangas -target-feature -Xclangas +real-true16")).ok();
    sandbox.run("asm --target gfx1201 k.s -o k.o").ok();
}
