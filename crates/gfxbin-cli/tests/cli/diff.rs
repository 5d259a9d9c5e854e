use gfxbin_testkit::{Bundle, CodeObject, Elf, code_object, hip_id, zip};
use serde_json::{Value, json};

use crate::harness::{Output, Sandbox};

fn object(kernels: &[(&str, Value)]) -> Vec<u8> {
    // Each kernel is alone in its object, so that all have the same code size.
    let mut bytes = Vec::new();
    for (name, changes) in kernels {
        bytes.extend(CodeObject::new("gfx906").kernel(name, changes.clone()).build());
    }
    bytes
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
    let plain = ("k", json!({}));
    let spilling = ("k", json!({".sgpr_spill_count": 1}));
    let old = [plain.clone(), plain.clone()];
    assert_eq!(builds(&old, &old[..1]).run("diff old new --json").ok().stdout, "");
    let output = builds(&old, &[spilling, plain]).run("diff old new --json --check").says(1, "");
    assert_eq!(output.column("change"), ["changed"]);
}

#[test]
fn tolerances_and_the_ignore_list_open_the_gate() {
    let worse = json!({".vgpr_spill_count": 2, ".private_segment_fixed_size": 8});
    let sandbox = builds(&[("_Z4gemmILi8EEvv", json!({}))], &[("_Z4gemmILi8EEvv", worse)])
        .with("known", "\u{feff}# accepted\r\n\r\n  gemm<8>  # known\r\n");
    let status = |flags| sandbox.run(&format!("diff old new --check {flags}")).status;
    assert_eq!(status("--allow-spills 2"), 1);
    assert_eq!(status("--allow-spills 2 --allow-scratch 8"), 0);
    assert_eq!(status("--ignore other"), 1);
    assert_eq!(status("--ignore-file known"), 0);
    let mut blank = sandbox.command("diff old new --check --ignore");
    assert_eq!(Output::of(blank.arg(" "), b"").status, 1);
    let stale =
        sandbox.run("diff old new --check --ignore-file known --ignore gone --ignore gfx906");
    assert_eq!(
        stale.ok().stderr,
        "gfxbin: note: the ignore rule `gone` matches no kernel and no GPU\n"
    );
    assert_eq!(sandbox.run("diff new old --check").status, 0);
}

#[test]
fn a_gpu_is_lost_only_if_nothing_serves_it() {
    let bundle = |targets: &[&str]| bundle_of(targets, &code_object("gfx906", "k"));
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
    let rows = sandbox.run("kernels libdemo.so --json").rows();
    let array = serde_json::to_string_pretty(&rows).unwrap();
    let csv = sandbox.run("kernels libdemo.so --csv").ok().stdout;
    let spreadsheet =
        format!("\u{feff}{csv}").replace(',', ";").replace("false", "FALSE").replace('\n', "\r\n");
    let texts = [clean.clone(), windows, array, csv.clone(), spreadsheet];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let output = Output::of(&mut sandbox.command("diff - libdemo.so --check"), &saved).ok();
        assert!(output.stdout.contains("0 changed, 0 added, 0 removed, 12 the same"), "{output:?}");
    }
    let sandbox = sandbox.with("cut", &clean[..clean.len() - 9]).with("empty", "");
    sandbox.run("diff cut libdemo.so").says(2, "line 12");
    let sandbox = sandbox
        .with("noted", format!("gfxbin: note: a.so: no GPU code\n{clean}"))
        .with("short", &csv[..csv.len() - 9]);
    sandbox.run("diff noted libdemo.so").says(2, "noted: this text is no baseline");
    let sandbox = sandbox.with("dotted", csv.replacen(",64,", ",64.000,", 1));
    sandbox.run("diff dotted libdemo.so").says(2, r#""64.000" is no count at line 3"#);
    sandbox.run("diff short libdemo.so").says(2, "line 13");
    sandbox.run("diff empty libdemo.so --check").says(2, "no kernels to check against");
}

