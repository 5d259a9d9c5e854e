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

/// The stems whose samples have each text after the mnemonic.
type StemsByArguments<'a> = BTreeMap<String, Vec<&'a str>>;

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
    let mut stems_by_prefix = BTreeMap::<&str, StemsByArguments>::new();
    for (stem, sample) in samples.iter().filter(|(stem, _)| !stem.contains("::")) {
        let stems = stems_by_prefix.entry(prefix(stem)).or_default();
        stems.entry(sample.arguments()).or_default().push(stem);
    }
    let other_names = OTHER_NAMES.lines().filter(|line| !line.starts_with('#'));
    let mut names: BTreeSet<&str> = stems.iter().copied().chain(other_names).collect();
    names.retain(|name| !samples.contains_key(name) && !name.contains("::"));

    let names = Vec::from_iter(names);
    let aliases = questions::settle(processor, &names, |name, questions| {
        let stem = stem_behind(name, stems_by_prefix.get(prefix(name))?, questions)?;
        Some(Alias { name: (*name).to_owned(), stem: stem.to_owned() })
    })?;
    Ok(aliases.into_iter().flatten().collect())
}

/// What an alias shares with its mnemonic: the first word, and no more of it than `exp` has.
fn prefix(name: &str) -> &str {
    match name.split('_').next().unwrap_or(name) {
        "lds" => "ds",
        word if word.starts_with("bvh") => prefix("image"),
        word => &word[..word.len().min(3)],
    }
}

/// The stem that has the same words as `name`, with any of the arguments.
fn stem_behind<'a>(
    name: &str,
    stems: &StemsByArguments<'a>,
    questions: &Questions,
) -> Option<&'a str> {
    let alone = questions.ask(MODE, name.to_owned())?;
    if alone.is_refused_with("not supported") || alone.is_refused_with("invalid instruction") {
        return None;
    }
    let mut found = Vec::new();
    for (arguments, stems) in stems {
        let ask = |mnemonic: &str| questions.ask(MODE, format!("{mnemonic}{arguments}"));
        let Some(Verdict::Accepted { text, words }) = ask(name) else { continue };
        // LLVM prints the mnemonic for most aliases, which spares trying each stem.
        let (printed, _) = split_suffix(text.split(' ').next().unwrap_or_default());
        let is_same = |stem: &str| match printed == name {
            true => ask(stem).and_then(Verdict::words) == Some(words),
            false => stem == printed,
        };
        found.extend(stems.iter().copied().filter(|stem| is_same(stem)));
    }
    found.first().copied()
}
