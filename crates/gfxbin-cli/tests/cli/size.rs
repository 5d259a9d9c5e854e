use gfxbin_testkit::{Bundle, CodeObject, Section, hip_id};
use serde_json::json;

use crate::harness::Sandbox;

fn sum(sandbox: &Sandbox, command: &str, key: &str) -> u64 {
    sandbox.run(command).ok().rows().iter().map(|row| row[key].as_u64().unwrap()).sum()
}

#[test]
fn the_rows_of_every_key_add_up_to_the_images() {
    let mixed = Bundle::hip("k", &["gfx906"]).entry(&hip_id("gfx908"), b"BC\xc0\xde").compressed();
    let sandbox = Sandbox::new().with("mixed", mixed);
    let total = sum(&sandbox, "ls . --json", "size");
    let stored = sum(&sandbox, "size . --json", "stored");
    assert!(stored < total);
    for key in ["target", "file", "section", "kernel", "template", "kernel --top 2"] {
        let command = format!("size . --json --by {key}");
        assert_eq!(sum(&sandbox, &command, "bytes"), total, "{key}");
        assert_eq!(sum(&sandbox, &command, "stored"), stored, "{key}");
    }
}

#[test]
fn a_kernel_owns_its_instructions() {
    let sandbox = Sandbox::new();
    let output = sandbox.run("size libdemo.so --json --by template --kernel fir").ok();
    assert_eq!(output.column("label"), ["fir"]);
    assert_eq!(
        output.rows()[0]["bytes"],
        sum(&sandbox, "kernels libdemo.so --json -k fir", "code_size")
    );
}

#[test]
fn the_summary_says_what_could_be_saved() {
    let mut object = CodeObject::new("gfx906").kernel("k", json!({}));
    object.elf.sections.push(Section::new(".debug_info", [1; 2048]));
    let bundle = Bundle::default()
        .entry(&hip_id("gfx906"), object.build())
        .entry(&hip_id("gfx908"), [1; 512]);
    let sandbox = Sandbox::new().with("a", bundle.binary().repeat(2));
    let text = sandbox.run("size a").ok().stdout;
    for words in
        ["4.9 KiB, in 2 images", "would remove 4.0 KiB", "--keep gfx906` would save about 1.0 KiB"]
    {
        assert!(text.contains(words), "{words}\n{text}");
    }
}
