//! `verify` on instructions. In a listing here, `;` ends a line.

use gfxbin::KernelFilter;
use gfxbin::analysis::verify::{Check, Finding, Severity, VerifyQuery, verify};
use gfxbin::asm::{Options, assemble};

use crate::support::walk;

/// A kernel `k`, with `rest` after it.
fn object(gpu: &str, body: &str, directives: &str, rest: &str) -> Vec<u8> {
    let source = format!(
        ".text; .globl k; .p2align 8; .type k,@function; k:; {body}; .size k, .-k; {rest};
        .rodata; .p2align 6; .amdhsa_kernel k; {directives}; .end_amdhsa_kernel;"
    );
    let options =
        Options { target: Some(gpu.parse().unwrap()), shared: true, ..Options::default() };
    assemble(&source.replace(';', "\n"), &options).unwrap()
}

fn findings_in(object: Vec<u8>, filter: KernelFilter) -> Vec<Finding> {
    let all = verify(&walk(object), VerifyQuery { filter, code: true }).map(Result::unwrap);
    all.filter(|finding| finding.address.is_some()).collect()
}

fn ample_registers(gpu: &str) -> String {
    let is_unified = ["gfx90a", "gfx942", "gfx950"].iter().any(|name| gpu.starts_with(name));
    let offset = if is_unified { ".amdhsa_accum_offset 128" } else { "" };
    format!(".amdhsa_next_free_vgpr 256; .amdhsa_next_free_sgpr 64; {offset}")
}

fn findings(gpu: &str, body: &str) -> Vec<Finding> {
    findings_in(object(gpu, body, &ample_registers(gpu), ""), KernelFilter::default())
}

/// What the findings say to put in, for `body` and then the kernel's end.
fn fixes(gpu: &str, body: &str) -> String {
    let findings = findings(gpu, &format!("{body}; s_endpgm"));
    let quoted = findings.iter().flat_map(|finding| {
        let (_, fix) = finding.message.split_once("; put ").expect("a fix");
        fix.split('`').skip(1).step_by(2)
    });
    Vec::from_iter(quoted).join("; ")
}

/// `fix` is asked for between the two, and is enough.
#[track_caller]
fn needs(gpu: &str, before: &str, fix: &str, after: &str) {
    assert_eq!(fixes(gpu, &format!("{before}; {after}")), fix, "{gpu}: {before}; {after}");
    assert_eq!(fixes(gpu, &format!("{before}; {fix}; {after}")), "", "{gpu}: with {fix}");
}

const LOAD_V1: &str = "global_load_dword v1, v[8:9], off";
const LOAD_V2: &str = "global_load_dword v2, v[8:9], off";
const STORE: &str = "global_store_dword v[8:9], v7, off";
const USE_V1: &str = "v_mov_b32 v0, v1";

#[test]
fn a_finding_names_both_instructions_and_the_fix() {
    let [finding] = &findings("gfx942", &format!("{LOAD_V1}; {USE_V1}; s_endpgm"))[..] else {
        panic!("not one finding")
    };
    let load = finding.earlier_address.unwrap();
    assert_eq!(finding.address, Some(load + 8));
    assert_eq!((finding.severity, finding.check), (Severity::Error, Check::Wait));
    assert_eq!(finding.kernel.as_deref(), Some("k"));
    let expected = format!(
        "`v_mov_b32_e32 v0, v1` at {:#x} reads v1 before `{LOAD_V1}` at {load:#x} has loaded it; \
         put `s_waitcnt vmcnt(0)` before it",
        load + 8
    );
    assert_eq!(finding.message, expected);
}

#[test]
fn only_requests_of_the_same_queue_count() {
    needs("gfx906", &format!("{LOAD_V1}; {LOAD_V2}; {STORE}"), "s_waitcnt vmcnt(2)", USE_V1);
    needs("gfx1030", &format!("{LOAD_V1}; {LOAD_V2}; {STORE}"), "s_waitcnt vmcnt(1)", USE_V1);
    needs("gfx1200", &format!("{LOAD_V1}; {LOAD_V2}; {STORE}"), "s_wait_loadcnt 0x1", USE_V1);
    let mixed = "ds_read_b32 v1, v0; s_load_dword s4, s[0:1], 0; ds_read_b32 v2, v0";
    needs("gfx906", mixed, "s_waitcnt lgkmcnt(1)", USE_V1);
}

