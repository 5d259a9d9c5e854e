use gfxbin_testkit::CodeObject;
use serde_json::json;

use crate::harness::Sandbox;

/// `caller` calls `callee`, which reloads a value in a loop. The reload has no line of its own.
const CALLER_AND_CALLEE: &str = r#"
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.file 1 "k.hip"
.globl caller
.p2align 8
.type caller,@function
caller:
  .loc 1 1
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, callee@rel32@lo+4
  s_addc_u32 s5, s5, callee@rel32@hi+12
  s_swappc_b64 s[30:31], s[4:5]
  s_endpgm
.type callee,@function
callee:
  .loc 1 2
  v_mov_b32 v1, 0
  scratch_store_dword off, v1, s32
.Lloop:
  .loc 1 0
  scratch_load_dword v2, off, s32
  .loc 1 3
  v_add_u32 v1, v1, v2
  s_cbranch_scc1 .Lloop
  s_setpc_b64 s[30:31]
.rodata
.p2align 6
.amdhsa_kernel caller
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 34
  .amdhsa_accum_offset 4
  .amdhsa_private_segment_fixed_size 4
.end_amdhsa_kernel
"#;

fn sandbox() -> Sandbox {
    let text = "\u{feff}call();\r\n\tint sum = 0;\r\n  sum += \x1b[2Jmore;\r\n";
    let sandbox = Sandbox::new().with("k.s", CALLER_AND_CALLEE).with("k.hip", text);
    sandbox.run("asm k.s -g -o k.o").ok();
    sandbox.run("asm k.s -g --shared -o k.co").ok();
    sandbox
}

#[test]
fn a_loop_has_its_spills_and_the_peak() {
    let rows = Sandbox::new().run("explain libdemo.so -k fir<144 --json").ok().rows();
    for row in &rows {
        let [only] = &row["loops"].as_array().unwrap()[..] else { panic!("{row}") };
        assert_eq!(only["scratch_stores"].as_u64() > Some(0), row["target"] != "gfx1100");
        assert!(
            (120..=row["vgprs"].as_u64().unwrap()).contains(&row["peak_vgprs"].as_u64().unwrap())
        );
        assert!(row["peak_line"].is_null());
    }
    assert_eq!(rows.len(), 3);
}

#[test]
fn a_kernel_is_followed_by_its_callee() {
    let sandbox = sandbox();
    for file in ["k.o", "k.co"] {
        let output = sandbox.run(&format!("explain {file} -k caller --json")).ok();
        assert_eq!(output.column("name"), ["caller", "callee"]);
        assert_eq!(output.column("scratch_loads"), ["0", "1"]);
        assert_eq!(output.rows()[0]["callees"][0]["name"], "callee");
    }
    let shown = sandbox.run("show k.co").ok().stdout;
    assert!(
        shown.contains("in the callee callee: 1 scratch store and 1 scratch load; in a loop"),
        "{shown}"
    );
}

#[test]
fn a_reload_takes_the_line_that_uses_it() {
    let sandbox = sandbox();
    for file in ["k.o", "k.co"] {
        let rows =
            sandbox.run(&format!("explain {file} -k callee --json --rows instructions")).ok();
        assert_eq!(rows.column("source_line"), ["2", "2", "3", "3", "3", "3"]);
    }
    let text = sandbox.run("explain k.co -k callee").ok().stdout;
    assert!(text.contains("k.hip:2  int sum = 0;\n"), "{text}");
    assert!(text.contains("k.hip:3  sum += \\u{1b}[2Jmore;\n"), "{text}");
}

#[test]
fn the_graph_has_every_block_and_edge() {
    let dot = sandbox().run("explain k.co -k caller --dot").ok().stdout;
    assert_eq!([dot.matches("digraph").count(), dot.matches("subgraph").count()], [1, 2]);
    assert_eq!([dot.matches("fillcolor").count(), dot.matches(" -> ").count()], [4, 3]);
    assert!(dot.contains("f1_b1 -> f1_b1 [color=darkorange"), "{dot}");
}

#[test]
fn a_listing_shows_the_live_registers() {
    let sandbox = sandbox();
    let live = sandbox.run("disasm k.o -k callee --live --json").ok().column("live_vgprs");
    assert_eq!(live[..4], ["0", "1", "1", "2"]);
    let text = sandbox.run("disasm k.co -k callee --live --labels").ok().stdout;
    assert!(text.contains("//   2v   3s  v[1:2] s[30:32] scc\n"), "{text}");
}

#[test]
fn code_that_is_not_decoded_is_not_passed_over_in_silence() {
    let mut old = CodeObject::new("gfx803").kernel("k", json!({}));
    old.elf.flags = 0x22;
    let old = old.build();
    let sandbox = Sandbox::new().with("old", old);
    sandbox.run("explain old").says(2, "gfx700 are not decoded");
    sandbox.run("explain old libdemo.so --json").says(0, "gfx700 are not decoded");
    sandbox.run("explain libdemo.so -k nothing").says(1, "no kernel's name contains");
}

#[test]
fn a_kernel_at_its_cap_is_not_told_to_save_registers() {
    let shown = Sandbox::new().run("show libdemo.so -k fir<144 -t gfx942").ok().stdout;
    assert!(shown.contains("a workgroup size of up to 1024 caps the VGPRs at 128"), "{shown}");
    assert!(shown.contains("__launch_bounds__(512)") && !shown.contains("fewer"), "{shown}");
}

