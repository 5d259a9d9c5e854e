//! Blocks, calls, loops and liveness, on hand-written functions.

use gfxbin::asm;
use gfxbin::code::{Callee, Exit, Graph, Program, SpillKind, Target, UnresolvedKind};
use gfxbin::code_object::CodeObject;

/// `;` separates the lines.
fn object(gpu: &str, lines: &str) -> Vec<u8> {
    let lines = lines.replace(';', "\n");
    let source =
        format!(".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n.type f,@function\nf:\n{lines}\n");
    asm::assemble(&source, &asm::Options::default()).unwrap()
}

fn with_graph<T>(gpu: &str, lines: &str, look: impl FnOnce(&Graph) -> T) -> T {
    let bytes = object(gpu, lines);
    let functions = CodeObject::parse(&bytes).unwrap().functions().unwrap();
    look(&functions[0].graph().unwrap().unwrap())
}

/// The vector registers that are live before each `s_nop`.
fn live_at_nops(gpu: &str, lines: &str) -> Vec<String> {
    with_graph(gpu, lines, |graph| {
        let sets = graph.liveness().sets_of(0..graph.steps().len());
        let nops = (0..graph.steps().len())
            .filter(|&step| graph.instruction(step).unwrap().mnemonic() == "s_nop");
        let names = nops.map(|step| {
            let live = sets.get(step);
            Vec::from_iter(
                live.iter()
                    .filter(|register| register.is_per_lane())
                    .map(|register| register.to_string()),
            )
            .join(" ")
        });
        names.collect()
    })
}

fn unresolved(graph: &Graph) -> Vec<UnresolvedKind> {
    graph.unresolved().iter().map(|unresolved| unresolved.kind).collect()
}

#[test]
fn a_write_ends_a_life_only_if_no_waiting_lane_needs_the_value() {
    for (narrow, widen) in [
        ("s_and_saveexec_b64 s[2:3], vcc", "s_or_b64 exec, exec, s[2:3]"),
        ("s_and_saveexec_b64 s[2:3], vcc", "s_mov_b64 exec, s[2:3]"),
        ("v_cmpx_eq_u32 vcc, s0, v9", "s_mov_b64 exec, -1"),
        ("s_mov_b64 exec, 15", "s_mov_b64 exec, s[8:9]"),
    ] {
        let lines = format!(
            "v_mov_b32 v9, 0; v_mov_b32 v1, 1; v_mov_b32 v2, 2; {narrow}; s_nop 0; v_mov_b32 v1, 3; v_mov_b32 v2, 4;
            ds_write_b32 v2, v2; {widen}; s_nop 0; ds_write_b32 v1, v1; s_endpgm"
        );
        assert_eq!(live_at_nops("gfx906", &lines), ["v1", "v1"], "{narrow}");
    }
}

#[test]
fn a_value_that_both_branches_write_is_not_live_before_them() {
    let lines = "v_mov_b32 v1, 0; s_nop 0; s_and_saveexec_b64 s[2:3], vcc; s_xor_b64 s[2:3], exec, s[2:3];
        s_cbranch_execz .Lelse; v_mov_b32 v1, 1;
        .Lelse: s_andn2_saveexec_b64 s[2:3], s[2:3]; s_cbranch_execz .Lend; s_nop 0; v_mov_b32 v1, 2;
        .Lend: s_or_b64 exec, exec, s[2:3]; ds_write_b32 v1, v1; s_endpgm";
    assert_eq!(live_at_nops("gfx906", lines), ["", "v1"]);
}

#[test]
fn an_inner_branch_ends_where_its_spilled_mask_comes_back() {
    let lines = "s_and_saveexec_b64 s[2:3], vcc; v_mov_b32 v1, 0; s_nop 0; v_mov_b32 v1, 1;
        s_and_saveexec_b64 s[4:5], vcc; v_writelane_b32 v7, s4, 0; s_mov_b32 s4, 0; s_nop 0; v_mov_b32 v1, 2;
        v_readlane_b32 s6, v7, 0; s_or_b64 exec, exec, s[6:7]; ds_write_b32 v1, v1;
        s_or_b64 exec, exec, s[2:3]; s_endpgm";
    assert_eq!(live_at_nops("gfx906", lines), ["v7", "v1 v7"]);
}

#[test]
fn lanes_that_have_left_a_loop_keep_their_results() {
    let lines =
        "s_mov_b64 s[2:3], 0; .Lloop: s_nop 0; v_mov_b32 v1, s0; s_or_b64 s[2:3], vcc, s[2:3];
        s_andn2_b64 exec, exec, s[2:3]; s_cbranch_execnz .Lloop;
        s_or_b64 exec, exec, s[2:3]; ds_write_b32 v1, v1; s_endpgm";
    assert_eq!(live_at_nops("gfx906", lines), ["v1"]);
}