#[test]
fn requests_out_of_order_need_a_count_of_zero() {
    let two = "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 4";
    needs(
        "gfx906",
        &format!("{two}; s_waitcnt lgkmcnt(1)"),
        "s_waitcnt lgkmcnt(0)",
        "s_mov_b32 s6, s4",
    );
    needs("gfx1200", two, "s_wait_kmcnt 0x0", "s_load_dword s4, s[0:1], 8");
    needs("gfx942", "s_memtime s[4:5]", "s_waitcnt lgkmcnt(0)", "s_mov_b32 s6, s4");
    let flat = "flat_load_dword v1, v[8:9]; flat_load_dword v2, v[8:9]";
    needs("gfx906", flat, "s_waitcnt vmcnt(0) lgkmcnt(0)", USE_V1);
    needs("gfx1100", flat, "s_waitcnt vmcnt(1) lgkmcnt(1)", USE_V1);
    needs("gfx1200", flat, "s_wait_loadcnt 0x1; s_wait_dscnt 0x1", USE_V1);
    assert_eq!(fixes("gfx1200", &format!("{flat}; s_wait_loadcnt_dscnt 0x101; {USE_V1}")), "");
}

#[test]
fn a_register_may_be_overwritten_only_from_the_same_queue() {
    needs("gfx906", LOAD_V1, "s_waitcnt vmcnt(0)", "v_mov_b32 v1, 0");
    needs("gfx906", LOAD_V1, "s_waitcnt vmcnt(0)", "ds_read_b32 v1, v0");
    needs("gfx906", LOAD_V1, "", LOAD_V1);
    needs("gfx1100", "global_load_d16_hi_b16 v1, v[8:9], off", "", "v_mov_b16 v0.l, v1.l");
}

#[test]
fn loads_that_may_write_out_of_order_need_a_wait_between_them() {
    needs("gfx1100", LOAD_V1, "", LOAD_V1);
    needs("gfx1200", LOAD_V1, "s_wait_loadcnt 0x0", LOAD_V1);
    needs("gfx1200", "ds_read_b32 v1, v0", "", "ds_read_b32 v1, v0");

    let flat = "flat_load_dword v1, v[8:9]";
    needs("gfx906", LOAD_V1, "s_waitcnt vmcnt(0)", flat);
    needs("gfx906", "ds_read_b32 v1, v0", "s_waitcnt lgkmcnt(0)", flat);
    needs("gfx906", flat, "s_waitcnt lgkmcnt(0)", LOAD_V1);
    needs("gfx906", flat, "s_waitcnt vmcnt(0) lgkmcnt(0)", flat);
}

#[test]
fn a_full_counter_is_a_wait() {
    let stores = |count| format!("{LOAD_V1}; .rept {count}; {STORE}; .endr");
    needs("gfx906", &stores(62), "s_waitcnt vmcnt(62)", USE_V1);
    needs("gfx906", &stores(63), "", USE_V1);

    // LLVM relies on this in a run of volatile accesses.
    let load = "flat_load_dword v1, v[8:9]; s_waitcnt vmcnt(0)";
    let store = "flat_store_dword v[8:9], v7; s_waitcnt vmcnt(0)";
    let stores = |count| format!("{load}; .rept {count}; {store}; .endr");
    needs("gfx942", &stores(14), "s_waitcnt lgkmcnt(0)", USE_V1);
    needs("gfx942", &stores(15), "", USE_V1);
}

#[test]
fn every_path_must_wait() {
    let skipped_wait = format!("{LOAD_V1}; s_cbranch_scc0 .Lx; s_waitcnt vmcnt(0); .Lx:");
    needs("gfx906", &skipped_wait, "s_waitcnt vmcnt(0)", USE_V1);
    let skipped_load = format!("{LOAD_V1}; {STORE}; s_cbranch_scc0 .Lx; {LOAD_V2}; .Lx:");
    needs("gfx906", &skipped_load, "s_waitcnt vmcnt(1)", USE_V1);
    let next_turn = format!("{USE_V1}; {LOAD_V1}; {STORE}; s_cbranch_scc0 .Lx");
    needs("gfx906", ".Lx:", "s_waitcnt vmcnt(1)", &next_turn);
    needs("gfx906", &format!("{LOAD_V1}; s_endpgm"), "", USE_V1);
}

