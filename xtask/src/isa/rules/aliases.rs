//! Learning the other names by which the assembler knows a mnemonic.
//!
//! Nearly all are what the instruction is called in another generation.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gfxbin_isa::Processor;

use super::Sample;
use super::questions::{self, Questions};
use crate::isa::assembler::{Mode, Verdict};
use crate::isa::tables::split_suffix;

/// The aliases that are no mnemonic of any instruction set.
const OTHER_NAMES: &str = include_str!("other_names.txt");

const MODE: Mode = Mode { is_wave64: false, is_real_true16: false };

pub struct Alias {
    pub name: String,
    pub stem: String,
}

/// `stems` are those of every instruction set, and `samples` has the first for each of this one.
pub fn learn(
    processor: &Processor,
    stems: &BTreeSet<&str>,
    samples: &BTreeMap<&str, &Sample>,
) -> Result<Vec<Alias>> {
    let mut arguments_by_prefix = BTreeMap::<&str, BTreeSet<String>>::new();
    for (stem, sample) in samples.iter().filter(|(stem, _)| !stem.contains("::")) {
        arguments_by_prefix.entry(prefix(stem)).or_default().insert(sample.arguments());
    }
    let other_names = OTHER_NAMES.lines().filter(|line| !line.starts_with('#'));
    let mut names: BTreeSet<&str> = stems.iter().copied().chain(other_names).collect();
    names.retain(|name| !samples.contains_key(name) && !name.contains("::"));

    let names = Vec::from_iter(names);
    let aliases = questions::settle(processor, &names, |name, questions| {
        let stem = stem_behind(name, arguments_by_prefix.get(prefix(name))?, questions)?;
        samples.contains_key(stem.as_str()).then(|| Alias { name: (*name).to_owned(), stem })
    })?;
    Ok(aliases.into_iter().flatten().collect())
}

/// What an alias shares with its mnemonic: the first word, and no more of it than `exp` has.
fn prefix(name: &str) -> &str {
    let word = name.split('_').next().unwrap_or(name);
    if word.ends_with("ds") { "ds" } else { &word[..word.len().min(3)] }
}

/// The stem that LLVM prints for `name` with any of the arguments.
fn stem_behind(name: &str, arguments: &BTreeSet<String>, questions: &Questions) -> Option<String> {
    let alone = questions.ask(MODE, name.to_owned())?;
    if alone.is_refused_with("not supported") || alone.is_refused_with("invalid instruction") {
        return None;
    }
    let mut stem = None;
    for arguments in arguments {
        if let Some(Verdict::Accepted { text, .. }) =
            questions.ask(MODE, format!("{name}{arguments}"))
        {
            stem = stem.or(text.split(' ').next().map(|mnemonic| split_suffix(mnemonic).0));
        }
    }
    stem.map(str::to_owned)
}
