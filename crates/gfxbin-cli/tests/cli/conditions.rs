//! Choosing kernels by their figures and by globs, and adding them up by template.

use serde_json::Value;

use crate::harness::{Output, Sandbox};

fn run_where(command: &str, condition: &str) -> Output {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("{command} libdemo.so -t gfx942 --json --where"));
    Output::of(command.arg(condition), b"")
}

#[test]
fn a_condition_keeps_the_rows_that_meet_it() {
    // saxpy has 6 VGPRs, transpose 12, fir<16> 22 and fir<144> 128.
    for (condition, vgprs) in [
        ("vgpr_spills > 0", "128"),
        ("VGPRS<=12", "6 12"),
        ("6 < vgprs < 0x80", "12 22"),
        ("vgprs > sgprs", "128"),
        ("lds >= 16K or spills != 0 and occupancy == 4", "12 128"),
        ("(lds >= 16KiB || spills != 0) && occupancy = 4", "128"),
        ("not dynamic_stack and !(limited_by == hardware)", "12 128"),
        ("limited_by == vgpr and descriptor_only == false", "128"),
        ("limited_by != wg and lds > 0", "12"),
        ("name == 'fir<1?>' or name == saxpy", "6 22"),
        ("target == MI300X and launch_lds == null and file != *.co and vgprs = 6", "6"),
    ] {
        let kept = run_where("kernels", condition).ok().column("vgprs");
        assert_eq!(kept.join(" "), vgprs, "{condition}");
    }
    assert_eq!(run_where("show", "scratch > 0").ok().column("vgprs"), ["128"]);
}

#[test]
fn every_key_of_a_row_can_be_tested() {
    // To a glob, the brackets would be a set of letters.
    let sandbox = Sandbox::new().with("[x]/a.so", std::fs::read(gfxbin_testkit::DEMO).unwrap());
    let rows = |condition: &str| {
        let mut command = sandbox.command("kernels [x] -t gfx942 --json --where");
        Output::of(command.arg(condition), b"").ok().rows()
    };
    let row = rows("scratch > 0").remove(0);
    let tests = row.as_object().unwrap().iter().map(|(key, value)| match value {
        Value::String(text) => format!("{key} == '{text}'"),
        other => format!("{key} == {other}"),
    });
    assert_eq!(rows(&Vec::from_iter(tests).join(" and ")), [row]);
}

#[test]
fn a_condition_that_nothing_meets_is_a_no() {
    for command in ["kernels", "show"] {
        run_where(command, "launch_lds < 1").says(1, "of 4 kernels, none meets `launch_lds < 1`");
    }
}

#[test]
fn a_mistake_is_named() {
    for (condition, words) in [
        ("vgpr_spils > 0", "there is no key `vgpr_spils`; did you mean `vgpr_spills`?"),
        ("waves < 4", "did you mean `occupancy`?"),
        ("zzz > 0", "the keys are vgprs, agprs"),
        ("vgprs", "expected a comparison, such as `> 0` after `vgprs`"),
        ("vgprs > 1 lds > 2", "expected `and` or `or` after `vgprs > 1`, but found `lds > 2`"),
        ("(vgprs > 1", "expected `)`"),
        ("vgprs > 1.5", "`1.5` is not a count"),
        ("name > 3", "expected `==` or `!=`"),
        ("limited_by == luck", "it is one of vgprs"),
        ("", "expected a key"),
        (&"(".repeat(300), "the limit is 256"),
    ] {
        run_where("kernels", condition).says(2, words);
    }
}

#[test]
fn kernels_are_chosen_by_globs_and_still_by_pointers() {
    let sandbox = Sandbox::new();
    let kept = |text| sandbox.run(&format!("kernels libdemo.so -t gfx942 --json --kernel={text}"));
    assert_eq!(kept("fir<*>").ok().column("vgprs"), ["22", "128"]);
    assert_eq!(kept("*pose").ok().column("vgprs"), ["12"]);
    assert_eq!(kept("float*").ok().rows().len(), 4);
    kept("ir*").says(1, "no kernel's name contains or matches `ir*`");
}

#[test]
fn a_template_has_the_worst_figures_of_its_instances() {
    let sandbox = Sandbox::new();
    let output = sandbox.run("kernels libdemo.so -t gfx942 --by template --json").ok();
    assert_eq!(output.column("template"), ["fir", "transpose", "saxpy"]);
    let fir = &output.rows()[0];
    let figures =
        ["kernels", "spilling", "vgpr_spills", "occupancy", "code_size"].map(|key| &fir[key]);
    assert_eq!(figures, [2, 1, 89, 4, 428 + 3632]);
    let first = sandbox.run("kernels libdemo.so --by template --sort lds --top 1 --json").ok();
    assert_eq!(first.column("template"), ["transpose"]);
}