#[test]
fn a_saving_makes_room_for_a_whole_workgroup() {
    let run = |flags| {
        Sandbox::new().run(&format!("show libdemo.so -k fir<144 -t gfx1100 {flags}")).ok().stdout
    };
    assert!(run("").contains("10 waves, but only for workgroups smaller than 1024\n"));
    assert!(run("--workgroup-size 1024").contains("53 fewer VGPRs: 16 waves\n"));
    assert!(run("--workgroup-size 128").contains("5 fewer VGPRs: 10 waves\n"));
}

#[test]
fn a_line_has_a_row_for_each_depth_at_which_it_spills() {
    let source = CALLER_AND_CALLEE.replace(".loc 1 3", ".loc 1 2");
    let sandbox = Sandbox::new().with("k.s", source);
    sandbox.run("asm k.s -g -o k.o").ok();
    let rows = sandbox.run("explain k.o -k callee --json").ok().rows();
    let lines = rows[0]["spill_lines"].as_array().unwrap().iter();
    let figures =
        lines.map(|row| json!([row["depth"], row["scratch_loads"], row["scratch_stores"]]));
    assert_eq!(Vec::from_iter(figures), [json!([1, 1, 0]), json!([0, 0, 1])]);
}

#[test]
fn many_functions_fit_a_screen() {
    let sandbox = Sandbox::new();
    let functions = sandbox.run("explain libdemo.so --json").ok().rows().len();
    let text = sandbox.run("explain libdemo.so").ok().stdout;
    assert!(text.lines().count() < 50 && text.contains("\nfir<144>"), "{text}");
    assert!(text.contains(&format!("\n{} more functions;", functions - 1)), "{text}");
    let all = sandbox.run("explain libdemo.so --all").ok().stdout;
    assert_eq!(all.matches("\n  target ").count(), functions);
}

#[test]
fn of_many_loops_those_that_spill_are_shown() {
    let loops = ".rept 20\n1: s_cbranch_scc0 1b\n.endr\n.Lloop:";
    let sandbox = Sandbox::new().with("k.s", CALLER_AND_CALLEE.replace(".Lloop:", loops));
    sandbox.run("asm k.s -o k.o").ok();
    let text = sandbox.run("explain k.o -k callee").ok().stdout;
    assert!(text.contains(" 0/1 ") && text.contains("and 15 more; --all shows them"), "{text}");
    assert!(!sandbox.run("explain k.o -k callee --all").ok().stdout.contains("more;"));
}

#[test]
fn many_faults_in_instructions_fit_a_screen() {
    let faults = ".rept 30\nds_read_b32 v1, v0\nv_mov_b32 v2, v1\n.endr\n.long -1\n.Lloop:";
    let sandbox = Sandbox::new().with("k.s", CALLER_AND_CALLEE.replace(".Lloop:", faults));
    sandbox.run("asm k.s --shared -o k.co").ok();
    let text = sandbox.run("verify k.co --code").stdout;
    assert!(text.contains("25 more errors of the same kinds; --all shows them"), "{text}");
    assert!(text.contains("which is no instruction"), "{text}");
    let all = sandbox.run("verify k.co --code --all").stdout;
    assert_eq!(all.matches("has loaded it").count(), 31, "with the reload in the loop");
}

/// That of `caller`, with these counts of spilled registers.
fn metadata(vgprs: u32, sgprs: u32) -> String {
    format!(
        ".amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{ .name: caller, .symbol: caller.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 4, .wavefront_size: 64,
      .sgpr_count: 40, .vgpr_count: 4, .max_flat_workgroup_size: 64,
      .vgpr_spill_count: {vgprs}, .sgpr_spill_count: {sgprs} }}
.end_amdgpu_metadata
"
    )
}

#[test]
fn spills_far_below_every_cap_are_not_blamed_on_one() {
    let source = CALLER_AND_CALLEE.to_owned() + &metadata(1, 0);
    let full = source.replace(".vgpr_count: 4", ".vgpr_count: 64");
    let sandbox = Sandbox::new().with("k.s", source).with("full.s", full);
    sandbox.run("asm k.s --shared -o k.co").ok();
    let shown = sandbox.run("show k.co").ok().stdout;
    assert!(shown.contains("compile with -O2") && !shown.contains("lower the"), "{shown}");
    let spilling = &sandbox.run("show k.co --json").ok().rows()[0]["spilling"];
    assert!(spilling.is_object() && spilling["cause"].is_null(), "{spilling}");

    sandbox.run("asm full.s --shared -o full.co").ok();
    assert!(sandbox.run("show full.co").ok().stdout.contains("caps the VGPRs at 64"));
}

#[test]
fn only_what_the_metadata_counts_is_a_spill() {
    let code = "scratch_store_dword off, v0, off
        scratch_load_dword v0, off, off
        v_writelane_b32 v1, s0, 0
        s_endpgm";
    let private = "\n  private    2 scratch instructions for arrays and other data; 0 in loops";
    for (vgprs, sgprs, expected) in [
        (0, 0, format!("none{private}")),
        (0, 1, format!("1 lane write; 0 in loops{private}")),
        (1, 0, "1 scratch store and 1 scratch load; 0 in loops\n  calls".to_owned()),
    ] {
        let source = CALLER_AND_CALLEE.replace("s_endpgm", code) + &metadata(vgprs, sgprs);
        let sandbox = Sandbox::new().with("k.s", source);
        sandbox.run("asm k.s --shared -o k.co").ok();
        let text = sandbox.run("explain k.co").ok().stdout;
        assert!(text.contains(&format!("spills     {expected}")), "{text}");
        let rows = sandbox.run("explain k.co --json").ok().rows();
        assert_eq!(rows[0]["scratch_indexed"], if vgprs == 0 { 2 } else { 0 });
    }
}