#[test]
fn two_halves_replace_a_register_and_one_does_not() {
    let low = "s_nop 0; ds_read_u16_d16 v1, v0";
    let end = "ds_write_b32 v0, v1; s_endpgm";
    assert_eq!(live_at_nops("gfx900", &format!("{low}; {end}")), ["v0 v1"]);
    assert_eq!(live_at_nops("gfx900", &format!("{low}; ds_read_u16_d16_hi v1, v0; {end}")), ["v0"]);
}

#[test]
fn banks_give_gfx1250_its_high_registers() {
    let lines = "s_set_vgpr_msb 0x40; v_mov_b32 v1, 0; s_set_vgpr_msb 1; s_nop 0; v_mov_b32 v2, v1; s_endpgm";
    assert_eq!(live_at_nops("gfx1250", lines), ["v257"]);
}

#[test]
fn a_long_jump_closes_a_loop() {
    let lines = "s_nop 0; .Louter: s_nop 0; .Linner: s_cbranch_scc1 .Linner; s_cbranch_vccz .Lend;
        s_getpc_b64 s[4:5]; .Lpc: s_add_u32 s4, s4, .Louter - .Lpc; s_addc_u32 s5, s5, -1; s_setpc_b64 s[4:5];
        .Lend: s_setpc_b64 s[30:31]; s_nop 0; s_nop 0";
    with_graph("gfx942", lines, |graph| {
        let loops = graph.loops().iter().map(|each| (graph.block_address(each.header), each.depth));
        assert_eq!(Vec::from_iter(loops), [(4, 1), (8, 2)]);
        assert_eq!(graph.references()[0].target, Target::Address(4));
        assert_eq!(graph.blocks().last().unwrap().exit, Some(Exit::Return));
        assert_eq!(unresolved(graph), []);
    });
}

#[test]
fn what_cannot_be_followed_is_said() {
    use UnresolvedKind::*;
    for (lines, kind) in [
        ("s_setpc_b64 s[4:5]", IndirectJump),
        ("s_swappc_b64 s[30:31], s[4:5]; s_endpgm", IndirectCall),
        ("s_cbranch_scc1 1; s_mov_b32 s0, 0x12345; s_endpgm", BranchIntoInstruction),
        (".long 0xffffffff; s_endpgm", NotAnInstruction),
        ("v_mov_b32 v0, 0", FallsOff),
        ("s_cbranch_scc1 .Lb; .La: s_nop 0; .Lb: s_cbranch_vccz .La; s_endpgm", IrreducibleCycle),
        (
            "s_set_gpr_idx_on s0, gpr_idx(SRC0); v_mov_b32 v0, v1; s_set_gpr_idx_off; s_endpgm",
            IndexedRegisters,
        ),
    ] {
        assert_eq!(with_graph("gfx906", lines, unresolved), [kind], "{lines}");
    }
}

#[test]
fn a_call_finds_its_callee_through_copies_and_relocations() {
    let address = |name| {
        format!(
            "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, {name}@rel32@lo+4; s_addc_u32 s5, s5, {name}@rel32@hi+12"
        )
    };
    let lines = format!(
        "{}; s_mov_b64 s[40:41], s[4:5]; .Lloop: s_swappc_b64 s[8:9], s[40:41]; s_cbranch_scc1 .Lloop;
        {}; s_setpc_b64 s[4:5]; .section .text.g,\"ax\"; .globl g; g: s_setpc_b64 s[8:9]; .p2align 6",
        address("g"),
        address("elsewhere"),
    );
    let bytes = object("gfx90a", &lines);
    let program = Program::new(&CodeObject::parse(&bytes).unwrap()).unwrap();
    let [f, g] = program.functions() else { panic!("{program:?}") };
    assert_eq!(g.bytes.len(), 4, "a function with no size and no type ends before its padding");

    let graph = f.graph().unwrap().unwrap();
    let calls = graph.calls().iter().map(|call| (program.callee(f, call.target), call.is_tail));
    assert_eq!(
        Vec::from_iter(calls),
        [(Callee::Function(1), false), (Callee::External("elsewhere".into()), true)]
    );
}