#[test]
fn a_spreadsheets_totals_are_no_kernel() {
    let sandbox = Sandbox::new().with("build", object(&[("total", json!({}))]));
    let csv = sandbox.run("kernels build --csv").ok().stdout;
    let keys = csv.lines().next().unwrap().split(',').skip(3);
    let rest = keys.map(|key| if key == "uri" { "" } else { "2.5" }).collect::<Vec<_>>().join(",");
    let whole = ["Total,,", ",TOTAL:,", ",,Grand Total", ",,"].map(|row| format!("{row},{rest}"));
    for totals in whole.into_iter().chain(["Sum,,,12".to_owned()]) {
        let saved = format!("{csv}{totals}\n");
        let output =
            Output::of(&mut sandbox.command("diff - build --check"), saved.as_bytes()).ok();
        assert!(output.stdout.contains("0 removed, 1 the same"), "{output:?}");
    }
    sandbox.with("cut", format!("{csv}bui")).run("diff cut build").says(2, "line 3 has 1 cells");
}

/// Users keep baselines, so this row, as the first release wrote it, must always open.
#[test]
fn the_first_baseline_format_opens() {
    let row = r#"{"file":"a.so","target":"gfx942","name":"_Z5saxpyfPKfPfi","vgprs":6,"agprs":0,"sgprs":14,"vgpr_spills":0,"sgpr_spills":0,"scratch":0,"lds":0,"wavefront_size":64,"max_workgroup_size":256,"dynamic_stack":false,"code_size":116,"occupancy":8,"limited_by":"hardware","uri":"file:///a.so#offset=0&size=1"}"#;
    let output =
        Sandbox::new().with("saved", row).run("diff saved libdemo.so -t gfx942 -k saxpy").ok();
    assert!(output.stdout.contains("0 changed, 0 added, 0 removed, 1 the same"), "{output:?}");
}

/// Kernels to which the first release gave more waves than the hardware has.
fn overrated(sgprs: u32, vgprs: u32, lds: u32) -> String {
    let kernel = |name: &str, sgprs: u32, vgprs: u32, lds: u32| {
        let block = format!(
            ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n.long 0xbf810000\n\
             .size {name}, 4\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n\
             .amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr {}\n.amdhsa_accum_offset 4\n\
             .amdhsa_group_segment_fixed_size {lds}\n.end_amdhsa_kernel\n",
            sgprs - 6
        );
        let metadata = format!(
            "  - {{.name: {name}, .symbol: {name}.kd, .vgpr_count: {vgprs}, .sgpr_count: {sgprs}, \
             .group_segment_fixed_size: {lds}, .private_segment_fixed_size: 0, \
             .kernarg_segment_size: 0, .kernarg_segment_align: 4, .wavefront_size: 64, \
             .max_flat_workgroup_size: 256}}\n"
        );
        [block, metadata]
    };
    let [scalar, scalar_row] = kernel("scalar", sgprs, vgprs, 0);
    let [shared, shared_row] = kernel("shared", 16, 8, lds);
    format!(
        "{scalar}{shared}.amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n\
         {scalar_row}{shared_row}.end_amdgpu_metadata\n"
    )
}

/// What the first release saved for `overrated(92, 8, 13000)`.
const OVERRATED: &str = r#"{"file":"k.hsaco","target":"gfx942","name":"scalar","vgprs":8,"agprs":0,"sgprs":92,"vgpr_spills":0,"sgpr_spills":0,"scratch":0,"lds":0,"wavefront_size":64,"max_workgroup_size":256,"dynamic_stack":false,"code_size":4,"occupancy":8,"limited_by":"hardware","uri":"file:///k.hsaco#offset=0&size=2928"}
{"file":"k.hsaco","target":"gfx942","name":"shared","vgprs":8,"agprs":0,"sgprs":16,"vgpr_spills":0,"sgpr_spills":0,"scratch":0,"lds":13000,"wavefront_size":64,"max_workgroup_size":256,"dynamic_stack":false,"code_size":4,"occupancy":5,"limited_by":"lds","uri":"file:///k.hsaco#offset=0&size=2928"}
"#;

