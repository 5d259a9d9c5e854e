use gfxbin_testkit::{Bundle, CodeObject, code_object, hip_id};
use serde_json::{Value, json};

use crate::harness::{Output, Sandbox};

fn object(kernels: &[(&str, Value)]) -> Vec<u8> {
    // Each kernel is alone in its object, so that all have the same code size.
    let one = |(name, changes): &(&str, Value)| {
        CodeObject::new("gfx906").kernel(name, changes.clone()).build()
    };
    kernels.iter().flat_map(one).collect()
}

fn builds(old: &[(&str, Value)], new: &[(&str, Value)]) -> Sandbox {
    Sandbox::new().with("old", object(old)).with("new", object(new))
}

#[test]
fn kernels_are_paired_by_name_and_the_worst_comes_first() {
    let same = || json!({});
    let sandbox = builds(
        &[
            ("same", same()),
            ("gone", same()),
            ("grew", same()),
            ("spilt", same()),
            ("s.intern.1a", same()),
        ],
        &[
            ("s.intern.2b", same()),
            ("fresh", same()),
            ("grew", json!({".vgpr_count": 5})),
            ("same", same()),
            ("spilt", json!({".vgpr_spill_count": 3})),
        ],
    );
    let output = sandbox.run("diff old new --json").ok();
    assert_eq!(output.column("name"), ["spilt", "grew", "gone", "fresh"]);
    assert_eq!(output.column("change"), ["changed", "changed", "removed", "added"]);
    let table = "    TARGET  SPILL  VGPR  KERNEL
~!  gfx906    0→3        spilt
~   gfx906           +1  grew
-   gfx906               gone
+   gfx906               fresh

Kernels: 2 changed, 1 added, 1 removed, 2 the same; 1 regression.
";
    assert_eq!(sandbox.run("diff old new --check").says(1, "").stdout, table);
}

#[test]
fn copies_of_one_kernel_are_compared_as_a_set() {
    let (plain, spilling) = (("k", json!({})), ("k", json!({".sgpr_spill_count": 1})));
    let old = [plain.clone(), plain.clone()];
    assert_eq!(builds(&old, &old[..1]).run("diff old new --json").ok().stdout, "");
    let output = builds(&old, &[spilling, plain]).run("diff old new --json --check").says(1, "");
    assert_eq!(output.column("change"), ["changed"]);
}

#[test]
fn tolerances_and_the_ignore_list_open_the_gate() {
    let worse = json!({".vgpr_spill_count": 2, ".private_segment_fixed_size": 8});
    let sandbox = builds(&[("_Z4gemmILi8EEvv", json!({}))], &[("_Z4gemmILi8EEvv", worse)])
        .with("known", "\u{feff}# accepted\r\n\r\n  gemm<8>  ");
    let status = |flags| sandbox.run(&format!("diff old new --check {flags}")).status;
    assert_eq!(status("--allow-spills 2"), 1);
    assert_eq!(status("--allow-spills 2 --allow-scratch 8"), 0);
    assert_eq!(status("--ignore other"), 1);
    assert_eq!(status("--ignore-file known"), 0);
    assert_eq!(sandbox.run("diff new old --check").status, 0);
}

#[test]
fn a_gpu_is_lost_only_if_nothing_serves_it() {
    let bundle = |targets: &[&str]| {
        let add = |bundle: Bundle, target: &&str| {
            bundle.entry(&hip_id(target), code_object("gfx906", "k"))
        };
        targets.iter().fold(Bundle::default(), add).binary()
    };
    let status = |old, new| {
        Sandbox::new().with("a", bundle(old)).with("b", bundle(new)).run("diff a b --check").status
    };
    assert_eq!(status(&["gfx90a", "gfx1100"], &["gfx90a"]), 1);
    assert_eq!(status(&["gfx90a"], &["gfx90a:xnack+"]), 1);
    assert_eq!(status(&["gfx90a"], &["gfx90a:xnack+", "gfx90a:xnack-"]), 0);
    assert_eq!(status(&["gfx1100"], &["gfx11-generic"]), 0);
    assert_eq!(status(&["gfx11-generic"], &["gfx1100"]), 1);
}

#[test]
fn a_baseline_is_read_as_people_save_it() {
    let sandbox = Sandbox::new();
    let clean = sandbox.run("kernels libdemo.so --json").ok().stdout;
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}\r\n{}", clean.trim_end().replace('\n', "\r\n\r\n"));
    for saved in [clean.clone().into_bytes(), windows.into_bytes(), utf16] {
        let output = Output::of(&mut sandbox.command("diff - libdemo.so --check"), &saved).ok();
        assert!(output.stdout.contains("0 changed, 0 added, 0 removed, 12 the same"), "{output:?}");
    }
    let sandbox = sandbox.with("cut", &clean[..clean.len() - 9]).with("empty", "");
    sandbox.run("diff cut libdemo.so").says(2, "line 12");
    sandbox.run("diff empty libdemo.so --check").says(2, "no kernels to check against");
}

/// Users keep baselines, so this row, as the first release wrote it, must always open.
#[test]
fn the_first_baseline_format_opens() {
    let row = r#"{"file":"a.so","target":"gfx942","name":"_Z5saxpyfPKfPfi","vgprs":6,"agprs":0,"sgprs":14,"vgpr_spills":0,"sgpr_spills":0,"scratch":0,"lds":0,"wavefront_size":64,"max_workgroup_size":256,"dynamic_stack":false,"code_size":116,"occupancy":8,"limited_by":"hardware","uri":"file:///a.so#offset=0&size=1"}"#;
    let output =
        Sandbox::new().with("saved", row).run("diff saved libdemo.so -t gfx942 -k saxpy").ok();
    assert!(output.stdout.contains("0 changed, 0 added, 0 removed, 1 the same"), "{output:?}");
}

#[test]
fn markdown_keeps_names_as_text() {
    let sandbox = builds(&[("k", json!({}))], &[("a|`<b>`", json!({}))]);
    assert!(
        sandbox
            .run("diff old new --markdown")
            .ok()
            .stdout
            .contains("| added | `gfx906` | `a\\|'<b>'` |")
    );
}

#[test]
fn code_shows_the_instructions_that_differ() {
    let longer = CodeObject::new("gfx906").kernel("other", json!({})).kernel("k", json!({}));
    let sandbox =
        Sandbox::new().with("old", code_object("gfx906", "k")).with("new", longer.build());
    let output = sandbox.run("diff old new --code --kernel k").ok();
    assert_eq!(output.stdout, "k on gfx906\n@@ -1 +1,2 @@\n \ts_endpgm\n+\ts_endpgm\n");
    sandbox.run("diff old new --code --kernel nope").says(1, "no code of such a kernel");
}
