//! Random `.amdhsa_kernel` blocks. `llvm-mc` alone decides which are valid.

use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use gfxbin::TargetId;
use gfxbin::code_object::descriptor::Field;
use gfxbin::isa::Processor;

use super::llvm_mc;

/// The lines of every block, padded so that a line's number tells its block.
pub const LINES: usize = 64;

/// One block for each directive by itself, so that none goes untried, and then random ones.
pub fn random(gpu: &Processor, count: usize, random: &mut Rng) -> Vec<String> {
    let all: Vec<Field> =
        Field::ALL.iter().copied().filter(|field| field.has_directive()).collect();
    let block = |index: usize| {
        let is_wild = random.bool();
        let mut lines = Vec::new();
        for &field in &all {
            let is_required = field.name().starts_with("next_free") || field == Field::AccumOffset;
            let chance = match (all.get(index), field.is_on(gpu)) {
                (Some(&only), is_on) => f32::from(only == field || (is_required && is_on)),
                (None, true) if is_required => 0.99,
                (None, true) => [0.1, 0.3, 0.8][index % 3],
                (None, false) => 0.004,
            };
            if random.f32() < chance {
                let is_wild = is_wild && random.u8(..if is_required { 2 } else { 20 }) == 0;
                lines.push(format!("{field} {}\n", value(field, is_wild, random)));
            }
        }
        if is_wild && random.u8(..20) == 0 {
            lines.extend(lines.first().cloned());
        }
        random.shuffle(&mut lines);
        lines.resize(LINES - 2, "\n".to_owned());
        format!(".amdhsa_kernel k{index}\n{}.end_amdhsa_kernel\n", lines.concat())
    };
    (0..all.len() + count).map(block).collect()
}

fn value(field: Field, is_wild: bool, random: &mut Rng) -> i64 {
    use Field::*;
    match field {
        // llvm-mc cuts these two down to 3 and to 32 bits, where gfxbin refuses.
        NamedBarrierCount => random.i64(0..8),
        UserSgprCount if is_wild => random.i64(-1..70),
        NextFreeSgpr if is_wild => random.i64(88..110),
        NextFreeVgpr | AccumOffset if is_wild => (1 << random.u8(2..11)) + random.i64(-1..2),
        _ if is_wild => (1 << [1, 2, 4, 5, 6, 8, 9, 32][random.usize(..8)]) - random.i64(0..4),
        GroupSegmentFixedSize | PrivateSegmentFixedSize | KernargSize => {
            (random.u32(..) >> random.u8(..32)).into()
        }
        UserSgprCount => random.i64(12..32),
        UserSgprKernargPreloadLength => random.i64(0..17),
        UserSgprKernargPreloadOffset => random.i64(0..512),
        NextFreeVgpr => random.i64(0..257),
        NextFreeSgpr => random.i64(0..103) >> random.u8(..4),
        AccumOffset => 4 * (random.i64(0..64) >> random.u8(..4)) + 4,
        SharedVgprCount => random.i64(0..16) * random.i64(0..2),
        InstPrefSize => random.i64(0..64),
        _ if field.name().contains("_mode_") || field == SystemVgprWorkitemId => random.i64(0..4),
        _ => random.i64(0..2),
    }
}

/// For each block, whether no line of it is among `lines`.
pub fn verdicts(count: usize, lines: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut verdicts = vec![true; count];
    lines.into_iter().for_each(|line| verdicts[((line - 1) / LINES).min(count - 1)] = false);
    verdicts
}

/// For each block, whether `llvm-mc` accepts it.
pub fn llvm_verdicts(directory: &Path, target: &TargetId, blocks: &[String]) -> Result<Vec<bool>> {
    let cpu = (target.processor_name(), target);
    let errors = llvm_mc(directory, "amdhsa", cpu, &blocks.concat())?.err().unwrap_or_default().0;
    Ok(verdicts(blocks.len(), errors))
}

pub fn kept(blocks: &[String], verdicts: &[bool]) -> Vec<String> {
    blocks
        .iter()
        .zip(verdicts)
        .filter(|(_, is_kept)| **is_kept)
        .map(|(block, _)| block.clone())
        .collect()
}
