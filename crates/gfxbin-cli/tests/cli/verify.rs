//! `gfxbin verify`

use gfxbin_testkit::{
    Bundle, CodeObject, Compressed, DEMO, Elf, FIXTURES, code_object, hip_id, patched,
};
use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::runs_on::{with_local_descriptor, with_undefined_symbol, with_untyped_kernel};

/// Asserts that `verify` finds an error of this check, whose line has all of `words`.
#[track_caller]
fn fails(data: Vec<u8>, check: &str, words: &[&str]) {
    let sandbox = Sandbox::new().with("input", data);
    let text = sandbox.run("verify input").says(1, "").stdout;
    let has_words =
        |line: &str| line.starts_with("error: input") && words.iter().all(|w| line.contains(w));
    assert!(text.lines().any(has_words), "{text}");
    assert!(sandbox.run("verify input --json").column("check").contains(&check.to_owned()));
}

fn kernel(changes: Value) -> Vec<u8> {
    CodeObject::new("gfx90a").kernel("scale", changes).build()
}

#[test]
fn compiler_output_passes() {
    let sandbox = Sandbox::new();
    let output = sandbox.run("verify libdemo.so").ok();
    assert!(output.stdout.contains("checked 3 images and 12 kernels: 0 errors"), "{output:?}");
    // The assembler's fixtures are hand-written, and not all are meant to load.
    let fixtures = std::fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path());
    let compiled = fixtures.filter(|path| !path.ends_with("asm"));
    let output = sandbox.command("verify").args(compiled).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    sandbox.run("verify absent.so").says(2, "absent.so");
}

#[test]
fn metadata_is_checked_against_the_schema() {
    fails(
        kernel(json!({".kernarg_segment_align": null})),
        "schema",
        &["kernel scale", ".kernarg_segment_align is missing"],
    );
    fails(kernel(json!({".vgpr_count": "many"})), "schema", &["`many`; expected an integer"]);
    fails(
        CodeObject::new("gfx90a").note("AMDGPU", 32, b"\x05").build(),
        "schema",
        &["expected a map"],
    );
    fails(CodeObject::new("gfx90a").build(), "schema", &["no metadata"]);
}

#[test]
fn metadata_is_checked_against_symbols_and_descriptors() {
    fails(kernel(json!({".symbol": "other.kd"})), "symbol", &["other", "not defined"]);
    fails(kernel(json!({".group_segment_fixed_size": 512})), "resources", &["is 512", "says 0"]);
    fails(kernel(json!({".wavefront_size": 32})), "resources", &["is 32", "says 64"]);
    fails(kernel(json!({".vgpr_count": 9})), "resources", &["is 9", "reserves 8"]);
    fails(patched(kernel(json!({})), Elf::ALIGN + 18, &[1]), "descriptor", &["no code"]);
}

#[test]
fn oddities_are_notes_and_are_counted() {
    let odd = json!({".sgpr_count": 96});
    let object = CodeObject::new("gfx90a").kernel("a", odd.clone()).kernel("b", odd).build();
    let sandbox = Sandbox::new().with("a.co", &object).with("b.co", &object);
    let text = sandbox.run("verify a.co b.co").ok().stdout;
    assert!(
        text.starts_with("note: a.co: kernel a: ") && text.contains("(and 3 more like it)"),
        "{text}"
    );
    assert_eq!(sandbox.run("verify a.co b.co --json").ok().column("count"), ["2", "2"]);
    sandbox.run("verify a.co --strict").says(1, "");
}

#[test]
fn bundles_are_checked() {
    let good = Bundle::hip("k", &["gfx90a"]);
    let mislabelled = good.clone().entry(&hip_id("gfx942"), code_object("gfx906", "k"));
    fails(mislabelled.compressed(), "target", &["says gfx942", "header says gfx906"]);
    fails(good.clone().claim_size(1 << 20).binary(), "structure", &["truncated"]);
    fails(Bundle::hip("k", &["gfx90a", "gfx90a"]).binary(), "table", &["twice"]);
    fails(good.clone().entry(&hip_id("gfx942"), [0; 64]).binary(), "loader", &["not an AMDGPU"]);
    for frame_checksum in [false, true] {
        let wrong = Compressed { hash: Some([0; 8]), frame_checksum, ..Compressed::default() };
        fails(wrong.of(&good.binary()), "hash", &["hash mismatch"]);
    }
    let long = (0..80).fold(good, |bundle, n| bundle.entry(&hip_id(&format!("gfx{n}")), "text"));
    fails(long.binary(), "table", &["too long", "4096"]);
}

#[test]
fn what_the_loader_refuses_is_an_error() {
    fails(with_undefined_symbol(), "loader", &["symbol k is undefined"]);
    fails(with_local_descriptor(), "loader", &["kernel k", "local symbol"]);
    fails(patched(kernel(json!({})), 8, &[9]), "loader", &["code object v11"]);

    let relocatable = patched(kernel(json!({})), 16, &[1]);
    let entry = |code: Vec<u8>| Bundle::default().entry(&hip_id("gfx90a"), code);
    fails(entry(relocatable).binary(), "loader", &["relocatable"]);
    fails(entry(b"s_endpgm".into()).binary(), "loader", &["not an AMDGPU code object"]);
    fails(entry(Vec::new()).binary(), "structure", &["is empty"]);
    fails(patched(kernel(json!({})), 16, &[0]), "loader", &["ELF type"]);
    let pal = patched(kernel(json!({})), 7, &[65]);
    let pal = Bundle::default().entry("hip-amdgcn-amd-amdhsa--gfx90a", pal);
    fails(pal.binary(), "loader", &["amdpal"]);
    let untyped = Sandbox::new().with("input", with_untyped_kernel()).run("verify input --json");
    assert!(untyped.stdout.contains("no exported function"), "{untyped:?}");
    let hidden = entry(Vec::new()).entry(&hip_id("gfx90a:xnack-"), kernel(json!({})));
    fails(hidden.binary(), "table", &["empty and hides"]);
    fails(entry(entry(kernel(json!({}))).binary()).binary(), "table", &["holds a bundle"]);
    let oldest = Compressed { version: 1, ..Compressed::default() };
    fails(oldest.of(&entry(kernel(json!({}))).binary()), "table", &["version 1"]);
}

#[test]
fn nothing_to_check_is_no_pass() {
    fails(b"no GPU code".into(), "input", &["no GPU code"]);
    let output = Sandbox::new().run("verify libdemo.so --kernel absent --json").says(1, "absent");
    assert_eq!(output.column("check"), ["input"]);
}

#[test]
fn a_wrapper_must_lead_to_a_bundle() {
    let library = std::fs::read(DEMO).unwrap();
    let find =
        |magic: &[u8]| library.windows(magic.len()).position(|bytes| bytes == magic).unwrap();
    fails(
        patched(library.clone(), find(b"FPIH\x01") + 4, &[2]),
        "structure",
        &["wrapper", "version 2"],
    );

    let sections = gfxbin::plumbing::elf::Elf::parse(&library).unwrap().sections().unwrap();
    let span = sections.iter().find(|section| section.name == b".hip_fatbin").unwrap().span;
    let emptied = patched(library.clone(), span.offset as usize, &vec![0; span.size as usize]);
    fails(emptied, "structure", &["wrapper", "no bundle starts"]);
}