#[test]
fn calls_wait_and_so_must_returns() {
    needs("gfx906", &format!("{LOAD_V1}; s_swappc_b64 s[30:31], s[4:5]"), "", USE_V1);
    let function = format!(".type f,@function; f:; s_waitcnt 0; {LOAD_V1}; s_setpc_b64 s[30:31]");
    let object = object("gfx906", "s_endpgm", &ample_registers("gfx906"), &function);
    let [finding] = &findings_in(object, KernelFilter::default())[..] else { panic!() };
    assert!(finding.message.starts_with("function f: `s_setpc_b64"), "{finding}");
}

/// The `s_nop`s for a count of wait states.
fn nops(count: usize) -> String {
    let each = (0..count).step_by(8).map(|done| format!("s_nop {}", (count - done).min(8) - 1));
    Vec::from_iter(each).join("; ")
}

#[test]
fn each_pair_needs_its_wait_states() {
    let to_s4 = "v_readfirstlane_b32 s4, v0";
    let to_exec = "v_cmpx_eq_u32 vcc, v0, v1";
    let dpp = "v_mov_b32_dpp v2, v1 row_shr:1";
    for (first, second, counts) in [
        (to_s4, "global_load_dword v1, v0, s[4:5]", [5, 5, 5]),
        (to_s4, "v_readlane_b32 s5, v1, s4", [4, 4, 4]),
        (to_s4, "v_mov_b32 v1, s4", [0, 2, 2]),
        (to_s4, "s_mov_b32 s5, s4", [0, 0, 0]),
        ("v_cmp_eq_u32 vcc, v0, v1", "v_cndmask_b32 v0, v1, v2, vcc", [0, 2, 2]),
        ("v_add_co_u32 v0, vcc, v0, v1", "v_addc_co_u32 v2, vcc, v2, v3, vcc", [0, 2, 2]),
        ("v_cmp_eq_u32 vcc, v0, v1", "v_div_fmas_f32 v0, v1, v2, v3", [4, 4, 4]),
        (to_exec, dpp, [5, 5, 5]),
        (to_exec, to_s4, [0, 4, 4]),
        ("v_mov_b32 v1, 0", dpp, [2, 2, 2]),
        ("v_mov_b32 v0, 0", to_s4, [0, 1, 1]),
        ("v_rcp_f32 v1, v0", USE_V1, [0, 1, 1]),
        ("v_rcp_f32 v1, v0", "v_sqrt_f32 v0, v1", [0, 0, 0]),
        ("v_mov_b32_sdwa v1, v0 dst_sel:WORD_1", USE_V1, [0, 1, 1]),
        ("v_fma_f16 v1, v2, v3, v4 op_sel:[0,0,0,1]", USE_V1, [0, 1, 1]),
        ("v_dot2_f32_f16 v1, v2, v3, v1", USE_V1, [3, 3, 3]),
        ("v_dot2_f32_f16 v1, v2, v3, v1", "v_dot2_f32_f16 v1, v2, v3, v1", [0, 0, 0]),
        ("global_store_dwordx4 v[8:9], v[0:3], off", USE_V1, [1, 2, 2]),
        ("buffer_store_dwordx4 v[0:3], off, s[0:3], s4", USE_V1, [0, 0, 0]),
        ("s_mov_b32 m0, s0", "s_sendmsg 1", [1, 1, 1]),
        ("s_mov_b32 m0, s0", "buffer_load_dword off, s[0:3], 0 lds", [1, 1, 1]),
        ("s_setreg_b32 hwreg(1), s0", "s_getreg_b32 s0, hwreg(1)", [2, 2, 2]),
        ("s_setreg_b32 hwreg(1), s0", "s_getreg_b32 s0, hwreg(2)", [0, 0, 0]),
    ] {
        for (gpu, count) in ["gfx90a", "gfx942", "gfx950"].into_iter().zip(counts) {
            needs(gpu, first, &nops(count), second);
        }
    }
}

