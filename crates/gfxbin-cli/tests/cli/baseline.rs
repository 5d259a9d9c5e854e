//! `gfxbin baseline`, and the baselines that users have kept.

use std::fs;

use gfxbin_testkit::{Bundle, CodeObject, FIXTURES, code_object, hip_id, padded, zip};
use serde_json::{Value, json};

use crate::harness::Sandbox;

fn kept(version: u32) -> String {
    fs::read_to_string(format!("{FIXTURES}/baselines/version-{version}.jsonl")).unwrap()
}

/// A bundle with these kernels for each of the `gpus`.
fn unit(gpus: &[&str], kernels: &[(&str, Value)]) -> Vec<u8> {
    let bundle = gpus.iter().fold(Bundle::default(), |bundle, gpu| {
        let kernels = kernels.iter().cloned();
        let object = kernels.fold(CodeObject::new(gpu), |it, (name, keys)| it.kernel(name, keys));
        bundle.entry(&hip_id(gpu), object.build())
    });
    bundle.binary()
}

fn linked(units: &[&Vec<u8>]) -> Vec<u8> {
    padded(64, &Vec::from_iter(units.iter().map(|unit| &unit[..])))
}

fn spills(count: u32) -> Value {
    json!({".vgpr_spill_count": count})
}

/// These files are as releases wrote them, and must never be changed.
#[test]
fn each_version_opens_whole() {
    for version in [1, 2] {
        let sandbox = Sandbox::new().with("saved", kept(version));
        let output = sandbox.run("diff saved libdemo.so --check").ok();
        assert!(output.stdout.contains("0 changed, 0 added, 0 removed, 12 the same"), "{output:?}");
    }
    let sandbox = Sandbox::new().with("1", kept(1)).with("2", kept(2));
    sandbox.run("diff 1 2 --check").ok();
    assert!(sandbox.run("baseline libdemo.so").ok().stdout.lines().eq(kept(2).lines()));
    sandbox.run("baseline 1").says(2, "save the baseline from the binaries");
}

#[test]
fn the_bytes_do_not_depend_on_where_or_in_what_order_it_was_built() {
    let build = |hash: &str, is_reversed: bool| {
        let names = [format!("a.intern.{hash}"), format!("__omp_offloading_fd_{hash}_my_main_l3")];
        let first = unit(&["gfx906", "gfx942"], &names.each_ref().map(|it| (&**it, spills(0))));
        let second = unit(&["gfx906"], &[("b", spills(1))]);
        linked(&if is_reversed { [&second, &first] } else { [&first, &second] })
    };
    let loose = code_object("gfx942", "c");
    let sandbox = Sandbox::new()
        .with("here/lib/a.so", build("1a", false))
        .with("here/k.co", &loose)
        .with("far/away/lib/a.so", build("2b", true))
        .with("far/away/k.co", &loose)
        .with("a-1.0.whl", zip(true, &[("lib/a.so", &build("3c", true)), ("k.co", &loose)]));
    let saved = sandbox.run("baseline here").ok().stdout;
    let mut absolute = sandbox.command("baseline -o saved");
    assert!(absolute.arg(sandbox.path("far/away")).status().unwrap().success());
    assert_eq!(sandbox.read("saved"), saved.as_bytes());
    assert_eq!(sandbox.run("baseline a-1.0.whl").ok().stdout, saved);
    assert_eq!(sandbox.run("baseline saved").ok().stdout, saved);
    assert!(saved.contains("{\"file\":\"lib/a.so\"}\n"), "{saved}");
    assert!(sandbox.run("diff saved here --check").ok().stdout.contains("0 removed, 6 the same"));
}

