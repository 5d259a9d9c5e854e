use gfxbin_testkit::{Bundle, CodeObject, padded};
use serde_json::json;

use crate::harness::{Output, Sandbox};

#[test]
fn figures_are_the_compilers() {
    let row = &Sandbox::new().run("kernels libdemo.so --json -t gfx942 --spills").ok().rows()[0];
    let expected = json!({
        "file": "libdemo.so", "target": "gfx942", "name": "_Z3firILi144EEvPKfPfi",
        "vgprs": 128, "agprs": 0, "sgprs": 106, "vgpr_spills": 89, "sgpr_spills": 0,
        "scratch": 168, "lds": 0, "wavefront_size": 64, "code_size": 3632,
        "occupancy": 4, "limited_by": "vgprs",
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&row[key], value, "{key}");
    }
}

#[test]
fn rows_are_sorted_and_cut() {
    let object = CodeObject::new("gfx906")
        .kernel("b", json!({".vgpr_count": 8}))
        .kernel("c", json!({".vgpr_count": 90, ".sgpr_spill_count": 1}))
        .kernel("a", json!({".vgpr_count": 8}));
    let sandbox = Sandbox::new().with("k", object.build());
    let names =
        |flags| sandbox.run(&format!("kernels k --json {flags}")).ok().column("name").concat();
    assert_eq!(names(""), "bca");
    assert_eq!(names("--top 2"), "bc");
    assert_eq!(names("--sort vgprs"), "cba");
    assert_eq!(names("--sort name"), "abc");
    assert_eq!(names("--sort code_size --top 1"), "a");
    assert_eq!(names("--spills"), "c");
    sandbox.run("kernels k --spills -k a").says(1, "no spills in 1 kernel");
}

#[test]
fn a_figure_that_is_not_stated_is_null() {
    let object = CodeObject::new("gfx906").kernel("k", json!({".vgpr_count": null}));
    let sandbox = Sandbox::new().with("k", object.build());
    assert_eq!(sandbox.run("kernels k --json").ok().column("vgprs"), ["null"]);
}

#[test]
fn the_table_fits_the_terminal() {
    let name = format!("_Z4gemmI{}EvPf", "Li1234E".repeat(700));
    let sandbox =
        Sandbox::new().with("k", CodeObject::new("gfx906").kernel(&name, json!({})).build());
    let narrow = Output::of(sandbox.command("kernels k libdemo.so").env("COLUMNS", "80"), b"").ok();
    assert!(narrow.stdout.lines().all(|line| line.chars().count() <= 80), "{}", narrow.stdout);
    assert!(narrow.stdout.contains(" gemm<1234") && narrow.stdout.contains(" transpose<64>\n"));
    assert!(sandbox.run("kernels k").ok().stdout.ends_with("1234, 1234>(float*)\n"));
}

#[test]
fn csv_has_the_rows_of_json() {
    let sandbox = Sandbox::new();
    let (csv, json) =
        (sandbox.run("kernels libdemo.so --csv"), sandbox.run("kernels libdemo.so --json"));
    let keys: Vec<_> = json.rows()[0].as_object().unwrap().keys().cloned().collect();
    assert_eq!(csv.stdout.lines().next().unwrap(), keys.join(","));
    assert_eq!(csv.stdout.lines().count(), json.rows().len() + 1);
}

#[test]
fn the_order_is_the_files_on_any_number_of_threads() {
    let names: Vec<_> = (0..300).map(|n| format!("k{n}")).collect();
    let bundles: Vec<_> =
        names.iter().map(|name| Bundle::hip(name, &["gfx942"]).compressed()).collect();
    let sandbox =
        Sandbox::new().with("a", padded(8, &bundles.iter().map(|b| &b[..]).collect::<Vec<_>>()));
    for threads in [1, 2, 9] {
        assert_eq!(
            sandbox.run(&format!("kernels a --json --threads {threads}")).ok().column("name"),
            names
        );
    }
}

#[test]
fn a_code_object_without_section_headers_is_read_by_its_segments() {
    let sandbox = Sandbox::new();
    sandbox.run("extract libdemo.so -t gfx942 -o .").ok();
    let whole = "libdemo.so.0.gfx942.hsaco";
    let mut stripped = sandbox.read(whole);
    stripped[40..48].fill(0);
    stripped[60..64].fill(0);
    let sandbox = sandbox.with("bare", stripped);
    for (command, key) in
        [("kernels", "code_size"), ("descriptor", "fields"), ("disasm -k saxpy", "text")]
    {
        let column = |file| sandbox.run(&format!("{command} {file} --json")).ok().column(key);
        assert!(!column(whole).is_empty() && column("bare") == column(whole), "{command}");
    }
    sandbox.run("verify bare").ok();
}