#[test]
fn a_first_format_baseline_passes_its_own_binary_and_fails_a_worse_one() {
    let check = |source: String| {
        let sandbox = Sandbox::new().with("k.s", source).with("saved", OVERRATED);
        sandbox.run("asm k.s --target gfx942 --shared -o k.hsaco").ok();
        let waves = sandbox.run("kernels k.hsaco --json").column("occupancy");
        (waves, sandbox.run("diff saved k.hsaco --check"))
    };
    let (waves, same) = check(overrated(92, 8, 13000));
    assert_eq!(waves, ["7", "4"]);
    assert!(same.ok().stdout.contains("0 changed, 0 added, 0 removed, 2 the same in their"));
    check(overrated(93, 12, 13100)).1.ok();
    for (worse, waves) in [
        (overrated(100, 8, 13000), "7→6"),
        (overrated(92, 128, 13000), "7→4"),
        (overrated(92, 8, 20000), "4→3"),
    ] {
        let output = check(worse).1.says(1, "");
        assert!(output.stdout.contains(waves), "{output:?}");
    }
}

#[test]
fn what_the_first_release_did_not_know_or_list_is_no_regression() {
    let spilling = CodeObject::new("gfx906").kernel("hidden", spills(3)).build();
    let host = Elf::host(&[(".rodata", &code_object("gfx906", "k")), (".text", &spilling)]);
    let sandbox = Sandbox::new().with("a.so", host.build());
    let mut saved = sandbox.run("kernels a.so -k k --json").rows().remove(0);
    let sandbox = sandbox.with("today", saved.to_string());
    saved.as_object_mut().unwrap().remove("launch_lds");
    saved["target"] = json!("unknown-0x2f");
    saved["occupancy"] = Value::Null;
    let sandbox = sandbox.with("first", saved.to_string());
    sandbox.run("diff first a.so --check").ok();
    sandbox.run("diff today a.so --check").says(1, "");
}

#[test]
fn a_processor_saved_by_its_number_is_the_one_that_the_metadata_names() {
    const FLAGS: usize = 48;
    let source = "\
.amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx1400
amdhsa.kernels:
- {.name: k, .symbol: k.kd, .vgpr_count: 1, .sgpr_count: 1, .wavefront_size: 32,
   .kernarg_segment_size: 0, .kernarg_segment_align: 4, .max_flat_workgroup_size: 64,
   .group_segment_fixed_size: 0, .private_segment_fixed_size: 0}
.end_amdgpu_metadata";
    let known = gfxbin::asm::assemble(source, &Default::default()).unwrap();
    let sandbox = Sandbox::new().with("build", gfxbin_testkit::patched(known, FLAGS, &[0xfe]));
    let mut saved = sandbox.run("kernels build --json").rows().remove(0);
    assert_eq!(saved["target"], "gfx1400");
    saved["target"] = json!("unknown-0xfe");
    let sandbox = sandbox.with("same", saved.to_string());
    saved["target"] = json!("unknown-0xfd");
    let sandbox = sandbox.with("other", saved.to_string());
    sandbox.run("diff same build --check").ok();
    sandbox.run("diff other build --check").says(1, "");
}

fn spills(count: u32) -> Value {
    json!({".vgpr_spill_count": count})
}

/// A bundle with one kernel for each of the targets.
fn library(targets: &[&str], name: &str, changes: Value) -> Vec<u8> {
    bundle_of(targets, &CodeObject::new("gfx906").kernel(name, changes).build())
}

/// A bundle with `code` as each target's entry.
fn bundle_of(targets: &[&str], code: &[u8]) -> Vec<u8> {
    let mut bundle = Bundle::default();
    for target in targets {
        bundle = bundle.entry(&hip_id(target), code);
    }
    bundle.binary()
}

