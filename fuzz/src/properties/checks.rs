//! The checks of `verify` on instructions.

use gfxbin::analysis::verify::{Check, Finding, Severity, VerifyQuery, verify};
use gfxbin::asm;
use gfxbin::code_object::CodeObject;

use super::walk;

const GPUS: [&str; 3] = ["gfx90a", "gfx942", "gfx950"];
/// With more, a kind of finding could pass the count that is listed.
const MAX_LINES: usize = 80;

/// `X` and `Y` stand for registers, `P` for a pair, `Q` for four, `N` for a count and `L` for a label.
const INSTRUCTIONS: [&str; 20] = [
    "global_load_dword vX, vY, s[P]",
    "global_store_dwordx4 v[P], v[Q], off",
    "flat_load_dword vX, v[P]",
    "ds_read_b64 v[P], vY",
    "s_load_dword sX, s[P], 0",
    "s_waitcnt vmcnt(N)",
    "s_waitcnt lgkmcnt(N)",
    "s_nop N",
    "v_add_u32 vX, sY, vY",
    "v_rcp_f32 vX, vY",
    "v_mov_b32_dpp vX, vY row_shr:1",
    "v_readlane_b32 sX, vY, sY",
    "v_cmpx_eq_u32 vcc, vX, vY",
    "v_dot2_f32_f16 vX, vY, vY, vX",
    "v_mfma_f32_16x16x4f32 v[Q], vX, vY, v[Q]",
    "v_mfma_f64_4x4x4f64 v[P], v[0:1], v[2:3], v[4:5]",
    "s_cbranch_scc0 .LL",
    "s_cbranch_vccz .LL",
    "s_branch .LL",
    "s_mov_b32 sX, sY",
];

/// The bytes choose a program. Once it has each fix that the errors ask for, it has no error.
pub fn fixes(data: &[u8]) {
    let Some((&gpu, rest)) = data.split_first() else { return };
    let gpu = GPUS[usize::from(gpu) % GPUS.len()];
    let choices = &rest.as_chunks().0[..MAX_LINES.min(rest.len() / 2)];
    let mut lines = Vec::from_iter(choices.iter().map(|&choice| line(choice, choices.len())));

    let object = assemble(gpu, &lines);
    let functions = CodeObject::parse(&object).unwrap().functions().unwrap();
    let addresses = Vec::from_iter(functions[0].instructions().map(|it| Some(it.address)));
    for error in errors(&object) {
        let index = addresses.iter().position(|&address| address == error.address).unwrap();
        let (_, fix) = error.message.split_once("; put ").unwrap();
        for instruction in fix.split('`').skip(1).step_by(2) {
            lines[index].insert_str(0, &format!("{instruction}\n"));
        }
    }
    assert_eq!(errors(&assemble(gpu, &lines)), [], "{lines:#?}");
}

fn line([instruction, operands]: [u8; 2], count: usize) -> String {
    let operands = usize::from(operands);
    let pair = operands & 6;
    let four = operands >> 3 & 4;
    INSTRUCTIONS[usize::from(instruction) % INSTRUCTIONS.len()]
        .replace('X', &(operands >> 3 & 7).to_string())
        .replace('Y', &(operands & 7).to_string())
        .replace('P', &format!("{pair}:{}", pair + 1))
        .replace('Q', &format!("{four}:{}", four + 3))
        .replace('N', &(operands & 3).to_string())
        .replace("LL", &format!("L{}", operands % count))
}

fn assemble(gpu: &str, lines: &[String]) -> Vec<u8> {
    let labelled = lines.iter().enumerate().map(|(index, line)| format!(".L{index}: {line}\n"));
    let source = format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}:xnack+\"\n.type f,@function\nf:\n{}s_endpgm\n",
        String::from_iter(labelled)
    );
    asm::assemble(&source, &asm::Options::default()).unwrap()
}

fn errors(object: &[u8]) -> Vec<Finding> {
    let query = VerifyQuery { code: true, ..VerifyQuery::default() };
    let all = verify(&walk(object), query).map(Result::unwrap);
    let is_fixable = |finding: &Finding| matches!(finding.check, Check::Wait | Check::Hazard);
    all.filter(|finding| is_fixable(finding) && finding.severity == Severity::Error).collect()
}