#[test]
fn four_bit_results_are_waited_for_only_where_they_are_shifted() {
    let convert = "v_cvt_scalef32_pk_fp4_f16 v1, v2, v3";
    needs("gfx950", convert, "", USE_V1);
    needs("gfx950", &format!("{convert} op_sel:[0,0,1,0]"), "s_nop 0", USE_V1);
    needs("gfx950", "v_cvt_scalef32_sr_pk_fp4_f16 v1, v2, v3, v4", "s_nop 0", USE_V1);
}

#[test]
fn an_mfma_is_waited_for_by_its_passes() {
    let half = "v_mfma_f32_16x16x16f16 v[0:3], v[10:11], v[12:13], v[4:7]";
    let single = "v_mfma_f32_16x16x4f32 v[0:3], v10, v12, v[4:7]";
    let double = "v_mfma_f64_16x16x4f64 v[0:7], v[10:11], v[12:13], v[0:7]";
    for (first, second, counts) in [
        (half, "v_mov_b32 v20, v1", [11, 7, 8]),
        (half, "v_mov_b32 v1, 0", [11, 7, 8]),
        (half, "v_mov_b32 v5, 0", [7, 3, 3]),
        (half, "v_mov_b32 v10, 0", [0, 0, 0]),
        (half, "v_mfma_f32_16x16x16f16 v[0:3], v[10:11], v[12:13], v[0:3]", [0, 0, 0]),
        (half, "v_mfma_f32_16x16x16f16 v[20:23], v[10:11], v[12:13], v[2:5]", [8, 5, 6]),
        (half, "v_mfma_f32_16x16x16f16 v[20:23], v[0:1], v[12:13], 0", [11, 7, 8]),
        ("v_mov_b32 v10, 0", half, [2, 2, 2]),
        (single, "ds_write_b32 v20, v1", [11, 10, 10]),
        (double, "v_mov_b32 v20, v1", [11, 11, 19]),
        (double, "ds_write_b32 v20, v1", [18, 18, 18]),
    ] {
        for (gpu, count) in ["gfx90a", "gfx942", "gfx950"].into_iter().zip(counts) {
            needs(gpu, first, &nops(count), second);
        }
    }
}

#[test]
fn wait_states_are_counted_along_the_shortest_path() {
    let before = "v_readfirstlane_b32 s4, v0; s_cbranch_scc0 .Lx; s_nop 7; .Lx:";
    needs("gfx90a", before, "s_nop 3", "global_load_dword v1, v0, s[4:5]");
}

#[test]
fn a_clause_matters_as_far_as_xnack_may_be_on() {
    let clause = format!("{LOAD_V1}; global_load_dword v8, v[8:9], off; s_endpgm");
    let severities = |gpu| Vec::from_iter(findings(gpu, &clause).iter().map(|it| it.severity));
    assert_eq!(severities("gfx942:xnack+"), [Severity::Error]);
    assert_eq!(severities("gfx942"), [Severity::Note]);
    assert_eq!(severities("gfx942:xnack-"), []);
}

#[test]
fn what_only_llvm_waits_for_is_a_note() {
    for (body, severity) in [
        ("v_mov_b32 v1, 0; v_mov_b32_dpp v2, v1 row_shr:1", Severity::Error),
        ("v_mov_b32 v2, 0; v_mov_b32_dpp v2, v1 row_shr:1", Severity::Note),
        ("v_add_co_u32 v0, vcc, v0, v1; v_addc_co_u32 v2, vcc, v2, v3, vcc", Severity::Note),
    ] {
        let [finding] = &findings("gfx942", &format!("{body}; s_endpgm"))[..] else { panic!() };
        assert_eq!(finding.severity, severity, "{body}");
    }
}

