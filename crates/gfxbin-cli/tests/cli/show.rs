use gfxbin_testkit::{CodeObject, Elf, patched};
use serde_json::json;

use crate::harness::Sandbox;

#[test]
fn one_kernel_fills_one_screen() {
    let shown = Sandbox::new().run("show libdemo.so -k fir<144").ok().stdout;
    for words in [
        "void fir<144>(float const*, float*, int)\n",
        "9 of 16 waves a SIMD, limited by VGPRs\n",
        "5 fewer VGPRs: 10 waves, but",
        "    16     4  by_value       int\n",
        "2 more matched",
    ] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
    assert!(shown.lines().position(|line| line.contains("more matched")) < Some(24));
}

#[test]
fn padding_that_lds_caused_is_no_saving() {
    let shown = Sandbox::new().run("show libdemo.so -k transpose -t gfx942").ok().stdout;
    assert!(shown.contains("12 VGPRs (264 reserved)") && shown.contains("limited by LDS\n"));
    assert!(shown.contains("next step  3840 fewer bytes of LDS: 2 waves"), "{shown}");
}

#[test]
fn an_exact_name_wins() {
    let object = CodeObject::new("gfx906").kernel("add_one", json!({})).kernel("add", json!({}));
    let sandbox = Sandbox::new().with("k", object.build());
    assert!(sandbox.run("show k -k add").ok().stdout.starts_with("add\n"));
    assert_eq!(sandbox.run("show k -k add --json").ok().column("name"), ["add_one", "add"]);
    sandbox.run("show k -k sub").says(1, "no kernel's name contains").says(1, "its kernels are");
}

#[test]
fn the_lowest_occupancy_sorts_first() {
    let rows = Sandbox::new().run("kernels libdemo.so -t gfx942 --sort occupancy --json").ok();
    assert_eq!(rows.column("occupancy"), ["1", "4", "8", "8"]);
    assert_eq!(rows.column("limited_by"), ["lds", "vgprs", "hardware", "hardware"]);
}

#[test]
fn lds_from_the_launch_is_named_and_counts_in_the_advice() {
    let arguments = json!([{".offset": 0, ".size": 4, ".value_kind": "hidden_dynamic_lds_size"}]);
    let object = CodeObject::new("gfx942").kernel("k", json!({".args": arguments}));
    let sandbox = Sandbox::new().with("k", object.build());
    assert!(sandbox.run("show k").ok().stdout.contains("occupancy  at most 8 of 8 waves"));
    let shown = sandbox.run("show k --launch-lds 32768 --workgroup-size 256").ok().stdout;
    for words in [
        "and 32768 more at launch\n",
        "occupancy  2 of 8 waves a SIMD, limited by LDS\n",
        "11264 fewer bytes of LDS: 3 waves\n",
    ] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
}

#[test]
fn padding_that_limits_the_occupancy_is_called_reserved() {
    const PGM_RSRC1: usize = Elf::ALIGN + 48;
    let object = CodeObject::new("gfx906").kernel("k", json!({})).build();
    // Nine granules of SGPRs, where the metadata states 8 registers.
    let padded = patched(object, PGM_RSRC1, &(8_u32 << 6).to_le_bytes());
    let shown = Sandbox::new().with("k", padded).run("show k").ok().stdout;
    assert!(shown.contains("8 SGPRs (at least 65 reserved)"), "{shown}");
    assert!(shown.contains("1 fewer reserved SGPR: 10 waves"), "{shown}");
}
