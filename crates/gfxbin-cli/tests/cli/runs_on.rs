//! `gfxbin runs-on`

use gfxbin_testkit::{Bundle, FIXTURES, HOST, code_object, hip_id, padded};

use crate::harness::{Output, Sandbox};

/// A bundle whose entries have only text in them, so that their IDs alone decide.
fn bundle(targets: &[&str]) -> Bundle {
    targets.iter().fold(Bundle::default().entry(HOST, ""), |all, t| all.entry(&hip_id(t), "code"))
}

#[track_caller]
fn answers(gpu: &str, data: impl AsRef<[u8]>, status: i32, words: &[&str]) -> Output {
    let output = Sandbox::new().with("input", data).run(&format!("runs-on {gpu} input"));
    assert!(words.iter().all(|word| output.stdout.contains(word)), "{}", output.stdout);
    output.says(status, "")
}

#[test]
fn the_choice_is_the_one_that_comgr_made() {
    let recorded = std::fs::read_to_string(format!("{FIXTURES}/notes/choices.txt")).unwrap();
    for line in recorded.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let bundle = words[2..].iter().fold(Bundle::default(), |all, id| all.entry(id, "code"));
        let sandbox = Sandbox::new().with("input", bundle.binary());
        let output = sandbox.run(&format!("runs-on {} input --json", words[0]));
        let expected = words[1].parse().map_or("null", |number: usize| words[number + 1]);
        assert_eq!(output.column("id"), [expected], "{line}");
        assert_eq!(output.status, i32::from(expected == "null"));
    }
}

#[test]
fn the_processor_comes_before_its_generic_target_and_spirv() {
    let spirv = "hipv4-spirv64-amd-amdhsa--amdgcnspirv";
    let data = bundle(&["gfx11-generic", "gfx1100"]).entry(spirv, "code").binary();
    answers("gfx1100", &data, 0, &["--gfx1100"]);
    answers("gfx1101", &data, 0, &["--gfx11-generic", "ROCm 6.4"]);
    answers("gfx942", &data, 0, &["SPIR-V"]);
    answers("gfx906", bundle(&["gfx9-generic"]).binary(), 0, &["sramecc"]);
}

#[test]
fn a_no_says_why_and_what_is_there() {
    let data = bundle(&["gfx90a:xnack+", "gfx11-generic"]).binary();
    answers("gfx1030", &data, 1, &["no code for gfx1030", "gfx90a:xnack+ and gfx11-generic"]);
    answers("gfx90a:sramecc+:xnack-", &data, 1, &["needs xnack+, but the GPU has xnack-"]);
    let mislabelled = Bundle::default().entry(&hip_id("gfx942"), code_object("gfx90a", "k"));
    answers("gfx942", mislabelled.binary(), 1, &["refused", "header says gfx90a"]);
}

#[test]
fn an_open_mode_is_taken_as_usual_and_the_other_is_told() {
    answers("MI250X", bundle(&["gfx90a:xnack+"]).binary(), 1, &["loads with xnack+"]);
    answers("MI250X", bundle(&["gfx90a:xnack-"]).binary(), 0, &["does not load with xnack+"]);
    answers("gfx906", bundle(&["gfx906:sramecc+"]).binary(), 0, &["does not load with sramecc-"]);
    let both = answers("gfx90a", bundle(&["gfx90a:xnack+", "gfx90a:xnack-"]).binary(), 0, &[]);
    assert!(!both.stdout.contains("depends"));
}

#[test]
fn plain_and_compressed_bundles_have_their_own_matchers() {
    let old = Bundle::default().entry("hip-amdgcn-amd-amdhsa-gfx1030", "code");
    answers("gfx1030", old.binary(), 1, &["passed over", "ROCm 5.7"]);
    answers("gfx1030", old.compressed(), 0, &["ROCm 6.2"]);
    let long = bundle(&[["gfx1100"; 80].as_slice(), &["gfx1030"]].concat());
    answers("gfx1030", long.binary(), 1, &["4096"]);
}

#[test]
fn every_bundle_needs_code_but_one_file_of_a_set_is_enough() {
    let (wide, narrow) = (bundle(&["gfx1030", "gfx1100"]).binary(), bundle(&["gfx1030"]).binary());
    answers("gfx1100", padded(4096, &[&wide, &narrow, &wide]), 1, &["bundle 1: no code", "1 of 3"]);

    let sandbox = Sandbox::new().with("set/a.co", code_object("gfx90a", "k"));
    let sandbox =
        sandbox.with("set/b.co", code_object("gfx942", "k")).with("set/c-gfx1030.co", narrow);
    assert_eq!(sandbox.run("runs-on gfx942 set --json").ok().column("count"), ["3"]);
    sandbox.run("runs-on gfx1100 set").says(1, "");
    sandbox.run("runs-on gfx942 set/a.co set/b.co").says(1, "");
}

#[test]
fn auto_reads_the_topology_folder() {
    let node = |n: u32| format!("kfd/nodes/{n}/properties");
    let sandbox = Sandbox::new().with(&node(0), "cpu_cores_count 8\ngfx_target_version 0\n");
    sandbox.run("runs-on auto libdemo.so --topology kfd").says(2, "lists none");
    let mi250 = "simd_count 440\ngfx_target_version 90010\ncapability 746037888\n";
    let sandbox = sandbox.with(&node(2), mi250).with(&node(3), mi250);
    let run = |sandbox: &Sandbox| sandbox.run("runs-on auto libdemo.so --topology kfd --json");
    assert_eq!(run(&sandbox).ok().column("gpu"), ["gfx90a:sramecc+"]);
    let sandbox = sandbox.with(&node(10), "gfx_target_version 100306\n");
    assert_eq!(
        run(&sandbox).says(1, "HIP_VISIBLE_DEVICES").column("gpu"),
        ["gfx90a:sramecc+", "gfx1036"]
    );
}

#[test]
fn a_misspelt_gpu_is_an_error_and_not_a_no() {
    let sandbox = Sandbox::new();
    sandbox.run("runs-on 942 libdemo.so").says(2, "did you mean gfx942");
    sandbox.run("runs-on gfx1100:xnack+ libdemo.so").says(2, "no setting xnack+");
    sandbox.run("runs-on gfx1300 libdemo.so").says(1, "no known processor");
}