#[test]
fn registers_must_be_reserved() {
    let directives = ".amdhsa_next_free_vgpr 16; .amdhsa_next_free_sgpr 8; .amdhsa_accum_offset 8";
    let messages = |body: &str, rest| {
        let object = object("gfx942", &format!("{body}; s_endpgm"), directives, rest);
        let findings = findings_in(object, KernelFilter::new(["k"]));
        assert!(findings.iter().all(|finding| finding.check == Check::Register));
        String::from_iter(findings.into_iter().map(|finding| finding.message))
    };
    assert_eq!(messages("v_accvgpr_write_b32 a7, v7; s_mov_b32 s7, 0", ""), "");
    assert!(
        messages("v_mov_b32 v8, 0", "")
            .contains("reserves 8 VGPRs; raise .amdhsa_accum_offset to 12")
    );
    assert!(messages("v_accvgpr_write_b32 a8, 0", "").ends_with(".amdhsa_next_free_vgpr to 17"));
    assert!(messages("s_mov_b64 s[40:41], 0", "").ends_with(".amdhsa_next_free_sgpr to 42"));

    assert_eq!(messages("s_mov_b32 s15, 0", ""), "");
    assert_eq!(messages("s_mov_b32 s13, vcc_lo", ""), "");
    let uses_vcc = ".type f,@function; f:; s_mov_b32 vcc_hi, 0; s_setpc_b64 s[0:1]";
    for body in ["s_mov_b32 s14, vcc_lo", "s_mov_b32 s14, 0; s_call_b64 s[0:1], f"] {
        assert!(messages(body, uses_vcc).contains("16 SGPRs, of which VCC takes two"), "{body}");
    }

    let callees = ".type f,@function; f:; s_branch g; .type g,@function; g:; v_mov_b32 v9, 0;
        s_setpc_b64 s[0:1]";
    assert!(messages("s_call_b64 s[0:1], f", callees).contains("in its callee g, uses v9"));
    assert_eq!(messages("", callees), "");
}

#[test]
fn control_must_stay_on_instructions() {
    for (body, expected) in [
        (".long 0xffffffff; s_endpgm", "0xffffffff, which is no instruction of gfx906"),
        ("s_branch 1000", "where there is no code"),
        ("s_cbranch_scc0 1; s_mov_b32 s0, 0x12345; s_endpgm", "inside `s_mov_b32 s0, 0x12345`"),
        ("v_mov_b32 v0, 0", "add `s_endpgm`"),
        ("s_cbranch_execz .Lend; v_mov_b32 v0, 0; .Lend:", "add `s_endpgm`"),
    ] {
        let [finding] = &findings("gfx906", body)[..] else { panic!("{body}") };
        assert_eq!(finding.check, Check::Instruction);
        assert!(finding.message.contains(expected), "{finding}");
    }
    for body in
        ["s_endpgm; .long 0xffffffff; s_branch 1000", "s_trap 2", "s_cbranch_scc0 1; s_endpgm"]
    {
        assert_eq!(findings("gfx906", body), [], "{body}");
    }
    assert_eq!(findings("gfx1250", "s_setreg_imm32_b32 hwreg(1, 25, 1), 1"), []);
}

#[test]
fn flat_loads_of_gfx8_keep_their_order() {
    let loads = "flat_load_dword v1, v[8:9]; flat_load_dword v2, v[8:9]";
    needs("gfx803", loads, "s_waitcnt vmcnt(1)", USE_V1);
    needs(
        "gfx803",
        "ds_read_b32 v1, v8; flat_load_dword v2, v[8:9]",
        "s_waitcnt lgkmcnt(1)",
        USE_V1,
    );
}

#[test]
fn what_is_not_covered_is_said() {
    let notes = |gpu| {
        let object = object(gpu, "s_endpgm", &ample_registers(gpu), "");
        let query = VerifyQuery { code: true, ..VerifyQuery::default() };
        let all = verify(&walk(object), query).map(Result::unwrap);
        let notes = all.filter(|it| it.check == Check::Input && it.severity == Severity::Note);
        String::from_iter(notes.map(|note| note.message))
    };
    assert_eq!(notes("gfx942"), "");
    assert_eq!(notes("gfx1100"), "wait states were not checked: gfx1100 is not covered");
    assert_eq!(notes("gfx1310"), "waits and wait states were not checked: gfx1310 is not covered");

    let undecoded = object("gfx700", ".long 0xbf810000", &ample_registers("gfx700"), "");
    let query = VerifyQuery { code: true, ..VerifyQuery::default() };
    let mut findings = verify(&walk(undecoded), query).map(Result::unwrap);
    assert!(findings.any(|it| it.check == Check::Input && it.severity == Severity::Error));
}

