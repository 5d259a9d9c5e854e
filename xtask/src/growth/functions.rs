//! One huge function, in the shapes that are hard for code analysis.

use gfxbin::asm;

pub const COMMANDS: &[&str] = &[
    "explain in",
    "explain in --all",
    "explain in --json",
    "explain in --dot",
    "disasm in --live",
    "verify in --code",
];

/// Loops one after the other, each with a branch that lanes differ on.
pub fn loops(count: usize) -> Vec<u8> {
    function((0..count).map(|number| {
        let register = 1 + number % 200;
        format!(
            ".L{number}: v_cmp_gt_u32 vcc, 9, v0
            s_and_saveexec_b64 s[2:3], vcc
            v_add_u32 v{register}, v{register}, v0
            s_or_b64 exec, exec, s[2:3]
            s_cbranch_scc1 .L{number}"
        )
    }))
}

/// Each loop is inside the one before. Only long jumps can span that.
pub fn nested_loops(count: usize) -> Vec<u8> {
    let heads = (0..count).map(|number| {
        format!(".L{number}: v_add_u32 v{}, v{}, v0", 1 + number % 200, 1 + (number + 1) % 200)
    });
    let tails = (0..count).rev().map(|number| {
        format!(
            "s_cbranch_scc0 .Lout{number}
            s_getpc_b64 s[4:5]
            .Lpc{number}: s_add_u32 s4, s4, (.L{number} - .Lpc{number}) & 0xffffffff
            s_addc_u32 s5, s5, -1
            s_setpc_b64 s[4:5]
            .Lout{number}:"
        )
    });
    function(heads.chain(tails))
}

/// EXEC only ever loses lanes.
pub fn nested_masks(count: usize) -> Vec<u8> {
    function((0..count).map(|number| {
        format!("s_and_saveexec_b64 s[2:3], vcc\n s_cbranch_execz .L{number}\n v_mov_b32 v1, v0\n .L{number}:")
    }))
}

/// One loop after another, with spills, a matrix instruction, source lines, and a fault of each kind.
pub fn spills_and_faults(count: usize) -> Vec<u8> {
    let loops = (1..=count).map(|number| {
        let register = 8 + number % 200;
        format!(
            ".L{number}: .loc 1 0
            scratch_load_dword v{register}, off, s32
            .loc 1 {number}
            v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]
            s_cbranch_scc1 .L{number}
            v_add_f32 v4, v0, v{register}
            scratch_store_dword off, v4, s32"
        )
    });
    function(std::iter::once(".file 1 \"k.hip\"".to_owned()).chain(loops))
}

fn function(body: impl Iterator<Item = String>) -> Vec<u8> {
    let body = Vec::from_iter(body).join("\n");
    let source = format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n.type f,@function\nf:\n{body}\ns_endpgm\n"
    );
    asm::assemble(&source, &asm::Options::default()).expect("the source is valid")
}
