//! Each kind of file, damaged, through every command.

use anyhow::{Context as _, Result};
use gfxbin_fuzz::damage::damaged;
use gfxbin_fuzz::{Property, seeds};
use rayon::prelude::*;

use super::{CAPS, COMMANDS, Folder, count_passes};
use crate::context::Context;

/// The commands themselves, with their printing and their files.
pub fn processes(context: &Context) -> Result<String> {
    let files = [seeds::slimmable(), seeds::kpacks(), seeds::code_objects()].concat();
    let rounds = if context.full { 16 } else { 1 };
    let cases: Vec<_> = (0..files.len() * rounds).collect();
    let check = |&case: &usize| {
        let (kind, folder) = (case % files.len(), Folder::new(context)?);
        folder.write("in", damaged(&files[kind], (kind + case / files.len()) as u64))?;
        for args in COMMANDS {
            folder.run(CAPS, args).with_context(|| format!("case {case}"))?;
            folder.remove("out");
        }
        Ok(())
    };
    let count = count_passes(cases.par_iter().map(check).collect::<Vec<_>>())?;
    let (kinds, commands) = (files.len(), COMMANDS.len());
    Ok(format!("{count} damaged copies of {kinds} files, each through {commands} commands"))
}

/// What the commands call, on a cut at every length and a flipped bit in every byte.
pub fn every_byte(context: &Context) -> Result<String> {
    sweep(&["walker", "bundles", "kpack", "code-object"], if context.full { 1 } else { 251 })
}

/// The same for `slim`, in longer steps: its files are larger, and each result is written twice.
pub fn slimming(context: &Context) -> Result<String> {
    sweep(&["slim"], if context.full { 13 } else { 251 })
}

fn sweep(properties: &[&str], step: usize) -> Result<String> {
    let mut outcomes = Vec::new();
    for name in properties {
        let property = Property::named(name).context("no such property")?;
        for (kind, whole) in (property.seeds)().iter().enumerate() {
            let check = |at: usize| {
                let mut flipped = whole.clone();
                flipped[at] ^= 1 << ((at / 8 + at) % 8);
                let holds = |data| std::panic::catch_unwind(|| (property.check)(data)).ok();
                holds(&whole[..at]).with_context(|| format!("{name} {kind}, cut at {at}"))?;
                holds(&flipped).with_context(|| format!("{name} {kind}, flipped at {at}"))
            };
            outcomes.par_extend((0..whole.len()).into_par_iter().step_by(step).map(check));
        }
    }
    Ok(format!("{} cuts, and as many flipped bits", count_passes(outcomes)?))
}