#[test]
fn past_a_limit_faults_are_only_counted() {
    let findings = findings("gfx906", &format!(".rept 150; {LOAD_V1}; {USE_V1}; .endr; s_endpgm"));
    assert_eq!(findings.len(), 100);
    assert_eq!(findings.iter().map(|finding| finding.count).sum::<usize>(), 150);
}

#[test]
fn the_scc_of_a_barrier_must_be_waited_for() {
    let signal = "s_barrier_signal_isfirst -1";
    let use_scc = "s_cselect_b32 s4, 1, 0";
    needs("gfx1200", signal, "s_wait_kmcnt 0x0", use_scc);
    needs("gfx1200", signal, "s_wait_kmcnt 0x0", "s_cmp_eq_u32 s4, 0");
    needs("gfx1200", &format!("{signal}; s_barrier_wait -1"), "", use_scc);
    needs("gfx1250", &format!("{signal}; s_barrier_wait 1"), "s_wait_kmcnt 0x0", use_scc);
    needs("gfx1250", "s_barrier_leave", "s_wait_kmcnt 0x0", use_scc);
}

#[test]
fn code_behind_an_unknown_address_is_not_passed_over_in_silence() {
    for transfer in ["s_setpc_b64 s[4:5]", "s_swappc_b64 s[6:7], s[4:5]; s_endpgm"] {
        let body = format!("{transfer}; {LOAD_V1}; {USE_V1}; s_endpgm");
        let [note] = &findings("gfx942", &body)[..] else { panic!("{transfer}") };
        assert_eq!((note.severity, note.check), (Severity::Note, Check::Input));
        assert!(note.message.ends_with("the code behind it was not checked"), "{note}");
    }
}

#[test]
fn paths_past_the_limit_are_not_passed_over_in_silence() {
    let branches =
        (0..80).map(|number| format!(".L{number}: s_cbranch_scc0 .L{}", (2 * number + 2) % 80));
    let tree = Vec::from_iter(branches).join("; ");
    let body = format!("v_mfma_f32_32x32x2_f32 a[0:15], v0, v1, a[0:15]; {tree}; s_endpgm");
    let [note] = &findings("gfx942", &body)[..] else { panic!("not one finding") };
    assert!(note.message.ends_with("it has too many paths"), "{note}");
}

#[test]
fn a_long_jump_must_not_take_the_return_address() {
    let checked = |restore| {
        let function = format!(
            ".type f,@function; f:; s_getpc_b64 s[30:31]; .Lpc: s_add_u32 s30, s30, .Lfar - .Lpc;
            s_addc_u32 s31, s31, 0; s_setpc_b64 s[30:31]; .Lfar: {restore}; s_setpc_b64 s[30:31]"
        );
        let object = object("gfx906", "s_endpgm", &ample_registers("gfx906"), &function);
        findings_in(object, KernelFilter::default())
    };
    let [finding] = &checked("")[..] else { panic!("not one finding") };
    assert!(finding.message.contains("has lost its return address"), "{finding}");
    assert_eq!(checked("s_mov_b64 s[30:31], s[40:41]"), []);
}

#[test]
fn a_kernel_must_be_in_a_section_that_is_loaded() {
    let has_error = |flags: &str| {
        let source = format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--gfx906\"
            .section .code,\"{flags}\"; .globl k; .p2align 8; .type k,@function; k:; s_endpgm
            .rodata; .p2align 6; .amdhsa_kernel k; {}; .end_amdhsa_kernel
            .amdgpu_metadata\n{METADATA}\n.end_amdgpu_metadata\n",
            ample_registers("gfx906"),
        );
        let options = Options { shared: true, ..Options::default() };
        let object = assemble(&source.replace(';', "\n"), &options).unwrap();
        let mut all = verify(&walk(object), KernelFilter::default()).map(Result::unwrap);
        all.any(|finding| finding.severity == Severity::Error)
    };
    assert_eq!([has_error("ax"), has_error("x")], [false, true]);
}

const METADATA: &str = "amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx906
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
      .sgpr_count: 70, .vgpr_count: 256, .max_flat_workgroup_size: 64 }";