#[test]
fn a_target_is_paired_with_the_one_that_now_serves_its_gpu() {
    for (old, new, pairs) in [
        (&["gfx942"][..], &["gfx942:xnack+", "gfx942:xnack-"][..], 2),
        (&["gfx942:xnack-"], &["gfx942"], 1),
        (&["gfx1100", "gfx1101"], &["gfx11-generic"], 2),
        (&["gfx11-generic"], &["gfx11-generic", "gfx1100"], 2),
    ] {
        let sandbox = Sandbox::new()
            .with("old", library(old, "k", spills(5)))
            .with("same", library(new, "k", spills(5)))
            .with("worse", library(new, "k", spills(6)));
        assert_eq!(sandbox.run("diff old same --check --json").ok().stdout, "");
        let worse = sandbox.run("diff old worse --check --json").says(1, "");
        assert_eq!(worse.column("regressions"), vec![r#"["spills"]"#; pairs]);
        let selected = |new| sandbox.run(&format!("diff old {new} --check -t {}", old[0])).status;
        assert_eq!([selected("same"), selected("worse")], [0, 1]);
    }
}

#[test]
fn one_library_that_loses_a_gpu_fails() {
    let both = |name| library(&["gfx942", "gfx1100"], name, json!({}));
    let one = |name| library(&["gfx942"], name, json!({}));
    let tree = || Sandbox::new().with("old/a.so", both("a")).with("old/b.so", both("b"));
    let check = |new_a: &[u8]| {
        tree().with("new/a.so", new_a).with("new/b.so", both("b")).run("diff old new --check")
    };
    let lost = check(&one("a")).says(1, "").stdout;
    assert!(lost.starts_with("Lost gfx1100 in new"), "{lost}");
    check(&one("renamed")).says(1, "");
    check(&Elf::host(&[]).build()).says(1, "");
    check(&both("renamed")).ok();

    let removed = tree().with("new/b.so", both("b"));
    removed.run("diff old new --check").ok();
    let split = removed.with("new/a.so", one("a"));
    split.run("diff old new --check --ignore gfx1100").ok();
    let split = split.with("new/navi.so", library(&["gfx1100"], "a", json!({})));
    split.run("diff old new --check").ok();

    let units = Sandbox::new().with("old", [both("a"), both("b")].concat());
    units.with("new", [one("a"), both("b")].concat()).run("diff old new --check").says(1, "");
}

#[test]
fn files_that_differ_in_a_gpus_name_are_one_library() {
    let mut sandbox = Sandbox::new();
    for (side, name, gpu) in [
        ("old", "a", "gfx942"),
        ("old", "a", "gfx1100"),
        ("old", "b", "gfx1100"),
        ("new", "a", "gfx942"),
        ("new", "b", "gfx1100"),
    ] {
        sandbox = sandbox.with(&format!("{side}/{name}-{gpu}.hsaco"), code_object(gpu, name));
    }
    sandbox.run("diff old new --check").says(1, "");
    sandbox.run("diff new old --check").ok();
}

#[test]
fn namesakes_are_paired_by_file_whatever_its_version() {
    let fir = |count| library(&["gfx942"], "_ZL3firPf", spills(count));
    let old = [("p/liba.so.1", &fir(0)[..]), ("p/libb-0a1b2c3d.so.1", &fir(9))];
    let wheel = |a, b| zip(true, &[("p/libb-ffee0011.so.2", &fir(b)), ("p/liba.so.2.1", &fir(a))]);
    let sandbox = Sandbox::new()
        .with("p-1.0.whl", zip(true, &old))
        .with("p-2.0.whl", wheel(0, 9))
        .with("p-3.0.whl", wheel(5, 0));
    sandbox.run("diff p-1.0.whl p-2.0.whl --check").ok();
    let worse = sandbox.run("diff p-1.0.whl p-3.0.whl --check --json").says(1, "");
    assert_eq!(worse.column("file")[0], "p-3.0.whl!p/liba.so.2.1");

    // Two units of one file.
    let sandbox = sandbox.with("old", [fir(0), fir(9)].concat());
    let sandbox = sandbox.with("reordered", [fir(9), fir(0)].concat());
    sandbox.run("diff old reordered --check").ok();
    sandbox.with("new", [fir(5), fir(0)].concat()).run("diff old new --check").says(1, "");
}

#[test]
fn a_kernel_keeps_its_history_when_a_parameter_changes() {
    let check = |name, count| {
        builds(&[("_Z1fILi8EEvi", spills(5))], &[(name, spills(count))])
            .run("diff old new --check --json")
    };
    assert_eq!(check("_Z1fILi8EEvj", 5).ok().column("old_name"), ["_Z1fILi8EEvi"]);
    assert_eq!(check("_Z1fILi8EEvj", 6).says(1, "").column("change"), ["changed"]);
    assert_eq!(check("_Z1fILi9EEvi", 5).says(1, "").column("change"), ["added", "removed"]);
}

#[test]
fn a_new_dynamic_stack_fails_although_scratch_falls() {
    let fixed = json!({".private_segment_fixed_size": 256});
    let sandbox = builds(&[("k", fixed)], &[("k", json!({".uses_dynamic_stack": true}))]);
    let output = sandbox.run("diff old new --check --json").says(1, "");
    assert_eq!(output.column("regressions"), [r#"["dynamic_stack"]"#]);
    sandbox.run("diff new new --check").ok();
    sandbox.run("diff new new --max-scratch 4096").says(1, "");
}

/// The demo's baseline, with `change` made to each row.
fn edited_baseline(change: impl Fn(&mut Value)) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut rows = sandbox.run("kernels libdemo.so --json").rows();
    rows.iter_mut().for_each(change);
    sandbox.with("saved", json!(rows).to_string())
}

#[test]
fn waves_may_be_traded_for_fewer_spills() {
    let with_more_waves = |more_spills: u64| {
        let sandbox = edited_baseline(|row| {
            row["occupancy"] = json!(row["occupancy"].as_u64().unwrap() + 1);
            row["vgpr_spills"] = json!(row["vgpr_spills"].as_u64().unwrap() + more_spills);
        });
        sandbox.run("diff saved libdemo.so --check")
    };
    with_more_waves(0).says(1, "");
    assert_eq!(with_more_waves(7).ok().stdout.matches("waves traded for spills").count(), 12);
}

#[test]
fn a_launch_that_no_longer_fits_is_no_trade() {
    let sandbox = edited_baseline(|row| row["vgpr_spills"] = json!(1000));
    let mut rows = sandbox.run("kernels libdemo.so --json").rows();
    rows[0]["occupancy"] = json!(0);
    let sandbox = sandbox.with("new", json!(rows).to_string());
    let output = sandbox.run("diff saved new --check --allow-occupancy-drop 20").says(1, "");
    assert!(output.stdout.contains("; 1 regression"), "{output:?}");
    assert!(!output.stdout.contains("traded"), "{output:?}");
}

#[test]
fn a_baseline_for_a_launch_is_compared_at_that_launch() {
    let sandbox = Sandbox::new();
    let saved = sandbox.run("kernels libdemo.so --launch-lds 40000 --json").ok().stdout;
    let sandbox = sandbox.with("saved", saved);
    assert_eq!(sandbox.run("diff libdemo.so saved --check --json").ok().stdout, "");
}

#[test]
fn limits_hold_for_kernels_that_have_not_changed() {
    let heavy =
        json!({".vgpr_spill_count": 2, ".sgpr_spill_count": 1, ".private_segment_fixed_size": 8});
    let sandbox = builds(&[("k", heavy)], &[]);
    for (kept, broken, regression) in [
        ("--max-spills 3", "--max-spills 2", r#"["max_spills"]"#),
        ("--max-scratch 8", "--max-scratch 7", r#"["max_scratch"]"#),
        ("--min-occupancy 10", "--min-occupancy 11", r#"["min_occupancy"]"#),
    ] {
        sandbox.run(&format!("diff old old {kept}")).ok();
        sandbox.run(&format!("diff old old {broken} --ignore k")).ok();
        let output = sandbox.run(&format!("diff old old {broken} --json")).says(1, "");
        assert_eq!(output.column("regressions"), [regression]);
        assert_eq!(output.column("change"), ["unchanged"]);
    }
}

#[test]
fn a_limit_is_not_met_by_a_figure_that_is_only_a_bound() {
    let argument = json!({".offset": 0, ".size": 4, ".value_kind": "dynamic_shared_pointer"});
    let sandbox = builds(&[("k", json!({".args": [argument]}))], &[]);
    sandbox.run("diff old old --min-occupancy 1").ok();
    sandbox.run("diff old old --min-occupancy 2").says(2, "only an upper bound");
    for (flags, status) in [("--csv", 2), ("--json --launch-lds 64", 0)] {
        let rows = sandbox.run(&format!("kernels old {flags}")).ok().stdout;
        std::fs::write(sandbox.path("rows"), rows).unwrap();
        sandbox.run("diff rows rows --min-occupancy 2").says(status, "");
    }

    let uncounted = json!({".private_segment_fixed_size": 8, ".vgpr_spill_count": null});
    let sandbox = builds(&[("k", uncounted)], &[]);
    sandbox.run("diff old old --check").ok();
    sandbox.run("diff old old --max-spills 0").says(2, "`vgpr_spills` is missing");
}

#[test]
fn waves_that_go_to_more_lds_are_no_trade() {
    let with_less_lds = |old_lds: u64| {
        let sandbox = edited_baseline(|row| {
            row["occupancy"] = json!(row["occupancy"].as_u64().unwrap() + 1);
            row["sgpr_spills"] = json!(row["sgpr_spills"].as_u64().unwrap() + 1);
            row["lds"] = json!(row["lds"].as_u64().unwrap().min(old_lds));
        });
        sandbox.run("diff saved libdemo.so --check")
    };
    with_less_lds(u64::MAX).ok();
    with_less_lds(0).says(1, "");
}

#[test]
fn the_same_means_the_same_code() {
    let starting_with =
        |word| CodeObject::new("gfx906").kernel("k", json!({})).starting_with(&[word]).build();
    let sandbox = Sandbox::new()
        .with("old", starting_with(0xbf80_0000))
        .with("new", starting_with(0xbf80_0001));
    let other = sandbox.run("diff old new --check").ok().stdout;
    assert!(other.contains("other code") && other.contains("1 changed, 0 added"), "{other}");
    assert!(sandbox.run("diff old old").stdout.contains("1 the same; 0 regressions"));
}

#[track_caller]
fn assert_cannot_tell(sandbox: &Sandbox, args: &str, cause: &str) {
    let output = sandbox.run(&format!("diff {args} --check")).says(2, cause);
    assert!(!output.stdout.contains("0 regressions"), "{output:?}");
}

#[test]
fn the_gate_passes_only_on_evidence() {
    assert_cannot_tell(
        &builds(&[("a", json!({}))], &[("b", json!({}))]),
        "old new",
        "none was compared",
    );
    for key in ["vgpr_spills", "sgpr_spills", "scratch", "occupancy"] {
        let sandbox = edited_baseline(|row| _ = row.as_object_mut().unwrap().remove(key));
        assert_cannot_tell(
            &sandbox,
            "saved libdemo.so",
            &format!("`{key}` is missing for 12 kernels"),
        );
    }

    let compiled = library(&["gfx942"], "k", json!({}));
    let bitcode = Bundle::default().entry(&hip_id("gfx942"), b"BC\xc0\xde".to_vec()).binary();
    let sandbox = Sandbox::new()
        .with("old/a.o", &compiled)
        .with("old/b.o", library(&["gfx942"], "b", json!({})))
        .with("new/a.o", &compiled)
        .with("new/b.o", bitcode)
        .with("cut/a.o", &compiled)
        .with("cut/b.o", &compiled[..200]);
    assert_cannot_tell(&sandbox, "old new", "is now bitcode");
    assert_cannot_tell(&sandbox, "old/b.o new/b.o", "no kernels to check");
    assert_cannot_tell(&sandbox, "old cut", "could not be read");
    sandbox.run("diff old old --check -k nothing").says(1, "no kernel's name");
    sandbox.run("diff old old --check -t gfx1100").says(1, "no code for");
}

#[test]
fn a_closed_pipe_does_not_pass_the_gate() {
    let sandbox = builds(&[("k", json!({}))], &[("k", spills(1))]);
    let status = |args| {
        let (_, closed) = std::io::pipe().unwrap();
        sandbox.command(args).stdout(closed).output().unwrap().status.code()
    };
    assert_eq!(status("diff old new --check"), Some(1));
    assert_eq!(status("diff old old --check"), Some(2));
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
    sandbox.run("diff old new --code --kernel nope").says(1, "no code for a kernel of that name");
}