#[test]
fn only_the_stack_descriptor_makes_a_buffer_access_a_spill() {
    let lines = "buffer_store_dword v40, off, s[0:3], s32; buffer_store_dword v1, off, s[0:3], s32 offset:4;
        buffer_load_dword v1, v2, s[0:3], 0 offen; buffer_store_dword v1, off, s[4:7], 0;
        v_writelane_b32 v40, s30, 0; v_readlane_b32 s30, v40, 0; v_readlane_b32 s4, v1, 0; s_setpc_b64 s[30:31]";
    let spills = with_graph("gfx1030", lines, |graph| graph.spills());
    assert_eq!(
        Vec::from_iter(spills.iter().map(|spill| (spill.kind, spill.is_save, spill.is_indexed))),
        [
            (SpillKind::ScratchStore, true, false),
            (SpillKind::ScratchStore, false, false),
            (SpillKind::ScratchLoad, false, true),
            (SpillKind::LaneWrite, false, false),
            (SpillKind::LaneRead, false, false),
        ]
    );
}

/// Puts the address of `label` in `s[low:low+1]`.
fn address_of(label: &str, low: u32) -> String {
    let high = low + 1;
    format!(
        "s_getpc_b64 s[{low}:{high}]; 1: s_add_u32 s{low}, s{low}, {label} - 1b; s_addc_u32 s{high}, s{high}, 0"
    )
}

#[test]
fn an_address_is_followed_through_a_long_jump() {
    let lines = format!(
        "{}; {}; s_setpc_b64 s[4:5]; .Lend: s_endpgm; .Lfirst: s_setpc_b64 s[6:7]",
        address_of(".Lend", 6),
        address_of(".Lfirst", 4),
    );
    with_graph("gfx942", &lines, |graph| {
        assert_eq!(unresolved(graph), []);
        assert_eq!(graph.blocks()[2].taken, Some(1));
    });
}

#[test]
fn a_jump_is_not_resolved_if_a_later_path_brings_another_address() {
    let lines = format!(
        "{}; .Ljump: s_setpc_b64 s[6:7]; .Lfirst: s_mov_b64 s[6:7], s[8:9]; s_branch .Ljump",
        address_of(".Lfirst", 6),
    );
    assert_eq!(with_graph("gfx942", &lines, unresolved), [UnresolvedKind::IndirectJump]);
}

#[test]
fn a_return_is_one_even_if_a_long_jump_has_taken_its_register() {
    let lines =
        format!("{}; s_setpc_b64 s[30:31]; .Lend: s_setpc_b64 s[30:31]", address_of(".Lend", 30));
    with_graph("gfx90a", &lines, |graph| {
        assert_eq!(unresolved(graph), []);
        assert_eq!(graph.loops(), []);
        assert_eq!(graph.blocks()[1].exit, Some(Exit::Return));
    });
}

#[test]
fn a_scalar_address_that_depends_on_data_is_no_spill() {
    for (before, address, is_indexed) in [
        ("", "s32", false),
        (
            "s_mov_b32 s33, s32; s_cbranch_scc0 .Lx; s_mov_b32 s33, s9; s_setpc_b64 s[30:31]; .Lx:",
            "s33",
            false,
        ),
        ("s_movk_i32 s4, 0x2000", "s4", false),
        ("s_add_i32 s4, s32, 0x2000", "s4", false),
        ("s_add_i32 s4, s32, s5", "s4", true),
        ("s_cselect_b32 s4, 4, 8", "s4", true),
        ("v_readfirstlane_b32 s4, v0", "s4", true),
        ("s_mov_b32 s4, 0; s_cbranch_scc0 .Lx; .Lx: s_add_i32 s4, s4, 4", "s4", true),
    ] {
        let lines =
            format!("{before}; scratch_load_dword v1, off, {address}; s_setpc_b64 s[30:31]");
        let spills = with_graph("gfx942", &lines, |graph| graph.spills());
        assert_eq!(spills[0].is_indexed, is_indexed, "{before}");
    }
}

#[test]
fn a_slot_that_is_only_stored_or_only_loaded_is_private_data() {
    let private = |gpu, lines: &str| {
        let spills = with_graph(gpu, lines, |graph| graph.spills());
        Vec::from_iter(spills.iter().map(|spill| spill.is_private))
    };
    let flat = "scratch_store_dwordx4 off, v[0:3], s32
        scratch_store_dword off, v0, s32 offset:16
        scratch_load_dword v1, off, s32 offset:12
        scratch_load_dword v1, off, s32 offset:20";
    assert_eq!(private("gfx942", flat), [false, true, false, true]);
    let buffer = "buffer_store_dword v0, off, s[0:3], s32
        buffer_store_dword v0, off, s[0:3], s32 offset:4
        buffer_load_dword v1, off, s[0:3], s32 offset:4";
    assert_eq!(private("gfx906", buffer), [true, false, false]);
    let worked_out = format!("{flat}; s_add_i32 s4, s32, 16; scratch_load_dword v1, off, s4");
    assert_eq!(private("gfx942", &worked_out), [false; 5]);
}