#[test]
fn a_changed_kernel_changes_one_line() {
    let build = |count| unit(&["gfx906", "gfx942"], &[("a", spills(0)), ("b", spills(count))]);
    let sandbox = Sandbox::new().with("old/a.so", build(0)).with("new/a.so", build(5));
    let old = sandbox.run("baseline old").ok().stdout;
    let new = sandbox.run("baseline new").ok().stdout;
    assert_eq!(old.lines().zip(new.lines()).filter(|(old, new)| old != new).count(), 1);
}

#[test]
fn it_gives_the_verdicts_of_the_binaries() {
    const BOTH: &[&str] = &["gfx906", "gfx942"];
    let with_static = |count, other| unit(BOTH, &[("_ZL1kv", spills(count)), (other, spills(0))]);
    let plain = unit(BOTH, &[("plain", spills(0))]);
    let spirv = Bundle::default().entry(&hip_id("gfx906"), b"BC\xc0\xde....").binary();
    let builds = [
        linked(&[&with_static(9, "z"), &with_static(0, "b"), &plain]),
        // Namesakes that trade their figures, in units whose other kernels changed too.
        linked(&[&with_static(0, "y"), &with_static(8, "c"), &plain]),
        linked(&[&with_static(8, "y"), &with_static(0, "c"), &plain]),
        linked(&[&with_static(9, "z"), &unit(&["gfx942"], &[("plain", spills(0))])]),
        linked(&[&spirv, &unit(&["gfx942"], &[("plain", spills(0))])]),
    ];
    let mut sandbox = Sandbox::new();
    for (index, build) in builds.iter().enumerate() {
        sandbox = sandbox.with(&format!("{index}/a.so"), build);
        sandbox.run(&format!("baseline {index} -o {index}.jsonl")).ok();
    }
    let verdict = |old: String, new: String| {
        let output = sandbox.run(&format!("diff {old} {new} --check --json"));
        let rows = output.rows().into_iter().filter(|row| row["regressions"] != json!([]));
        let mut rows = Vec::from_iter(
            rows.map(|row| json!([row["name"], row["target"], row["regressions"]]).to_string()),
        );
        rows.sort();
        (output.status, rows)
    };
    let mut statuses = Vec::new();
    for other in 1..builds.len() {
        for [old, new] in [[0, other], [other, 0]] {
            let expected = verdict(old.to_string(), new.to_string());
            assert_eq!(verdict(format!("{old}.jsonl"), new.to_string()), expected, "{old} {new}");
            assert_eq!(verdict(format!("{old}.jsonl"), format!("{new}.jsonl")), expected);
            statuses.push(expected.0);
        }
    }
    assert!(statuses.contains(&0) && statuses.contains(&1), "{statuses:?}");
}

#[test]
fn it_is_read_as_editors_save_it_but_never_in_part() {
    let text = kept(2).replace("\r\n", "\n");
    let diff =
        |text: String| Sandbox::new().with("saved", text).run("diff saved libdemo.so --check");
    diff(format!("\u{feff}\r\n{}", text.replace('\n', "\r\n\r\n"))).ok();
    diff(text.replace("{\"end\":{}}\n", "")).says(2, "it was cut short");
    diff(text.replace("{\"unit", "<<<<<<< HEAD\n{\"unit")).says(2, "at line 3");
    diff(text.replace("\"version\":2", "\"version\":3")).says(2, "reads version 2, but found 3");
    // A later release may add a figure.
    diff(text.replace("\"code_size\"", "\"novel\"")).ok();
}

#[test]
fn nothing_is_saved_without_evidence() {
    let sandbox = Sandbox::new().with("saved", "earlier").with("empty", [0; 64]);
    sandbox.run("baseline libdemo.so missing -o saved").says(2, "missing");
    sandbox.run("baseline empty -o saved").says(2, "there are no kernels to save");
    sandbox.run("baseline libdemo.so -k nope -o saved").says(1, "no kernel's name");
    sandbox.run("baseline libdemo.so -o libdemo.so").says(2, "would replace an input");
    assert_eq!(sandbox.read("saved"), b"earlier");
}
