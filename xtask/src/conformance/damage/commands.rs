//! Each kind of file, damaged, through every command.

use anyhow::{Context as _, Result, ensure};
use gfxbin_fuzz::damage::damaged;
use gfxbin_fuzz::{Property, seeds};
use rayon::prelude::*;

use super::{CAPS, COMMANDS, Folder, count_passes};
use crate::context::Context;

/// The commands themselves, with their printing and their files.
pub fn processes(context: &Context) -> Result<String> {
    let files = [seeds::slimmable(), seeds::code_objects()].concat();
    let rounds = if context.full { 16 } else { 1 };
    let cases = (0..files.len() * rounds).into_par_iter();
    let outcomes = cases.map(|case| {
        let kind = case % files.len();
        let round = case / files.len();
        let input = damaged(&files[kind], (kind + round) as u64);
        run_every_command(context, &input).with_context(|| format!("case {case}"))
    });
    let count = count_passes(outcomes.collect())?;
    let kinds = files.len();
    let commands = COMMANDS.len();
    Ok(format!("{count} damaged copies of {kinds} files, each through {commands} commands"))
}

fn run_every_command(context: &Context, input: &[u8]) -> Result<()> {
    let folder = Folder::new(context)?;
    folder.write("in", input)?;
    for args in COMMANDS {
        folder.run(CAPS, args)?;
        folder.remove("out");
    }
    Ok(())
}

/// What the commands call, on a cut at every length and a flipped bit in every byte.
pub fn every_byte(context: &Context) -> Result<String> {
    sweep(
        &["walker", "bundles", "kpack", "stores", "tensile", "code-object"],
        if context.full { 1 } else { 251 },
    )
}

/// The same for `slim` and `replace`, in longer steps: their files are larger, and each result is written twice.
pub fn slimming(context: &Context) -> Result<String> {
    sweep(&["slim", "replace"], if context.full { 13 } else { 251 })
}

fn sweep(properties: &[&str], step: usize) -> Result<String> {
    let mut outcomes = Vec::new();
    for name in properties {
        let property = Property::named(name).context("no such property")?;
        for (kind, whole) in (property.seeds)().iter().enumerate() {
            let places = (0..whole.len()).into_par_iter().step_by(step);
            outcomes.par_extend(places.map(|at| {
                cut_and_flip(property, whole, at).with_context(|| format!("{name} {kind}"))
            }));
        }
    }
    Ok(format!("{} cuts, and as many flipped bits", count_passes(outcomes)?))
}

fn cut_and_flip(property: &Property, whole: &[u8], at: usize) -> Result<()> {
    ensure!(holds(property, &whole[..at]), "cut at {at}");
    // Fields are aligned, so the bit must not depend on the place in a word alone.
    let bit = (at / 8 + at) % 8;
    let mut flipped = whole.to_vec();
    flipped[at] ^= 1 << bit;
    ensure!(holds(property, &flipped), "flipped at {at}");
    Ok(())
}

fn holds(property: &Property, data: &[u8]) -> bool {
    std::panic::catch_unwind(|| (property.check)(data)).is_ok()
}
